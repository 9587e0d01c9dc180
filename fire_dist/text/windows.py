"""A use as the tokens around it: a row of 2 `REACH` + 1, with the word itself in the middle."""

import numpy as np

REACH = 30
OUTSIDE = -1  # stands for what lies beyond the use's passage
OFFSETS = np.arange(-REACH, REACH + 1)


def windows_in(tokens: np.ndarray, bounds: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the windows [uses, 2 REACH + 1] int32 at some places [uses] of a text.

    `bounds` are where its passages start, and where the last stops.
    """
    after = bounds.searchsorted(places, "right")
    around = places[:, None] + OFFSETS
    is_inside = (around >= bounds[after - 1, None]) & (around < bounds[after, None])
    return np.where(is_inside, tokens.take(around, mode="clip"), np.int32(OUTSIDE))


def bounds_of(is_end: np.ndarray) -> np.ndarray:
    """Return the `bounds` of a text, given whether a passage ends after each token."""
    return np.concatenate([[0], np.flatnonzero(is_end[:-1]) + 1, [len(is_end)]])
