"""Words, their counts and their rows."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from fire_dist.errors import unknown_word
from fire_dist.text import tokenizer
from fire_dist.text.phrases import JOINER, Phrases
from fire_dist.text.rules import NLTK_VERSION, Kind, Rules

UNKNOWN = "<unk>"
MAX_WORDS = 20_000_000
_NAMES_OF_ROW_0 = (UNKNOWN, "<UNK>", "<unknown word>")  # a text may have the first two as words
_SIF_CONSTANT = 1e-3
_COMMON_COUNT = 40
_FEWEST_COMMON, _MOST_COMMON = 2000, 50_000

Use = str | tuple[str, str]  # a sentence that has a word, or the text before and after it
Unknown = Mapping[int, str]  # the tokens of a text that have no row, by their place


def unknown_in(rows: np.ndarray, words: Sequence[str], ids: np.ndarray) -> Unknown:
    """Return the unknown tokens of a text, given each one's row, and its index into `words`."""
    places = np.flatnonzero(rows == 0)
    return {
        at: words[index] for at, index in zip(places.tolist(), ids[places].tolist(), strict=True)
    }


def sif(frequencies: np.ndarray, constant: float = _SIF_CONSTANT) -> np.ndarray:
    """Return the smooth inverse frequency a / (a + p): near 1 if rare, and small if common."""
    return constant / (constant + frequencies)


def zipf_counts(words: int) -> np.ndarray:
    """Return stand-in counts [words] for a list that is sorted by frequency but has no counts."""
    return 10**9 // np.arange(1, words + 1)


class Vocabulary:
    """Words with their counts. Row 0 stands for all rare words.

    The others follow by falling count, then by spelling. `rules` say how typed text is read.
    """

    def __init__(
        self, words: Sequence[str], counts: Iterable[int] | np.ndarray, rules: Rules | None = None
    ) -> None:
        self.words = list(words)
        self.counts = np.array(counts, dtype=np.int64)
        self.rules = rules or Rules()

    @classmethod
    def from_counts(
        cls, counts: pa.Table, unknown_count: int, rules: Rules | None = None
    ) -> "Vocabulary":
        """Order a table of distinct `word`s and their `count`s, and put row 0 before them."""
        ordered = counts.sort_by([("count", "descending"), ("word", "ascending")])
        words = ordered["word"].to_pylist()
        unknown = next(name for name in _NAMES_OF_ROW_0 if name not in words)
        return cls([unknown, *words], np.append(unknown_count, ordered["count"].to_numpy()), rules)

    def __add__(self, other: "Vocabulary") -> "Vocabulary":
        """Return the words of both, with their counts added."""
        counts = Counter(self.counts_by_word())
        counts.update(other.counts_by_word())
        table = pa.table({"word": list(counts), "count": list(counts.values())})
        return Vocabulary.from_counts(table, int(self.counts[0] + other.counts[0]), self.rules)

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

    @cached_property
    def has_counts(self) -> bool:
        """Whether the counts come from a corpus, and are not stand-ins for missing ones."""
        counts = self.counts[1:]
        zipf = zipf_counts(len(self))
        stand_ins = zipf[:-1], zipf[1:], np.ones_like(counts)
        return not any(np.array_equal(counts, each) for each in stand_ins)

    @cached_property
    def common_words(self) -> int:
        """How many of the first rows had enough text to be trusted as neighbours."""
        if not self.has_counts:
            return len(self)
        common = 1 + int((self.counts[1:] >= _COMMON_COUNT).sum())
        return min(max(common, _FEWEST_COMMON), _MOST_COMMON, len(self))

    def counts_by_word(self) -> dict[str, int]:
        """Return each word's count, leaving out row 0, which is not a word."""
        return dict(zip(self.words[1:], self.counts[1:].tolist(), strict=True))

    @cached_property
    def _rows_in_any_case(self) -> dict[str, int]:
        """The row of the most frequent spelling of each lower-cased word."""
        lowered = [self.rules.lower(self.spelled(word)) for word in self.words]
        return {word: row for row, word in reversed(list(enumerate(lowered)))}

    def spelled(self, typed: str) -> str:
        """Return a typed word or phrase as the corpus would spell it."""
        spelled = self.rules.spelled(typed)
        return spelled if self.rules.version == 1 else JOINER.join(spelled.split())

    def find(self, word: str) -> int | None:
        """Return the row of a typed word or phrase, or None.

        Where letter case was kept, another case counts only if there is no word in the typed one.
        Where words are lemmas, any form finds its lemma.
        """
        if (row := self._rows.get(word)) is not None:
            return row
        spelled = self.spelled(word)
        row = self._rows.get(spelled)
        if row is None and not self.rules.lowercase:
            row = self._rows_in_any_case.get(self.rules.lower(spelled))
        if row is not None or len(word) > tokenizer.MAX_TOKEN_LENGTH:
            return row
        if self.rules.phrases and " " in word:  # washington_,_d.c.
            return self._rows.get(JOINER.join(self.tokens(word)).removesuffix(f"{JOINER}."))
        if self.rules.version > NLTK_VERSION and word.endswith(".") and word[-2:-1].isalpha():
            return self.find(word[:-1])  # mr., u.s.
        return self._rows.get(self.rules.lemma(word.strip())) if self.rules.lemmas else None

    def row(self, word: str) -> int:
        """Return the row of a typed word or phrase, or raise `UnknownWordError`."""
        row = self.find(word)
        if row is None:
            raise unknown_word(word, self.words)
        return row

    def rows(self, words: Iterable[str]) -> np.ndarray:
        """Return the `row` of each word: [n] int64"""
        return np.array([self.row(word) for word in words], dtype=np.int64)

    def rows_or_zero(self, words: Iterable[str]) -> np.ndarray:
        """Return the row of each word, with 0 for an unknown one: [n] int64"""
        return np.array([self.find(word) or 0 for word in words], dtype=np.int64)

    def rows_of_all(self, other: "Vocabulary") -> np.ndarray:
        """Map each row of another vocabulary to its row in this one, or to 0: [its words]"""
        return np.array([0, *(self._rows.get(word, 0) for word in other.words[1:])], np.int64)

    def sif_weights(self, rows: np.ndarray) -> np.ndarray:
        """Return the `sif` weights of one sentence's rows [n], scaled to sum to 1."""
        weights = sif(self.frequencies[rows])
        return weights / (weights.sum() or 1)

    @cached_property
    def _phrases(self) -> Phrases:
        return Phrases(self.words)

    def tokenize(self, text: str, kind: Kind) -> tokenizer.Tokens:
        """Tokenise a masked text, with spans. It is split at spaces alone if the corpus was."""
        rules = replace(self.rules, kind=kind) if kind == "whitespace" else self.rules
        tokens = tokenizer.tokenize(text, rules, with_spans=True)
        return self._phrases.join(tokens) if self.rules.finds_phrases else tokens

    def tokenize_each(self, texts: Sequence[str], kind: Kind | None = None) -> tokenizer.Many:
        """Tokenise texts by the corpus's rules, or another `kind`. Unknown words are kept."""
        join = self._phrases.join if self.rules.finds_phrases else None
        rules = replace(self.rules, kind=kind or self.rules.kind)
        return tokenizer.tokenize_each(texts, rules, join)

    def tokens(self, text: str) -> list[str]:
        (tokens,) = self.tokenize_each([text]).lists()
        return tokens

    def uses_in(
        self, row: int, uses: Sequence[Use]
    ) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray, Unknown]:
        """Read some uses of a word as one text, in which each is a passage.

        Args:
            row: Of the word.
            uses: In a sentence, the word's first use counts.

        Returns:
            The rows [n] int32 with whether a passage ends after each [n]; each use's place [uses],
            which is -1 if the sentence lacks the word; and the unknown tokens.
        """
        halves = [half for use in uses for half in ((use, "") if isinstance(use, str) else use)]
        distinct, ids, starts = self.tokenize_each(halves)
        words = [*distinct.to_pylist(), self.words[row]]
        has_gap = np.array([not isinstance(use, str) for use in uses], bool)
        ids = np.insert(ids, starts[1::2][has_gap], len(words) - 1)
        rows = self.rows_or_zero(words).astype(np.int32)[ids]
        bounds = starts[::2] + np.append(0, has_gap.cumsum())
        is_end = np.zeros(len(rows) + 1, bool)
        is_end[bounds] = True

        found = np.append(np.flatnonzero(rows == row), len(rows))
        firsts = found[found.searchsorted(bounds[:-1])]
        places = np.where(has_gap, starts[1::2] + has_gap.cumsum() - 1, firsts)
        places = np.where(places < bounds[1:], places, -1)
        return (rows, is_end[1:]), places, unknown_in(rows, words, ids)
