"""How far apart two sets of vectors are, with no share for their noise."""

import numpy as np

from fire_dist.kernels.cpu.simd import WIDTH, inline, jit, load, splat, total


@inline
def _dot(a: np.ndarray, i: int, b: np.ndarray, j: int) -> float:
    width, products = a.shape[1], splat(0.0)
    for k in range(0, width, WIDTH):
        products = products + load(a, i * width + k) * load(b, j * width + k)
    return total(products)


@inline
def _distance(one: float, other: float, across: float, floor: float) -> float:
    within = max(one, other)
    return (within - across) / (max(within, 0.0) + floor)


@jit
def set_distance(
    vectors: np.ndarray, sides: np.ndarray, floor: float
) -> tuple[float, float, float]:
    """Return (within - across) / (within + floor), its error by the jackknife, and `within`.

    `across` is the mean product of two vectors from different sides, and `within` that of two
    from one side, whichever is greater. None is paired with itself, however few there are.

    Args:
        vectors: [n, D] float32, with D a multiple of `WIDTH`.
        sides: Each one's, 0 or 1 [n]. Both have at least three.
    """
    sums, sizes = np.zeros((2, vectors.shape[1]), np.float32), np.zeros(2)
    for i, side in enumerate(sides):
        sizes[side] += 1
        for k in range(vectors.shape[1]):
            sums[side, k] += vectors[i, k]
    own, pairs = np.empty(len(sides)), np.zeros(2)  # sums of products: a vector's, and a side's
    for i, side in enumerate(sides):
        own[i] = _dot(vectors, i, sums, side) - _dot(vectors, i, vectors, i)
        pairs[side] += own[i]
    crossing = _dot(sums, 0, sums, 1)
    old, new = pairs[0] / (sizes[0] * (sizes[0] - 1)), pairs[1] / (sizes[1] * (sizes[1] - 1))

    moments = np.zeros((2, 2))  # each side's sum and sum of squares of the distance without one
    for i, side in enumerate(sides):
        rest = sizes[side] - 1
        within = (pairs[side] - 2 * own[i]) / (rest * (rest - 1))
        across = (crossing - _dot(vectors, i, sums, 1 - side)) / (rest * sizes[1 - side])
        without = _distance(within, old if side else new, across, floor)
        moments[side, 0] += without
        moments[side, 1] += without**2
    variance = 0.0
    for side, n in enumerate(sizes):
        variance += (n - 1) / n * max(moments[side, 1] - moments[side, 0] ** 2 / n, 0.0)
    distance = _distance(old, new, crossing / (sizes[0] * sizes[1]), floor)
    return distance, variance**0.5, max(old, new, 0.0)
