"""A large file of plain text as spans of bytes, so that many tasks can read it at once."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
from fsspec.utils import infer_compression

from fire_dist.errors import UserError
from fire_dist.storage.location import Location
from fire_dist.storage.text_files import codec
from fire_dist.text.documents import shifted
from preprocessing.inputs import InputFile
from preprocessing.readers import formats
from preprocessing.readers.head import HEAD_BYTES, Head, NoCorpusError
from preprocessing.readers.text import PlainText, Tokenized
from preprocessing.settings import Preparation

# In these, the byte of a space or of a newline is never part of another character.
_SIMPLE_CODECS = re.compile(r"utf-8-sig|ascii|iso8859-\d+|cp125\d|koi8-.")
# What ends a sentence belongs with its last token, so a span begins with a line or with a word.
_BEFORE_A_SPAN = re.compile(rb"\n| (?=[!-~\xc3-\xdf])")
# In wrapped text, never between two newlines, or between the halves of a word.
_BEFORE_A_WORD = re.compile(rb"(?<=[^\s\xad-]) (?=[!-~\xc3-\xdf])|\n\r?\n(?=\S)")
_SEARCHED_BYTES = 4096
_READ_AHEAD_BYTES = 2**20


@dataclass(frozen=True)
class Span:
    """The bytes [start, stop) of a file."""

    file: InputFile
    format: str
    is_wrapped: bool
    start: int
    stop: int

    @property
    def url(self) -> str:
        return self.file.url

    @property
    def size(self) -> int:
        return self.stop - self.start

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Stream the span, which may be long. A bucket must not read far past its end."""
        with Location(self.url).open(_READ_AHEAD_BYTES) as file:
            yield pa.PythonFile(file, "r").get_stream(self.start, self.size)


def _plain_format(file: InputFile, settings: Preparation) -> tuple[str, bool] | None:
    """Return the format, and whether the file is wrapped, if it can be read from any offset."""
    if infer_compression(file.url):
        return None
    head = Head(
        Location(file.url).fs.cat_file(file.url, start=0, end=HEAD_BYTES), file.url, settings
    )
    try:
        format = formats.recognize(head)
    except UserError as error:
        raise UserError(f"{file.url}: {error}") from error
    except NoCorpusError:
        return None
    reader = {"text": PlainText, "tokenized": Tokenized}.get(format)
    if reader and _SIMPLE_CODECS.fullmatch(codec(head.encoding)):
        return format, reader.seems_wrapped(head)
    return None


def divide(file: InputFile, settings: Preparation, piece_chars: int) -> list[InputFile | Span]:
    """Split a large plain file into spans of one piece each. Return any other file whole."""
    plain = _plain_format(file, settings) if file.size > 2 * piece_chars else None
    if not plain:
        return [file]
    format, is_wrapped = plain
    searched = min(_SEARCHED_BYTES, piece_chars // 2)
    count = file.size // (piece_chars - searched) + 1
    starts = [i * file.size // count for i in range(1, count)]
    stops = [start + searched for start in starts]
    urls = [file.url] * len(starts)
    samples = Location(file.url).fs.cat_ranges(urls, starts, stops, on_error="raise")
    matches = map((_BEFORE_A_WORD if is_wrapped else _BEFORE_A_SPAN).search, samples)
    edges = [start + match.end() for start, match in zip(starts, matches, strict=True) if match]
    return [Span(file, format, is_wrapped, *each) for each in pairwise([0, *edges, file.size])]


class Position(NamedTuple):
    """A place in a text: so many lines down, and so many characters into the next."""

    lines: int = 0
    characters: int = 0

    @classmethod
    def of(cls, text: str) -> "Position":
        """Return where a text ends."""
        return cls(text.count("\n"), len(text) - text.rfind("\n") - 1)

    def then(self, further: "Position") -> "Position":
        lines = self.lines + further.lines
        return Position(lines, further.characters + (0 if further.lines else self.characters))

    def applied(self, lines: pa.Table) -> pa.Table:
        """Number a span's documents, which are lines, as in its file, if the span begins here."""
        begun = np.where(lines["record"].to_numpy() == 0, self.characters, 0)
        return shifted(shifted(lines, "start", -begun), "record", self.lines)
