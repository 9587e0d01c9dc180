"""Similarities and fields of potential rows. Only a large job is worth loading numba for."""

import sys
from importlib.util import find_spec

import numpy as np

from fire_dist.families.potential import Potential

_FEWEST_COMPILED = 3 * 10**7  # pairs of points. numpy does this many in a third of a second
_AT_ONCE = 2**16  # pairs of points, which stay in the cache


def plain_overlaps(a: np.ndarray, b: np.ndarray, paired: bool) -> np.ndarray:
    """Do what `potential_overlaps.overlaps` does, in numpy alone."""
    points_a, points_b = (rows[:, :-1].reshape(len(rows), rows.shape[1] // 3, 3) for rows in (a, b))
    sums = np.zeros((1 if paired else len(a), len(b)), np.float32)
    step = _AT_ONCE // points_b.shape[1] // points_a.shape[1] + 1
    for start in range(0, len(b), step):
        block = slice(start, start + step)
        x, y, masses = np.ascontiguousarray(points_b[block].T)[:, None]  # each is [1, K, block]
        # Each item is [3, K, 1, block] for pairs, and else [3, points with mass, 1, 1].
        others = (row[row[:, 2] != 0].T[..., None, None] for row in points_a)
        for index, other in enumerate([points_a[block].T[:, :, None]] if paired else others):
            kernel = np.square(x - other[0])
            kernel += np.square(y - other[1])
            kernel += 1
            kernel *= kernel
            sums[index, block] = (np.divide(other[2], kernel, kernel).sum(0) * masses[0]).sum(0)
    return sums


def _overlaps(a: np.ndarray, b: np.ndarray, paired: bool) -> np.ndarray:
    pairs_of_points = (a.shape[1] if paired else a.size) * b.size // 9
    is_worth_it = pairs_of_points >= _FEWEST_COMPILED or "numba" in sys.modules
    if not (is_worth_it and find_spec("numba")):
        return plain_overlaps(a, b, paired)
    from fire_dist.kernels.cpu.potential_overlaps import overlaps

    return overlaps(a, b, paired)


class Queries:
    def __init__(self, family: Potential) -> None:
        """Ignore the family: these kernels read K from the rows' width."""

    def paired(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return 2 * _overlaps(a, b, paired=True)[0]

    def cross(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return 2 * _overlaps(a, b, paired=False)

    def field(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Treat each point as a word with one location, of mass 1."""
        words = np.pad(points, ((0, 0), (0, 2)), constant_values=1).astype(np.float32)
        return _overlaps(rows, words, paired=False)
