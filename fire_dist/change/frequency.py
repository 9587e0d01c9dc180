"""Words that are used more or less than before, or only on one side."""

from dataclasses import dataclass

import numpy as np

from fire_dist.arrays import blocks
from fire_dist.change.peers import ERROR_RATE
from fire_dist.change.periods import Periods
from fire_dist.change.sample import Sample

MORE, ALL_BUT_ONLY = 2, 20  # times as often
_WORDS_AT_ONCE = 2000


@dataclass(frozen=True)
class Rate:
    """A word that one side has and the other hardly.

    Attributes:
        turn: The first period of the new side, or the group that is set against the others.
        old_count, new_count: How often it occurs on each side.
    """

    word: str
    turn: str
    old_count: int
    new_count: int


def _best_contrasts(counts: np.ndarray, sizes: np.ndarray, periods: Periods) -> np.ndarray:
    """Return each word's contrast, G statistic and new rate against the old: [3, words]

    `counts` [periods, words] are of independent events, in `sizes` [periods] tokens.
    """
    sides, tokens = periods.sides(counts), periods.sides(sizes)[..., None].clip(1)
    rates = sides / tokens
    overall = counts.sum(0).clip(1e-9) / sizes.sum()
    statistics = 2 * (sides * np.log((rates / overall).clip(1e-12))).sum(0)
    best = statistics.argmax(0), np.arange(counts.shape[1])
    return np.stack(
        [best[0], statistics[best], rates[1][best].clip(1e-15) / rates[0][best].clip(1e-15)]
    )


class Frequencies:
    """For each word, the contrast in which its frequency differs most surely.

    Attributes:
        contrasts: [words]
        evidence: The G statistic of that difference, with a burst of uses as one event [words].
        ratios: Its rate on the new side against the old, or 1 if chance can explain that [words].
    """

    def __init__(self, sample: Sample, periods: Periods) -> None:
        from scipy.special import chdtri  # slow to import

        events = np.where(sample.counts, sample.counts, periods.unseen[:, None]) / sample.burstiness
        parts = (some.T for some in blocks(events.T, _WORDS_AT_ONCE))
        contrasts, self.evidence, ratios = np.hstack(
            [_best_contrasts(some, sample.sizes, periods) for some in parts]
        )
        bar = chdtri(1, ERROR_RATE / len(ratios) / len(periods.is_new))
        self.contrasts, self.ratios = (
            contrasts.astype(int),
            np.where(self.evidence > bar, ratios, 1),
        )
