"""A dataset as the baselines read it: the same tokens that FIRE trains on, without the held-out text."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fire_dist.dataset import Dataset
from fire_dist.model import Model
from fire_dist.settings import Settings
from fire_dist.shape import Shape
from fire_dist.training.blocks import Blocks, Text

_PART_TOKENS = 1_000_000
_MAX_PASSAGE = 10_000  # gensim ignores the rest of a longer one


@dataclass(frozen=True)
class Training:
    """The terms that all models share. `settings` are FIRE's, resolved."""

    dataset: Dataset
    settings: Settings
    epochs: float
    dimensions: int

    def parts(self, epochs: float = 1) -> Iterator[Text]:
        """Shuffled blocks, about a million tokens at a time."""
        blocks = Blocks(self.dataset, self.settings.holdout)
        order = blocks.in_order(self.settings.seed, 0, max(round(epochs * len(blocks.training)), 1))
        return map(
            blocks.read, np.array_split(order, min(int(len(order) * blocks.size) // _PART_TOKENS + 1, len(order)))
        )

    def passages(self, epochs: float = 1) -> Iterator[list[str]]:
        """Without <unk>."""
        words = np.array(self.dataset.vocabulary.words, object)
        for ids, ends in self.parts(epochs):
            known, stops = words[ids[ids > 0]].tolist(), (ids > 0).cumsum()[ends].tolist()
            for start, stop in zip([0, *stops], stops, strict=False):
                yield from (known[i : min(i + _MAX_PASSAGE, stop)] for i in range(start, stop, _MAX_PASSAGE))

    def model(self, vectors: np.ndarray) -> Model:
        """From vectors for all rows but <unk>, which takes their mean."""
        table, shape = np.vstack([vectors.mean(0), vectors]), Shape(model="vectors", dim=vectors.shape[1])
        return Model(table, self.dataset.vocabulary, shape, self.dataset.tokenizer)
