"""From files to pieces: stretches of plain text of about one size, each in one format."""

import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

import pyarrow as pa

from fire_dist.errors import UserError
from fire_dist.text.tokenizer import SENTENCE_MARK
from preprocessing.inputs import InputFile, streams
from preprocessing.readers import formats
from preprocessing.settings import Preparation
from preprocessing.spans import Span

_BEFORE_A_WORD = re.compile(rf"\s(?=[^\s{SENTENCE_MARK}])")
_READ_ERRORS = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowInvalid)
# s3fs gives these no errno.
_STORAGE_ERRORS = (PermissionError, TimeoutError, FileNotFoundError, ConnectionError)


class Block(NamedTuple):
    format: str
    text: str


def _recut(text: str, piece_chars: int) -> Iterator[str]:
    """A reader's block can be one huge record: cut it between words."""
    start = 0
    while edge := _BEFORE_A_WORD.search(text, start + 2 * piece_chars):
        yield text[start : edge.end()]
        start = edge.end()
    yield text[start:]


def _formats_and_streams(
    file: InputFile | Span, settings: Preparation
) -> Iterator[tuple[str, IO[bytes]]]:
    if isinstance(file, Span):
        with file.open() as stream:
            yield file.format, stream
        return
    # Decompressors cannot all rewind, so the file is opened once more to look at its head.
    for head, stream in zip(streams(file), streams(file), strict=True):
        yield formats.recognize(head.read(formats.HEAD_BYTES), file.url, settings), stream


def _read(
    file: InputFile | Span, settings: Preparation, piece_chars: int, dropped: Counter[str]
) -> Iterator[Block]:
    goes_on = isinstance(file, Span) and file.stop < file.file.size
    for format, stream in _formats_and_streams(file, settings):
        reader = formats.READERS[format](stream, settings, piece_chars // 8 + 1, dropped, goes_on)
        for block in reader.blocks():
            for text in _recut(block, piece_chars):
                yield Block(format, text)


def blocks_of(
    file: InputFile | Span, settings: Preparation, piece_chars: int, dropped: Counter[str]
) -> Iterator[Block]:
    """A file's text in blocks. A fault in the file is a `UserError` that names it."""
    try:
        yield from _read(file, settings, piece_chars, dropped)
    except UserError as error:
        raise UserError(f"{file.url}: {error}") from error
    except UnicodeError as error:
        raise UserError(
            f"{file.url} is binary, or not {getattr(error, 'encoding', 'valid')} text: pass "
            "--encoding (such as cp1252 or utf-16); if it is compressed, give it the ending that "
            "says so"
        ) from error
    except _READ_ERRORS as error:
        if getattr(error, "errno", None) or isinstance(error, _STORAGE_ERRORS):
            raise  # the storage is at fault, so finished work is kept
        raise UserError(
            f"{file.url} is truncated or unreadable ({error}): fetch it again, or check --format"
        ) from error


def _may_cut_between(before: str, after: str) -> bool:
    """A piece starts with a word, since what ends a sentence belongs with its last token."""
    starts_with_word = bool(after[:1].strip()) and after[0] != SENTENCE_MARK
    return starts_with_word or before.endswith("\n")


def join(blocks: Iterable[Block], piece_chars: int) -> Iterator[Block]:
    """Join blocks into pieces of at least `piece_chars`, as far as the text and format allow."""
    texts: list[str] = []
    size, format = 0, ""
    for block in blocks:
        if texts:
            is_full = size >= piece_chars and _may_cut_between(texts[-1], block.text)
            if is_full or block.format != format:
                yield Block(format, "".join(texts))
                texts, size = [], 0
        if block.text:
            texts.append(block.text)
        size += len(block.text)
        format = block.format
    yield Block(format, "".join(texts))
