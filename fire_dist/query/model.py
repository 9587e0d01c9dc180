"""The model that people query."""

from typing import TYPE_CHECKING, Any

from fire_dist.families.settings import Shape
from fire_dist.query.blend import Blend, Query
from fire_dist.query.parsing import parse_query
from fire_dist.query.senses import Sense, choose_sense, find_senses
from fire_dist.query.space import WordSpace
from fire_dist.storage import model_folder
from fire_dist.storage.location import Location, PathLike
from fire_dist.storage.stored import Stored

if TYPE_CHECKING:
    from fire_dist.query.torch_module import WordRows


class Model(WordSpace):
    """A trained or imported model, as `fire_dist.load` returns it.

    Wherever a method takes a word, it also takes a `Blend`. Letter case does not matter.

    Args:
        table: A row for each word [words, shape.width].
        vocabulary: The words and their counts.
        shape: What a row means.
        tokenizer: How the corpus was split, as its dataset records it.
        history: How the model was trained.
    """

    @classmethod
    def read(cls, folder: Stored) -> "Model":
        """From an opened model, checkpoint or run folder."""
        contents = model_folder.read(folder)
        shape = Shape.pick(contents.shape)
        return cls(contents.table, contents.vocabulary, shape, contents.tokenizer, contents.history)

    def save(self, path: PathLike, beside: tuple[str, ...] = ()) -> None:
        """Write a folder that `fire_dist.load` opens.

        Args:
            path: A new or empty folder, on a disk or in a bucket.
            beside: Names of entries that the folder may already hold.
        """
        contents = model_folder.Contents(
            self.table, self.vocabulary, self.shape.to_dict(), self.tokenizer, self.history
        )
        model_folder.write(contents, Location(path), beside)

    def info(self) -> dict[str, Any]:
        """Its sizes, shape and history, as `fire-dist info --json` prints them."""
        sizes = {"vocab_size": len(self), "parameters": self.shape.width}
        return {"kind": "model", **sizes, **self.shape.to_dict(), **self.history}

    def __repr__(self) -> str:
        return f"<{self.shape.model} model: {len(self):,} words x {self.shape.width} parameters>"

    def parse(self, text: str) -> Blend:
        """Read a query as the command line does.

        Args:
            text: A word, a sum such as `river + 0.5*bank - money`, or else a sentence.
        """
        return parse_query(self, text.strip())

    def senses(self, query: Query) -> list[Sense]:
        """The groups into which the neighbours of a word or a blend fall, heaviest first.

        Example:
            >>> [sense.words[:2] for sense in model.senses("rock")]
        """
        return find_senses(self, self.blend(query))

    def sense_in(self, word: str, sentence: str) -> Sense:
        """The sense that a sentence uses.

        Args:
            word: The word in question.
            sentence: It needs at least one other known word.

        Returns:
            The one of `senses(word)` whose words are most similar to the rest of the sentence.
        """
        return choose_sense(self, word, sentence)

    def to_torch(self, trainable: bool = True) -> "WordRows":
        """A copy of the rows as a `torch.nn.Module`, like `nn.Embedding`.

        Args:
            trainable: Whether the rows get gradients.
        """
        from fire_dist.query.torch_module import WordRows  # other queries need no torch

        return WordRows(self.table, self.vocabulary, self.shape, trainable)
