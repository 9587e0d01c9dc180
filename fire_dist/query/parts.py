"""The three parts of a model: its table, its vectors and its senses."""

from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from fire_dist.approximation import approximate_vectors
from fire_dist.errors import UnknownWordError, UserError
from fire_dist.families.base import HasPeaks, HasVectors
from fire_dist.families.settings import Shape
from fire_dist.query.blend import Sum
from fire_dist.query.inference import Placer
from fire_dist.query.neighbor_senses import NeighborSenses
from fire_dist.query.peak_senses import PeakSenses, StoredSenses
from fire_dist.query.sense import MARK, Sense, sense_id
from fire_dist.query.senses import Senses
from fire_dist.query.table import WordTable
from fire_dist.query.vectors import WordVectors
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.model_folder import Contents, Vectors
from fire_dist.storage.source import Source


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
        if not self.contents.dataset:
            raise UserError("a model holds no text: open the run that trained it")
        dataset = Dataset(self.contents.dataset)
        if dataset.fingerprint != self.contents.history.get("fingerprint"):
            raise UserError(f"{dataset.folder} no longer holds the text of this model")
        return Source(dataset)

    def with_examples(self) -> Contents:
        """Return the contents, with the senses' examples as sentences."""
        contents = self.contents
        if not contents.senses or (places := contents.senses.places) is None:
            return contents
        sentences = self.source.sentences(places.values.to_numpy()).cast(pa.large_string())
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
        if self.contents.senses:
            return StoredSenses(
                self.table, self.family, vectors, self.contents.senses, lambda: self.source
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
        """Return the word's row and the sense's index, if the text has the form of a sense's id."""
        word, _, number = text.rpartition(MARK) if isinstance(text, str) else ("", "", "")
        row = self.vocabulary.find(word) if word and number.isdecimal() else None
        return None if row is None else (row, int(number[:9]) - 1)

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
