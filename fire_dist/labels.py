"""Places for labels, so that none hides another."""

from collections.abc import Sequence

import numpy as np

_RINGS, _ANGLES = np.meshgrid(
    np.arange(0.012, 0.5, 0.012), np.linspace(0, 2 * np.pi, 24, endpoint=False), indexing="ij"
)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], -1).reshape(-1, 2)


def place_labels(anchors: np.ndarray, words: Sequence[str], letter: float) -> np.ndarray:
    """Label centres [n, 2] in the unit square, for `anchors` [n, 2] in it. `letter` is the font's size there.

    Each label in turn takes the nearest spot on rings around its anchor that covers no anchor and no earlier label.
    """
    centres, halves = list(anchors), [np.full(2, letter / 4)] * len(anchors)
    for anchor, word in zip(anchors, words, strict=True):
        half = letter * np.array([0.31 * len(word) + 0.3, 0.68])
        spots = anchor + _DIRECTIONS * (_RINGS.reshape(-1, 1) + half)
        clashes = (abs(spots[:, None] - np.array(centres)) < half + np.array(halves)).all(-1).sum(1)
        outside = (abs(spots - 0.5) > 0.5 - half).any(1)
        centres.append(spots[np.argmin(clashes + 100 * outside)])
        halves.append(half)
    return np.array(centres[len(anchors) :]).reshape(-1, 2)
