"""From a teacher's trained rows to the vectors that answer queries.

They are centred, partly whitened, so that a few broad directions do not decide every cosine, and
moved towards what their spelling says, which helps rare words most. Each has length 1: decay
shortens a rare word's, which would then count least in a sum of words, where it says most.
"""

import logging
from dataclasses import replace

import numpy as np

from fire_dist.arrays import unit
from fire_dist.storage.model_folder import Contents, Vectors
from fire_dist.subwords import fitting

log = logging.getLogger(__name__)

_COMMON_WORDS = 20_000
_WHITENING_POWER = 0.25  # 0.5 would whiten wholly


def _centred(rows: np.ndarray) -> np.ndarray:
    """Take the mean out of the vectors of rows [words, D + 1]. The biases keep every logit."""
    centre = rows[1:_COMMON_WORDS, :-1].mean(0)
    vectors = rows[:, :-1] - centre
    return np.column_stack([vectors, rows[:, -1] + vectors @ centre + centre @ centre / 2])


def _unwhitening(vectors: np.ndarray) -> np.ndarray:
    """Return the matrix [D, D] whose inverse whitens centred vectors [words, D] in part."""
    units = unit(vectors[1:_COMMON_WORDS]).astype(np.float64)
    variances, directions = np.linalg.eigh(units.T @ units)
    variances = (variances / max(variances.mean(), 1e-12)).clip(1)  # weaker ones may be mere noise
    return ((directions * variances**_WHITENING_POWER) @ directions.T).astype(np.float32)


def refined(teacher: Contents, with_subwords: bool) -> Contents:
    """Return a trained teacher with its vectors, and with subwords if its tokens allow them."""
    rows = _centred(teacher.table)
    rows[0] = rows[len(rows) // 2 :].mean(0)  # <unk> is the mean rare word, and so not zero
    vectors = Vectors.of_teacher(rows, _unwhitening(rows[:, :-1]))
    if fit := with_subwords and fitting.fit(vectors.values, teacher.vocabulary):
        return replace(teacher, vectors=vectors._replace(values=fit.vectors), subwords=fit.subwords)
    if with_subwords:
        log.info("the spelling of these tokens says nothing of their vectors, so none is guessed")
    return replace(teacher, vectors=vectors)
