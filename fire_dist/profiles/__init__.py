"""DPW and DPWC: count-based word profiles for small, specialised corpora."""
