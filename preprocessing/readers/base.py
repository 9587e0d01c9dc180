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
from preprocessing.settings import Preparation

MAX_RECORD_CHARS = 64_000_000  # a JSON record, a line of markup, or a stretch without a space

TITLE = r"\A(.*\n){1,3}"  # for signatures: a few lines that someone put above the records


def after_last_line(text: str) -> int:
    return text.rfind("\n") + 1


@dataclass
class Reader(ABC):
    """Reads one stream, about `block_chars` at a time. `dropped` counts what is left out."""

    stream: IO[bytes]
    settings: Preparation
    block_chars: int
    dropped: Counter[str]
    goes_on: bool = False  # whether the text does, after the stream's end

    signature: ClassVar[str | None] = None  # a pattern that the head of such a file has
    usual_encoding: ClassVar[str] = "utf-8"
    tokenizer_kind: ClassVar[tokenizer.Kind] = "nltk"

    @abstractmethod
    def blocks(self) -> Iterator[str]:
        """The text, cleaned for the tokeniser."""

    def decoded(self, cut: Callable[[str], int]) -> Iterator[str]:
        """The stream as cleaned text. `cut` says where a block may end."""
        text_stream = io.TextIOWrapper(
            self.stream, codec(self.settings.encoding or self.usual_encoding)
        )
        rest = ""
        while more := text_stream.read(self.block_chars):
            if "\0" in more:
                raise UserError(
                    "it holds zero bytes, so it is binary or UTF-16: for UTF-16 pass "
                    "--encoding utf-16"
                )
            text = rest + tokenizer.clean(more)
            edge = cut(text)
            block, rest = text[:edge], text[edge:]
            if len(rest) > MAX_RECORD_CHARS:
                raise UserError(
                    f"a record or word is longer than {MAX_RECORD_CHARS:,} characters: "
                    "check --format"
                )
            yield block
        yield rest if self.goes_on else rest + "\n"

    def without(self, markup: re.Pattern[str], text: str) -> str:
        text, count = markup.subn(" ", text)
        self.dropped["markup"] += count
        return text

    def passages(self, texts: list[str | None]) -> str:
        """A block from the texts of some records."""
        self.dropped["records without text"] += texts.count(None)
        joined = "".join(f"{text}\n" for text in texts if text).replace("\0", " ")
        valid = joined.encode(errors="replace").decode()  # JSON can spell half a surrogate pair
        return tokenizer.clean(valid)
