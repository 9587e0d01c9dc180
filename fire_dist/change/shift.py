"""What `fire_dist.shift` found: the ranking, and each word's history."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from fire_dist.change.comparison import Comparison
from fire_dist.change.distance import FEWEST_STRETCHES
from fire_dist.change.frequency import ALL_BUT_ONLY, Frequencies, Rate
from fire_dist.change.periods import Periods
from fire_dist.change.ranking import Change, ranked
from fire_dist.change.sample import FREQUENT_WORDS
from fire_dist.change.usage import History, Usage
from fire_dist.errors import UserError
from fire_dist.query.model import Model, parts_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_REMEMBERED = 256  # words' histories
_TIMELINE_COLUMNS = (
    *("word", "period", "count", "per_million"),
    *("sense", "sense_label", "share", "low", "high"),
)


def _table(columns: Iterable[str], records: list[tuple[Any, ...]]) -> pa.Table:
    return pa.table({name: [each[i] for each in records] for i, name in enumerate(columns)})


class Shift:
    """The result of `fire_dist.shift`. `found["bank"]` gives one word's `Change`.

    Attributes:
        model: The one model that was trained on all the text.
        periods: The names of the periods or groups, in their order.
        changes: A `Change` for each word that both sides use often enough, highest score first.
    """

    def __init__(self, model: Model, periods: Periods, seed: int = 0) -> None:
        self.model, self.periods = model, periods.names
        self.comparison = Comparison(parts_of(model), periods, seed)
        self._frequencies = Frequencies(self.comparison.sample, periods)
        self.changes, self._contrasts = ranked(self.comparison, self._frequencies)
        self._histories = lru_cache(_REMEMBERED)(self._read_history)

    def __repr__(self) -> str:
        return f"<shift: {len(self.significant):,} of {len(self.changes):,} words moved>"

    def by(self, column: str, every: int | str | None = None) -> "Shift":
        """Compare the same text by another column, or in periods of another length.

        Example:
            >>> found.by("party").significant
        """
        periods = Periods.of_column(parts_of(self.model).source, column, every)
        return Shift(self.model, periods, self.comparison.seed)

    @property
    def significant(self) -> list[Change]:
        """The `changes` that neither chance nor the usual drift of words explains."""
        return [change for change in self.changes if change.is_significant]

    def _rates(self, is_listed: np.ndarray) -> list[Rate]:
        comparison, frequencies = self.comparison, self._frequencies
        rows = np.flatnonzero(is_listed & comparison.is_word)
        found = []
        for row in rows[np.argsort(-frequencies.evidence[rows])].tolist():
            contrast = frequencies.contrasts[row]
            old, new = comparison.periods.sides(comparison.counts[:, row])[:, contrast].tolist()
            found.append(Rate(self.model.words[row], comparison.periods.turn(contrast), old, new))
        return found

    @cached_property
    def new_words(self) -> list[Rate]:
        """The words that were absent or very rare before some period, the surest first."""
        return self._rates(self._frequencies.ratios >= ALL_BUT_ONLY)

    @cached_property
    def vanished_words(self) -> list[Rate]:
        """The words that have been absent or very rare since some period, the surest first."""
        return self._rates(self._frequencies.ratios <= 1 / ALL_BUT_ONLY)

    @cached_property
    def _by_word(self) -> dict[str, Change]:
        return {change.word: change for change in self.changes}

    def __iter__(self) -> Iterator[Change]:
        return iter(self.changes)

    def __contains__(self, word: str) -> bool:
        row = parts_of(self.model).vocabulary.find(word)
        return row is not None and self.model.words[row] in self._by_word

    def _row(self, word: str) -> int:
        row, _ = parts_of(self.model).row_and_sense(word)
        if not 0 < row < FREQUENT_WORDS:
            raise UserError(f"{word!r} is not among the {FREQUENT_WORDS:,} most frequent words")
        return row

    def spelled(self, word: str) -> str:
        """Return a word as the model spells it. Raises `UserError` if it has no timeline."""
        return self.model.words[self._row(word)]

    def _contrast(self, row: int) -> int:
        return self._contrasts.get(row, self._frequencies.contrasts[row])

    def __getitem__(self, word: str) -> Change:
        row = self._row(word)
        if change := self._by_word.get(self.model.words[row]):
            return change
        if not self.comparison.is_word[row]:
            raise UserError(f"{word!r} was not compared: it is punctuation")
        sides = self.comparison.periods.sides(self.comparison.counts[:, row])
        old, new = (f"{count or 'hardly any'}" for count in sides[:, self._contrast(row)])
        raise UserError(
            f"{word!r} was not compared ({old} old uses, {new} new): a word must stand in "
            f"{FEWEST_STRETCHES} parts of each side"
        )

    def _read_history(self, row: int) -> tuple[list[Usage], list[Usage]]:
        """Return a word's usage on the two sides, and in each period."""
        comparison, periods = self.comparison, self.comparison.periods
        history = History(comparison, row, comparison.sample.uses(row))
        is_new = periods.is_new[self._contrast(row)]
        sides = history.usages(
            periods.names_of_sides(self._contrast(row)), np.stack([~is_new, is_new])
        )
        if len(self.periods) == 2:
            return sides, sides
        history = History(comparison, row, comparison.sample.for_a_timeline(row))
        return sides, history.usages(self.periods, np.eye(len(self.periods), dtype=bool))

    def usage(self, word: str) -> list[Usage]:
        """Return a word's senses, neighbours and examples before its turn and since.

        Example:
            >>> before, after = found.usage("bank")
        """
        return list(self._histories(self._row(word))[0])

    def timeline(self, word: str) -> list[Usage]:
        """Return a word's senses, neighbours and quotations in each period.

        Example:
            >>> [(each.name, each.shares) for each in found.timeline("climate")]
        """
        return list(self._histories(self._row(word))[1])

    def table(self, which: str = "changes") -> pa.Table:
        """Return `changes`, `new_words` or `vanished_words` as a table, which has `to_pandas`."""
        kinds = {"changes": Change, "new_words": Rate, "vanished_words": Rate}
        if which not in kinds:
            raise UserError(f"there is no table {which!r}: choose one of {list(kinds)}")
        columns = [field.name for field in fields(kinds[which])]
        return _table(columns, [tuple(vars(each).values()) for each in getattr(self, which)])

    def timeline_table(self, *words: str) -> pa.Table:
        """Return the words' timelines as a table, with a row for each period and sense."""
        records = []
        for word in words:
            row = self._row(word)
            labels = self.comparison.senses.labels(row)
            for usage in self.timeline(word):
                period = self.model.words[row], usage.name, usage.count, usage.per_million
                senses: list[tuple[Any, ...]] = [
                    (sense, label, share, *usage.intervals[sense])
                    for (sense, share), label in zip(usage.shares.items(), labels, strict=False)
                ]
                records += [(*period, *each) for each in senses or [(None,) * 5]]
        return _table(_TIMELINE_COLUMNS, records)

    def figure(self, word: str) -> "Figure":
        """Draw a word's field before its turn and since, as a matplotlib figure."""
        from fire_dist.change.figures import fields_figure  # matplotlib is slow to import

        return fields_figure(self.model, self.spelled(word), self.usage(word))

    def timeline_figure(self, word: str) -> "Figure":
        """Draw the shares of a word's senses and its frequency, as a matplotlib figure."""
        from fire_dist.change.figures import timeline_figure

        is_ordered = self.comparison.periods.is_ordered
        return timeline_figure(self.model, self.spelled(word), self.timeline(word), is_ordered)
