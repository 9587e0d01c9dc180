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
    """Numbers the blocks, and holds the share `holdout` of them out of training."""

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
        """Return `count` blocks from index `start` of an endless sequence of shuffled epochs.

        The epochs are over the training blocks, unless `among` names others.
        """
        among = self.training if among is None else among
        epochs = range(start // len(among), (start + count - 1) // len(among) + 1)
        shuffles = [np.random.default_rng([seed, epoch]).permutation(among) for epoch in epochs]
        return np.concatenate(shuffles)[start % len(among) :][:count]

    def sample(self, tokens: int) -> np.ndarray:
        """Return random training blocks, in corpus order, that total about `tokens` tokens."""
        return np.sort(self.training[: math.ceil(tokens / self.size)])

    def _spans(self, blocks: Iterable[int]) -> list[tuple[int, int]]:
        tokens, count = self.dataset.tokens, self.count
        return [(i * tokens // count, (i + 1) * tokens // count) for i in map(int, blocks)]

    @property
    def held_out_spans(self) -> np.ndarray:
        """The start and the stop of each held-out block: [blocks, 2]"""
        return np.array(self._spans(self.held_out), np.int64).reshape(-1, 2)

    def fetch(self, blocks: Iterable[int]) -> None:
        """Get the shards of some blocks ready to be read."""
        places = (place for start, stop in self._spans(blocks) for place in (start, stop - 1))
        self.dataset.fetch(map(self.dataset.shard_of, places))

    def read(self, blocks: np.ndarray, end: int = PASSAGE_END) -> Text:
        """Read and concatenate blocks. Each ends a passage. `end` is as in `Dataset.read`."""
        self.fetch(blocks)
        texts = (self.dataset.read(*span, end) for span in self._spans(blocks))
        ids, ends = zip(*texts, strict=True)
        return np.concatenate(ids), np.concatenate(ends)
