"""The model that people query."""

import logging
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fire_dist.errors import UnknownWordError, UserError, refuse_one_text
from fire_dist.families.base import HasPeaks
from fire_dist.families.settings import Shape
from fire_dist.query import tagging
from fire_dist.query.blend import Blend, Query
from fire_dist.query.parsing import parse_query
from fire_dist.query.peak_senses import BarePeaks, ConfirmedPeaks
from fire_dist.query.sense import Sense, sense_id
from fire_dist.query.senses import NeighborSenses, mean_of_words
from fire_dist.query.vector_space import VectorSpace
from fire_dist.storage import archives, model_folder
from fire_dist.storage.location import Location, PathLike
from fire_dist.storage.sense_files import Inventory
from fire_dist.storage.stored import Stored
from fire_dist.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from fire_dist.query.torch_module import WordRows

log = logging.getLogger(__name__)


class Model(VectorSpace):
    """A trained or imported model, as `fire_dist.load` returns it.

    Wherever a method takes a word, it also takes a `Blend`, a `Sense`, or a sense's id such as
    `bank#2`. Letter case does not matter, unless the model kept it and has both spellings.

    Args:
        table: A row for each word [words, shape.width].
        vocabulary: The words and their counts.
        shape: What a row means.
        tokenizer: How the corpus was split, as its dataset records it.
        history: How the model was trained.
        inventory: The senses that training found, for a family with peaks.
    """

    inventory: Inventory | None = (
        None  # a model that an earlier release pickled has none of its own
    )

    def __init__(
        self,
        table: np.ndarray,
        vocabulary: Vocabulary,
        shape: Shape,
        tokenizer: dict[str, Any] | None = None,
        history: dict[str, Any] | None = None,
        inventory: Inventory | None = None,
    ) -> None:
        super().__init__(table, vocabulary, shape, tokenizer, history)
        self.inventory = inventory

    @classmethod
    def read(cls, folder: Stored) -> "Model":
        """From an opened model, checkpoint or run folder."""
        contents = model_folder.read(folder)
        shape = Shape.pick(contents.shape)
        facts = contents.tokenizer, contents.history
        return cls(contents.table, contents.vocabulary, shape, *facts, contents.senses)

    def save(self, path: PathLike, beside: tuple[str, ...] = ()) -> None:
        """Write a folder, or one .zip file, that `fire_dist.load` opens.

        Args:
            path: A new or empty folder, or a new name that ends in .zip, on a disk or in a bucket.
            beside: Names of entries that the folder may already hold.
        """
        facts = self.shape.to_dict(), self.tokenizer, self.history
        contents = model_folder.Contents(self.table, self.vocabulary, *facts, self.inventory)
        if archives.is_archive(Location(path)):
            model_folder.write_archive(contents, Location(path))
        else:
            model_folder.write(contents, Location(path), beside)

    def info(self) -> dict[str, Any]:
        """Its sizes, shape and history, as `fire-dist info --json` prints them."""
        sizes = {"vocab_size": len(self), "parameters": self.shape.width}
        if self.inventory:
            sizes["senses"] = len(self.inventory.senses)
        return {"kind": "model", **sizes, **self.shape.to_dict(), **self.history}

    def __repr__(self) -> str:
        return f"<{self.shape.model} model: {len(self):,} words x {self.shape.width} parameters>"

    def parse(self, text: str) -> Blend:
        """Read a query as the command line does.

        Args:
            text: A word, a sum such as `river + 0.5*bank - money`, or else a sentence.
        """
        return parse_query(self, text.strip())

    # Senses

    @cached_property
    def _senses(self) -> NeighborSenses:
        if not isinstance(self.family, HasPeaks):
            return NeighborSenses(self)
        if self.inventory:
            return ConfirmedPeaks(self, self.family, self.inventory)
        return BarePeaks(self, self.family)

    def _sense_blend(self, row: int, number: int) -> Blend:
        count, word = self._senses.count(row), self.words[row]
        if not 1 <= number <= count:
            ids = ", ".join(sense_id(word, index) for index in range(count))
            raise UnknownWordError(f"{word!r} has no sense {number}: it has {ids}")
        return self._senses.blend(row, number - 1)

    def __contains__(self, word: object) -> bool:
        if word in self.vocabulary:
            return True
        named = self._split_id(word)
        return named is not None and 1 <= named[1] <= self._senses.count(named[0])

    def __getitem__(self, word: str | Sense) -> Blend:
        """A word or a sense as a `Blend`, ready for sums. Raises `UnknownWordError`."""
        if isinstance(word, Sense):
            named = self._split_id(word.id)
            return self._sense_blend(*named) if named else mean_of_words(self, word)
        named = None if word in self.vocabulary else self._split_id(word)
        return self._sense_blend(*named) if named else super().__getitem__(word)

    def blend(self, query: Query) -> Blend:
        """A word or a sense as a `Blend`, or a blend of this model's words as it is."""
        return self[query] if isinstance(query, Sense) else super().blend(query)

    def name_of(self, row: int) -> str:
        number, row = divmod(row, len(self))
        return sense_id(self.words[row], number - 1) if number else self.words[row]

    def rows_of(self, rows: np.ndarray) -> np.ndarray:
        numbers, rows = np.divmod(rows, len(self))
        parameters = self.table[rows]
        for i in np.flatnonzero(numbers):
            assert isinstance(self._senses, BarePeaks), "only its senses have such rows"
            parameters[i] = self._senses.parameters(rows[i], numbers[i] - 1)
        return parameters

    def senses(self, query: Query) -> list[Sense]:
        """The senses of a word or a blend, heaviest first.

        In a potential model they are the peaks of the field: for a word, those that its contexts
        in the corpus bore out. In any other they are the groups into which the neighbours fall.

        Example:
            >>> [(sense.id, sense.words[:2]) for sense in model.senses("rock")]
        """
        blend = self.blend(query)
        if len(blend.rows) > 1 or blend.weights[0] != 1:
            return self._senses.of_sum(blend)
        number, row = divmod(int(blend.rows[0]), len(self))
        senses = self._senses.of_word(row)
        return [senses[number - 1]] if number else senses

    def count_senses(self, word: str) -> int:
        """`len(senses(word))`. A potential model answers at once."""
        return self._senses.count(self.vocabulary.row(word))

    def tag(self, word: str, sentences: Iterable[str]) -> np.ndarray:
        """Which sense each sentence uses.

        Args:
            word: The word in question.
            sentences: Each must have the word. If it has it twice, the first use is tagged.

        Returns:
            Probabilities [sentences, senses], in the order of `senses(word)`. A sentence with no
            other known word gets the senses' weights.

        Example:
            >>> model.tag("bank", ["The bank gave a loan.", "A boat by the bank."]).argmax(1)
        """
        refuse_one_text(sentences, "sentences")
        return tagging.tag_word(self, self._senses, self.vocabulary.row(word), list(sentences))

    def sense_in(self, word: str, sentence: str) -> Sense:
        """The likeliest sense, by `tag`.

        Args:
            word: The word in question.
            sentence: It needs the word, and at least one other known word. A model without peaks
                only warns if it lacks the word.
        """
        row, rows = self.vocabulary.row(word), self.sentence(sentence).rows
        if (rows == row).all():
            raise UserError(f"the sentence has no known word but {word!r}, so it shows no sense")
        if row not in rows and not isinstance(self.family, HasPeaks):  # as release 0.1.0 allowed
            log.warning("the sentence lacks %r, so all of it is taken as the context", word)
            text = np.append(row, rows), np.arange(len(rows) + 1) == len(rows)
            (tags,) = self._senses.tag(text, {row: np.zeros(1, int)})[row]
        else:
            (tags,) = self.tag(word, [sentence])
        return self.senses(word)[tags.argmax()]

    def tag_texts(self, texts: Iterable[str]) -> list[list[str]]:
        """Each text's tokens, with a sense's id in place of each word that has several senses.

        Example:
            >>> model.tag_texts(["The bank gave a loan."])
        """
        refuse_one_text(texts, "texts")
        return tagging.tag_texts(self, self._senses, list(texts))

    def to_torch(self, trainable: bool = True) -> "WordRows":
        """A copy of the rows as a `torch.nn.Module`, like `nn.Embedding`.

        Args:
            trainable: Whether the rows get gradients.
        """
        from fire_dist.query.torch_module import WordRows  # other queries need no torch

        return WordRows(self.table, self.vocabulary, self.shape, trainable)
