"""A model's rows under its family's own similarity: for FIRE, the paper's formulas."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from fire_dist import arrays
from fire_dist.errors import UserError
from fire_dist.families.base import Family, HasPeaks, require_field
from fire_dist.kernels import backends
from fire_dist.kernels.contract import QueryKernels
from fire_dist.query.blend import Sum, Term
from fire_dist.text.vocabulary import Vocabulary


def distinct_terms(
    sums: Sequence[Sum], key: Callable[[Term], object]
) -> tuple[list[Term], arrays.SparseRows]:
    """Return the distinct terms of some sums, and each sum's weights of them [sums, terms]."""
    terms = {key(term): term for each in sums for term in each.terms}
    columns = {name: column for column, name in enumerate(terms)}
    return list(terms.values()), arrays.SparseRows(
        np.concatenate([[], *(each.weights for each in sums)], dtype=np.float32),
        np.array([columns[key(term)] for each in sums for term in each.terms], np.int64),
        np.cumsum([0, *(len(each.terms) for each in sums)]),
    )


def best_words(
    vocabulary: Vocabulary, scores: np.ndarray, count: int, *queries: Sum
) -> list[tuple[str, float]]:
    """Return the words of the highest scores [n], without <unk> and the queries' own words."""
    left_out = {0}.union(*(set(query.rows.tolist()) - query.stand_ins for query in queries))
    best = [row for row in arrays.highest(scores, count + len(left_out)) if row not in left_out]
    return [(vocabulary.words[row], float(scores[row])) for row in best[: max(count, 0)]]


class WordTable:
    """The rows [words, width] of a vocabulary. The similarity of sums is additive in both."""

    def __init__(self, rows: np.ndarray, vocabulary: Vocabulary, family: Family) -> None:
        if rows.shape != (len(vocabulary), family.width):
            raise UserError(
                f"a table of {rows.shape} does not fit {len(vocabulary)} words of "
                f"{family.width} parameters"
            )
        self.rows = np.ascontiguousarray(rows, np.float32)
        self.vocabulary, self.family = vocabulary, family

    @property
    def kernels(self) -> QueryKernels:
        return backends.for_queries(self.family)

    def sum_of(self, rows: ArrayLike, weights: ArrayLike = 1.0) -> Sum:
        """Return the sum of the words in these rows [n], with a weight for all or for each."""
        listed = np.atleast_1d(rows).tolist()
        terms = tuple(Term(self.vocabulary.words[row], row, self.rows[row]) for row in listed)
        return Sum(terms, np.full(len(terms), weights, np.float64))

    def words(self, words: Sequence[str]) -> list[Sum]:
        return [self.sum_of(row) for row in self.vocabulary.rows(words)]

    def _weighted_rows(self, sums: Sequence[Sum]) -> tuple[np.ndarray, arrays.SparseRows]:
        terms, weights = distinct_terms(sums, lambda term: term.name)
        parameters = np.array([term.parameters for term in terms], np.float32)
        return parameters.reshape(len(terms), self.family.width), weights

    def paired(self, a: Sequence[Sum], b: Sequence[Sum]) -> np.ndarray:
        """Return the similarity of a[i] and b[i]: [n]"""
        (rows_a, weights_a), (rows_b, weights_b) = map(self._weighted_rows, (a, b))

        def of_terms(i: np.ndarray, j: np.ndarray) -> np.ndarray:
            return self.kernels.paired(rows_a[i], rows_b[j])

        return arrays.paired_sums(weights_a, weights_b, of_terms)

    def cross(self, a: Sequence[Sum], b: Sequence[Sum]) -> np.ndarray:
        """Return the similarity of a[i] and b[j]: [n, m]"""
        (rows_a, weights_a), (rows_b, weights_b) = map(self._weighted_rows, (a, b))
        return (weights_b @ (weights_a @ self.kernels.cross(rows_a, rows_b)).T).T

    def similarity(self, a: Sum, b: Sum) -> float:
        return float(a.weights @ self.kernels.cross(a.parameters, b.parameters) @ b.weights)

    @cached_property
    def _lengths(self) -> np.ndarray:
        """The norms of the common words' fields, where the similarity is an inner product."""
        common = self.rows[: self.vocabulary.common_words]
        return np.sqrt(np.maximum(self.kernels.paired(common, common), 1e-12))

    def nearest(self, query: Sum, count: int, among: int | None = None) -> list[tuple[str, float]]:
        """Return the words whose rows are most similar to a sum, `among` the first or the common.

        Fields with peaks are scaled to norm 1, since a heavy word overlaps with everything.
        """
        candidates = self.rows[: among or self.vocabulary.common_words]
        scores = query.weights @ self.kernels.cross(query.parameters, candidates)
        if isinstance(self.family, HasPeaks):
            scores /= np.sqrt(max(self.similarity(query, query), 1e-12)) * self._lengths
        return best_words(self.vocabulary, scores, count, query)

    def field(self, query: Sum, points: ArrayLike) -> np.ndarray:
        """Return a sum's field at points [..., D]: [...]"""
        points, family = np.asarray(points, np.float32), require_field(self.family)
        if points.shape[-1:] != (family.dim,):
            raise UserError(f"points must have shape [..., {family.dim}], not {list(points.shape)}")
        values = backends.for_queries(family).field(
            query.parameters, points.reshape(-1, family.dim)
        )
        return (query.weights @ values).reshape(points.shape[:-1])

    def measure(self, query: Sum) -> tuple[np.ndarray, np.ndarray]:
        """Return a sum's locations [n K, D], and their masses [n K] times their terms' weights."""
        locations, masses = require_field(self.family).measure(query.parameters)
        return locations.reshape(-1, self.family.dim), (query.weights[:, None] * masses).ravel()
