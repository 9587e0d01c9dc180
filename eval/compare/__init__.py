"""`compare`: several models on one dataset, scored alike, in one report."""
