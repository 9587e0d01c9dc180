"""What a baseline is trained on: the same tokens as FIRE, without the held-out text."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fire_dist.families.settings import Settings
from fire_dist.interop.vector_files import model_of_vectors, read_vectors
from fire_dist.query.model import Model
from fire_dist.storage.dataset import Dataset, Text
from fire_dist.storage.subword_files import Subwords
from fire_dist.training.blocks import Blocks

_PART_TOKENS = 1_000_000
_MAX_PASSAGE = 10_000  # gensim ignores the rest of a longer one


@dataclass(frozen=True)
class Training:
    """The text, epochs and dimension for one baseline. `settings` are FIRE's, all filled in."""

    dataset: Dataset
    settings: Settings
    epochs: float
    dimensions: int

    def parts(self, epochs: float = 1) -> Iterator[Text]:
        """Yield the training text as shuffled blocks, about a million tokens at a time."""
        blocks = Blocks(self.dataset, self.settings.holdout)
        count = max(round(epochs * len(blocks.training)), 1)
        order = blocks.in_order(self.settings.seed, 0, count)
        parts = min(int(count * blocks.size) // _PART_TOKENS + 1, count)
        return map(blocks.read, np.array_split(order, parts))

    def passages(self, epochs: float = 1) -> Iterator[list[str]]:
        """Yield the training text's passages as lists of words, without <unk>."""
        spellings = np.array(self.dataset.vocabulary.words, object)
        for ids, ends in self.parts(epochs):
            is_known = ids > 0
            words = spellings[ids[is_known]].tolist()
            stops = is_known.cumsum()[ends].tolist()
            for start, stop in pairwise([0, *stops]):
                for first in range(start, stop, _MAX_PASSAGE):
                    yield words[first : min(first + _MAX_PASSAGE, stop)]

    def pretrained(self, path: str) -> Model:
        """Read a file of vectors, and keep only the dataset's words."""
        return read_vectors(path, self.dataset.vocabulary)

    def model(self, vectors: np.ndarray, subwords: Subwords | None = None) -> Model:
        """Return a model with these vectors [words - 1, D], one for each row but <unk>."""
        return model_of_vectors(vectors, self.dataset.vocabulary, subwords)
