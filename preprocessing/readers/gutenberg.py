"""Project Gutenberg's books, without the header and the licence around each."""

import re
from collections.abc import Iterator

from preprocessing.readers.base import Reader, before_last_line

_EDGE = re.compile(r"^\*\*\* ?(START|END) OF TH\w+ PROJECT GUTENBERG.*", re.MULTILINE)


class Gutenberg(Reader):
    signature = r"(?m)^\*\*\* ?START OF TH\w+ PROJECT GUTENBERG"

    def blocks(self) -> Iterator[str]:
        last_edge = "END"
        for block in self.decoded(before_last_line):
            first, *rest = _EDGE.split(block)  # text, edge, text, edge, ...
            for edge, text in zip([last_edge, *rest[::2]], [first, *rest[1::2]], strict=True):
                last_edge = edge
                if edge == "START":
                    yield self.unwrapped(text)
                else:
                    self.dropped["markup"] += text.count("\n")
                    yield "\n"
