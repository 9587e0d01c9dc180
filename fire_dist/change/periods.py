"""One of the two corpora, read through the model that was trained on both."""

from dataclasses import dataclass

import numpy as np

from fire_dist.induction.contexts import SENTENCE_REACH, contexts
from fire_dist.induction.uses import Uses
from fire_dist.storage.dataset import Dataset
from fire_dist.text.tokenizer import SENTENCE_END
from fire_dist.text.vocabulary import Vocabulary
from fire_dist.training.blocks import Blocks

MOST_TOKENS = 50_000_000  # of each corpus that are read, and held in memory

# A stretch should be longer than most documents, since the uses within one are alike.
_STRETCH_TOKENS = 20_000
_FEWEST_STRETCHES = 32


@dataclass(frozen=True)
class Period:
    uses: Uses
    counts: np.ndarray  # in the whole corpus, of each word of the model [words]
    vectors: np.ndarray  # of the words in a context, weighted [words, D]
    stretches: int

    @classmethod
    def of(
        cls, dataset: Dataset, vocabulary: Vocabulary, vectors: np.ndarray, seed: int
    ) -> "Period":
        rows = vocabulary.rows_of_all(dataset.vocabulary).astype(np.int32)
        blocks = Blocks(dataset, holdout=0)
        tokens, ends = blocks.read(blocks.sample(MOST_TOKENS), SENTENCE_END)
        text = rows[tokens], ends
        counts = np.bincount(rows, dataset.vocabulary.counts, len(vocabulary)).astype(np.int64)
        stretches = max(len(tokens) // _STRETCH_TOKENS, _FEWEST_STRETCHES)
        return cls(Uses.sample(text, text, len(vocabulary), seed), counts, vectors, stretches)

    def contexts(self, row: int) -> np.ndarray:
        """Of a word's `uses`: [uses, D]"""
        return contexts(self.uses.sentences, self.uses[row], self.vectors, SENTENCE_REACH)

    def by_stretch(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """The stretches in which a word stands [n], and its mean context in each [n, D]."""
        tokens, _ = self.uses.sentences
        of_uses = self.uses[row] * self.stretches // len(tokens)
        stretches, firsts, sizes = np.unique(of_uses, return_index=True, return_counts=True)
        sums = np.add.reduceat(self.contexts(row), firsts)
        return stretches, sums / sizes[:, None].astype(np.float32)
