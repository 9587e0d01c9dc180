"""What readers share. Each turns a stream into stretches of text, with their documents."""

import io
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any, ClassVar

import numpy as np
import pyarrow as pa

from fire_dist.errors import UserError
from fire_dist.storage.text_files import codec
from fire_dist.text import documents, markup, masks, wrapping
from fire_dist.text.records import RecordReader
from fire_dist.text.rules import Kind
from fire_dist.text.stretch import Stretch
from preprocessing.readers.head import Head
from preprocessing.settings import Preparation

MAX_RECORD_CHARS = 64_000_000  # a JSON record, a line of markup, or a stretch without a space
TITLE = r"\A(.*\n){1,3}"  # in a signature: up to three lines of title above the records

# Latin-1 reads the bytes of cp1252's quotes and dashes as control characters.
_CP1252 = {chr(code): bytes([code]).decode("cp1252", "ignore") for code in range(0x80, 0xA0)}
_ATTRIBUTE = re.compile(r"""\s([\w:.-]+)=(["']?)(.*?)\2(?=\s+[\w:.-]+=|\s*/?>\s*$)""")
_KINDS: dict[str, Kind] = {"text": "nltk", "tokenized": "whitespace"}
_MAX_TAG_CHARS = _MAX_HELD_CHARS = 10_000


def attributes(tag: str) -> dict[str, str]:
    """Return a tag's attributes. A value may hold bare quotes, as titles do in Wikipedia's."""
    pairs = _ATTRIBUTE.findall(tag[:_MAX_TAG_CHARS])
    return {name: masks.unmasked(markup.unescaped(value)) for name, _, value in pairs}


def after_last_line(text: str) -> int:
    """Return the index after the last newline, or 0 if there is none."""
    return text.rfind("\n") + 1


def before_last_word(text: str) -> int:
    """Return where the last word starts: it may be incomplete, or followed by more newlines."""
    stripped = text.rstrip()
    if not stripped:
        return len(text)
    last_word = stripped.rsplit(None, 1)[-1]
    return len(stripped) - len(last_word)


def before_last_line(text: str) -> int:
    """Return where one of the last lines with text starts: if there is one, after a sentence.

    So an empty line or an indent stays with the line before it, and a word stays whole.
    """
    last = edge = after_last_line(text.rstrip() or text)
    while edge and last - edge < _MAX_HELD_CHARS:
        if (
            wrapping.ends_a_sentence(text[max(edge - 200, 0) : edge])
            and text[edge : edge + 1].strip()
        ):
            return edge
        edge = after_last_line(text[:edge].rstrip())
    return last if edge else 0


@dataclass
class Reader(ABC):
    """A reader of one stream, about `block_chars` at a time. `dropped` counts what is left out."""

    stream: IO[bytes]
    head: Head
    block_chars: int
    dropped: Counter[str]
    continues: bool = False  # whether the file continues after this stream, which is a span of it
    characters: int = 0  # that it has decoded
    is_at_end: bool = False  # whether those are the whole rest of the file

    signature: ClassVar[str | None] = None  # a regex that the head of such a file matches
    kind: ClassVar[Kind] = "nltk"

    @classmethod
    def fits(cls, head: Head) -> bool:
        """Return whether a file has this layout."""
        return bool(cls.signature and re.search(cls.signature, head.text))

    @abstractmethod
    def stretches(self) -> Iterator[Stretch]:
        """Yield the file's text."""

    @property
    def settings(self) -> Preparation:
        return self.head.settings

    @property
    def encoding(self) -> str:
        return self.head.encoding

    @cached_property
    def is_wrapped(self) -> bool:
        return bool(self.settings.paragraphs)

    @property
    def keeps_line_ends(self) -> bool:
        """Whether \\r\\n stays as it is, which it must where a sentence may have one inside."""
        return self.is_wrapped and (b"\n" in self.head.data or not self.head.data)

    def decoded(self, cut: Callable[[str], int]) -> Iterator[str]:
        """Yield the stream as text. `cut` returns the last index where a block may end."""
        repairs = _CP1252 if codec(self.encoding) == "iso8859-1" else {}
        for block in filter(None, self.raw_blocks(cut)):
            for control, character in repairs.items():
                block = block.replace(control, character or control)
            self.characters += len(block)
            yield block

    def raw_blocks(self, cut: Callable[[str], int]) -> Iterator[str]:
        """Yield the blocks of `decoded`, before cp1252's quotes and dashes are restored."""
        newline = "" if self.keeps_line_ends else None
        text_stream = io.TextIOWrapper(self.stream, codec(self.encoding), newline=newline)
        text = rest = ""
        while more := text_stream.read(self.block_chars):
            if "\0" in more:
                raise UserError(
                    "it holds zero bytes, so it is binary or UTF-16: for UTF-16 pass "
                    "--encoding utf-16-le"
                )
            # Files that were joined into one may each have had a byte-order mark.
            text = (rest + more).replace("\n\ufeff", "\n")
            edge = cut(text)
            block, rest = text[:edge], text[edge:]
            if len(rest) > MAX_RECORD_CHARS:
                raise UserError(
                    f"a record or word is longer than {MAX_RECORD_CHARS:,} characters: "
                    "check --format"
                )
            yield block
        self.is_at_end = not self.continues
        yield rest + "\n" * (self.is_at_end and not text.endswith("\n"))


class Records(Reader):
    """A layout whose documents are records with fields."""

    are_typed: ClassVar[bool] = True

    @abstractmethod
    def records(self) -> Iterator[Mapping[str, Any]]:
        """Yield each record's fields by name."""

    def stretches(self) -> Iterator[Stretch]:
        settings = self.settings
        return RecordReader(
            settings.text_field,
            _KINDS.get(settings.format),
            settings.format == "text",
            settings.paragraphs,
            self.are_typed,
            settings.source,
            self.dropped,
        ).stretches(self.records())


class Running(Reader):
    """A layout of running text, in which a document goes on until the next begins."""

    first_record: ClassVar[int | None] = 0  # None for what may stand before the first document
    _records = 0  # the number of the next document

    @cached_property
    def _open(self) -> pa.Table:
        """The last document so far. Its start counts from the end of the last stretch."""
        self._records = 0 if self.first_record is None else 1
        return documents.table([0], [self.first_record])[0]

    def stretch(
        self,
        written: str,
        text: str,
        starts: Sequence[int] | np.ndarray | None = None,
        cells: Sequence[Mapping[str, str]] = (),
        records: np.ndarray | None = None,
    ) -> Stretch:
        """Make the next stretch.

        Args:
            written, text: As `Stretch` has them.
            starts: Where new documents begin. By default each line is one.
            cells: Their columns.
            records: Their numbers. By default they are counted.
        """
        if starts is None:
            starts = np.cumsum([len(line) + 1 for line in written.split("\n")[:-1]], dtype=int)
        earlier = self._open
        records = self._records + np.arange(len(starts)) if records is None else records
        self._records += len(starts)
        new, types = documents.table(starts, records, cells if self.settings.source else ())
        table = pa.concat_tables([earlier, new], promote_options="default")
        self._open = documents.shifted(table[-1:], "start", -len(written))
        return Stretch(written, text, self.kind, table, types).between(0, len(text))

    def paragraphs(self, text: str) -> str:
        """Join the lines if the text is wrapped."""
        if not self.is_wrapped or not text:
            return text
        joined = wrapping.unwrapped(text)
        return f"{joined[:-1]}\n" if self.is_at_end and text.endswith("\n") else joined
