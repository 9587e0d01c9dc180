"""Parsing the rows of a text or binary file of vectors. Bad content raises `ValueError`."""

import codecs
import logging
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import IO

import numpy as np

from fire_dist.config.settings import MAX_PARAMETERS

log = logging.getLogger(__name__)

_MAX_LINE_BYTES = 100 * MAX_PARAMETERS
_LARGEST = 1e12
_HEADER = re.compile(rb"\s*(\d+)\s+(\d+)\s*")  # words and dimensions; GloVe's files have none
_FIRST_ROW = re.compile(rb"\d+ (\d+)\n\S*\s(.*)", re.DOTALL)
_PRINTABLE = re.compile(rb"[\s -~]*")
_ENDS_IN_NUMBER = re.compile(rb"\s[-+]?[\d.]*\d([eE][-+]?\d+)?$")
_ENDS_IN_FRACTION = re.compile(r"\s[-+]?\d*\.\d+([eE][-+]?\d+)?$")
# A word that ends in a Latin-1 letter, like café, and is not truncated UTF-8. The excluded bytes
# begin UTF-8's punctuation and emoji.
_LATIN_1 = re.compile(rb"[\0-\x7f]*(?![\xe2\xe3\xef\xf0])[\xdf-\xff]")

Row = tuple[str, np.ndarray]


def is_binary(head: bytes) -> bool:
    """Return whether the header and the first word are followed by raw floats, and not by text."""
    if not (match := _FIRST_ROW.match(head)):
        return False
    dim, rest = int(match[1]), match[2]
    line = rest.partition(b"\n")[0]
    cells = line.split()  # a key may go on after a space, in any script
    is_line_of_numbers = len(cells) >= dim and _PRINTABLE.fullmatch(b" ".join(cells[-dim:]))
    return not is_line_of_numbers and not _PRINTABLE.fullmatch(rest[: 4 * dim])


def _word(spelling: bytes) -> str:
    """Decode a word. word2vec truncates long ones by bytes, and a split letter becomes U+FFFD."""
    is_final = bool(_LATIN_1.fullmatch(spelling))
    word, used = codecs.utf_8_decode(spelling, "strict", is_final)
    return word if used == len(spelling) else f"{word}\ufffd"


def _row(line: bytes, dim: int, is_sure: bool) -> Row:
    """Parse a line. Its word may end in a number only if `dim` `is_sure`, as a header makes it."""
    cells = line.rsplit(None, dim)  # from the right, since a few of GloVe's words hold spaces
    if len(cells) == dim and line[:1].isspace():  # gensim writes even an empty word
        cells.insert(0, b"")
    word, *numbers = cells
    if not dim or len(numbers) < dim or (not is_sure and _ENDS_IN_NUMBER.search(word)):
        raise ValueError
    return _word(word.strip()), np.array(numbers, np.float32)


def _lines(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Yield the lines that are not empty, with their numbers."""
    for number, line in enumerate(iter(partial(stream.readline, _MAX_LINE_BYTES), b""), 1):
        if number == 1:
            line = line.removeprefix(codecs.BOM_UTF8)
        if line := line.rstrip():
            yield number, line


def _apply_header_count(rows: Iterator[Row], count: int) -> list[Row]:
    """Return the first `count` rows if that is under half of them, and else all rows.

    People lower the header's count to take only the first words. One near the truth is a mistake.
    """
    found = list(islice(rows, 2 * count + 2 if count else None))
    if count and len(found) > 2 * count + 1:
        log.warning(f"the file's first line counts {count:,} words, so the others are left out")
        return found[:count]
    if found and len(found) != count:
        log.warning(f"the file's first line counts {count:,} words, but {len(found):,} follow")
    return found


def _parsed(lines: Iterator[tuple[int, bytes]], dim: int) -> Iterator[Row]:
    """Yield the row of each line. If `dim` is 0, the first line decides it."""
    is_sure = bool(dim)
    for number, line in lines:
        wanted = f"{dim} numbers" if dim else "its numbers"
        dim = dim or len(line.split()) - 1
        try:
            yield _row(line, dim, is_sure)
        except ValueError:
            raise ValueError(
                f"line {number} is not a UTF-8 word and {wanted}, between spaces or tabs"
            ) from None


def text_rows(stream: IO[bytes]) -> list[Row]:
    """Read the words and vectors of a text file, with or without a header."""
    lines = _lines(stream)
    first = list(islice(lines, 1))
    if first and (header := _HEADER.fullmatch(first[0][1])):
        rows = _apply_header_count(_parsed(lines, int(header[2])), int(header[1]))
        if 2 * sum(bool(_ENDS_IN_FRACTION.search(word)) for word, _ in rows) > max(len(rows), 2):
            raise ValueError(f"its lines have more than the {int(header[2])} numbers of its header")
        return rows
    return list(_parsed(chain(first, lines), 0))


def _unpacked(stream: IO[bytes], dim: int) -> Iterator[Row]:
    row = re.compile(rb"\n?([^ ]*) (.{%d})" % (4 * dim), re.DOTALL)
    data, place = b"", 0
    while len(data) - place < _MAX_LINE_BYTES and (more := stream.read(2**20)):
        data, place = data[place:] + more, 0
        while match := row.match(data, place):
            word, vector = match[1].decode(errors="replace"), np.frombuffer(match[2], "<f4")
            if abs(vector[0]) > _LARGEST:  # as the letters of a word's second half are
                raise ValueError(
                    f"a key that begins {word[:50]!r} has a space: save the file as text"
                )
            yield word, vector
            place = match.end()
    if data[place:].strip():
        raise ValueError("unexpected end of input, inside a vector")


def binary_rows(stream: IO[bytes]) -> list[Row]:
    """Read the words and vectors of a file in word2vec's binary format."""
    count, dim = map(int, stream.readline().split())
    if dim > MAX_PARAMETERS:
        raise ValueError(f"its vectors have more than {MAX_PARAMETERS:,} dimensions")
    return _apply_header_count(_unpacked(stream, dim), count)
