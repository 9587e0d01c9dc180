"""Entry points: the fire-dist command, and train_wacky.py, the whole pipeline as one Ray job."""

import os

from fire_dist.packages import prefer_own_packages

prefer_own_packages()  # `python -m jobs` puts the user's folder first on the path

# A thread that spins at a barrier takes a busy machine's time from the one that it waits for.
# OpenMP reads this when torch or numba first loads it.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
