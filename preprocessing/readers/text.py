"""Plain text, with lines of any length."""

from collections.abc import Iterator
from functools import cached_property

from fire_dist.text import sequences, wrapping
from fire_dist.text.masks import clean
from fire_dist.text.stretch import Stretch
from preprocessing.readers.base import Running, after_last_line, before_last_line, before_last_word
from preprocessing.readers.head import Head, most

_LONGEST_LINE = 100_000  # that is kept in one block


def _before_last_line_or_word(text: str) -> int:
    edge = before_last_line(text)
    return edge if len(text) - edge < _LONGEST_LINE else before_last_word(text)


class PlainText(Running):
    @classmethod
    def seems_wrapped(cls, head: Head) -> bool:
        named = head.settings.paragraphs
        return cls.kind == "nltk" and wrapping.is_wrapped(head.text) if named is None else named

    @cached_property
    def is_wrapped(self) -> bool:
        return self.seems_wrapped(self.head)

    def stretches(self) -> Iterator[Stretch]:
        cut = _before_last_line_or_word if self.is_wrapped else before_last_word
        for block in self.decoded(cut):
            yield self.stretch(block, self.paragraphs(clean(block)))


class Tokenized(PlainText):
    """A sentence on each line, with spaces between its tokens."""

    kind = "whitespace"

    @classmethod
    def fits(cls, head: Head) -> bool:
        return sequences.has_spaces_between_ids(head.text)


class Baskets(Running):
    """Items with commas between them, any number on each line."""

    kind = "whitespace"

    @classmethod
    def fits(cls, head: Head) -> bool:
        are_ragged = not most(
            [line.count(",") == head.lines[0].count(",") for line in head.lines], 0.75
        )
        return are_ragged and sequences.has_commas_between_ids(head.lines)

    def stretches(self) -> Iterator[Stretch]:
        for block in self.decoded(after_last_line):
            yield self.stretch(block, clean(block).replace(",", " "))
