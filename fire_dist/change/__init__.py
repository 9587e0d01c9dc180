"""Change of meaning between periods or groups: which words moved, how far, and in which way."""
