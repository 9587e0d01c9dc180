"""Text files that are no corpus: recipes, word lists, pairs, and texts to tag."""

import codecs
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Iterator
from typing import IO

import fsspec
import webencodings

from fire_dist.errors import UserError
from fire_dist.storage.location import Location

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# fsspec decompresses by a file's ending. These say that the content is at fault.
DECOMPRESSION_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError, zstd.ZstdError)
MAX_LINE_CHARS = 10_000_000
_BATCH_CHARS = 200_000
_NOT_TEXT = (
    "is not UTF-8 text: save it as such, without compression (from a spreadsheet, as CSV UTF-8)"
)


def codec(encoding: str) -> str:
    """Return the codec for an encoding that the user named. UTF-8 may have a byte-order mark."""
    try:
        "".encode(encoding)
    except LookupError as error:
        raise UserError(
            f"there is no encoding {encoding!r}: try utf-8, utf-16, cp1252 or latin-1"
        ) from error
    name = codecs.lookup(encoding).name
    return "utf-8-sig" if name == "utf-8" else name


def encoding_of(head: bytes) -> str:
    """Return the encoding of a file that begins so: UTF-8, or UTF-16 after its byte-order mark."""
    _, encoding = webencodings.decode(head[:4], "utf-8")
    return encoding.name.rstrip("lbe")  # without the byte order, Python's codec skips the mark


def read_text(file: Location, max_bytes: int) -> str:
    """Read a text file of at most `max_bytes`, with its line ends as newlines."""
    if not file.exists():
        raise UserError(f"there is no file {file}")
    if not file.fs.isfile(file.url):
        raise UserError(f"{file} is a folder or a pipe: name a file")
    if file.size() > max_bytes:
        raise UserError(f"{file} is larger than the limit of {max_bytes:,} bytes")
    try:
        data = file.read()
        text = io.TextIOWrapper(io.BytesIO(data), codec(encoding_of(data))).read()
    except UnicodeError as error:
        raise UserError(f"{file} {_NOT_TEXT}") from error
    if "\0" in text:
        raise UserError(f"{file} {_NOT_TEXT}")
    return text


def _batches(stream: IO[str], name: str) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    while line := stream.readline(MAX_LINE_CHARS + 1):
        if "\0" in line:
            raise UnicodeError("it has a null character")
        if len(line) > MAX_LINE_CHARS:
            raise UserError(f"{name} has a line of over {MAX_LINE_CHARS:,} characters: break it up")
        batch.append(line)
        size += len(line)
        if size >= _BATCH_CHARS or stream.isatty():
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def line_batches(name: str, encoding: str) -> Iterator[list[str]]:
    """Yield lists of the lines of a file, which may be compressed, or of standard input (-)."""
    if name == "-":
        opened = io.TextIOWrapper(sys.stdin.buffer, codec(encoding))
    else:
        opened = fsspec.open(
            Location(name).url, "rt", "infer", encoding=codec(encoding), expand=False
        )
    try:
        with opened as stream:
            yield from _batches(stream, name)
    except (UnicodeError, *DECOMPRESSION_ERRORS) as error:
        raise UserError(
            f"{name} cannot be read as {encoding} text ({error!s:.100}): if it is whole, name its "
            "--encoding"
        ) from error
