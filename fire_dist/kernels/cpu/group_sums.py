"""The sums of groups of vectors, as they are and when the vectors are dealt out at random."""

import numpy as np

from fire_dist.kernels.cpu.simd import WIDTH, jit, leaf, load, splat, store, total

_ODD = np.uint64(0x9E3779B97F4A7C15)


@leaf
def _add(vectors: np.ndarray, rows: np.ndarray, sums: np.ndarray) -> float:
    """Add some rows of `vectors` to `sums` [D], and return its squared length."""
    width = vectors.shape[1]
    squares = splat(0.0)
    for i in range(0, width, 3 * WIDTH):  # three at once, since a sum waits for its last addition
        a, b, c = load(sums, i), load(sums, i + WIDTH), load(sums, i + 2 * WIDTH)
        for row in rows:
            a = a + load(vectors, row * width + i)
            b = b + load(vectors, row * width + i + WIDTH)
            c = c + load(vectors, row * width + i + 2 * WIDTH)
        store(sums, i, a)
        store(sums, i + WIDTH, b)
        store(sums, i + 2 * WIDTH, c)
        squares = squares + a * a + b * b + c * c
    return total(squares)


@jit
def group_means(vectors: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """Return the means [groups, D] of vectors [n, D], given the index of each group's first."""
    means = np.zeros((len(firsts), vectors.shape[1]), np.float32)
    for group, first in enumerate(firsts):
        stop = firsts[group + 1] if group + 1 < len(firsts) else len(vectors)
        share = np.float32(1 / (stop - first))
        for row in range(first, stop):
            for i in range(vectors.shape[1]):
                means[group, i] += share * vectors[row, i]
    return means


@jit
def centred(vectors: np.ndarray) -> np.ndarray:
    """Return vectors [n, D] less their mean."""
    mean, moved = group_means(vectors, np.zeros(1, np.int64)), np.empty_like(vectors)
    for row in range(len(vectors)):
        for i in range(vectors.shape[1]):
            moved[row, i] = vectors[row, i] - mean[0, i]
    return moved


@jit
def squared_sums(
    vectors: np.ndarray, sizes: np.ndarray, is_cumulative: bool, splits: int, seed: int
) -> np.ndarray:
    """Return the squared length of each group's sum: [1 + splits, groups], the true split first.

    Args:
        vectors: [n, D] float32, group after group, with D a multiple of 48.
        sizes: [groups], which the random splits keep. Vectors may be left over after the last.
        is_cumulative: Whether a group's sum includes the groups before it.
    """
    squares = np.empty((1 + splits, len(sizes)), np.float32)
    rows, sums = np.arange(len(vectors)), np.empty(vectors.shape[1], np.float32)
    state = np.uint64(seed)
    for split in range(1 + splits):
        for i in range(sizes.sum() if split else 0):  # Fisher and Yates, as far as is needed
            state += _ODD
            bits = (state ^ (state >> np.uint64(31))) * _ODD >> np.uint64(32)
            other = i + np.int64(bits * np.uint64(len(rows) - i) >> np.uint64(32))
            rows[i], rows[other] = rows[other], rows[i]
        first = 0
        for group, size in enumerate(sizes):
            if group == 0 or not is_cumulative:
                sums.fill(0)
            squares[split, group] = _add(vectors, rows[first : first + size], sums)
            first += size
    return squares
