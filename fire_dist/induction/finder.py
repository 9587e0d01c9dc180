"""Finding the senses of some words, from a sample of their uses."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fire_dist.arrays import unit
from fire_dist.induction import clusters, teaching
from fire_dist.induction.contexts import Contexts, LearnedContexts
from fire_dist.induction.describing import Describer, WordUses, bare_senses, only_sense
from fire_dist.induction.function_words import is_function_word
from fire_dist.induction.sampling import Sample
from fire_dist.induction.settings import SenseSettings
from fire_dist.storage.sense_files import StoredSense
from fire_dist.storage.source import Source
from fire_dist.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)

_USES_AT_ONCE = 50_000


@dataclass(frozen=True)
class Finder:
    """If the words `are_named` by the user, none is taken for a function word."""

    source: Source
    vocabulary: Vocabulary
    contexts: Contexts
    settings: SenseSettings
    seed: int
    are_named: bool

    def _may_have_senses(self, row: int, sample: Sample) -> bool:
        """Marks and numbers have one sense, and so has a word that is in too few documents."""
        word, documents = self.vocabulary.words[row], len(sample.places)
        needed = clusters.fewest_documents(self.settings.granularity)
        if self.are_named and documents < needed:
            log.info("%r is in %d documents, and senses need %d: teach it", word, documents, needed)
        return documents >= needed and any(map(str.isalpha, word))

    def _is_function_word(self, windows: np.ndarray) -> bool:
        if self.are_named or not isinstance(self.contexts, LearnedContexts):
            return False
        return is_function_word(windows, self.contexts)

    def _with_windows(self, samples: Mapping[int, Sample]) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each word's row and windows. Many words are read at once, shard by shard."""
        sizes = np.array([len(sample.places) for sample in samples.values()], int)
        batches = sizes.cumsum() // _USES_AT_ONCE
        for batch in np.unique(batches):
            rows = np.array(list(samples))[batches == batch].tolist()
            windows = self.source.dataset.windows(np.concatenate([samples[r].places for r in rows]))
            yield from zip(rows, np.split(windows, sizes[batches == batch].cumsum()), strict=False)

    @cached_property
    def _describer(self) -> Describer:
        return Describer(self.vocabulary)

    def _senses(self, row: int, uses: WordUses) -> list[StoredSense]:
        contexts, encoder = uses.contexts, self.settings.encoder
        if encoder:
            from fire_dist.induction import pretrained  # which needs torch

            contexts = pretrained.contexts(encoder, self.source, uses)
        random = np.random.default_rng([self.seed, row])
        members = clusters.senses(contexts, self.settings.granularity, random)
        if members.shape[1] == 1:
            return [only_sense(uses.sample)]
        centres, shares = unit(members.T @ uses.contexts), members.mean(0)
        if encoder:
            centres = teaching.fitted(centres, shares, uses.contexts, members)
        return self._describer.described(bare_senses(centres, shares), uses)

    def find(self, samples: Mapping[int, Sample]) -> dict[int, list[StoredSense]]:
        """Return the senses of each word, the heaviest first."""
        found = {row: [only_sense(sample)] for row, sample in samples.items()}
        examined = {row: each for row, each in samples.items() if self._may_have_senses(row, each)}
        for row, windows in self._with_windows(examined):
            if not self._is_function_word(windows):
                found[row] = self._senses(row, WordUses.of(samples[row], windows, self.contexts))
        return found
