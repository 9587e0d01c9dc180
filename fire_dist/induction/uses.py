"""A sample of each word's uses in a text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fire_dist.arrays import blocks
from fire_dist.storage.dataset import Text

MOST_USES = 1000  # sampled for one word
FREQUENT_WORDS = 50_000

_USES_FOR_EXAMPLES = 12  # sampled for each of the other words
_TOKENS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Uses:
    """`uses[row]` gives the places of some of a word's uses, drawn evenly from the text."""

    sentences: Text
    places: np.ndarray  # indices into the tokens, grouped by word
    starts: np.ndarray  # where each word's group starts [words + 1]

    @classmethod
    def sample(cls, sentences: Text, words: int, seed: int) -> "Uses":
        """Sample about `MOST_USES` uses of each frequent word, and a few of each other word."""
        tokens, _ = sentences
        parts = blocks(tokens, _TOKENS_AT_ONCE)
        counts = sum(np.bincount(part, minlength=words) for part in parts)
        wanted = np.where(np.arange(words) < FREQUENT_WORDS, MOST_USES, _USES_FOR_EXAMPLES)
        chances = wanted / np.maximum(counts, 1)
        chances[0] = 0
        random = np.random.default_rng(seed)
        is_kept = np.concatenate([random.random(len(part)) < chances[part] for part in parts])
        places = np.flatnonzero(is_kept)
        rows = tokens[places]
        starts = np.append(0, np.bincount(rows, minlength=words).cumsum())
        return cls(sentences, places[np.argsort(rows, kind="stable")], starts)

    def __getitem__(self, row: int) -> np.ndarray:
        return self.places[self.starts[row] : self.starts[row + 1]]

    @cached_property
    def _sentence_bounds(self) -> np.ndarray:
        return np.append(0, np.flatnonzero(self.sentences[1]) + 1)

    def _spans(self, places: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and stop of each place's sentence, cut to `reach` on each side."""
        after = self._sentence_bounds.searchsorted(places, "right")
        starts = np.maximum(self._sentence_bounds[after - 1], places - reach)
        stops = np.minimum(self._sentence_bounds[after], places + reach + 1)
        return starts, stops

    def sentences_at(self, places: np.ndarray, words: list[str], reach: int) -> pa.Array:
        """Return the sentence at each place, cut to `reach`, as tokens joined by spaces."""
        starts, stops = self._spans(places, reach)
        offsets = np.append(0, np.cumsum(stops - starts))
        spanned = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], stops - starts)
        tokens = pa.array(words, pa.large_string()).take(self.sentences[0][spanned])
        space = pa.scalar(" ", pa.large_string())
        return pc.binary_join(pa.LargeListArray.from_arrays(offsets, tokens), space)
