"""Project Gutenberg's books, without the header and the licence around each."""

import re
from collections.abc import Iterator
from functools import cached_property

from fire_dist.text.masks import SKIP, clean, mask
from fire_dist.text.stretch import Stretch
from preprocessing.readers.base import Running, before_last_line

_EDGE = re.compile(r"^\*\*\* ?(START|END) OF TH\w+ PROJECT GUTENBERG.*", re.MULTILINE)
_ITALICS = re.compile(r"_(?:(?<!\w_)|(?!\w))")


def _hidden(text: str) -> str:
    return "\n".ljust(len(text), SKIP)[: len(text)]


class Gutenberg(Running):
    signature = r"(?m)^\*\*\* ?START OF TH\w+ PROJECT GUTENBERG"
    _is_in_a_book = False

    @cached_property
    def is_wrapped(self) -> bool:
        return self.settings.paragraphs is not False

    def _read(self, text: str) -> str:
        if self._is_in_a_book:
            return self.paragraphs(mask(_ITALICS, "", text)[0])
        self.dropped["markup"] += text.count("\n")
        return _hidden(text)

    def stretches(self) -> Iterator[Stretch]:
        for block in self.decoded(before_last_line):
            text, done = clean(block), 0
            parts: list[str] = []
            for edge in _EDGE.finditer(text):
                parts += self._read(text[done : edge.start()]), _hidden(edge[0])
                self._is_in_a_book, done = edge[1] == "START", edge.end()
            yield self.stretch(block, "".join([*parts, self._read(text[done:])]))
