"""The shares of a word's senses in each period.

A tag leans towards the shares in the whole corpus, which would give a late sense an early history.
So each period gets the shares that explain its own uses best (Saerens, Latinne and Decaestecker).
"""

import numpy as np

from fire_dist.change.sample import Sample, Uses
from fire_dist.induction.contexts import MISLEADING
from fire_dist.query.stored_senses import StoredSenses

_RESAMPLES = 200
# Any sense may have any context. The tags' own floor is higher, and would erase a small share.
_LEAST_LIKELIHOOD = 0.02


def likelihoods_of(tags: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Return each use's likelihoods [uses, senses], from `tags` made at the `usual` shares."""
    return (tags / usual.clip(1e-9) - MISLEADING).clip(0) + _LEAST_LIKELIHOOD


def most_moved(old_shares: np.ndarray, new_shares: np.ndarray) -> int:
    """Return the sense whose share changed most in square root, so 0 -> 40% beats 100% -> 60%."""
    return int(abs(np.sqrt(new_shares) - np.sqrt(old_shares)).argmax())


def pooled(shares: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Pool shares [..., periods, senses] by the periods' `counts` of uses: [..., senses]"""
    summed = counts @ shares
    return summed / summed.sum(-1, keepdims=True).clip(1e-12)


def intervals(shares: np.ndarray, resampled: np.ndarray) -> np.ndarray:
    """Return the 95% intervals [..., 2] of shares [...], from their draws [draws, ...]."""
    lows, highs = np.quantile(resampled, [0.025, 0.975], axis=0)
    return np.stack([np.minimum(lows, shares), np.maximum(highs, shares)], -1).round(3)


class Shares:
    """One word's senses in a sample.

    Attributes:
        by_period: [periods, senses], all 0 where the word is not used.
    """

    def __init__(self, senses: StoredSenses, row: int, sample: Sample, uses: Uses) -> None:
        self._uses = uses
        self._bounds = uses.periods.searchsorted(np.arange(len(sample.sizes) + 1))
        self._likelihoods = np.ones((len(uses.places), 1))
        self.by_period = np.sign(np.diff(self._bounds))[:, None].astype(float)
        if senses.count(row) > 1:
            tags = senses.tag_windows(row, sample.windows(uses.places))
            self._likelihoods = likelihoods_of(tags, senses.shares(row))
            (self.by_period,) = self._fitted(np.ones((1, len(tags))))

    def _fitted(self, weights: np.ndarray) -> np.ndarray:
        from fire_dist.kernels.cpu.mixture_shares import mixture_shares  # numba is slow to import

        return mixture_shares(self._likelihoods, weights, self._bounds)

    @property
    def tags(self) -> np.ndarray:
        """Each use's probabilities, given the shares in its period: [uses, senses]"""
        joint = self._likelihoods * self.by_period[self._uses.periods]
        return joint / joint.sum(1, keepdims=True)

    def resampled(self, seed: int) -> np.ndarray:
        """Return shares [draws, periods, senses] by the Bayesian bootstrap of the stretches.

        Each period also gets a stretch of some sense at random, since a few stretches that agree
        do not show that all would.
        """
        random, uses, senses = np.random.default_rng(seed), self._uses, self.by_period.shape[1]
        weights = random.exponential(size=(_RESAMPLES, len(uses.firsts)))
        shares = self._fitted(weights.repeat(uses.sizes, axis=1))
        stretches = np.bincount(uses.periods[uses.firsts], minlength=len(self.by_period))
        shares = stretches[:, None] * shares + random.gamma(1 / senses, size=shares.shape)
        return shares / shares.sum(2, keepdims=True)
