"""How some periods use one word: its senses, neighbours, field and quotations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fire_dist.arrays import unit
from fire_dist.change.comparison import Comparison
from fire_dist.change.distance import FEWEST_STRETCHES
from fire_dist.change.sample import Uses
from fire_dist.change.shares import Shares, intervals, pooled
from fire_dist.query.sense import sense_id
from fire_dist.query.table import best_words
from fire_dist.text.quoting import CONTEXT, TAG

_WORDS, _WORDS_OF_A_FIELD = 15, 8
_EXAMPLES = 3
_SHORTEST_EXAMPLE, _LONGEST_EXAMPLE = 6, 50  # in tokens
_SHARE_TO_QUOTE = 0.1
_OWN_WEIGHT = 0.25  # of a word's vector, beside the one that a period's topics predict


@dataclass(frozen=True)
class Quotation:
    """A use in its sentence. `source` has its file, its record and its document's columns."""

    left: str
    word: str
    right: str
    sense: str
    source: dict[str, Any]

    def __str__(self) -> str:
        return self.left + self.word + self.right


@dataclass(frozen=True)
class Usage:
    """A word in one period, or on one side of its turn.

    Attributes:
        name: Of the period or the side.
        count, per_million: How often it occurs there, and in a million tokens.
        shares: Each sense's share of its uses there, by sense id. Empty if it has no use.
        intervals: Each share's 95% interval.
        words: Its nearest neighbours there, if it stands in five stretches.
        quotations: Three uses that set this time apart, and one of each other common sense.
        row: Its parameters, with each point's mass following those neighbours.
    """

    name: str
    count: int
    per_million: float
    shares: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    words: list[str]
    quotations: list[Quotation]
    row: np.ndarray

    @property
    def examples(self) -> list[str]:
        """The sentences of the first three quotations."""
        return list(map(str, self.quotations[:_EXAMPLES]))


class History:
    """Some uses of the word in a `row` of a comparison."""

    def __init__(self, comparison: Comparison, row: int, uses: Uses) -> None:
        self._comparison, self._row, self._parts = comparison, row, comparison.parts
        self._uses = uses
        self._topics = comparison.topics.of(uses)
        self._total, self._by_stretch = self._topics.sum(0), uses.by_stretch(self._topics)
        self._shares = Shares(comparison.senses, row, comparison.sample, uses)
        self._tags, self._resampled = self._shares.tags, self._shares.resampled(comparison.seed)
        word = self._parts.vocabulary.words[row]
        self._ids = [sense_id(word, index) for index in range(self._tags.shape[1])]

    def _neighbors(self, is_in: np.ndarray) -> list[str]:
        """Return the words most like the one that its topics in some periods [periods] predict."""
        comparison, uses = self._comparison, self._uses
        topics = self._by_stretch[is_in[uses.periods[uses.firsts]]]
        if len(topics) < FEWEST_STRETCHES:
            return []
        units = comparison.topics.units[: self._parts.vocabulary.common_words]
        predicted = unit(topics.mean(0, keepdims=True) @ comparison.to_vector)[0]
        own = comparison.topics.units[self._row]
        scores = units @ (predicted + _OWN_WEIGHT * own)
        is_in_use = comparison.is_in_use(is_in)[: len(scores)]
        scores = np.where(is_in_use, scores[: len(is_in_use)], -np.inf)
        found = best_words(
            self._parts.vocabulary, scores, _WORDS, self._parts.table.sum_of(self._row)
        )
        return [word for word, score in found if score > -np.inf]

    def _rows(self, neighbors: Sequence[list[str]]) -> np.ndarray:
        """Return the word's parameters [n, width] beside some lists of neighbours.

        A point's mass follows their field there. The mean of all is the model's row.
        """
        table, family = self._parts.table, self._comparison.family
        locations, _ = family.measure(table.rows[self._row])
        strengths = np.zeros((len(neighbors), len(locations)))
        for index, words in enumerate(neighbors):
            rows = table.rows[table.vocabulary.rows(words[:_WORDS_OF_A_FIELD])]
            theirs, masses = family.measure(rows)
            strengths[index] = family.kernel(locations, theirs.reshape(-1, 2)) @ masses.ravel()
        means = strengths.sum(0) / max(strengths.any(1).sum(), 1)
        return family.keep_points(
            table.rows[[self._row] * len(neighbors)], strengths / means.clip(1e-9)
        )

    def _to_quote(self, is_in: np.ndarray, shares: np.ndarray) -> list[int]:
        """Choose uses in some periods [periods], no two from one stretch, as indices."""
        uses, own = self._uses, np.flatnonzero(is_in[self._uses.periods])
        if not len(own):
            return []
        topics, tags = self._topics[own], self._tags[own]
        others = (self._total - topics.sum(0)) / max(len(uses.places) - len(own), 1)
        apart = topics @ (topics.mean(0) - others)
        lengths = self._comparison.sample.sentence_lengths(uses.places[own])
        is_readable = (lengths >= _SHORTEST_EXAMPLE) & (lengths <= _LONGEST_EXAMPLE)
        merits = apart / max(abs(apart).max(), 1e-9) + 2 * tags.max(1) + 4 * is_readable
        ranked, senses = np.argsort(-merits), tags.argmax(1)
        _, firsts = np.unique(uses.firsts.searchsorted(own[ranked], "right"), return_index=True)
        chosen = ranked[np.sort(firsts)[:_EXAMPLES]].tolist()
        for sense in set(np.flatnonzero(shares >= _SHARE_TO_QUOTE)) - set(senses[chosen]):
            chosen += ranked[senses[ranked] == sense][:1].tolist()
        return own[chosen].tolist()

    def _quotations(self, chosen: list[int]) -> list[Quotation]:
        places = self._comparison.sample.in_dataset(self._uses.places[chosen])
        rows = self._parts.source.quoted(places).drop_columns(TAG).to_pylist()
        return [
            Quotation(
                **{name: row.pop(name) for name in CONTEXT}, sense=self._ids[sense], source=row
            )
            for row, sense in zip(rows, self._tags[chosen].argmax(1), strict=True)
        ]

    def usages(self, names: Sequence[str], masks: np.ndarray) -> list[Usage]:
        """Return its usage in each of some sets of periods, given as `masks` [n, periods]."""
        comparison, found = self._comparison, []
        neighbors = list(map(self._neighbors, masks))
        rows = self._rows(neighbors)
        for name, is_in, words, row in zip(names, masks, neighbors, rows, strict=True):
            weights = comparison.weights(self._row) * is_in * self._shares.by_period.any(1)
            shares = pooled(self._shares.by_period, weights)
            bounds = map(tuple, intervals(shares, pooled(self._resampled, weights)).tolist())
            ids, count = (
                self._ids if weights.any() else [],
                int(comparison.counts[is_in, self._row].sum()),
            )
            usage = Usage(
                name=name,
                count=count,
                per_million=1e6 * count / int(comparison.periods.tokens[is_in].sum()),
                shares=dict(zip(ids, shares.round(3).tolist(), strict=False)),
                intervals=dict(zip(ids, bounds, strict=False)),
                words=words,
                quotations=self._quotations(self._to_quote(is_in, shares)),
                row=row,
            )
            found.append(usage)
        return found
