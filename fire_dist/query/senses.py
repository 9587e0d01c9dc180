"""What every kind of senses answers, and how a sentence is tagged from the senses' words alone."""

from abc import ABC, abstractmethod
from copy import deepcopy
from dataclasses import replace

import numpy as np

from fire_dist import arrays
from fire_dist.query.blend import Sum
from fire_dist.query.sense import Sense, sense_id
from fire_dist.query.table import WordTable
from fire_dist.storage.dataset import Text

_WORDS_OF_A_SENSE = 20  # that a sentence is compared with
_WORDS_FOR_A_SENSE = 5  # that stand for it in a query
_REACH = 200  # tokens on each side of a word that are its context
_HEAD_START = 1e-3
_SHARPNESS = 2.0


class Senses(ABC):
    """A model's senses. A word is given as its row, and a sense as its index among the word's."""

    def __init__(self, table: WordTable) -> None:
        self.table = table
        self._of_words: dict[int, list[Sense]] = {}

    @abstractmethod
    def of_sum(self, query: Sum) -> list[Sense]:
        """Find the senses of any sum, heaviest first. They have no ids."""

    def _find(self, row: int) -> list[Sense]:
        return self.of_sum(self.table.sum_of(row))

    def of_word(self, row: int) -> list[Sense]:
        """Return a word's senses, heaviest first."""
        if row not in self._of_words:
            word, senses = self.table.vocabulary.words[row], enumerate(self._find(row))
            self._of_words[row] = [replace(each, id=sense_id(word, i)) for i, each in senses]
        return deepcopy(self._of_words[row])

    def count(self, row: int) -> int:
        return len(self.of_word(row))

    def mean_of_words(self, sense: Sense) -> Sum:
        """Return the sum that stands for a sense which is no part of a word's field."""
        rows = self.table.vocabulary.rows(sense.words[:_WORDS_FOR_A_SENSE])
        return self.table.sum_of(rows, 1 / len(rows))

    def as_sum(self, row: int, index: int) -> Sum:
        """Return the sum that stands for a word's sense in a query."""
        return self.mean_of_words(self.of_word(row)[index])

    def _context(self, text: Text, place: int) -> Sum:
        """Return the other known words around a place, with their SIF weights."""
        tokens, is_end = text
        first, stop = max(place - _REACH, 0), place + _REACH + 1
        sentences = np.cumsum(is_end[first:stop]) - is_end[first:stop]
        rows = tokens[first:stop][sentences == sentences[place - first]]
        rows = rows[(rows > 0) & (rows != tokens[place])]
        return self.table.sum_of(rows, self.table.vocabulary.sif_weights(rows))

    def _probabilities(self, senses: list[Sense], contexts: list[Sum]) -> np.ndarray:
        """Compare each context with each sense's words: [contexts, senses].

        Similarities have no common unit, so they are taken in that of their own spread. A context
        with no word gets the senses' weights.
        """
        words = [self.table.words(sense.words[:_WORDS_OF_A_SENSE]) for sense in senses]
        similarities = self.table.cross(contexts, [word for some in words for word in some])
        by_sense = np.split(similarities, np.cumsum([len(some) for some in words])[:-1], axis=1)
        means = np.stack([some.mean(1) for some in by_sense], 1)
        spread = similarities.std(1, keepdims=True)
        # Two peaks may have the same words. Then the heavier wins, and not the luckier in rounding.
        head_starts = -_HEAD_START * np.arange(len(senses))
        fitted = arrays.softmax(_SHARPNESS * means / np.maximum(spread, 1e-12) + head_starts)
        return np.where(spread > 0, fitted, [sense.weight for sense in senses])

    def tag(self, text: Text, places: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
        """From some words' places in a text [uses], return their probabilities [uses, senses]."""
        return {
            row: self._probabilities(self.of_word(row), [self._context(text, each) for each in its])
            for row, its in places.items()
        }
