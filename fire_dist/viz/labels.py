"""Placing labels so that they do not overlap."""

from collections.abc import Sequence

import numpy as np

# The spots that a label may take: 24 directions on each of many rings, the nearest ring first.
_RADII, _ANGLES = np.meshgrid(
    np.arange(0.012, 0.5, 0.012), np.linspace(0, 2 * np.pi, 24, endpoint=False), indexing="ij"
)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], -1).reshape(-1, 2)


def place_labels(anchors: np.ndarray, words: Sequence[str], letter: float) -> np.ndarray:
    """Return a centre [n, 2] for each label: the nearest that covers no anchor or earlier label.

    `anchors` [n, 2] are the labelled points, in the unit square. `letter` is the font's size, as a
    share of the square's side.
    """
    centres = list(anchors)  # of the occupied boxes. `halves` are their half widths and heights
    halves = [np.full(2, letter / 4)] * len(anchors)
    for anchor, word in zip(anchors, words, strict=True):
        half = letter * np.array([0.31 * len(word) + 0.3, 0.68])
        spots = anchor + _DIRECTIONS * (_RADII.reshape(-1, 1) + half)
        gaps = abs(spots[:, None] - np.array(centres))  # [spots, boxes, 2]
        clashes = (gaps < half + np.array(halves)).all(-1).sum(1)
        is_outside = (abs(spots - 0.5) > 0.5 - half).any(1)
        centres.append(spots[np.argmin(clashes + 100 * is_outside)])
        halves.append(half)
    return np.array(centres[len(anchors) :]).reshape(-1, 2)
