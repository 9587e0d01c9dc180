"""Vectors of character n-grams: fitted to those of the words, and used to guess new words."""
