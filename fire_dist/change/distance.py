"""How far one word moved, where it turned, and how often chance moves it as far."""

from typing import NamedTuple

import numpy as np

from fire_dist.change.periods import Periods

RANDOM_SPLITS = 199
FEWEST_STRETCHES = 5  # a word must stand in so many on each side
LEAST_AGREEMENT = 0.01  # keeps the distance of a word that goes with any topic from being 0 / 0
_ROUNDING = 1e-6  # a word that has one context moves by rounding alone


class Move(NamedTuple):
    contrast: int  # in which the word's two sides differ most surely
    distance: float
    error: float  # its standard error
    agreement: float  # how alike the uses of one side are, as high as the word is tied to a topic
    stretches: int  # on the smaller side
    surprises: np.ndarray  # [1 + RANDOM_SPLITS] z-scores of the true split, and of random ones


def move_of(
    topics: np.ndarray, of_stretches: np.ndarray, periods: Periods, seed: int
) -> Move | None:
    """Measure a word from its mean `topics` [stretches, D], and each stretch's period [stretches].

    Returns None if no contrast has `FEWEST_STRETCHES` on each side.
    """
    from fire_dist.kernels.cpu.group_sums import centred, squared_sums  # numba is slow to import
    from fire_dist.kernels.cpu.set_distance import set_distance

    sizes = np.bincount(of_stretches, minlength=len(periods.names))
    new_sizes = periods.is_new @ sizes
    smaller = np.minimum(new_sizes, len(topics) - new_sizes)
    (usable,) = (smaller >= FEWEST_STRETCHES).nonzero()
    if not len(usable):
        return None
    # The centred sums of the two sides are opposite, so one says how far their means are apart.
    summed = sizes[: usable[-1] + 1]
    squares = squared_sums(centred(topics), summed, periods.has_cuts, RANDOM_SPLITS, seed)
    roots = np.cbrt(squares.T[usable] + _ROUNDING)  # [contrasts, splits], nearly normal
    means = roots.sum(1, keepdims=True) / roots.shape[1]
    contrast = int(usable[(roots[:, :1] / means).argmax()])
    roots -= means
    variances = np.square(roots).sum(1, keepdims=True) / roots.shape[1]
    surprises = (roots / np.sqrt(variances + _ROUNDING)).max(0)
    sides = periods.is_new[contrast].view(np.int8)[of_stretches]
    distance, error, agreement = set_distance(topics, sides, LEAST_AGREEMENT)
    return Move(contrast, distance, error, agreement, smaller[contrast], surprises)
