"""Words, their counts and their rows."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from fire_dist import stored
from fire_dist.errors import unknown_word

FILE = "vocabulary.arrow"
UNKNOWN = "<unk>"
MAX_WORDS = 20_000_000


def normalize(text: str) -> str:
    """The spelling under which text is counted and looked up: lower case, with composed accents."""
    return unicodedata.normalize("NFC", text.lower())


class Vocabulary:
    """Row 0 stands for all rare words. The others follow by falling count, then by spelling."""

    def __init__(self, words: Sequence[str], counts: Iterable[int] | np.ndarray) -> None:
        self.words = list(words)
        self.counts = np.array(counts, dtype=np.int64)

    @classmethod
    def from_counts(cls, counts: pa.Table, unknown_count: int) -> "Vocabulary":
        """Order a table of distinct `word`s and their `count`s."""
        ordered = counts.sort_by([("count", "descending"), ("word", "ascending")])
        words = ordered["word"].to_pylist()
        # Where the text has "<unk>" as an ordinary word, row 0 takes a spelling that lower-cased text cannot have.
        unknown = UNKNOWN.upper() if UNKNOWN in words else UNKNOWN
        return cls([unknown, *words], np.concatenate([[unknown_count], ordered["count"].to_numpy()]))

    @classmethod
    def read(cls, folder: stored.Stored) -> "Vocabulary":
        batch = stored.arrow_batch(folder.read(FILE))
        return cls(batch["word"].to_pylist(), batch["count"].to_numpy())

    def to_bytes(self) -> bytes:
        return stored.arrow_bytes(pa.record_batch({"word": pa.array(self.words, pa.string()), "count": self.counts}))

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.find(word) is not None

    @cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    @cached_property
    def frequencies(self) -> np.ndarray:
        return self.counts / max(self.counts.sum(), 1)

    def find(self, word: str) -> int | None:
        row = self._rows.get(word)
        return self._rows.get(normalize(word)) if row is None else row

    def row(self, word: str) -> int:
        row = self.find(word)
        if row is None:
            raise unknown_word(word, self.words)
        return row

    def rows(self, words: Iterable[str]) -> np.ndarray:
        return np.array([self.row(word) for word in words], dtype=np.int64)

    def rows_or_zero(self, words: Iterable[str]) -> np.ndarray:
        return np.array([self.find(word) or 0 for word in words], dtype=np.int64)

    def sif_weights(self, rows: np.ndarray) -> np.ndarray:
        """Smooth inverse frequency, a / (a + p) with a = 1e-3, summing to 1 over one sentence's rows."""
        weights = 1e-3 / (1e-3 + self.frequencies[rows])
        return weights / (weights.sum() or 1)
