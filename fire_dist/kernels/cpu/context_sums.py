"""The sum of the vectors of the words around a place in a text."""

import numpy as np

from fire_dist.kernels.cpu.memory import prefetch_row
from fire_dist.kernels.cpu.simd import WIDTH, jit, leaf, load, splat, store


@leaf
def _weighted_sum(
    vectors: np.ndarray, rows: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    width = vectors.shape[1]
    for i in range(0, width, 2 * WIDTH):  # two sums at once, since each waits for its last addition
        low = high = splat(0.0)
        for term, row in enumerate(rows):
            low = low + weights[term] * load(vectors, row * width + i)
            high = high + weights[term] * load(vectors, row * width + i + WIDTH)
        store(out, i, low)
        store(out, i + WIDTH, high)


@jit
def context_sums(
    tokens: np.ndarray, is_end: np.ndarray, places: np.ndarray, vectors: np.ndarray, reach: int
) -> np.ndarray:
    """Each word counts by 1 / sqrt(its distance). The word at the place never counts.

    Args:
        tokens: Rows of `vectors` [n].
        is_end: Whether a context ends after each token [n]. One does after the last.
        places: Into `tokens` [uses].
        vectors: [words, D] float32, with D a multiple of 16.
        reach: How many tokens on each side count at most.

    Returns:
        [uses, D]
    """
    sums = np.empty((len(places), vectors.shape[1]), np.float32)
    by_distance = np.maximum(np.arange(reach + 1), 1) ** -0.5
    rows, weights = np.empty(2 * reach + 1, np.int64), np.empty(2 * reach + 1, np.float32)
    for use, place in enumerate(places):
        first = last = place
        while first > max(place - reach, 0) and not is_end[first - 1]:
            first -= 1
        while last < place + reach and not is_end[last]:
            last += 1
        count = 0
        for other in range(first, last + 1):
            if tokens[other] != tokens[place]:
                rows[count], weights[count] = tokens[other], by_distance[abs(other - place)]
                prefetch_row(vectors, rows[count])
                count += 1
        _weighted_sum(vectors, rows[:count], weights, sums[use])
    return sums
