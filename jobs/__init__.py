"""Entry points: the fire-dist command, and train_wacky.py, the whole pipeline as one Ray job."""

from fire_dist.packages import prefer_own_packages

prefer_own_packages()  # `python -m jobs` puts the user's folder first on the path
