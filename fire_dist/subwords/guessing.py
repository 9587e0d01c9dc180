"""The vector of a word that a model lacks, from its spelling."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fire_dist.arrays import SparseRows, unit
from fire_dist.storage.subword_files import Subwords
from fire_dist.text.ngrams import has_spelling
from fire_dist.text.vocabulary import Vocabulary

LONGEST_WORD = 100
_FAMILIAR_SHARE = 2 / 3  # of a word's shortest n-grams. With fewer it is not of the language
_SHORTEST_SLIP = 4  # letters: among shorter words, one edit leads almost anywhere
_SLIP_WEIGHT = 0.5  # against 1 for the n-grams
_ANY_LETTER = "\0"


class Guesser:
    """Guesses as fastText does: by the sum of the vectors of a word's n-grams.

    Subwords that were fitted here say less of a word than its own vector does. So their guess also
    takes in a common word that is one slip of the hand away, and they refuse ids and gibberish.
    """

    def __init__(self, subwords: Subwords, vocabulary: Vocabulary, vectors: np.ndarray) -> None:
        self.subwords, self.vocabulary, self.vectors = subwords, vocabulary, vectors

    def _columns(self, buckets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return where buckets [n] are among the stored ones, and whether they are there at all."""
        stored = self.subwords.buckets
        columns = stored.searchsorted(buckets).clip(max=len(stored) - 1)
        return columns, stored[columns] == buckets

    def _of_ngrams(self, words: Sequence[str]) -> np.ndarray:
        buckets, starts = self.subwords.ngrams.of(words)
        columns, is_stored = self._columns(buckets)
        return unit(SparseRows(is_stored, columns, starts) @ self.subwords.values)

    def _are_familiar(self, words: Sequence[str]) -> np.ndarray:
        buckets, starts = self.subwords.ngrams.shortest_only.of(words)
        found = np.append(0, self._columns(buckets)[1].cumsum())[starts]
        return np.diff(found) >= _FAMILIAR_SHARE * np.diff(starts)

    @cached_property
    def _by_pattern(self) -> dict[str, int]:
        """The common words' rows, by their spelling with and without one letter masked."""
        rows: dict[str, int] = {}
        for row in reversed(range(1, self.vocabulary.common_words)):  # so the most frequent wins
            word = self.vocabulary.words[row]
            if _SHORTEST_SLIP <= len(word) <= LONGEST_WORD and has_spelling(word):
                rows[word] = row
                rows |= {word[:i] + _ANY_LETTER + word[i + 1 :]: row for i in range(len(word))}
        return rows

    def _one_slip_away(self, word: str) -> list[int]:
        """Return the rows of words from which a letter was changed, dropped, added or swapped."""
        patterns: list[str] = []
        for i in range(len(word)):
            head, letter, tail = word[:i], word[i], word[i + 1 :]
            masked = head + _ANY_LETTER
            patterns += masked + tail, masked + letter + tail, head + tail
            patterns.append(head + tail[:1] + letter + tail[1:])
        found = self._by_pattern.keys() & [*patterns, word + _ANY_LETTER, word]
        return sorted({self._by_pattern[pattern] for pattern in found})

    def of(self, words: Sequence[str]) -> np.ndarray:
        """Return a unit vector for each token [n, D], or zeros where there is nothing to go by."""
        is_fitted = self.subwords.is_fitted
        guesses = np.zeros((len(words), self.vectors.shape[1]), np.float32)
        are_taken = [len(w) <= LONGEST_WORD and (has_spelling(w) or not is_fitted) for w in words]
        if not any(are_taken):
            return guesses
        words = [word for word, is_taken in zip(words, are_taken, strict=True) if is_taken]
        guesses[are_taken] = self._with_slips(words) if is_fitted else self._of_ngrams(words)
        return guesses

    def _with_slips(self, words: Sequence[str]) -> np.ndarray:
        of_ngrams = self._of_ngrams(words)
        guesses = of_ngrams * self._are_familiar(words)[:, None]
        for index, word in enumerate(words):
            if rows := self._one_slip_away(word):
                meant = unit(self.vectors[rows])
                guesses[index] += _SLIP_WEIGHT * meant[(meant @ of_ngrams[index]).argmax()]
        return unit(guesses)
