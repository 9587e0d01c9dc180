"""The corpus as equal blocks of tokens, whatever the sizes of its shards and documents."""

import math
from collections.abc import Iterable

import numpy as np

from fire_dist.dataset import Dataset
from fire_dist.tokenizer import PASSAGE_END

_MAX_HELD_OUT_TOKENS = 1_000_000

Text = tuple[np.ndarray, np.ndarray]  # token ids, and whether a passage ends after each


class Blocks:
    def __init__(self, dataset: Dataset, holdout: float) -> None:
        self.dataset = dataset
        # Many blocks mix well, and long ones lose few pairs at their edges.
        self.count = max(dataset.tokens // min(max(dataset.tokens // 4096, 256), 65_536), 1)
        self.size = dataset.tokens / self.count
        # The held-out text does not depend on the seed, so that the losses of runs can be compared.
        shuffled = np.random.default_rng(0).permutation(self.count)
        held = int(min(holdout * self.count, math.ceil(_MAX_HELD_OUT_TOKENS / self.size)))
        self.held_out, self.training = shuffled[:held], shuffled[held:]

    def in_order(self, seed: int, start: int, stop: int) -> np.ndarray:
        """Places [start, stop) of the endless sequence in which each epoch is a new shuffle of the training blocks."""
        size = len(self.training)
        epochs = range(start // size, -(-stop // size))
        order = np.concatenate([np.random.default_rng([seed, epoch]).permutation(self.training) for epoch in epochs])
        return order[start % size :][: stop - start]

    def read(self, blocks: Iterable[int]) -> Text:
        tokens, count = self.dataset.tokens, self.count
        parts = [
            self.dataset.read(b * tokens // count, (b + 1) * tokens // count, PASSAGE_END) for b in map(int, blocks)
        ]
        return np.concatenate([ids for ids, _ in parts]), np.concatenate([ends for _, ends in parts])
