"""Small functions of numpy arrays that queries and scoring share."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

_TERMS_AT_ONCE = 2**19
_SUMS_AT_ONCE = 64


class SparseRows(NamedTuple):
    """A matrix in scipy's CSR layout. Queries do without scipy, which is large and slow to load."""

    data: np.ndarray  # [terms]
    indices: np.ndarray  # the column of each [terms]
    indptr: np.ndarray  # where each row's terms start [rows + 1]

    def __matmul__(self, dense: np.ndarray) -> np.ndarray:
        """Multiply by a matrix [columns, D]. A few rows at a time are made dense, for BLAS."""
        products = np.empty((len(self.indptr) - 1, dense.shape[1]), np.float32)
        for first in range(0, len(products), _SUMS_AT_ONCE):
            starts = self.indptr[first : first + _SUMS_AT_ONCE + 1]
            terms, height = slice(starts[0], starts[-1]), len(starts) - 1
            used, columns = np.unique(self.indices[terms], return_inverse=True)
            cells = np.repeat(np.arange(height) * len(used), np.diff(starts)) + columns
            block = np.bincount(cells, self.data[terms], height * len(used)).astype(np.float32)
            products[first : first + height] = block.reshape(height, len(used)) @ dense[used]
        return products


def unit(rows: np.ndarray) -> np.ndarray:
    """Scale rows [n, width] to length 1. A row of zeros is left as it is."""
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def blocks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """Split rows into views of `size` rows, the last maybe shorter. There is at least one."""
    return np.split(rows, range(size, len(rows), size))


def softmax(scores: np.ndarray) -> np.ndarray:
    """Turn scores [n, m] into probabilities [n, m] that sum to 1 in each row."""
    columns = np.ascontiguousarray(scores.T)  # numpy is slow along short rows
    exponentials = np.exp(columns - columns.max(0))
    return (exponentials / exponentials.sum(0)).T


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of the `count` highest scores [n], best first."""
    count = min(max(count, 1), len(scores))
    best = np.sort(np.argpartition(-scores, count - 1)[:count])
    return best[np.argsort(-scores[best], kind="stable")]


def mixtures_for(vectors: np.ndarray, units: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each vector [D], pick three of some unit vectors [n, D] whose sum fits it.

    Yields their indices [3] and their weights [3].
    """
    for rest in blocks(vectors, _SUMS_AT_ONCE):
        chosen, weights = np.empty((len(rest), 3), int), np.empty((len(rest), 3), np.float32)
        for turn in range(3):
            similarities = rest @ units.T
            chosen[:, turn], weights[:, turn] = (
                similarities.argmax(1),
                similarities.max(1).clip(1e-9),
            )
            rest = rest - weights[:, turn, None] * units[chosen[:, turn]]
        yield from zip(chosen, unit(weights), strict=True)


def paired_sums(
    a: SparseRows, b: SparseRows, similarity: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """Return sum_jk a[i, j] b[i, k] similarity(j, k) for each row i: [n]

    `a` and `b` are weights [n, words]. `similarity` maps two arrays of column numbers [terms] to
    their similarities [terms]. The time is linear in the number of terms.
    """
    sizes_b = np.diff(b.indptr).astype(np.int64)
    term_counts = np.diff(a.indptr) * sizes_b
    first_terms = np.append(0, np.cumsum(term_counts))  # [n + 1]
    total = first_terms[-1]
    sums = np.zeros(len(term_counts))
    for start in range(0, total, _TERMS_AT_ONCE):
        terms = np.arange(start, min(start + _TERMS_AT_ONCE, total))
        pairs = first_terms.searchsorted(terms, "right") - 1
        within_a, within_b = np.divmod(terms - first_terms[pairs], sizes_b[pairs])
        j = a.indptr[pairs] + within_a
        k = b.indptr[pairs] + within_b
        similarities = similarity(a.indices[j], b.indices[k]).astype(np.float64)
        np.add.at(sums, pairs, a.data[j] * b.data[k] * similarities)
    return sums
