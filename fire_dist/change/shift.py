"""The words of two corpora, ranked by how far their meaning moved."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fire_dist.change.evidence import FEWEST_STRETCHES, permutation_test
from fire_dist.change.periods import Features, Period, is_in_both
from fire_dist.change.usage import Usage, most_moved, usages
from fire_dist.errors import UserError
from fire_dist.families.base import HasPeaks
from fire_dist.induction.field_contexts import ContextSpace, find_basis
from fire_dist.induction.uses import FREQUENT_WORDS
from fire_dist.query.model import Model, parts_of
from fire_dist.query.sense import sense_id
from fire_dist.query.stored_senses import StoredSenses
from fire_dist.storage.dataset import Dataset

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ERROR_RATE = 0.05  # the chance that any word is significant if nothing changed


@dataclass(frozen=True)
class Change:
    """What happened to one word.

    Attributes:
        word: The word, as the model spells it.
        score: How far it moved beyond chance. Words are ranked by this.
        distance: The distance between its mean contexts in the two corpora, less sampling noise.
        p_value: The chance that a random split of the same text gives any word such a score.
        is_significant: Whether `p_value` is at most 5%.
        old_count, new_count: How often it occurs in each corpus.
        sense: The id of the sense that grew or shrank most. Empty if the word has only one.
        old_share, new_share: That sense's share of the uses in each corpus.
    """

    word: str
    score: float
    distance: float
    p_value: float
    is_significant: bool
    old_count: int
    new_count: int
    sense: str
    old_share: float
    new_share: float


class Shift:
    """The result of `fire_dist.shift`. `found["bank"]` gives one word's `Change`.

    Args:
        model: A finished potential model that was trained on both corpora.
        old, new: The corpora.
        seed: The seed for sampling the words' uses and the random splits.

    Attributes:
        changes: A `Change` for each word that both corpora use often enough, highest score first.
    """

    def __init__(self, model: Model, old: Dataset, new: Dataset, seed: int = 0) -> None:
        parts = parts_of(model)
        if not (isinstance(parts.family, HasPeaks) and isinstance(parts.senses, StoredSenses)):
            raise UserError("only a finished model of the recipe potential shows what changed")
        self.model, self._vocabulary = model, parts.vocabulary
        self._senses = parts.senses
        basis = find_basis(parts.family, model.table, parts.vocabulary.frequencies)
        self._space = ContextSpace(parts.family, basis)
        vectors = self._space.of_rows(model.table)
        is_shared = is_in_both(old, new, parts.vocabulary)
        features = Features.of(vectors, parts.vocabulary.frequencies, is_shared, seed)
        self._periods = [Period.of(each, parts.vocabulary, features, seed) for each in (old, new)]
        self.changes = self._ranked(seed)

    def _candidates(self) -> np.ndarray:
        old, new = self._periods
        is_common = (old.counts + new.counts)[:FREQUENT_WORDS] >= 2 * FEWEST_STRETCHES
        rows, words = np.flatnonzero(is_common).tolist(), self.model.words
        return np.array([row for row in rows if row and any(map(str.isalnum, words[row]))])

    def _ranked(self, seed: int) -> list[Change]:
        rows = self._candidates()
        old, new = self._periods
        distances, scores, p_values = permutation_test(old, new, rows, seed)
        order = np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()]
        if not len(order):
            raise UserError(
                f"no word stands in {FEWEST_STRETCHES} parts of each corpus: are they too short, "
                "or in different languages?"
            )
        columns = (each[order].tolist() for each in (rows, scores, distances, p_values))
        return list(map(self._change, *columns))

    def _change(self, row: int, score: float, distance: float, p_value: float) -> Change:
        word = self.model.words[row]
        sense, shares = "", [1.0, 1.0]
        if self._senses.count(row) > 1:
            tags = (each.tags(self._senses, row) for each in self._periods)
            all_shares = np.array([some.mean(0) for some in tags])
            moved = most_moved(*all_shares)
            sense, shares = sense_id(word, moved), all_shares[:, moved].tolist()
        old_count, new_count = (int(period.counts[row]) for period in self._periods)
        evidence = score, distance, p_value, p_value <= ERROR_RATE
        return Change(word, *evidence, old_count, new_count, sense, *shares)

    def __repr__(self) -> str:
        return f"<shift: {len(self.significant):,} of {len(self.changes):,} words moved>"

    @property
    def significant(self) -> list[Change]:
        """The `changes` that chance does not explain."""
        return [change for change in self.changes if change.is_significant]

    @cached_property
    def _by_word(self) -> dict[str, Change]:
        return {change.word: change for change in self.changes}

    def __iter__(self) -> Iterator[Change]:
        return iter(self.changes)

    def __contains__(self, word: str) -> bool:
        row = self._vocabulary.find(word)
        return row is not None and self.model.words[row] in self._by_word

    def __getitem__(self, word: str) -> Change:
        (row,) = self.model[word].rows
        if change := self._by_word.get(self.model.words[row]):
            return change
        old, new = (f"{each.counts[row] or 'hardly any'}" for each in self._periods)
        raise UserError(
            f"{word!r} was not compared ({old} old uses, {new} new): a word must stand in "
            f"{FEWEST_STRETCHES} parts of each corpus, and be among the {FREQUENT_WORDS:,} "
            "most frequent"
        )

    def usage(self, word: str) -> list[Usage]:
        """Return a word's senses, neighbours and examples in the old corpus and in the new one.

        Example:
            >>> before, after = found.usage("bank")
        """
        row = self._vocabulary.row(self[word].word)
        return usages(parts_of(self.model), self._space, self._periods, row)

    def figure(self, word: str) -> "Figure":
        """Draw a word's field in the old and the new corpus, as a matplotlib figure."""
        from fire_dist.viz.side_by_side import Side, side_by_side  # matplotlib is slow to import

        change = self[word]
        titles = f"old: {change.old_count:,} uses", f"new: {change.new_count:,} uses"
        sides = [
            Side(title, usage.row, usage.words, list(usage.shares.values()))
            for title, usage in zip(titles, self.usage(word), strict=True)
        ]
        return side_by_side(self.model, change.word, sides)
