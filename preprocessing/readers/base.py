"""What readers share. Each turns a stream into blocks of plain text; a newline ends a passage."""

import io
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, ClassVar

from fire_dist.errors import UserError
from fire_dist.storage.text_files import codec
from fire_dist.text import tokenizer
from fire_dist.text.rules import Kind
from preprocessing.readers import markup
from preprocessing.readers.head import Head
from preprocessing.settings import Preparation

MAX_RECORD_CHARS = 64_000_000  # a JSON record, a line of markup, or a stretch without a space

TITLE = r"\A(.*\n){1,3}"  # in a signature: up to three lines of title above the records

# Latin-1 reads the bytes of cp1252's quotes and dashes as control characters.
_CP1252 = {chr(code): bytes([code]).decode("cp1252", "ignore") for code in range(0x80, 0xA0)}
_LINE_ENDS = re.compile(r"\n(?:[^\S\n]*\n)*")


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
    """Return where the last line with text starts, so that empty lines stay with that line."""
    return after_last_line(text.rstrip() or text)


@dataclass
class Reader(ABC):
    """A reader of one stream, about `block_chars` at a time. `dropped` counts what is left out."""

    stream: IO[bytes]
    head: Head
    block_chars: int
    dropped: Counter[str]
    continues: bool = False  # whether the file continues after this stream, which is a span of it

    signature: ClassVar[str | None] = None  # a regex that the head of such a file matches
    is_tokenized = False  # whether the block that it last yielded is already tokenised

    @classmethod
    def fits(cls, head: Head) -> bool:
        """Return whether a file has this layout."""
        return bool(cls.signature and re.search(cls.signature, head.text))

    @abstractmethod
    def blocks(self) -> Iterator[str]:
        """Yield the text in blocks, cleaned for the tokeniser."""

    @property
    def settings(self) -> Preparation:
        return self.head.settings

    @property
    def kind(self) -> Kind:
        return "whitespace" if self.is_tokenized else "nltk"

    @property
    def encoding(self) -> str:
        return self.settings.encoding or "utf-8"

    def decoded(self, cut: Callable[[str], int]) -> Iterator[str]:
        """Yield the stream as cleaned text. `cut` returns the last index where a block may end."""
        repairs = _CP1252 if codec(self.encoding) == "iso8859-1" else {}
        for block in self.raw_blocks(cut):
            for control, character in repairs.items():
                block = block.replace(control, character)
            yield block

    def raw_blocks(self, cut: Callable[[str], int]) -> Iterator[str]:
        """Yield the blocks of `decoded`, before cp1252's quotes and dashes are restored."""
        text_stream = io.TextIOWrapper(self.stream, codec(self.encoding))
        rest = ""
        while more := text_stream.read(self.block_chars):
            if "\0" in more:
                raise UserError(
                    "it holds zero bytes, so it is binary or UTF-16: for UTF-16 pass "
                    "--encoding utf-16"
                )
            # Files that were joined into one may each have had a byte-order mark.
            text = (rest + tokenizer.clean(more)).replace("\n\ufeff", "\n")
            edge = cut(text)
            block, rest = text[:edge], text[edge:]
            if len(rest) > MAX_RECORD_CHARS:
                raise UserError(
                    f"a record or word is longer than {MAX_RECORD_CHARS:,} characters: "
                    "check --format"
                )
            yield block
        last_line_end = "\n\n" if self.settings.paragraphs else "\n"
        yield rest if self.continues else rest + last_line_end

    def lines(self) -> Iterator[str]:
        for block in self.decoded(after_last_line):
            yield from io.StringIO(block)

    def unwrapped(self, text: str) -> str:
        """Join wrapped lines if --paragraphs is set, so that only an empty line ends a passage."""
        if not self.settings.paragraphs:
            return text
        return _LINE_ENDS.sub(lambda ends: " " if ends[0] == "\n" else "\n", text)

    def without(self, pattern: re.Pattern[str], text: str) -> str:
        """Replace each match with a space, and count it as dropped markup."""
        text, count = pattern.subn(" ", text)
        self.dropped["markup"] += count
        return text

    def without_wiki_left_overs(self, text: str) -> str:
        for pattern in markup.WIKI_LEFT_OVERS:
            text = self.without(pattern, text)
        return text

    def without_html(self, text: str) -> str:
        text, count = markup.without_tags(markup.unescaped(text))
        self.dropped["markup"] += count
        return tokenizer.clean(text)
