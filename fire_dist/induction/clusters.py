"""From one word's contexts, each of another document, to its senses.

The contexts are cut into many clusters, and those are joined until the rest differ beyond doubt.
No document is evidence for itself: it goes to the cluster that the *other* documents make most like
it, and a cluster's mean is measured on pairs of different documents.

    distance(a, b) = 1 - the cosine of the clusters' mean contexts
    error(a, b)    = sqrt(1 / documents of a + 1 / documents of b)
    gap(a, b)      = distance - 3.25 errors

A word has several senses if its widest gap is over 0.18. So a sense needs documents, and no share
of the word's uses. The other gaps must be within 0.43 of the widest, which keeps a word's senses at
one level: beside the river, two kinds of money bank are one sense. Granularity moves both bars.
"""

import math

import numpy as np

from fire_dist.arrays import unit

_ERRORS, _GAP, _LEVEL = 3.25, 0.18, 0.43
_ERRORS_IN_THE_ORDER = 2.5  # fewer, or two small clusters would be joined first, however unlike
_FEW_DIMENSIONS = 64  # in fewer, cosines vary more by chance
_DOCUMENTS_A_CLUSTER, _MOST_CLUSTERS = 20, 16
_ROUNDS = 12


def _allowance(granularity: float) -> float:
    """Return by how much the bars are lowered."""
    return _GAP * np.log2(granularity)


def _bar(widest: float, granularity: float) -> float:
    """Return the gap over which two clusters are two senses, given the word's widest."""
    allowance = _allowance(granularity)
    return widest - _LEVEL - allowance if widest > _GAP - allowance else np.inf


def fewest_documents(granularity: float) -> int:
    """Return how many a word needs for two senses: two halves whose contexts share nothing."""
    room = max(1 - _GAP + _allowance(granularity), 1e-3)
    return max(math.ceil(4 * (_ERRORS / room) ** 2), 2 * _DOCUMENTS_A_CLUSTER)


def one_hot(labels: np.ndarray) -> np.ndarray:
    """Return members [uses, clusters] from labels [uses], without the clusters that are empty."""
    return (labels[:, None] == np.unique(labels)).astype(np.float32)


def k_means(contexts: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Cluster contexts [uses, D] by cosine, and return the members [uses, clusters].

    Half of their mean is taken away first. With all of it gone, a rare sense is split between the
    parts of a common one.
    """
    points = unit(contexts - 0.5 * contexts.mean(0))
    labels, uses = random.integers(count, size=len(points)), np.arange(len(points))
    for _ in range(_ROUNDS):
        sums = (np.arange(count)[:, None] == labels).astype(np.float32) @ points
        squares, products = np.square(sums).sum(1), points @ sums.T
        own = products[uses, labels]
        cosines = products / np.sqrt(squares + 1e-9)
        cosines[uses, labels] = (own - 1) / np.sqrt((squares[labels] - 2 * own + 1).clip(1e-6))
        labels = cosines.argmax(1)
    return one_hot(labels)


def joined(contexts: np.ndarray, members: np.ndarray, granularity: float) -> np.ndarray:
    """Join clusters until the rest are senses, and return the members [uses, senses]."""
    sums = members.T @ contexts
    products = (sums @ sums.T - np.diag(np.square(contexts).sum(1) @ members)).astype(np.float64)
    sizes, groups = members.sum(0, np.float64), np.arange(members.shape[1])
    noise = max(_FEW_DIMENSIONS / contexts.shape[1], 1) ** 0.25
    is_void = np.eye(len(sizes), dtype=bool)
    for _ in range(len(sizes) - 1):
        lengths = sizes * np.sqrt((products.diagonal() / (sizes * (sizes - 1)).clip(1)).clip(0.01))
        distances = 1 - products / np.outer(lengths, lengths)
        errors = noise * np.sqrt(1 / sizes[:, None] + 1 / sizes)
        gaps = distances - _ERRORS * errors
        may_join = ~is_void & (gaps <= _bar(gaps[~is_void].max(), granularity))
        if not may_join.any():
            break
        order = np.where(may_join, distances - _ERRORS_IN_THE_ORDER * errors, np.inf)
        a, b = divmod(order.argmin(), len(sizes))
        products[a] += products[b]
        products[:, a] += products[:, b]
        sizes[a] += sizes[b]
        is_void[b] = is_void[:, b] = True
        groups[groups == b] = a
    return members @ one_hot(groups)


def senses(contexts: np.ndarray, granularity: float, random: np.random.Generator) -> np.ndarray:
    """Return which sense each of a word's contexts [uses, D] has: [uses, senses]"""
    count = min(max(len(contexts) // _DOCUMENTS_A_CLUSTER, 1), _MOST_CLUSTERS)
    return joined(contexts, k_means(contexts, count, random), granularity)
