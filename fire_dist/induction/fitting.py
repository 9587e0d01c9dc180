"""Learning the map from a use's features to its context, by canonical correlation analysis.

It finds the directions of the features that say most about the vector of the word in the middle. So
one metric for all words is learned from the corpus alone: contexts are near if like words fit them.
"""

from collections.abc import Iterable
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from fire_dist.arrays import blocks
from fire_dist.induction.contexts import Features
from fire_dist.storage.sense_files import Basis
from fire_dist.text.windows import REACH

USES = 400_000  # that it is learned from
_RIDGE = 0.1  # of each feature's mean variance
_SMALLEST_VARIANCE = 0.002  # of the largest: whitening would amplify the noise below it
_POWER = 0.1  # near 0, so that the weak directions, which tell senses apart, count too
_SUBSAMPLE, _MOST_FREQUENT = 1e-4, 1e-3  # shares of the tokens
_USES_AT_ONCE = 8192


def chances(frequencies: np.ndarray, tokens: int) -> np.ndarray:
    """Return each word's chance [words] that a use of it is among the `USES`, of so many tokens."""
    weights = np.sqrt(_SUBSAMPLE / frequencies.clip(_SUBSAMPLE))
    weights[0] = 0
    return weights * USES / (tokens * (frequencies @ weights))


class Moments(NamedTuple):
    """Sums over uses of z = (features, the word's vector, whether it is a most frequent word)."""

    uses: np.ndarray  # [1]
    sums: np.ndarray  # [6 D + 1]
    products: np.ndarray  # [6 D + 1, 6 D + 1]

    @classmethod
    def of(cls, features: Features, windows: np.ndarray) -> "Moments":
        def of_some(some: np.ndarray) -> "Moments":
            is_common = features.frequencies[some[:, REACH, None]] > _MOST_FREQUENT
            z = np.hstack([features.of(some), features.units[some[:, REACH]], is_common])
            return cls(np.array([len(z)]), z.sum(0, np.float64), (z.T @ z).astype(np.float64))

        return cls.total(map(of_some, blocks(windows, _USES_AT_ONCE)))

    @classmethod
    def total(cls, parts: Iterable["Moments"]) -> "Moments":
        return reduce(lambda a, b: cls(*map(add, a, b)), parts)


def fit(moments: Moments, centre: np.ndarray) -> Basis:
    """Return the basis. A direction counts as far as its correlation is more than chance gives."""
    dim, uses = len(centre), max(moments.uses.item(), 1)
    mean = moments.sums / uses
    covariance = moments.products / uses - np.outer(mean, mean)
    x, y, slots = np.s_[: 5 * dim, 5 * dim : -1, dim : 5 * dim]
    xx, xy, yy = covariance[x, x], covariance[x, y], covariance[y, y]
    ridge = _RIDGE * xx.diagonal().reshape(-1, dim).mean(1).repeat(dim) + 1e-9
    floor = _SMALLEST_VARIANCE * np.linalg.eigvalsh(yy)[-1] + 1e-9
    whitened = xy @ np.linalg.inv(np.linalg.cholesky(yy + floor * np.eye(dim))).T
    regression = np.linalg.solve(xx + np.diag(ridge), whitened)
    squares, directions = np.linalg.eigh(whitened.T @ regression)  # of the canonical correlations
    squares = squares.clip(1e-12)

    by_chance = (np.sqrt(len(xx)) + np.sqrt(dim)) ** 2 / uses  # the largest, of independent x and y
    weights = np.sqrt((1 - by_chance / squares).clip(0)) * squares**_POWER
    weights[-1] = weights[-1] or 1  # a corpus may be too small for any
    is_kept = weights > 0
    variates = (regression @ directions / np.sqrt(squares))[:, is_kept]  # each of variance 1
    to_commonness = np.zeros(len(xx))
    to_commonness[slots] = np.linalg.solve(
        (xx + np.diag(ridge))[slots, slots], covariance[slots, -1]
    )
    parts = centre, mean[x], variates * weights[is_kept], variates.T @ xy, to_commonness
    return Basis(*(np.ascontiguousarray(part, np.float32) for part in parts))
