"""The corpus as equal blocks of tokens, whatever the sizes of its shards and documents."""

import math
from collections.abc import Iterable

import numpy as np

from fire_dist.storage.dataset import Dataset, Text
from fire_dist.text.tokenizer import PASSAGE_END

# Many blocks mix well, and long ones lose few pairs at their edges.
_WANTED_BLOCKS = 4096
_SHORTEST, _LONGEST = 256, 65_536
_MAX_HELD_OUT_TOKENS = 1_000_000


class Blocks:
    """Numbers the blocks, and keeps the share `holdout` of them from training."""

    def __init__(self, dataset: Dataset, holdout: float) -> None:
        self.dataset = dataset
        wanted_size = min(max(dataset.tokens // _WANTED_BLOCKS, _SHORTEST), _LONGEST)
        self.count = max(dataset.tokens // wanted_size, 1)
        self.size = dataset.tokens / self.count
        # The held-out text does not depend on the seed, so that the losses of runs can be compared.
        shuffled = np.random.default_rng(0).permutation(self.count)
        held = int(min(holdout * self.count, math.ceil(_MAX_HELD_OUT_TOKENS / self.size)))
        self.held_out = shuffled[:held]
        self.training = shuffled[held:]

    def in_order(
        self, seed: int, start: int, count: int, among: np.ndarray | None = None
    ) -> np.ndarray:
        """`count` blocks from place `start` of an endless run, in which each epoch is a shuffle.

        The run is of the training blocks, unless `among` names others.
        """
        among = self.training if among is None else among
        epochs = range(start // len(among), (start + count - 1) // len(among) + 1)
        shuffles = [np.random.default_rng([seed, epoch]).permutation(among) for epoch in epochs]
        return np.concatenate(shuffles)[start % len(among) :][:count]

    def sample(self, tokens: int) -> np.ndarray:
        """Training blocks from all over the corpus, in its order, of about so many tokens."""
        return np.sort(self.training[: math.ceil(tokens / self.size)])

    def _read_one(self, block: int, end: int) -> Text:
        start = block * self.dataset.tokens // self.count
        stop = (block + 1) * self.dataset.tokens // self.count
        return self.dataset.read(start, stop, end)

    def read(self, blocks: Iterable[int], end: int = PASSAGE_END) -> Text:
        """The blocks one after another. Each ends a passage. `end` is as in `Dataset.read`."""
        ids, ends = zip(*(self._read_one(int(block), end) for block in blocks), strict=True)
        return np.concatenate(ids), np.concatenate(ends)
