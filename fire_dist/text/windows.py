"""A use as the tokens around it: a row of 2 `REACH` + 1, with the word itself in the middle."""

import numpy as np

REACH = 30
OUTSIDE = -1  # stands for what lies beyond the use's passage
OFFSETS = np.arange(-REACH, REACH + 1)

_USES_AT_ONCE = 1024  # whose indices fit the caches
_ROOM = np.arange(REACH + 1)[:, None]
_IS_BEYOND = (_ROOM[:, None] < -OFFSETS) | (OFFSETS > _ROOM)  # [tokens before, tokens behind, slot]


def windows_in(tokens: np.ndarray, bounds: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the windows [uses, 2 REACH + 1] int32 at some places [uses] of a text.

    `bounds` are where its passages start, and where the last stops.
    """
    after = bounds.searchsorted(places, "right")
    found = np.empty((len(places), len(OFFSETS)), np.int32)
    for first in range(0, len(places), _USES_AT_ONCE):
        some = slice(first, first + _USES_AT_ONCE)
        found[some] = tokens.take(places[some, None] + OFFSETS, mode="clip")
    before, behind = places - bounds[after - 1], bounds[after] - 1 - places
    np.putmask(found, _IS_BEYOND[before.clip(max=REACH), behind.clip(max=REACH)], OUTSIDE)
    return found


def bounds_of(is_end: np.ndarray) -> np.ndarray:
    """Return the `bounds` of a text, given whether a passage ends after each token."""
    return np.concatenate([[0], np.flatnonzero(is_end[:-1]) + 1, [len(is_end)]])
