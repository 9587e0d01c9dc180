"""A benchmark of senses with a true answer: two unrelated words become one before training."""
