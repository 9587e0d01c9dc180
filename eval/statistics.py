"""Metrics and their bootstrap intervals. Each reduces the last axis, to score many resamples."""

from collections.abc import Callable

import numpy as np

Metric = Callable[..., np.ndarray]  # columns [..., items] -> [...]

_CELLS_AT_ONCE = 2_000_000


def pearson(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return Pearson's correlation along the last axis, or NaN where a side is constant."""
    varies = (np.ptp(a, axis=-1) > 0) & (np.ptp(b, axis=-1) > 0)
    a = a - a.mean(-1, keepdims=True)
    b = b - b.mean(-1, keepdims=True)
    norm = np.sqrt((a * a).sum(-1) * (b * b).sum(-1))
    return (a * b).sum(-1) / np.where(varies, norm, np.nan)


def spearman(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    from scipy.stats import rankdata  # slow to import, and training starts without it

    return pearson(rankdata(a, axis=-1), rankdata(b, axis=-1))


def partial_pearson(a: np.ndarray, b: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Return the correlation of a and b with a third quantity held fixed."""
    with_a, with_b = pearson(a, fixed), pearson(b, fixed)
    unexplained = (1 - with_a**2) * (1 - with_b**2)
    norm = np.sqrt(np.where(unexplained > 1e-12, unexplained, np.nan))
    return (pearson(a, b) - with_a * with_b) / norm


def mean(values: np.ndarray) -> np.ndarray:
    return values.mean(-1)


def interval(metric: Metric, *columns: np.ndarray) -> tuple[float, float] | None:
    """Return the 95% bootstrap interval of a metric of columns [items], or None if undefined.

    The resamples are seeded. There are 1,000, or 200 for more than 5,000 items.
    """
    items = len(columns[0])
    resamples = 1000 if items <= 5000 else 200
    at_once = max(_CELLS_AT_ONCE // items, 1)
    random = np.random.default_rng(0)
    values: list[float] = []
    for done in range(0, resamples, at_once):
        picks = random.integers(items, size=(min(at_once, resamples - done), items))
        values.extend(metric(*(column[picks] for column in columns)))
    defined = [value for value in values if not np.isnan(value)]
    if not defined:
        return None
    low, high = np.percentile(defined, [2.5, 97.5]).tolist()
    return low, high
