"""A sense benchmark with ground truth: two unrelated words are merged before training."""
