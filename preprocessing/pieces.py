"""Reading files into pieces: plain text of about equal size, each from one format."""

import re
import zipfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from typing import IO, NamedTuple

import pyarrow as pa

from fire_dist.errors import CorpusError, UserError
from fire_dist.storage.corpus import SPOOL
from fire_dist.storage.text_files import DECOMPRESSION_ERRORS
from fire_dist.text.masks import PAD, SKIP
from fire_dist.text.rules import Rules
from fire_dist.text.stretch import Stretch
from fire_dist.text.tokenizer import SENTENCE_MARK
from preprocessing.inputs import InputFile, Member, members
from preprocessing.readers import formats
from preprocessing.readers.head import HEAD_BYTES, Head, NoCorpusError
from preprocessing.settings import Preparation
from preprocessing.spans import Span
from preprocessing.survey import Survey

_BEFORE_A_WORD = re.compile(rf"[\s{SENTENCE_MARK}](?=[^\s{SENTENCE_MARK}{SKIP}])")
_A_WORD = re.compile(rf"[^\s{SENTENCE_MARK}{SKIP}{PAD}]")
_DECODERS_ERRORS = (*DECOMPRESSION_ERRORS, zipfile.BadZipFile, pa.ArrowInvalid)


class Block(NamedTuple):
    format: str
    stretch: Stretch


def has_words(text: str) -> bool:
    return bool(_A_WORD.search(text))


def _recut(stretch: Stretch, piece_chars: int) -> Iterator[Stretch]:
    """Split a block between words if it is too long, as one huge record can be."""
    start = 0
    while edge := _BEFORE_A_WORD.search(stretch.text, start + 2 * piece_chars):
        yield stretch.between(start, edge.end())
        start = edge.end()
    yield stretch.between(start, len(stretch)) if start else stretch


def is_bad_content(error: Exception) -> bool:
    """Return whether an error is due to a file's bytes, and not to the storage."""
    is_bare = type(error) is OSError and error.errno is None  # as bz2 and Arrow raise it
    return isinstance(error, _DECODERS_ERRORS) or is_bare


@contextmanager
def naming_errors(name: str) -> Iterator[None]:
    """Turn any error that a file's content causes into a `CorpusError` that names the file."""
    name = "the corpus" if SPOOL in name else name
    try:
        yield
    except CorpusError:
        raise
    except UserError as error:
        raise CorpusError(f"{name}: {error}") from error
    except UnicodeError as error:
        raise CorpusError(
            f"{name} is binary, or not {getattr(error, 'encoding', 'valid')} text: pass "
            "--encoding (such as latin-1, cp1252 or utf-16); if it is compressed, give it the "
            "ending that says so"
        ) from error
    except Exception as error:
        if not is_bad_content(error):
            raise
        raise CorpusError(
            f"{name} is truncated or unreadable ({error}): fetch it again, or check --format"
        ) from error


@dataclass(frozen=True)
class Reading:
    """The context for reading files as blocks of text. What is found goes into `survey`."""

    settings: Preparation
    rules: Rules
    piece_chars: int
    survey: Survey

    def _blocks(
        self, format: str, stream: IO[bytes], head: Head, is_first: bool, continues: bool
    ) -> Iterator[Block]:
        block_chars = self.piece_chars // 8 + 1
        reader = formats.READERS[format](stream, head, block_chars, self.survey.dropped, continues)
        file, characters = None if SPOOL in head.name else head.name, 0
        for stretch in reader.stretches():
            if is_first and has_words(stretch.text):
                self.survey.add_file(format, reader, stretch, self.rules)
                is_first = False
            self.survey.add_stretch(stretch)
            characters += len(stretch) - stretch.text.count(SKIP)
            for part in _recut(stretch.of_file(file), self.piece_chars):
                yield Block(format, part)
        self.survey.add_share_read(format, reader, characters)
        if is_first and not continues:
            self.survey.pass_over(head.name, "without text")

    def of_member(self, member: Member) -> Generator[Block, None, None]:
        """Recognise the format of a file or zip member, and yield its blocks."""
        with naming_errors(member.name):
            with member.open() as stream:  # opened twice, since not all decompressors can rewind
                head = Head(stream.read(HEAD_BYTES), member.name, self.settings)
            try:
                format = formats.recognize(head)
            except NoCorpusError as error:
                self.survey.pass_over(member.name, str(error))
                return
            with member.open() as stream:
                yield from self._blocks(format, stream, head, is_first=True, continues=False)

    def of(self, file: InputFile | Span) -> Iterator[Block]:
        """Yield the blocks of a whole input file, or of a span of one."""
        with naming_errors(file.url):
            if not isinstance(file, Span):
                for member in members(file, self.survey):
                    yield from self.of_member(member)
                return
            with file.open() as stream:
                head = Head(b"", file.url, replace(self.settings, paragraphs=file.is_wrapped))
                continues = file.stop < file.file.size
                yield from self._blocks(file.format, stream, head, file.start == 0, continues)


def _may_cut_between(before: str, after: str) -> bool:
    """Return whether a piece may start here. A sentence's end must stay with its last token."""
    return has_words(after[:1]) or before.endswith("\n")


def join(blocks: Iterable[Block], piece_chars: int) -> Iterator[list[Stretch]]:
    """Group blocks into pieces of at least `piece_chars`, as far as the text and format allow."""
    blocks = (block for block in blocks if block.stretch.text)
    for _, group in groupby(blocks, key=lambda block: (block.format, block.stretch.kind)):
        parts: list[Stretch] = []
        size = 0
        for _, stretch in group:
            if size >= piece_chars and _may_cut_between(parts[-1].text, stretch.text):
                yield parts
                parts, size = [], 0
            parts.append(stretch)
            size += len(stretch)
        yield parts
