"""Baselines to compare FIRE with, which our own training loop does not train."""
