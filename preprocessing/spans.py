"""A large file of plain text as spans of bytes, so that many tasks can read it at once."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import IO

import pyarrow as pa
from fsspec.utils import infer_compression

from fire_dist.errors import UserError
from fire_dist.storage.location import Location
from fire_dist.storage.text_files import codec
from preprocessing.inputs import InputFile
from preprocessing.readers import formats
from preprocessing.readers.head import HEAD_BYTES, Head, NoCorpusError
from preprocessing.readers.text import PlainText
from preprocessing.settings import Preparation

# In these, the byte of a space or of a newline is never part of another character.
_SIMPLE_CODECS = re.compile(r"utf-8-sig|ascii|iso8859-\d+|cp125\d|koi8-.")
# What ends a sentence belongs with its last token, so a span begins with a line or with a word.
_BEFORE_A_SPAN = re.compile(rb"\n| (?=[!-~\xc3-\xdf])")
_BEFORE_A_WORD = re.compile(rb"[\n ](?=[!-~\xc3-\xdf])")  # never between two newlines
_SEARCHED_BYTES = 4096
_READ_AHEAD_BYTES = 2**20


@dataclass(frozen=True)
class Span:
    """The bytes [start, stop) of a file."""

    file: InputFile
    format: str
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


def _plain_format(file: InputFile, settings: Preparation) -> str | None:
    """Return the file's format if it is plain text that can be read from any offset, else None."""
    is_simple = _SIMPLE_CODECS.fullmatch(codec(settings.encoding or "utf-8"))
    if infer_compression(file.url) or not is_simple:
        return None
    data = Location(file.url).fs.cat_file(file.url, start=0, end=HEAD_BYTES)
    try:
        format = formats.recognize(Head(data, file.url, settings))
    except UserError as error:
        raise UserError(f"{file.url}: {error}") from error
    except NoCorpusError:
        return None
    return format if issubclass(formats.READERS[format], PlainText) else None


def divide(file: InputFile, settings: Preparation, piece_chars: int) -> list[InputFile | Span]:
    """Split a large plain file into spans of one piece each. Return any other file whole."""
    format = _plain_format(file, settings) if file.size > 2 * piece_chars else None
    if not format:
        return [file]
    searched = min(_SEARCHED_BYTES, piece_chars // 2)
    count = file.size // (piece_chars - searched) + 1
    starts = [i * file.size // count for i in range(1, count)]
    stops = [start + searched for start in starts]
    urls = [file.url] * len(starts)
    samples = Location(file.url).fs.cat_ranges(urls, starts, stops, on_error="raise")
    matches = map((_BEFORE_A_WORD if settings.paragraphs else _BEFORE_A_SPAN).search, samples)
    edges = [start + match.end() for start, match in zip(starts, matches, strict=True) if match]
    return [Span(file, format, *each) for each in pairwise([0, *edges, file.size])]
