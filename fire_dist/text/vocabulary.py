"""Words, their counts and their rows."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from fire_dist.errors import unknown_word

UNKNOWN = "<unk>"
MAX_WORDS = 20_000_000
_SIF_CONSTANT = 1e-3


def normalize(text: str) -> str:
    """The spelling under which text is counted and looked up: lower case, with composed accents."""
    return unicodedata.normalize("NFC", text.lower())


def zipf_counts(words: int) -> np.ndarray:
    """Stand-in counts [words] for a list that goes by frequency but has no counts."""
    return 10**9 // np.arange(1, words + 1)


class Vocabulary:
    """Row 0 stands for all rare words. The others follow by falling count, then by spelling."""

    def __init__(self, words: Sequence[str], counts: Iterable[int] | np.ndarray) -> None:
        self.words = list(words)
        self.counts = np.array(counts, dtype=np.int64)

    @classmethod
    def from_counts(cls, counts: pa.Table, unknown_count: int) -> "Vocabulary":
        """Order a table of distinct `word`s and their `count`s, and put row 0 before them."""
        ordered = counts.sort_by([("count", "descending"), ("word", "ascending")])
        words = ordered["word"].to_pylist()
        # If the text has "<unk>" as a word, row 0 takes a spelling that lower-cased text cannot.
        unknown = UNKNOWN.upper() if UNKNOWN in words else UNKNOWN
        return cls([unknown, *words], np.append(unknown_count, ordered["count"].to_numpy()))

    def __add__(self, other: "Vocabulary") -> "Vocabulary":
        """The words of both, with their counts added."""
        counts = Counter(self.counts_by_word())
        counts.update(other.counts_by_word())
        table = pa.table({"word": list(counts), "count": list(counts.values())})
        return Vocabulary.from_counts(table, int(self.counts[0] + other.counts[0]))

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.find(word) is not None

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @cached_property
    def frequencies(self) -> np.ndarray:
        """Each word's share of the tokens: [words]"""
        return self.counts / max(self.counts.sum(), 1)

    def counts_by_word(self) -> dict[str, int]:
        """Without row 0, which is no word."""
        return dict(zip(self.words[1:], self.counts[1:].tolist(), strict=True))

    def find(self, word: str) -> int | None:
        """The row of a word in any letter case, or None."""
        row = self._rows.get(word)
        return self._rows.get(normalize(word)) if row is None else row

    def row(self, word: str) -> int:
        """As `find`, but raises `UnknownWordError`."""
        row = self.find(word)
        if row is None:
            raise unknown_word(word, self.words)
        return row

    def rows(self, words: Iterable[str]) -> np.ndarray:
        """The `row` of each word: [n] int64"""
        return np.array([self.row(word) for word in words], dtype=np.int64)

    def rows_or_zero(self, words: Iterable[str]) -> np.ndarray:
        """As `rows`, with 0 for an unknown word."""
        return np.array([self.find(word) or 0 for word in words], dtype=np.int64)

    def rows_of_all(self, other: "Vocabulary") -> np.ndarray:
        """The row here of each row of another vocabulary, or else 0: [its words]"""
        return np.append(0, self.rows_or_zero(other.words[1:]))

    def sif_weights(self, rows: np.ndarray) -> np.ndarray:
        """Smooth inverse frequency, a / (a + p), of one sentence's rows [n], scaled to sum to 1."""
        weights = _SIF_CONSTANT / (_SIF_CONSTANT + self.frequencies[rows])
        return weights / (weights.sum() or 1)
