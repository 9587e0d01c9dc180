"""Vectors whose cosines approximate a model that has none."""

from functools import partial

import numpy as np

from fire_dist.executor import Executor, in_process
from fire_dist.families.base import HasVectors
from fire_dist.query.model import Model

_PROBES = 5000
_BASIS_WORDS = 20_000
_EVERY_PROBE_FOR_THE_RARE = 5
_RIDGE = 1e-3  # of a probe's mean sum of squares
_BLOCK = 4000


def _centred(attractions: np.ndarray) -> np.ndarray:
    return attractions - attractions.mean(1, keepdims=True)


def _attraction(model: Model, probes: np.ndarray, start: int) -> np.ndarray:
    """A block of words' similarities to the probes' rows, clipped and centred: [block, probes]"""
    similarities = model.kernels.cross(model.table[start : start + _BLOCK], probes)
    return _centred(np.maximum(similarities, 0))


def _regression(inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The matrix [a, b] that best turns inputs [n, a] into outputs [n, b]."""
    products = (inputs.T @ inputs).astype(np.float64)
    ridge = (_RIDGE * products.diagonal().mean() + 1e-12) * np.eye(len(products))
    return np.linalg.solve(products + ridge, inputs.T @ outputs).astype(np.float32)


def approximate_vectors(
    model: Model, dimensions: int = 100, executor: Executor = in_process
) -> np.ndarray:
    """Second-order vectors. A model of vectors gives its own.

    The similarities of the 20,000 most frequent words to the 5,000 most frequent, the probes, are
    clipped below at 0, centred both ways, and reduced by SVD, with the singular values to the power
    0.5. Rarer words meet only every fifth probe, and a regression gives their vectors from that.

    Args:
        model: Of any family.
        dimensions: Of the vectors, at most.
        executor: Compares each block of words with the probes.

    Returns:
        [words, dimensions] float32.
    """
    if isinstance(model.family, HasVectors):
        return model.family.vectors(model.table)
    from sklearn.utils.extmath import randomized_svd  # slow to import

    probes, starts = model.table[:_PROBES], range(0, min(len(model), _BASIS_WORDS), _BLOCK)
    blocks = executor(partial(_attraction, model, probes), starts, "frequent words")
    frequent = np.concatenate(list(blocks))
    centre = frequent.mean(0, keepdims=True)
    frequent -= centre
    _, singular_values, directions = randomized_svd(frequent, dimensions, random_state=0)
    vectors = [frequent @ (directions.T / np.sqrt(np.maximum(singular_values, 1e-6)))]

    if starts := range(len(frequent), len(model), _BLOCK):
        few = slice(None, None, _EVERY_PROBE_FOR_THE_RARE)
        regression = _regression(_centred(frequent[:, few]), vectors[0])
        blocks = executor(partial(_attraction, model, probes[few]), starts, "rare words")
        vectors += [(block - _centred(centre[:, few])) @ regression for block in blocks]
    return np.concatenate(vectors).astype("<f4")
