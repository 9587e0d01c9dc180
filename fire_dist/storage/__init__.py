"""Locations, manifests and locks, and the folders of datasets, checkpoints, runs and models."""
