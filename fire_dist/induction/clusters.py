"""One word's senses, from its peaks and its contexts.

Each peak gathers the contexts that lie nearest to it. Peaks whose contexts are related are one
sense, and a peak with few contexts, or with fewer than any word would have there, is none.
"""

import numpy as np

from fire_dist.kernels.cpu import clusters as kernels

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
    centres, log_shares = _CONCENTRATION * peaks, np.zeros(len(peaks), np.float32)
    for _ in range(_ROUNDS + 1):
        members = centres @ contexts.T
        kernels.softmax_in_place(members, log_shares)
        centres = members @ contexts
        kernels.aim(centres, members, _CONCENTRATION, log_shares)
    return members.T


def merge(contexts: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Join related clusters, and then each small one to its nearest: [uses, fewer clusters]"""
    sums = members.T @ contexts
    fewest = max(_SMALLEST_SHARE * len(contexts), float(FEWEST_USES))
    groups = kernels.join(sums @ sums.T, members.sum(0), _RELATED, fewest)
    (kept,) = (groups == np.arange(len(groups))).nonzero()
    return members @ (groups[:, None] == kept).astype(np.float32)


def _lifts(contexts: np.ndarray, members: np.ndarray, background: np.ndarray) -> np.ndarray:
    """How many times more often the word stands in each cluster's core than any word does.

    The core holds the half of a cluster's uses that lie nearest to its centre.
    """
    sums = members.T @ contexts
    own = contexts @ sums.T - members  # without each use's own part in the centre
    others = sums @ background.T
    labels = members.argmax(1)
    lifts = np.zeros(len(sums))
    for cluster in np.unique(labels):
        nearness = own[labels == cluster, cluster]
        others_inside = 1 + (others[cluster] > np.median(nearness)).sum()
        lifts[cluster] = (len(nearness) / 2 / len(contexts)) / (others_inside / len(background))
    return lifts


def confirmed(contexts: np.ndarray, members: np.ndarray, background: np.ndarray) -> np.ndarray:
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
