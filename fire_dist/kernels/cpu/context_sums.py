"""The sum of the vectors of the words around a place in a text."""

import numpy as np

from fire_dist.kernels.cpu.memory import CACHE_LINE, prefetch_row
from fire_dist.kernels.cpu.simd import WIDTH, jit, leaf, load, prefetch, splat, store, total


@leaf
def _unit_sum(vectors: np.ndarray, rows: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    width = vectors.shape[1]
    squares = splat(0.0)
    for i in range(0, width, 3 * WIDTH):  # three at once, since a sum waits for its last addition
        a = b = c = splat(0.0)
        for term, row in enumerate(rows):
            a = a + weights[term] * load(vectors, row * width + i)
            b = b + weights[term] * load(vectors, row * width + i + WIDTH)
            c = c + weights[term] * load(vectors, row * width + i + 2 * WIDTH)
        store(out, i, a)
        store(out, i + WIDTH, b)
        store(out, i + 2 * WIDTH, c)
        squares = squares + a * a + b * b + c * c
    factor = 1 / max(np.sqrt(total(squares)), 1e-12)
    for i in range(0, width, WIDTH):
        store(out, i, factor * load(out, i))


@jit
def context_sums(
    tokens: np.ndarray, is_end: np.ndarray, places: np.ndarray, vectors: np.ndarray, reach: int
) -> np.ndarray:
    """Sum the vectors around each place, weighted by 1 / sqrt(distance), without its own word.

    Args:
        tokens: Rows of `vectors` [n].
        is_end: Whether a context ends after each token [n]. True for the last.
        places: Indices into `tokens` [uses].
        vectors: [words, D] float32, with D a multiple of 48.
        reach: How many tokens on each side count at most.

    Returns:
        [uses, D], each of length 1 or 0.
    """
    sums = np.empty((len(places), vectors.shape[1]), np.float32)
    by_distance = np.empty(reach + 1, np.float32)
    for distance in range(1, reach + 1):
        by_distance[distance] = distance**-0.5
    rows, weights = np.empty(2 * reach + 1, np.int64), np.empty(2 * reach + 1, np.float32)
    for use, place in enumerate(places):
        next_place = places[min(use + 1, len(places) - 1)]
        for near in range(next_place - reach, next_place + reach + CACHE_LINE, CACHE_LINE):
            prefetch(tokens, near)
            prefetch(is_end, near)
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
        _unit_sum(vectors, rows[:count], weights, sums[use])
    return sums
