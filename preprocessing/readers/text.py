"""Plain text, with lines of any length."""

from collections.abc import Iterator
from functools import cached_property

from fire_dist.text import wrapping
from fire_dist.text.masks import clean
from fire_dist.text.records import is_sequences
from fire_dist.text.stretch import Stretch
from preprocessing.readers.base import Running, before_last_line, before_last_word
from preprocessing.readers.head import Head


def _before_last_line_or_word(text: str) -> int:
    return before_last_line(text) if "\n" in text else before_last_word(text)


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
        return is_sequences(head.text)
