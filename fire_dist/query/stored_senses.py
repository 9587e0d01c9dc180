"""Senses that were found in the corpus. Contexts decide what they are."""

import logging
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from fire_dist.arrays import unit
from fire_dist.errors import UserError
from fire_dist.induction.contexts import Contexts, LearnedContexts, Mixture
from fire_dist.induction.field_contexts import contexts_of
from fire_dist.query.senses import Senses
from fire_dist.query.table import WordTable
from fire_dist.query.vectors import WordVectors
from fire_dist.storage.dataset import Text
from fire_dist.storage.model_folder import Contents
from fire_dist.storage.source import Source
from fire_dist.text import windows
from fire_dist.text.quoting import CONTEXT, TAG
from fire_dist.text.vocabulary import Unknown

log = logging.getLogger(__name__)


class StoredSenses(Senses):
    """The senses in a model's inventory. `placed_senses` gives them a place in each kind of model.

    Args:
        source: Opens the corpus for the senses' examples, or raises `UserError`.
    """

    reach = windows.REACH

    def __init__(
        self,
        table: WordTable,
        vectors: WordVectors | None,
        contents: Contents,
        source: Callable[[], Source],
    ) -> None:
        super().__init__(table, vectors)
        assert contents.senses
        self.inventory, self._contents, self._source = contents.senses, contents, source
        self._mixtures: dict[int, Mixture] = {}

    @cached_property
    def contexts(self) -> Contexts:
        return contexts_of(self._contents, self.inventory.basis)

    @cached_property
    def _counts(self) -> np.ndarray:
        return self.inventory.counts(np.arange(len(self.vocabulary)))

    def count(self, row: int) -> int:
        return int(self._counts[row])

    def labels(self, row: int) -> list[str]:
        return self.inventory.labels(row)

    def _mixture(self, row: int) -> Mixture:
        if row not in self._mixtures:
            self._mixtures[row] = Mixture.of(self.inventory[row])
        return self._mixtures[row]

    def shares(self, row: int) -> np.ndarray:
        """Return the share [senses] of each of a word's several senses."""
        return self._mixture(row).shares @ self._mixture(row).owners

    def _vectors(self, row: int) -> np.ndarray | None:
        """Return the vectors [senses, D] of a word's senses, if they have their own."""
        if self.count(row) < 2 or not isinstance(self.contexts, LearnedContexts):
            return None
        centres, shares, owners = self._mixture(row)
        return self.contexts.vectors_of(
            np.full(self.count(row), row), (owners.T * shares) @ centres
        )

    @cached_property
    def _all_vectors(self) -> tuple[np.ndarray, np.ndarray]:
        """The word's row [n] and the unit vector [n, D] of each sense that has its own."""
        if not isinstance(self.contexts, LearnedContexts):
            return np.zeros(0, int), np.zeros((0, 0))
        rows, centres = self.inventory.mean_centres(len(self.contexts.basis.to_vector))
        return rows, unit(self.contexts.vectors_of(rows, centres))

    def nearest_senses(
        self, vector: np.ndarray, cosines: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Let senses stand for the first words, where they are nearer to a unit vector than those.

        Returns the words' `cosines` [n] after that, and the index of each one's sense [n], or -1.
        """
        rows, vectors = self._all_vectors
        rows = rows[: rows.searchsorted(len(cosines))]
        of_senses = vectors[: len(rows)] @ vector if len(rows) else np.zeros(0)
        best, indices = cosines.copy(), np.full(len(cosines), -1)
        np.maximum.at(best, rows, of_senses)
        lines = np.flatnonzero(of_senses == best[rows])
        indices[rows[lines]] = lines - rows.searchsorted(rows[lines])
        return best, indices

    def _examples(self, places: list[int]) -> dict[str, Any]:
        try:
            uses = self._source().quoted(np.array(places, np.int64))
        except (UserError, OSError) as error:
            log.info("there are no examples: %s", error)
            return {}
        rows = uses.drop_columns(TAG).to_pylist()
        sentences = ["".join(map(row.pop, CONTEXT)) for row in rows]
        return {"examples": sentences, "sources": rows}

    def _lines(self, row: int) -> list[dict[str, Any]]:
        return [
            {"weight": each.weight, "share": each.weight, "label": each.name or each.label}
            | (
                self._examples(each.places)
                if len(each.places)
                else {"examples": list(each.examples)}
            )
            for each in self.inventory[row]
        ]

    def tag_windows(self, row: int, around: np.ndarray) -> np.ndarray:
        """Return the probabilities [uses, senses] of one word's uses, given as their windows."""
        if self.count(row) == 1:
            return np.ones((len(around), 1))
        return self.contexts.probabilities(around, self.contexts.of(around), self._mixture(row))

    def _with_guesses(self, tokens: np.ndarray, unknown: Unknown) -> tuple[np.ndarray, Contexts]:
        """Number a text's known and guessed words anew, and return contexts for those numbers."""
        can_guess = unknown and self._contents.subwords
        if not (can_guess and self.vectors and isinstance(self.contexts, LearnedContexts)):
            return tokens, self.contexts
        numbers: dict[str, int] = {}
        ids = np.array([numbers.setdefault(word, len(numbers)) for word in unknown.values()])
        guesses = self.vectors.guess(list(numbers))
        rows, tokens = np.unique(tokens, return_inverse=True)
        is_guessed = np.count_nonzero(guesses, axis=1) > 0
        tokens[list(unknown)] = np.where(is_guessed[ids], len(rows) + ids, 0)
        return tokens.astype(np.int32), self.contexts.among(rows, guesses)

    def tag(
        self, text: Text, places: dict[int, np.ndarray], unknown: Unknown
    ) -> dict[int, np.ndarray]:
        tags = {row: np.ones((len(its), 1)) for row, its in places.items()}
        several = {row: its for row, its in places.items() if self.count(row) > 1}
        tokens, reader = self._with_guesses(text[0], unknown)
        all_places = np.concatenate([np.zeros(0, int), *several.values()])
        around = windows.windows_in(tokens, windows.bounds_of(text[1]), all_places)
        contexts, done = reader.of(around), 0
        for row, its in several.items():
            own = slice(done, done := done + len(its))
            tags[row] = reader.probabilities(around[own], contexts[own], self._mixture(row))
        return tags
