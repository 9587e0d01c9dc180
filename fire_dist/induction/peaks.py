"""The peaks of a field: where its points gather."""

import numpy as np

from fire_dist.families.base import HasPeaks


def heights(family: HasPeaks, locations: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """The field of points [n, 2] with masses [n] at each of them: [n]"""
    return family.kernel(locations, locations) @ masses


def find_peaks(locations: np.ndarray, ranks: np.ndarray, radius: float) -> np.ndarray:
    """The point of highest rank takes all within the radius, then the next that is left does.

    Args:
        locations: [n, 2]
        ranks: Such as the field's `heights` [n].

    Returns:
        Whether each peak has each point: [peaks, n], the highest peak first.
    """
    is_near = np.square(locations[:, None] - locations).sum(-1) <= radius**2
    is_left = np.ones(len(locations), bool)
    peaks = []
    for top in np.argsort(-ranks, kind="stable"):
        if is_left[top]:
            peaks.append(is_left & is_near[top])
            is_left &= ~peaks[-1]
    return np.array(peaks)
