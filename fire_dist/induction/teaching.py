"""The centres of senses that were decided elsewhere: by a user's labels, or by an encoder."""

import numpy as np

from fire_dist.arrays import softmax, unit
from fire_dist.induction.contexts import CONCENTRATION

_ROUNDS_OF_SPREADING = 2
_STEPS, _RIDGE = 300, 0.01


def spread(labelled: np.ndarray, contexts: np.ndarray) -> np.ndarray:
    """Return the centres [senses, D] of taught senses, from the sums of their labelled contexts.

    The word's other contexts [uses, D] move them, but for two rounds only: left to run, they would
    drift to the senses that the corpus suggests, and away from the user's.
    """
    centres = unit(labelled)
    for _ in range(_ROUNDS_OF_SPREADING if len(contexts) else 0):
        found = softmax(CONCENTRATION * contexts @ centres.T).T @ contexts
        centres = unit(labelled + found)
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
