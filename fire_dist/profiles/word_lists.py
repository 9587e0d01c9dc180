"""Files that list the words to profile."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from fire_dist.errors import UserError
from fire_dist.storage.location import Location, PathLike
from fire_dist.storage.text_files import read_text
from fire_dist.text.rules import normalize
from fire_dist.text.tokenizer import MAX_TOKEN_LENGTH

MAX_BYTES = 10_000_000
MAX_WORDS = 100_000
_MAX_LINE_CHARS = 100_000
_HEADERS = ("word", "words", "term", "terms")


def _cells(line: str) -> list[str]:
    if line.lstrip().startswith("#"):
        return []
    with_commas = re.sub(r"[;\t]", ",", line[:_MAX_LINE_CHARS])
    cells = next(csv.reader([with_commas], skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]


def _listed(path: PathLike) -> Iterator[str]:
    for number, line in enumerate(read_text(Location(path), MAX_BYTES).split("\n"), 1):
        for cell in _cells(line):
            if len(cell.split()) > 1 or len(cell) > MAX_TOKEN_LENGTH:
                raise UserError(
                    f"{path}, line {number}: {cell[:60]!r} is not one word: remove it, or start "
                    "it with #"
                )
            yield normalize(cell)


def read_words(path: PathLike) -> list[str]:
    """Return the distinct words of a file, in their order.

    A line has one word, or several between commas, semicolons or tabs. Comments and a header such
    as `word` are left out.
    """
    listed = _listed(path)
    top = list(islice(listed, 2))
    has_header = len(top) > 1 and top[0] in _HEADERS
    words = dict.fromkeys(top[1:] if has_header else top)
    for word in listed:
        words[word] = None
        if len(words) > MAX_WORDS:
            raise UserError(f"{path} has more than the limit of {MAX_WORDS:,} words")
    if not words:
        raise UserError(f"{path} holds no words")
    return list(words)
