"""The three parts of a model: its table, its vectors and its senses."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from fire_dist.approximation import approximate_vectors
from fire_dist.errors import UnknownWordError, UserError
from fire_dist.families.base import HasPeaks, HasVectors
from fire_dist.families.settings import Shape
from fire_dist.induction import edits
from fire_dist.induction.field_contexts import contexts_of
from fire_dist.query.blend import Sum
from fire_dist.query.inference import Placer
from fire_dist.query.neighbor_senses import NeighborSenses
from fire_dist.query.peak_senses import PeakSenses
from fire_dist.query.sense import MARK, Sense, sense_id
from fire_dist.query.senses import Senses
from fire_dist.query.stored_senses import StoredSenses
from fire_dist.query.table import WordTable
from fire_dist.query.vectors import WordVectors
from fire_dist.storage.model_folder import Contents, Vectors
from fire_dist.storage.run import Run
from fire_dist.storage.sense_files import Basis
from fire_dist.storage.source import Source, source_of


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
        if isinstance(self.family, HasVectors):
            return WordVectors(self.family.vectors(self.table.rows), self.vocabulary)
        vectors = self.with_vectors().vectors
        assert vectors
        return WordVectors(vectors.values, self.vocabulary)

    @cached_property
    def senses(self) -> Senses:
        if not isinstance(self.family, HasPeaks):
            return NeighborSenses(self.table)
        stored = self.contents.vectors
        vectors = self.vectors if stored and stored.biases is not None else None
        if inventory := self.with_edits().senses:
            vectors = self.vectors if isinstance(inventory.basis, Basis) else vectors
            return StoredSenses(
                self.table, self.family, vectors, self.contents, lambda: self.source
            )
        return PeakSenses(self.table, self.family, vectors)

    @cached_property
    def placer(self) -> Placer:
        return Placer(self.vocabulary, self.vectors.units)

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

    def look_up(self, word: str | Sense) -> Sum:
        """Return a word, a sense or a sense's id as a sum."""
        if isinstance(word, Sense) and not self.split_id(word.id):
            return self.senses.mean_of_words(word)
        row, sense = self.row_and_sense(word)
        return self.table.sum_of(row) if sense is None else self.senses.as_sum(row, sense)
