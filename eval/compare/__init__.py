"""`compare`: several models trained on one dataset, scored in the same way, in one report."""
