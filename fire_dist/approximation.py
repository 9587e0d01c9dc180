"""Vectors whose cosines approximate the similarities of a model that is not made of vectors."""

from collections.abc import Iterator

import numpy as np

from fire_dist import arrays
from fire_dist.families.base import Family
from fire_dist.kernels import backends

DIMENSIONS = 100
_PROBES = 5000
_BASIS_WORDS = 20_000
_EVERY_PROBE_FOR_THE_RARE = 5
_RIDGE = 1e-3  # relative to a probe's mean sum of squares
_BLOCK = 4000


def _centred(similarities: np.ndarray) -> np.ndarray:
    return similarities - similarities.mean(1, keepdims=True)


def _in_blocks(family: Family, rows: np.ndarray, probes: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the rows' similarities to the probes, clipped and centred, in blocks [rows, probes]."""
    for block in arrays.blocks(rows, _BLOCK):
        yield _centred(np.maximum(backends.for_queries(family).cross(block, probes), 0))


def regression(inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Return the matrix [a, b] that best turns inputs [n, a] into outputs [n, b]."""
    products = (inputs.T @ inputs).astype(np.float64)
    ridge = (_RIDGE * products.diagonal().mean() + 1e-12) * np.eye(len(products))
    return np.linalg.solve(products + ridge, inputs.T @ outputs).astype(np.float32)


def approximate_vectors(
    family: Family, table: np.ndarray, dimensions: int = DIMENSIONS
) -> np.ndarray:
    """Make second-order vectors [words, at most `dimensions`] for a table [words, width].

    The similarities of the 20,000 most frequent words to the 5,000 most frequent, the probes, are
    clipped below at 0, centred both ways, and reduced by SVD, with the singular values to the power
    0.5. Rarer words are compared with every fifth probe only, and regression gives their vectors.
    """
    from sklearn.utils.extmath import randomized_svd  # slow to import

    probes, (basis, rare) = table[:_PROBES], np.split(table, [_BASIS_WORDS])
    frequent = np.concatenate(list(_in_blocks(family, basis, probes)))
    centre = frequent.mean(0, keepdims=True)
    frequent -= centre
    _, singular_values, directions = randomized_svd(frequent, dimensions, random_state=0)
    vectors = [frequent @ (directions.T / np.sqrt(np.maximum(singular_values, 1e-6)))]
    if len(rare):
        few = slice(None, None, _EVERY_PROBE_FOR_THE_RARE)
        to_vectors = regression(_centred(frequent[:, few]), vectors[0])
        blocks = _in_blocks(family, rare, probes[few])
        vectors += [(block - _centred(centre[:, few])) @ to_vectors for block in blocks]
    return np.concatenate(vectors).astype("<f4")
