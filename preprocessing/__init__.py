"""Raw text to a dataset: Arrow shards of token ids, and a vocabulary."""
