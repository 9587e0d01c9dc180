"""The peaks of a field: the clusters of its points."""

import numpy as np

from fire_dist.families.base import HasPeaks


def heights(family: HasPeaks, locations: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Evaluate the field of points [n, 2] with masses [n] at those same points: [n]"""
    return family.kernel(locations, locations) @ masses


def find_peaks(locations: np.ndarray, ranks: np.ndarray, radius: float) -> np.ndarray:
    """Cluster points [n, 2], and return which belong to each peak: [peaks, n], highest first.

    The point of highest rank [n], such as by `heights`, takes all points within the radius. Then
    the highest remaining point does, and so on.
    """
    is_near = np.square(locations[:, None] - locations).sum(-1) <= radius**2
    is_left = np.ones(len(locations), bool)
    peaks = []
    for top in np.argsort(-ranks, kind="stable"):
        if is_left[top]:
            peaks.append(is_left & is_near[top])
            is_left &= ~peaks[-1]
    return np.array(peaks)
