"""The three parts of a model: its table, its vectors and its senses."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np
import pyarrow as pa

from fire_dist.approximation import approximate_vectors
from fire_dist.arrays import mixtures_for
from fire_dist.errors import UnknownWordError, UserError
from fire_dist.families.base import HasPeaks, HasVectors
from fire_dist.families.settings import Shape
from fire_dist.induction import edits
from fire_dist.induction.field_contexts import contexts_of
from fire_dist.query.blend import Sum, Term
from fire_dist.query.inference import Placer
from fire_dist.query.neighbor_senses import NeighborSenses
from fire_dist.query.peak_senses import PeakSenses
from fire_dist.query.placed_senses import StoredGroups, StoredPeaks
from fire_dist.query.sense import MARK, Sense, sense_id
from fire_dist.query.senses import Senses
from fire_dist.query.stored_senses import StoredSenses
from fire_dist.query.table import WordTable
from fire_dist.query.vectors import WordVectors
from fire_dist.storage.model_folder import Contents, Vectors, read_path
from fire_dist.storage.run import Run
from fire_dist.storage.sense_files import Basis
from fire_dist.storage.source import Source, source_of
from fire_dist.subwords.guessing import LONGEST_WORD
from fire_dist.text.vocabulary import sif


def _raise(error: UserError) -> None:
    raise error


class Parts:
    """What lies behind a `Model`. Each part is set up when it is first needed."""

    def __init__(self, contents: Contents) -> None:
        self.contents, self.vocabulary = contents, contents.vocabulary
        self.shape = Shape.pick(contents.shape)
        self.family = self.shape.family
        self.table = WordTable(contents.table, contents.vocabulary, self.family)

    def with_vectors(self) -> Contents:
        """Return the contents, with approximate vectors if a checkpoint, say, came without any."""
        if not self.contents.vectors and not isinstance(self.family, HasVectors):
            vectors = Vectors(approximate_vectors(self.family, self.table.rows))
            self.contents = replace(self.contents, vectors=vectors)
        return self.contents

    @cached_property
    def source(self) -> Source:
        """The corpus that the model was trained on. Raises `UserError` if that is not at hand."""
        return source_of(self.contents)

    def edited(self, contents: Contents, wanted: list[edits.Edit]) -> Contents:
        """Return this model's contents, with the senses that they have after just these edits."""
        assert contents.senses
        if edits.are_made(wanted, contents.senses):
            return contents
        senses = self.editor(contents).updated(contents.senses, wanted, on_error=_raise)
        has_examples = contents.history.get("settings", {}).get("examples", True)
        return replace(contents, senses=senses if has_examples else senses.without_examples())

    def editor(self, contents: Contents) -> edits.Editor:
        """Return what edits the senses of this model's contents, with its corpus if at hand."""
        assert contents.senses
        source = None
        with suppress(UserError):
            source = self.source
        return edits.Editor(self.vocabulary, contexts_of(contents, contents.senses.basis), source)

    def with_edits(self) -> Contents:
        """Return the contents, after whatever a user has written into its run's file of edits."""
        if self.contents.awaits_senses:
            raise UserError("this run's senses have not been found yet: run train on it again")
        if self.contents.run and self.contents.senses:
            file = Run(self.contents.run).edits
            written = edits.read(file)
            try:
                self.contents = self.edited(self.contents, written)
            except UserError as error:
                raise UserError(f"{file} has an edit that cannot be made: {error}") from error
        return self.contents

    def follow_edits(self) -> None:
        """Take up what another program, or a hand, has written into the run's file of edits."""
        path, inventory = self.contents.run, self.contents.senses
        if path and inventory and not edits.are_made(edits.read(Run(path).edits), inventory):
            self.contents = replace(self.contents, senses=read_path(path).senses)
            vars(self).pop("senses", None)

    def with_examples(self) -> Contents:
        """Return the contents, with the senses' examples as sentences."""
        contents = self.with_edits()
        if not contents.senses or not len((places := contents.senses.senses["places"]).values):
            return contents
        sentences = self.source.sentences(places.values.to_numpy())
        examples = pa.ListArray.from_arrays(places.offsets, sentences)
        return replace(contents, senses=contents.senses.with_examples(examples))

    @cached_property
    def vectors(self) -> WordVectors:
        if stored := self.with_vectors().vectors:
            return WordVectors(stored.values, self.vocabulary, self.contents.subwords)
        assert isinstance(self.family, HasVectors)
        values = self.family.vectors(self.table.rows)
        return WordVectors(values, self.vocabulary, self.contents.subwords)

    @cached_property
    def senses(self) -> Senses:
        has_peaks = isinstance(self.family, HasPeaks)
        inventory = self.with_edits().senses
        has_vectors = self.contents.has_teacher or (
            inventory and isinstance(inventory.basis, Basis)
        )
        vectors = self.vectors if has_vectors else None
        if inventory:
            stored = StoredPeaks if has_peaks else StoredGroups
            return stored(self.table, vectors, self.contents, lambda: self.source)
        return PeakSenses(self.table, vectors) if has_peaks else NeighborSenses(self.table)

    @cached_property
    def placer(self) -> Placer:
        return Placer(self.vectors)

    @property
    def has_cosine(self) -> bool:
        """Whether its `similarity` is the cosine of its vectors, and not its family's own."""
        return isinstance(self.family, HasVectors | HasPeaks)

    def split_id(self, text: object) -> tuple[int, int] | None:
        """Return the word's row and the sense's index, if the text is an id, or a word#name."""
        word, _, number = text.rpartition(MARK) if isinstance(text, str) else ("", "", "")
        if not word or (row := self.vocabulary.find(word)) is None:
            return None
        if number.isdecimal():
            return row, int(number[:9]) - 1
        inventory = self.senses.inventory if isinstance(self.senses, StoredSenses) else None
        names = [sense.name.casefold() for sense in inventory[row]] if inventory and number else []
        return (row, names.index(number.casefold())) if number.casefold() in names else None

    def row_and_sense(self, word: str | Sense) -> tuple[int, int | None]:
        """Return a word's row, and the index of the sense if a sense or its id is given."""
        word = word.id if isinstance(word, Sense) else word
        if not isinstance(word, str):
            raise UserError(
                f"a word is a string, not {word!r:.100}: model.words has the word of each row"
            )
        if word in self.vocabulary or not (named := self.split_id(word)):
            return self.vocabulary.row(word), None
        row, index = named
        count, word = self.senses.count(row), self.vocabulary.words[row]
        if index not in range(count):
            ids = ", ".join(sense_id(word, each) for each in range(count))
            raise UnknownWordError(f"{word!r} has no sense {index + 1}: it has {ids}")
        return named

    def _parameters_for(self, vectors: np.ndarray) -> list[np.ndarray]:
        """Return a row [width] for each word of which only the unit vector [D] is known."""
        rows, family = self.table.rows, self.family
        if not isinstance(family, HasPeaks):
            return [np.append(each, rows[0, len(each) :]) for each in vectors]  # with the mean bias
        mixtures = mixtures_for(vectors, self.vectors.units[1 : self.vocabulary.common_words])
        return [family.mix_rows(rows[1 + chosen], weights) for chosen, weights in mixtures]

    def guesses(self, tokens: list[str]) -> dict[str, Term]:
        """Return a term for each of some unknown tokens whose vector can be guessed."""
        if not (tokens and self.contents.subwords):
            return {}
        vectors = self.vectors.guess(tokens)
        return {
            token: Term(token, 0, parameters, vector=vector)
            for token, vector, parameters in zip(
                tokens, vectors, self._parameters_for(vectors), strict=True
            )
            if vector.any()
        }

    def sentence(self, text: str) -> Sum:
        """Return the sum of a text's known and guessed words, with SIF weights that sum to 1."""
        tokens = self.vocabulary.tokens(text)
        rows = self.vocabulary.rows_or_zero(tokens)
        guesses = self.guesses(list({tokens[at]: None for at in np.flatnonzero(rows == 0)}))
        is_taken = (rows > 0) | np.array([token in guesses for token in tokens], bool)
        if not is_taken.any():
            raise UserError(f"no word of {text[:100]!r} is in the vocabulary")
        pairs = zip(tokens, self.table.sum_of(rows).terms, strict=True)
        terms = [guesses.get(token, term)._replace(text=text) for token, term in pairs]
        weights = sif(self.vocabulary.frequencies[rows] * (rows > 0))[is_taken]
        return Sum(tuple(compress(terms, is_taken)), weights / weights.sum())

    def look_up(self, word: str | Sense) -> Sum:
        """Return a word, a sense or a sense's id as a sum. An unknown word may be guessed."""
        if isinstance(word, Sense) and not self.split_id(word.id):
            return self.senses.mean_of_words(word)
        if isinstance(word, str) and word not in self.vocabulary:
            tokens = self.vocabulary.tokens(word) if len(word) <= LONGEST_WORD else []
            if len(tokens) == 1 and tokens[0] not in self.vocabulary:
                for guess in self.guesses(tokens).values():
                    return Sum((guess,), np.ones(1))
        row, sense = self.row_and_sense(word)
        return self.table.sum_of(row) if sense is None else self.senses.as_sum(row, sense)
