"""From the centres of a word's senses to what is stored of each: its share, label and examples."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import starmap
from typing import NamedTuple

import numpy as np

from fire_dist.induction.contexts import CONCENTRATION, Contexts, Mixture
from fire_dist.induction.sampling import Sample
from fire_dist.storage.sense_files import StoredSense
from fire_dist.text.vocabulary import Vocabulary
from fire_dist.text.windows import REACH

_EXAMPLES = _LABEL_WORDS = 3
_LABEL_REACH = 6


class WordUses(NamedTuple):
    """A sample of one word's uses, with their windows and their contexts."""

    sample: Sample
    windows: np.ndarray  # [uses, 2 REACH + 1]
    contexts: np.ndarray  # [uses, dimensions]

    @classmethod
    def of(cls, sample: Sample, windows: np.ndarray, contexts: Contexts) -> "WordUses":
        return cls(sample, windows, contexts.of(windows))


def bare_senses(centres: np.ndarray, weights: np.ndarray) -> list[StoredSense]:
    pairs = zip(centres, weights, strict=True)
    return [StoredSense(weight, context=centre) for centre, weight in pairs]


def only_sense(sample: Sample) -> StoredSense:
    return StoredSense(places=sample.places[np.argsort(~sample.is_good, kind="stable")[:_EXAMPLES]])


def _best_examples(typicality: np.ndarray, is_good: np.ndarray) -> np.ndarray:
    """Choose readable uses among the more typical half. The very top ones are often near copies."""
    is_typical = typicality >= (np.median(typicality) if len(typicality) else 0)
    return np.lexsort([~is_good, ~is_typical])[:_EXAMPLES]


@dataclass(frozen=True)
class Describer:
    vocabulary: Vocabulary

    @cached_property
    def _may_label(self) -> np.ndarray:
        """Whether each row, and last OUTSIDE, is a word that can stand in a label."""
        is_word = [word[:1].isalpha() and len(word.encode()) > 2 for word in self.vocabulary.words]
        return np.array([False, *is_word[1:], False])

    def _labels(self, windows: np.ndarray, owners: np.ndarray, senses: int) -> list[str]:
        """Name each sense by words that are commoner near it than near the others, or at all."""
        near = windows[:, REACH - _LABEL_REACH : REACH + _LABEL_REACH + 1]
        is_counted = self._may_label[near] & (near != windows[0, REACH])
        rows, columns = np.unique(near[is_counted], return_inverse=True)
        cells = np.broadcast_to(owners[:, None], near.shape)[is_counted] * len(rows) + columns
        counts = np.bincount(cells, minlength=senses * len(rows)).reshape(senses, -1)
        slots = 2 * _LABEL_REACH * np.bincount(owners, minlength=senses)[:, None]
        elsewhere = (counts.sum(0) - counts) / (slots.sum() - slots).clip(1)
        expected = slots * np.maximum(self.vocabulary.frequencies[rows], elsewhere)
        scores = counts * (np.log((counts + 1) / (expected + 1)) - np.log(2))
        scores *= self.vocabulary.frequencies[rows] < max(2e-3, 1.5 / len(self.vocabulary))
        best = np.argsort(-scores, kind="stable")[:, :_LABEL_WORDS]
        return [
            ", ".join(self.vocabulary.words[rows[i]] for i in some if counts[sense, i])
            for sense, some in enumerate(best)
        ]

    def described(self, senses: list[StoredSense], uses: WordUses) -> list[StoredSense]:
        """Measure senses that have centres on a word's uses, and return them, heaviest first."""
        mixture = Mixture.of(senses)
        by_centre = mixture._replace(owners=np.eye(len(mixture.shares), dtype=np.float32))
        posterior = by_centre.posterior(uses.contexts, CONCENTRATION)
        shares = uses.sample.stands_for @ posterior + 0.5
        shares /= shares.sum()
        owners = (posterior @ mixture.owners).argmax(1)
        labels = self._labels(uses.windows, owners, len(senses))
        typicality = (posterior * (uses.contexts @ mixture.centres.T)) @ mixture.owners

        def measured(index: int, sense: StoredSense) -> StoredSense:
            own = np.flatnonzero(owners == index)
            examples = own[_best_examples(typicality[own, index], uses.sample.is_good[own])]
            its_shares = shares[mixture.owners[:, index] > 0]
            return replace(
                sense,
                weight=its_shares.sum(),
                shares=its_shares if len(its_shares) > 1 else (),
                label=labels[index],
                examples=(),
                places=uses.sample.places[examples],
            )

        return sorted(starmap(measured, enumerate(senses)), key=lambda sense: -sense.weight)
