"""Entry points: the fire-dist command, and train_wacky.py, the whole pipeline as one Ray job."""
