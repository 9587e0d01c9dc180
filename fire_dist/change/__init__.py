"""What changed between two corpora: which words moved, and which of their senses."""
