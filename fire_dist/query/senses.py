"""What all kinds of senses share: their ids, and the tagging of texts."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise
from numbers import Real
from typing import NamedTuple

import numpy as np

from fire_dist import arrays
from fire_dist.errors import UserError
from fire_dist.query.blend import Sum
from fire_dist.query.sense import Sense, sense_id
from fire_dist.query.table import WordTable, best_words
from fire_dist.query.vectors import WordVectors
from fire_dist.storage.dataset import Text
from fire_dist.text.vocabulary import Unknown, Use, unknown_in

log = logging.getLogger(__name__)

MOST_WORDS = 30  # of a sense
_WORDS_OF_A_SENSE = 20  # that a sentence is compared with
_WORDS_FOR_A_SENSE = 5  # that stand for it in a query
_HEAD_START = 1e-3
_SHARPNESS = 2.0


def near_enough(nearest: list[tuple[str, float]]) -> list[str]:
    """Return those of some (word, similarity) that are at least half as similar as the best."""
    best = max((score for _, score in nearest), default=0)
    return [word for word, score in nearest if score >= min(best / 2, best)]


class Tags(NamedTuple):
    """The likeliest sense at some places of a text. Each field is [uses], in the text's order."""

    places: np.ndarray
    ids: np.ndarray  # None where no sense is likely enough
    labels: np.ndarray
    probabilities: np.ndarray

    def put_into(self, words: np.ndarray) -> None:
        """Replace a text's words [tokens] with the ids of their senses, where those are sure."""
        is_sure = self.ids.astype(bool)
        words[self.places[is_sure]] = self.ids[is_sure]


class Senses(ABC):
    """A model's senses. A word is given as its row, and a sense as its index among the word's.

    Args:
        vectors: If given, they rank the words of a word's senses. Else the table does.
    """

    reach = 200  # tokens on each side of a word that are its context

    def __init__(self, table: WordTable, vectors: WordVectors | None = None) -> None:
        self.table, self.vocabulary, self.vectors = table, table.vocabulary, vectors
        self._of_words: dict[int, list[Sense]] = {}

    @abstractmethod
    def of_sum(self, query: Sum) -> list[Sense]:
        """Find the senses of any sum, heaviest first. They have no ids."""

    def _nearest_by_cosine(self, sense: Sum) -> list[str]:
        assert self.vectors
        cosines = self.vectors.cosines([(sense, 1)], self.vocabulary.common_words)
        return near_enough(best_words(self.vocabulary, cosines, MOST_WORDS, sense))

    def _find(self, row: int) -> list[Sense]:
        return self.of_sum(self.table.sum_of(row))

    def of_word(self, row: int) -> list[Sense]:
        """Return a word's senses, heaviest first."""
        if row not in self._of_words:
            word, found = self.vocabulary.words[row], self._find(row)
            self._of_words[row] = [
                replace(
                    each,
                    id=sense_id(word, i),
                    label=each.label or ", ".join(each.words[:3]) * (len(found) > 1),
                )
                for i, each in enumerate(found)
            ]
        return deepcopy(self._of_words[row])

    def count(self, row: int) -> int:
        return len(self.of_word(row))

    def labels(self, row: int) -> list[str]:
        return [sense.label for sense in self.of_word(row)]

    def mean_of_words(self, sense: Sense) -> Sum:
        """Return the sum that stands for a sense which is no part of a word's field."""
        rows = self.vocabulary.rows(sense.words[:_WORDS_FOR_A_SENSE])
        return self.table.sum_of(rows, 1 / len(rows))

    def as_sum(self, row: int, index: int) -> Sum:
        """Return the sum that stands for a word's sense in a query."""
        return self.mean_of_words(self.of_word(row)[index])

    def _context(self, text: Text, place: int) -> Sum:
        """Return the other known words around a place, with their SIF weights."""
        tokens, is_end = text
        first, stop = max(place - self.reach, 0), place + self.reach + 1
        sentences = np.cumsum(is_end[first:stop]) - is_end[first:stop]
        rows = tokens[first:stop][sentences == sentences[place - first]]
        rows = rows[(rows > 0) & (rows != tokens[place])]
        return self.table.sum_of(rows, self.vocabulary.sif_weights(rows))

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

    def tag(
        self, text: Text, places: dict[int, np.ndarray], unknown: Unknown
    ) -> dict[int, np.ndarray]:
        """From some words' places in a text [uses], return their probabilities [uses, senses].

        Senses that were found in the corpus also go by the `unknown` words that can be guessed.
        """
        return {
            row: self._probabilities(self.of_word(row), [self._context(text, each) for each in its])
            for row, its in places.items()
        }

    def likeliest(
        self, text: Text, unknown: Unknown, rows: Collection[int] = (), min_probability: float = 0
    ) -> Tags:
        """Tag each use of the words in `rows`, or else of all that have several senses."""
        if not (isinstance(min_probability, Real) and 0 <= min_probability <= 1):
            raise UserError(f"min_probability is from 0 to 1, not {min_probability!r:.100}")
        tokens, _ = text
        chosen = rows or [row for row in np.unique(tokens).tolist() if row and self.count(row) > 1]
        places = np.flatnonzero(np.isin(tokens, list(chosen)))
        order = np.argsort(tokens[places], kind="stable")
        present, firsts = np.unique(tokens[places[order]], return_index=True)
        uses = dict(zip(present.tolist(), np.split(order, firsts[1:]), strict=False))

        (ids, labels), probabilities = np.empty((2, len(places)), object), np.empty(len(places))
        by_word = {row: places[its] for row, its in uses.items()}
        for row, tags in self.tag(text, by_word, unknown).items():
            names = [sense_id(self.vocabulary.words[row], index) for index in range(tags.shape[1])]
            ids[uses[row]] = np.array(names, object)[tags.argmax(1)]
            labels[uses[row]] = np.array(self.labels(row), object)[tags.argmax(1)]
            probabilities[uses[row]] = tags.max(1)
        ids[probabilities < min_probability] = labels[probabilities < min_probability] = None
        return Tags(places, ids, labels, probabilities)

    def tag_word(self, row: int, sentences: Sequence[Use]) -> np.ndarray:
        """Return the probabilities [sentences, senses] of some `Vocabulary.uses_in`, or NaN."""
        text, places, unknown = self.vocabulary.uses_in(row, sentences)
        having = np.flatnonzero(places >= 0)
        tags = np.full((len(sentences), self.count(row)), np.nan)
        if len(having):
            tags[having] = self.tag(text, {row: places[having]}, unknown)[row]
        if lacking := len(sentences) - len(having):
            word = self.vocabulary.words[row]
            log.warning("%d of %d sentences lack %r, and get NaN", lacking, len(sentences), word)
        return tags

    def tag_texts(self, texts: Sequence[str], min_probability: float) -> list[list[str]]:
        """Return each text's tokens, with the likeliest sense's id for each word of several."""
        distinct, ids, starts = self.vocabulary.tokenize_each(texts)
        words = distinct.to_pylist()
        rows = self.vocabulary.rows_or_zero(words).astype(np.int32)[ids]
        is_end = np.zeros(len(rows) + 1, bool)
        is_end[starts] = True
        flat, unknown = np.array(words, object)[ids], unknown_in(rows, words, ids)
        self.likeliest((rows, is_end[1:]), unknown, (), min_probability).put_into(flat)
        return [flat[start:stop].tolist() for start, stop in pairwise(starts)]
