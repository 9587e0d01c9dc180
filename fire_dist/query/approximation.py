"""Vectors whose cosines approximate a model that has none."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from fire_dist import arrays
from fire_dist.executor import Executor, in_process
from fire_dist.families.base import HasVectors
from fire_dist.kernels.contract import QueryKernels
from fire_dist.query.space import WordSpace

_PROBES = 5000
_BASIS_WORDS = 20_000
_EVERY_PROBE_FOR_THE_RARE = 5
_RIDGE = 1e-3  # of a probe's mean sum of squares
_BLOCK = 4000


def _centred(attractions: np.ndarray) -> np.ndarray:
    return attractions - attractions.mean(1, keepdims=True)


def _attraction(kernels: QueryKernels, probes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The rows' similarities to the probes' rows, clipped and centred: [rows, probes]"""
    return _centred(np.maximum(kernels.cross(rows, probes), 0))


def _attractions(
    model: WordSpace, probes: np.ndarray, rows: np.ndarray, executor: Executor, label: str
) -> Iterator[np.ndarray]:
    blocks = arrays.blocks(rows, _BLOCK)
    return executor(partial(_attraction, model.kernels, probes), blocks, label)


def _regression(inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The matrix [a, b] that best turns inputs [n, a] into outputs [n, b]."""
    products = (inputs.T @ inputs).astype(np.float64)
    ridge = (_RIDGE * products.diagonal().mean() + 1e-12) * np.eye(len(products))
    return np.linalg.solve(products + ridge, inputs.T @ outputs).astype(np.float32)


class Approximation(NamedTuple):
    vectors: np.ndarray  # of all words [words, D] float32
    of_rows: Callable[[np.ndarray], np.ndarray]  # for any other rows, such as those of senses


def _projected(
    attraction: Callable[[np.ndarray], np.ndarray],
    centre: np.ndarray,
    projection: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    return (attraction(rows) - centre) @ projection


def approximation(
    model: WordSpace, dimensions: int = 100, executor: Executor = in_process
) -> Approximation:
    """Second-order vectors. A model of vectors gives its own.

    The similarities of the 20,000 most frequent words to the 5,000 most frequent, the probes, are
    clipped below at 0, centred both ways, and reduced by SVD, with the singular values to the power
    0.5. Rarer words meet only every fifth probe, and a regression gives their vectors from that.

    Args:
        model: Of any family.
        dimensions: Of the vectors, at most.
        executor: Compares each block of words with the probes.
    """
    if isinstance(model.family, HasVectors):
        return Approximation(model.family.vectors(model.table), model.family.vectors)
    from sklearn.utils.extmath import randomized_svd  # slow to import

    probes, (basis, rare) = model.table[:_PROBES], np.split(model.table, [_BASIS_WORDS])
    frequent = np.concatenate(list(_attractions(model, probes, basis, executor, "frequent words")))
    centre = frequent.mean(0, keepdims=True)
    frequent -= centre
    _, singular_values, directions = randomized_svd(frequent, dimensions, random_state=0)
    projection = directions.T / np.sqrt(np.maximum(singular_values, 1e-6))
    vectors = [frequent @ projection]

    if len(rare):
        few = slice(None, None, _EVERY_PROBE_FOR_THE_RARE)
        regression = _regression(_centred(frequent[:, few]), vectors[0])
        blocks = _attractions(model, probes[few], rare, executor, "rare words")
        vectors += [(block - _centred(centre[:, few])) @ regression for block in blocks]
    of_rows = partial(_projected, partial(_attraction, model.kernels, probes), centre, projection)
    return Approximation(np.concatenate(vectors).astype("<f4"), of_rows)


def approximate_vectors(
    model: WordSpace, dimensions: int = 100, executor: Executor = in_process
) -> np.ndarray:
    """The `approximation` of each word: [words, dimensions] float32"""
    return approximation(model, dimensions, executor).vectors
