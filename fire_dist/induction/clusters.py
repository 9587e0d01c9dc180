"""One word's senses, from its peaks and its contexts.

Each peak gathers the contexts that lie nearest to it. Peaks whose contexts are related are one
sense, and a peak with few contexts, or with fewer than any word would have there, is none.
"""

import numpy as np

from fire_dist.arrays import softmax, unit

FEWEST_USES = 25  # of a sense
MOST_SENSES = 5

_ROUNDS = 6
_CONCENTRATION = 20  # of a cluster's von Mises-Fisher distribution
_RELATED = 0.23  # clusters whose mean contexts have a higher cosine are one sense
_SMALLEST_SHARE = 0.05
_LOWEST_LIFT = 0.75  # of a sense
# A word like `however` goes with every topic: it has many clusters, and a low lift in all.
_MEAN_LIFT_A_CLUSTER, _ENOUGH_MEAN_LIFT = 0.4, 2.5


def gather(contexts: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """Expectation-maximisation of a mixture that starts at the peaks.

    Args:
        contexts, peaks: Unit vectors [uses, D] and [clusters, D].

    Returns:
        The chance that each use is in each cluster: [uses, clusters].
    """
    members = softmax(contexts @ (_CONCENTRATION * peaks.T))
    for _ in range(_ROUNDS):
        centres = unit(members.T @ contexts)
        log_shares = np.log(members.mean(0) + 1e-9)
        members = softmax(contexts @ (_CONCENTRATION * centres.T) + log_shares)
    return members


def _cosines(products: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Of sums of contexts, from their products [n, n]. The diagonal is -inf.

    Each context's product with itself, `noise` [n] in all, is left out of a sum's length. With it,
    small clusters would seem unrelated to everything.
    """
    lengths = np.sqrt(np.maximum(products.diagonal() - noise, 1e-6))
    cosines = products / (lengths[:, None] * lengths)
    np.fill_diagonal(cosines, -np.inf)
    return cosines


def merge(contexts: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Join related clusters, and then each small one to its nearest: [uses, fewer clusters]"""
    sums = members.T @ contexts
    products, sizes = sums @ sums.T, members.sum(0)
    fewest = max(_SMALLEST_SHARE * len(contexts), FEWEST_USES)
    groups = np.eye(len(sums), dtype=np.float32)  # [groups, clusters]
    while len(groups) > 1:
        group_sizes = groups @ sizes
        cosines = _cosines(groups @ products @ groups.T, noise=group_sizes)
        a, b = divmod(int(cosines.argmax()), len(groups))
        if cosines[a, b] < _RELATED:
            a = int(group_sizes.argmin())
            b = int(cosines[a].argmax())
            if group_sizes[a] >= fewest:
                break
        groups[b] += groups[a]
        groups = groups[np.arange(len(groups)) != a]
    return members @ groups.T


def _lifts(contexts: np.ndarray, members: np.ndarray, background: np.ndarray) -> np.ndarray:
    """How many times more often the word stands in each cluster's core than any word does.

    The core holds the half of a cluster's uses that lie nearest to its centre.
    """
    sums = members.T @ contexts
    own = contexts @ sums.T - members  # without each use's own part in the centre
    others = background @ sums.T
    labels = members.argmax(1)
    lifts = np.zeros(len(sums))
    for cluster in np.unique(labels):
        nearness = own[labels == cluster, cluster]
        others_inside = 1 + (others[:, cluster] > np.median(nearness)).sum()
        lifts[cluster] = (len(nearness) / 2 / len(contexts)) / (others_inside / len(background))
    return lifts


def borne_out(contexts: np.ndarray, members: np.ndarray, background: np.ndarray) -> np.ndarray:
    """The clusters that are senses: [uses, senses]. A word with one sense may get none.

    Args:
        contexts: [uses, D]
        members: [uses, clusters]
        background: The contexts of any words [n, D].
    """
    if members.shape[1] == 1:
        return members
    log_lifts = np.log(np.maximum(_lifts(contexts, members, background), 0.1))
    evidence = members.mean(0) * log_lifts
    if evidence.sum() < np.log(min(_MEAN_LIFT_A_CLUSTER * len(evidence), _ENOUGH_MEAN_LIFT)):
        return members[:, :0]
    best = np.argsort(-evidence, kind="stable")[:MOST_SENSES]
    return members[:, best[log_lifts[best] >= np.log(_LOWEST_LIFT)]]
