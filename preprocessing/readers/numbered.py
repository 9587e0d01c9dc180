"""A number before each sentence, as in the Leipzig corpora."""

import re
from collections.abc import Iterator
from itertools import pairwise

from fire_dist.text import markup
from fire_dist.text.masks import clean
from fire_dist.text.stretch import Stretch
from preprocessing.readers.base import Running, before_last_line
from preprocessing.readers.head import Head, most

_NUMBER = re.compile(r"^ *\d+(?:\t|[.)] )", re.MULTILINE)
_MIN_LIST_ITEMS = 3  # fewer lines that begin like "1. " may be prose


class Numbered(Running):
    @classmethod
    def fits(cls, head: Head) -> bool:
        if most([bool(re.fullmatch(r" *\d+\t[^\t]+\t*", line)) for line in head.lines], 0.6):
            return True
        found = [_NUMBER.match(line) for line in head.lines if "\t" not in line]
        numbers = [int(match[0].strip(".) ")[:9]) for match in found if match]
        counts_up = most([b in (a + 1, 1) for a, b in pairwise(numbers)], 0.5)  # unlike years
        return counts_up and len(numbers) >= max(0.9 * len(head.lines), _MIN_LIST_ITEMS)

    def stretches(self) -> Iterator[Stretch]:
        for block in self.decoded(before_last_line):
            text = markup.without(_NUMBER, clean(block), self.dropped)
            yield self.stretch(block, self.paragraphs(text))
