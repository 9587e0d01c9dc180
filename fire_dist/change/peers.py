"""Scores: how much further each word moved than words like it, and how surely.

Two real corpora always differ, so every frequent word moves by more than chance. A word counts as
changed only if it also stands out among its *peers*, the words that are as frequent and as much
tied to one topic. The peers of a number are numbers.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fire_dist.change.distance import LEAST_AGREEMENT, Move

ERROR_RATE = 0.05  # the chance that any word is significant if nothing changed
_USUAL_SPREAD, _LEAST_SPREAD = 0.1, 0.06  # of the words' true scores
_CLOSED = 0.3  # times that spread is that of function words and numbers, which seldom change
_FREQUENT, _NO_TOPIC = 5e-4, 0.1  # a function word's share of the tokens, and its agreement
_RIDGE = 30  # words. Among much fewer, no trend can be told from one word's change
_NORMAL_QUANTILE = 1.96


class Scores(NamedTuple):
    """Each field is [words]."""

    scores: np.ndarray
    lows: np.ndarray  # of the 95% interval
    highs: np.ndarray
    p_values: np.ndarray


def _expected(distances: np.ndarray, traits: np.ndarray) -> np.ndarray:
    """Return what a linear trend in some traits [words, traits] predicts of the distances."""
    traits = (traits - traits.mean(0)) / traits.std(0).clip(1e-6)
    ridge = _RIDGE * np.eye(traits.shape[1])
    slopes = np.linalg.solve(traits.T @ traits + ridge, traits.T @ distances)
    return (distances.mean() + traits @ slopes).clip(0)


def _p_of_chance(surprises: np.ndarray) -> np.ndarray:
    """Return the share of splits with any word as surprising (Westfall and Young's max-T)."""
    lower = np.sort(surprises.max(0)).searchsorted(surprises[:, 0])
    return 1 - lower / surprises.shape[1]


def _spread(excess: np.ndarray, errors: np.ndarray) -> float:
    """Return the standard deviation of the words' true scores: what their errors do not explain."""
    weights = (errors**2 + _USUAL_SPREAD**2) ** -2
    return max(np.average(excess**2 - errors**2, weights=weights), 1e-9) ** 0.5


def score(
    moves: Sequence[Move], frequencies: np.ndarray, is_number: np.ndarray, has_senses: np.ndarray
) -> Scores:
    """Score some words, given each one's share of the tokens and what it is: each [words]"""
    from scipy.special import ndtr  # slow to import

    _, distances, errors, agreements, stretches, surprises = map(np.array, zip(*moves, strict=True))
    # The jackknife can be lucky in a few stretches, so no error is less than is usual for so few.
    errors = np.maximum(errors, np.median(errors * stretches**0.5) / stretches**0.5)
    traits = np.stack([np.log(frequencies), np.log(agreements + LEAST_AGREEMENT), is_number], 1)
    excess = distances - _expected(distances, traits)
    spread = _spread(excess, errors)

    # Empirical Bayes: the less certain a distance is, the further it is drawn towards its peers'.
    is_closed = is_number | ((frequencies > _FREQUENT) & (agreements < _NO_TOPIC) & ~has_senses)
    priors = max(spread, _LEAST_SPREAD) * np.where(is_closed, _CLOSED, 1)
    trust = priors**2 / (priors**2 + errors**2)
    scores, margins = trust * excess, _NORMAL_QUANTILE * np.sqrt(trust) * errors
    p_values = np.maximum(_p_of_chance(surprises), ndtr(-excess / np.hypot(spread, errors)))
    return Scores(scores, scores - margins, scores + margins, p_values.round(4))
