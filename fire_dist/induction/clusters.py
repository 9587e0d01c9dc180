"""Clusters one word's contexts into senses, starting from its peaks.

Each context is assigned to its nearest peak. Peaks with related contexts merge into one sense. A
peak is dropped if it has few contexts, or fewer than a random word would have there.
"""

import numpy as np

from fire_dist.kernels.cpu import clusters as kernels

FEWEST_USES = 25  # that a sense must have
MOST_SENSES = 5

_ROUNDS = 6
_CONCENTRATION = 20  # of a cluster's von Mises-Fisher distribution
_RELATED = 0.23  # clusters whose mean contexts have a higher cosine are one sense
_SMALLEST_SHARE = 0.05
_LOWEST_LIFT = 0.75  # that a sense must have; see `_lifts`
# A word like `however` goes with every topic: it has many clusters, and a low lift in all.
_MEAN_LIFT_A_CLUSTER, _ENOUGH_MEAN_LIFT = 0.4, 2.5


def fit_mixture(contexts: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """Fit a mixture by EM, and return each use's cluster probabilities [uses, clusters].

    The contexts [uses, D] and the peaks [clusters, D], where the centres start, are unit vectors.
    """
    centres, log_shares = _CONCENTRATION * peaks, np.zeros(len(peaks), np.float32)
    for _ in range(_ROUNDS + 1):
        members = centres @ contexts.T
        kernels.softmax_in_place(members, log_shares)
        centres = members @ contexts
        kernels.update_clusters(centres, members, _CONCENTRATION, log_shares)
    return members.T


def merge(contexts: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Join related clusters, and then each small one to its nearest: [uses, fewer clusters]"""
    sums = members.T @ contexts
    fewest = max(_SMALLEST_SHARE * len(contexts), float(FEWEST_USES))
    groups = kernels.join(sums @ sums.T, members.sum(0), _RELATED, fewest)
    (kept,) = (groups == np.arange(len(groups))).nonzero()
    return members @ (groups[:, None] == kept).astype(np.float32)


def _lifts(contexts: np.ndarray, members: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Return how many times likelier the word is than a random word in each cluster's core.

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
    """Return the columns of members [uses, clusters] that are senses: [uses, senses]

    `contexts` [uses, D] are the word's, and `background` [n, D] those of random words. A word with
    one sense may get no column.
    """
    if members.shape[1] == 1:
        return members
    log_lifts = np.log(np.maximum(_lifts(contexts, members, background), 0.1))
    evidence = members.mean(0) * log_lifts
    if evidence.sum() < np.log(min(_MEAN_LIFT_A_CLUSTER * len(evidence), _ENOUGH_MEAN_LIFT)):
        return members[:, :0]
    best = np.argsort(-evidence, kind="stable")[:MOST_SENSES]
    return members[:, best[log_lifts[best] >= np.log(_LOWEST_LIFT)]]
