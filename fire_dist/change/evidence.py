"""A permutation test of whether a word moved more than between two random parts of the same text.

A word's uses come in bursts, so whole stretches of text are permuted, and not single uses. All
words share the same random splits. The highest score in each split then shows how high any word
gets by chance (Westfall and Young's max-T), however the words depend on each other.
"""

from typing import NamedTuple

import numpy as np

from fire_dist.change.periods import Period

RANDOM_SPLITS = 199
FEWEST_STRETCHES = 5  # a word must occur in this many stretches of each corpus
_ROUNDING = 1e-6  # a word of boilerplate has one context, and moves by rounding alone


class Evidence(NamedTuple):
    """The test's results. Each field is [words], with NaN for a word too rare in one corpus."""

    distances: np.ndarray  # between its two mean contexts, corrected for sampling noise
    scores: np.ndarray  # in standard deviations of the random splits
    p_values: np.ndarray  # the share of splits in which some word scores as high


def _splits(old: int, new: int, seed: int) -> np.ndarray:
    """Return masks of the new stretches [1 + RANDOM_SPLITS, old + new]. The true split is first."""
    true = (np.arange(old + new) >= old).astype(np.float32)
    shuffled = np.random.default_rng(seed).permuted(np.tile(true, (RANDOM_SPLITS, 1)), axis=1)
    return np.vstack([true, shuffled])


def gaps(contexts: np.ndarray, is_new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the squared distance of two groups' means, and its expectation by chance: [splits].

    `is_new` [splits, n] assigns each of the `contexts` [n, D] to group 0 or 1. Both results are NaN
    where a group has fewer than `FEWEST_STRETCHES`.
    """
    centred = contexts - contexts.mean(0)
    squares = np.square(centred).sum(1)
    sizes = np.stack([len(contexts) - is_new.sum(1), is_new.sum(1)])
    sizes[:, sizes.min(0) < FEWEST_STRETCHES] = np.nan
    squared_sum = np.square(is_new @ centred).sum(1)  # of either group: the sums are opposite
    new_squares = is_new @ squares
    scatter = np.stack([squares.sum() - new_squares, new_squares]) - squared_sum / sizes
    variances_of_means = scatter / (sizes * (sizes - 1))
    return squared_sum * np.square((1 / sizes).sum(0)), variances_of_means.sum(0)


def _scores(squared: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return a word's z-score in each split. The cube root makes the ratio nearly normal."""
    ratios = np.cbrt((squared + _ROUNDING) / (expected + _ROUNDING))
    return (ratios - np.nanmean(ratios)) / max(np.nanstd(ratios), 1e-3)


def permutation_test(old: Period, new: Period, rows: np.ndarray, seed: int) -> Evidence:
    """Run the permutation test for the words in these rows of the model."""
    splits = _splits(old.stretches, new.stretches, seed)
    distances, scores = np.full((2, len(rows)), np.nan)
    best_scores = np.full(len(splits), -np.inf)
    for index, row in enumerate(rows.tolist()):
        (in_old, before), (in_new, after) = old.by_stretch(row), new.by_stretch(row)
        is_new = splits[:, np.append(in_old, old.stretches + in_new)]
        squared, expected = gaps(np.vstack([before, after]), is_new)
        if np.isnan(squared).all():
            continue
        in_splits = _scores(squared, expected)
        best_scores = np.fmax(best_scores, in_splits)
        scores[index] = in_splits[0]
        distances[index] = np.sqrt(np.maximum(squared[0] - expected[0], 0))
    lower = np.sort(best_scores).searchsorted(scores)
    p_values = np.where(np.isnan(scores), np.nan, (len(splits) - lower) / len(splits))
    return Evidence(distances, scores, p_values)
