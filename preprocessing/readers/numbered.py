"""A number before each sentence, as in the Leipzig corpora."""

import re
from collections.abc import Iterator

from preprocessing.readers.base import Reader, after_last_line
from preprocessing.readers.head import Head, most

_NUMBER = re.compile(r"^ *\d+(?:\t|[.)] )", re.MULTILINE)
_FEWEST_IN_A_LIST = 3  # fewer lines that begin like "1. " may be prose


class Numbered(Reader):
    @classmethod
    def fits(cls, head: Head) -> bool:
        if most([bool(re.fullmatch(r" *\d+\t[^\t]+\t*", line)) for line in head.lines], 0.6):
            return True
        are_numbered = [bool(_NUMBER.match(line)) and "\t" not in line for line in head.lines]
        return most(are_numbered) and sum(are_numbered) >= _FEWEST_IN_A_LIST

    def blocks(self) -> Iterator[str]:
        for block in self.decoded(after_last_line):
            yield self.unwrapped(self.without(_NUMBER, block))
