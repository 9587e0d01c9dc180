"""The model that people query: sums of words, similarities, neighbours and senses."""
