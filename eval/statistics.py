"""Metrics along the last axis, so that one call scores many resamples, and their bootstrap intervals."""

from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata

Metric = Callable[..., np.ndarray]

_CELLS_AT_ONCE = 2_000_000


def pearson(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """NaN where a side is constant."""
    varies = (np.ptp(a, axis=-1) > 0) & (np.ptp(b, axis=-1) > 0)
    a, b = a - a.mean(-1, keepdims=True), b - b.mean(-1, keepdims=True)
    norm = np.sqrt((a * a).sum(-1) * (b * b).sum(-1))
    return (a * b).sum(-1) / np.where(varies, norm, np.nan)


def spearman(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return pearson(rankdata(a, axis=-1), rankdata(b, axis=-1))


def partial_pearson(a: np.ndarray, b: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """The correlation of a and b with a third quantity held fixed."""
    with_a, with_b = pearson(a, fixed), pearson(b, fixed)
    rest = (1 - with_a**2) * (1 - with_b**2)
    return (pearson(a, b) - with_a * with_b) / np.sqrt(np.where(rest > 1e-12, rest, np.nan))


def mean(values: np.ndarray) -> np.ndarray:
    return values.mean(-1)


def interval(metric: Metric, *columns: np.ndarray) -> tuple[float, float] | None:
    """The 95% percentile interval over seeded resamples of the items: 1,000, or 200 for more than 5,000 items."""
    items, random = len(columns[0]), np.random.default_rng(0)
    resamples, at_once = 1000 if items <= 5000 else 200, max(_CELLS_AT_ONCE // items, 1)
    values: list[float] = []
    for done in range(0, resamples, at_once):
        picks = random.integers(items, size=(min(at_once, resamples - done), items))
        values.extend(metric(*(column[picks] for column in columns)))
    defined = [value for value in values if not np.isnan(value)]
    return (float(np.percentile(defined, 2.5)), float(np.percentile(defined, 97.5))) if defined else None
