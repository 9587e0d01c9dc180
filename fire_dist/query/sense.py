"""One meaning of a word, and its id."""

from dataclasses import dataclass, field
from typing import Any

MARK = "#"  # between a word and the number of its sense


@dataclass(frozen=True)
class Sense:
    """One meaning of a word. It can stand wherever a word can, and so can its `id`.

    Attributes:
        words: The words nearest to it, the most similar first.
        weight: Its share of the word's uses in a potential model, else of the word's neighbours.
            The weights of a word's senses sum to 1.
        place: Where it lies in the word's field [D]. Empty for a model without fields.
        id: Such as `bank#2` for the second heaviest. Empty for a sense of a sum of words.
        examples: A few sentences of the corpus that use it, if the corpus is at hand or the
            model was saved with them.
        share: As `weight`, but of the whole: what belongs to no sense counts too.
        sources: For each example that comes from the corpus itself, its `file`, `record`, `start`
            and `end`, and its document's columns, as in `Model.uses`.
        label: The name that you gave it, or else a few words that stand near it in the corpus.
    """

    words: list[str]
    weight: float
    place: tuple[float, ...]
    id: str = ""
    examples: list[str] = field(default_factory=list)
    share: float = 1.0
    sources: list[dict[str, Any]] = field(default_factory=list, compare=False)
    label: str = ""


def sense_id(word: str, index: int) -> str:
    return f"{word}{MARK}{index + 1}"
