"""One of the two corpora, read through the model that was trained on both."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fire_dist.arrays import unit
from fire_dist.induction.contexts import context_weights
from fire_dist.induction.field_contexts import SENTENCE_REACH, contexts
from fire_dist.induction.uses import Uses
from fire_dist.query.stored_senses import StoredSenses
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.source import Source
from fire_dist.text.tokenizer import SENTENCE_END
from fire_dist.text.vocabulary import Vocabulary
from fire_dist.text.windows import bounds_of, windows_in
from fire_dist.training.blocks import Blocks

MAX_TOKENS = 50_000_000  # read from each corpus, and held in memory

# A stretch should be longer than most documents, since the uses within one are correlated.
_STRETCH_TOKENS = 20_000
_MIN_STRETCHES = 32

_MARGIN = 4  # a word with an expected count of 16 hardly ever occurs fewer than 5 times
_ADJACENT_DIMENSIONS = 48
_MEANING_WEIGHT, _IDENTITY_WEIGHT = 0.7, 0.5  # for an adjacent word; a context has length 1


def is_in_both(old: Dataset, new: Dataset, vocabulary: Vocabulary) -> np.ndarray:
    """Return a mask [words] of the words too frequent to be <unk> in either corpus.

    The smaller corpus loses more words to its `min_count`, which must not look like a change.
    """
    is_sure = np.ones(len(vocabulary), bool)
    for dataset in old, new:
        expected_counts = vocabulary.frequencies * dataset.tokens
        is_sure &= expected_counts >= _MARGIN * (dataset.stored["min_count"] - 1)
    return is_sure


class Features(NamedTuple):
    """The vectors that each word adds to the context of another word. Each field is [words, D]."""

    in_sentence: np.ndarray  # captures the topic, so frequent words are weighted down
    adjacent: np.ndarray  # captures the grammar, so frequent words count in full

    @classmethod
    def of(
        cls, vectors: np.ndarray, frequencies: np.ndarray, is_used: np.ndarray, seed: int
    ) -> "Features":
        """Build features from the words' `ContextSpace` vectors, whose main dimensions come last.

        A random direction for each word separates words with similar fields, like `a` and `the`.
        """
        meanings = unit(vectors)[:, -_ADJACENT_DIMENSIONS:]
        identities = unit(np.random.default_rng(seed).standard_normal(meanings.shape, np.float32))
        adjacent = _MEANING_WEIGHT * meanings + _IDENTITY_WEIGHT * identities
        rows = np.where(is_used, np.arange(len(vectors)), 0)  # the others count as <unk>
        return cls((context_weights(frequencies)[:, None] * vectors)[rows], adjacent[rows])


@dataclass(frozen=True)
class Period:
    uses: Uses
    counts: np.ndarray  # in the whole corpus, of each word of the model [words]
    features: Features
    stretches: int
    source: Source

    @classmethod
    def of(
        cls, dataset: Dataset, vocabulary: Vocabulary, features: Features, seed: int
    ) -> "Period":
        """Sample the uses of each word in `vocabulary` from one corpus."""
        rows = vocabulary.rows_of_all(dataset.vocabulary).astype(np.int32)
        blocks = Blocks(dataset, holdout=0)
        tokens, ends = blocks.read(blocks.sample(MAX_TOKENS), SENTENCE_END)
        text = rows[tokens], ends
        counts = np.bincount(rows, dataset.vocabulary.counts, len(vocabulary)).astype(np.int64)
        stretches = max(len(tokens) // _STRETCH_TOKENS, _MIN_STRETCHES)
        uses = Uses.sample(text, len(vocabulary), seed)
        return cls(uses, counts, features, stretches, Source(dataset))

    def sentences(self, places: np.ndarray) -> list[str]:
        """Return the sentences at some places of `uses`, as they were written."""
        blocks = Blocks(self.source.dataset, holdout=0)
        return self.source.sentences(
            blocks.in_dataset(blocks.sample(MAX_TOKENS), places)
        ).to_pylist()

    def contexts(self, row: int) -> np.ndarray:
        """Return the context vector of each of a word's uses: [uses, D]."""
        vectors = self.features.in_sentence
        return contexts(self.uses.sentences, self.uses[row], vectors, SENTENCE_REACH)

    @cached_property
    def _bounds(self) -> np.ndarray:
        return bounds_of(self.uses.sentences[1])

    def tags(self, senses: StoredSenses, row: int) -> np.ndarray:
        """Return the probabilities [uses, senses] of a word's uses."""
        return senses.tag_windows(
            row, windows_in(self.uses.sentences[0], self._bounds, self.uses[row])
        )

    def _adjacent(self, row: int) -> list[np.ndarray]:
        """Return features [uses, D] of the words before and after each use, or row 0 if none."""
        (tokens, is_end), places = self.uses.sentences, self.uses[row]
        before = np.where(is_end[places - 1], 0, tokens[places - 1])
        after = np.where(is_end[places], 0, tokens.take(places + 1, mode="clip"))
        return [self.features.adjacent[before], self.features.adjacent[after]]

    def by_stretch(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the stretches in which a word occurs [n], and its mean context in each [n, D]."""
        tokens, _ = self.uses.sentences
        stretch_of_use = self.uses[row] * self.stretches // len(tokens)
        stretches, firsts, sizes = np.unique(stretch_of_use, return_index=True, return_counts=True)
        sums = np.add.reduceat(np.hstack([self.contexts(row), *self._adjacent(row)]), firsts)
        return stretches, sums / sizes[:, None].astype(np.float32)
