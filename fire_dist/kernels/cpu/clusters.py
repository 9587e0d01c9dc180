"""The inner loops of `induction.clusters`. One word's arrays are too small for numpy or threads."""

import numpy as np

from fire_dist.kernels.cpu.simd import (
    WIDTH,
    jit,
    leaf,
    load_some,
    maximum,
    splat,
    store_some,
    total,
)
from fire_dist.kernels.cpu.simd_math import exp_of_minus


@leaf
def softmax_in_place(scores: np.ndarray, offsets: np.ndarray) -> None:
    """Turn scores [clusters, uses], plus offsets [clusters], into each use's probabilities."""
    clusters, uses = scores.shape
    for use in range(0, uses, WIDTH):
        live = uses - use
        highest, summed = splat(-np.inf), splat(0.0)
        for cluster in range(clusters):
            score = load_some(scores, cluster * uses + use, live) + offsets[cluster]
            highest = maximum(highest, score)
        for cluster in range(clusters):
            at = cluster * uses + use
            exponential = exp_of_minus(highest - (load_some(scores, at, live) + offsets[cluster]))
            store_some(scores, at, live, exponential)
            summed = summed + exponential
        for at in range(use, clusters * uses, uses):
            store_some(scores, at, live, load_some(scores, at, live) / summed)


@leaf
def update_clusters(
    sums: np.ndarray, members: np.ndarray, length: float, log_shares: np.ndarray
) -> None:
    """Scale sums [clusters, D] to `length`; fill `log_shares` from members [clusters, uses]."""
    for cluster in range(len(sums)):
        centre, uses = sums[cluster], members.shape[1]
        squares = size = splat(0.0)
        for i in range(0, len(centre), WIDTH):
            values = load_some(centre, i, len(centre) - i)
            squares = squares + values * values
        factor = length / max(np.sqrt(total(squares)), 1e-12)
        for i in range(len(centre)):
            centre[i] *= factor
        for use in range(0, uses, WIDTH):
            size = size + load_some(members, cluster * uses + use, uses - use)
        log_shares[cluster] = np.log(total(size) / uses + 1e-9)


@leaf
def _nearest(products: np.ndarray, sizes: np.ndarray, a: int) -> tuple[float, int]:
    """Return the cosine and index of the cluster nearest to `a`. Merged ones have size -1.

    Each context's product with itself, 1, is left out of a sum's length. With it, small clusters
    would seem unrelated to everything.
    """
    highest, nearest = -np.inf, a
    for b in range(len(sizes)):
        if b != a and sizes[b] >= 0:
            squares = max(products[a, a] - sizes[a], 1e-6) * max(products[b, b] - sizes[b], 1e-6)
            cosine = products[a, b] / np.sqrt(squares)
            if cosine > highest:
                highest, nearest = cosine, b
    return highest, nearest


@jit
def join(products: np.ndarray, sizes: np.ndarray, related: float, fewest: float) -> np.ndarray:
    """Merge clusters, and return the cluster that each ends up in [clusters].

    The nearest two merge while their cosine is at least `related`. Otherwise the smallest merges
    with its nearest, while its size is below `fewest`. `products` [clusters, clusters] holds the
    dot products of the clusters' sums of unit vectors, and `sizes` [clusters] the number of vectors
    in each sum. Both are overwritten.
    """
    count = len(sizes)
    groups = np.arange(count)
    for _ in range(count - 1):
        highest, a, smallest = -np.inf, 0, groups[0]
        for cluster in range(count):
            if sizes[cluster] >= 0:
                cosine, _ = _nearest(products, sizes, cluster)
                highest, a = (cosine, cluster) if cosine > highest else (highest, a)
                smallest = cluster if sizes[cluster] < sizes[smallest] else smallest
        if highest < related:
            a = smallest
            if sizes[a] >= fewest:
                break
        _, b = _nearest(products, sizes, a)
        for other in range(count):
            products[b, other] += products[a, other]
        for other in range(count):
            products[other, b] += products[other, a]
            groups[other] = b if groups[other] == a else groups[other]
        sizes[b], sizes[a] = sizes[b] + sizes[a], -1
    return groups
