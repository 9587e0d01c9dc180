"""The centres of senses that were decided elsewhere: by a user's labels, or by an encoder."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fire_dist.arrays import softmax, unit
from fire_dist.induction.contexts import CONCENTRATION, Mixture
from fire_dist.storage.sense_files import StoredSense

_ROUNDS_OF_SPREADING = 2
_STEPS, _RIDGE = 300, 0.01


def _spread(kept: np.ndarray, labelled: np.ndarray, contexts: np.ndarray) -> np.ndarray:
    """Return the `kept` centres, and then new ones from the sums of their `labelled` contexts.

    The word's other contexts [uses, D] move the new ones, but for two rounds only: left to run,
    they would drift to the senses that the corpus suggests, and away from the user's.
    """
    centres = np.vstack([kept, unit(labelled)])
    for _ in range(_ROUNDS_OF_SPREADING if len(contexts) else 0):
        found = softmax(CONCENTRATION * contexts @ centres.T).T @ contexts
        centres[len(kept) :] = unit(labelled + found[len(kept) :])
    return centres


def fitted(
    centres: np.ndarray, shares: np.ndarray, contexts: np.ndarray, members: np.ndarray
) -> np.ndarray:
    """Move centres [senses, D] until they tag contexts [uses, D] as `members` [uses, senses] says.

    This is logistic regression with a ridge towards where they began, by Nesterov's method.
    """
    start, priors = CONCENTRATION * centres, np.log(shares.clip(1e-9))
    step = 1 / (np.linalg.norm(contexts, 2) ** 2 / 2 + _RIDGE)
    weights = ahead = start
    for done in range(_STEPS):
        errors = softmax(contexts @ ahead.T + priors) - members
        moved = ahead - step * (errors.T @ contexts + _RIDGE * (ahead - start))
        weights, ahead = moved, moved + done / (done + 3) * (moved - weights)
    return weights / CONCENTRATION


def taught(
    kept: list[StoredSense], lesson: Mapping[int | str, np.ndarray], others: np.ndarray
) -> list[StoredSense]:
    """Return senses that tag a lesson's contexts rightly, and follow the word's `others` [uses, D].

    A lesson's key is the index of a `kept` sense, or the name of a new one.
    """
    names = [key for key in lesson if isinstance(key, str)]
    labelled = np.vstack(list(lesson.values()))  # [labelled, D]
    indices = [len(kept) + names.index(key) if isinstance(key, str) else key for key in lesson]
    meant = np.repeat(indices, [len(each) for each in lesson.values()])  # [labelled]
    senses = kept + [StoredSense(name=name) for name in names]
    owners = np.repeat(range(len(senses)), [len(each.centre_shares) for each in senses])

    old = np.vstack([labelled[:0], *(each.centres for each in kept)])
    centres = _spread(old, np.eye(len(senses))[len(kept) :, meant] @ labelled, others)
    shares = softmax(CONCENTRATION * others @ centres.T).sum(0) + 1
    if kept:
        shares[: len(old)] = shares[: len(old)].sum() * Mixture.of(kept).shares
    shares /= shares.sum()
    # Of a merged sense's centres, a use is taught to the nearest.
    nearest = np.where(owners == meant[:, None], labelled @ centres.T, -np.inf).argmax(1)
    centres = fitted(centres, shares, labelled, np.eye(len(centres))[nearest])

    def with_centres(index: int, sense: StoredSense) -> StoredSense:
        its = shares[owners == index]
        context = centres[owners == index].ravel()
        return replace(sense, weight=its.sum(), context=context, shares=its if len(its) > 1 else ())

    return [with_centres(index, sense) for index, sense in enumerate(senses)]
