"""Corpus formats. Each reader turns a stream into blocks of plain text in which a newline ends a passage."""

import html
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fire_dist import tokenizer
from fire_dist.errors import UserError
from fire_dist.text_files import codec
from preprocessing.settings import Preparation

MAX_RECORD_CHARS = 64_000_000  # a JSON record, a line of markup, or a stretch of text without a space
HEAD_BYTES = 16_384

_TITLE = r"\A(.*\n){1,3}"  # a few lines that someone put above the records
_SIGNATURES = {
    "parquet": r"\APAR1\x15",
    "wikiextractor": rf"\A\s*<doc |{_TITLE}<doc id=",
    "vertical": r"(?m)^(<text id=.*>|<s>)\s*\n[^\t\n]+\t",
    "ukwac": rf"(\A\s*|{_TITLE})CURRENT URL ",
    "jsonl": r'\A\s*\{\s*"|' + _TITLE + r'\{\s*".*\}\s*\n\{\s*"',
}
_NOT_TEXT = {
    r"\s*<mediawiki": "a MediaWiki dump: run WikiExtractor on it first",
    r"\s*<(!doctype html|html)": "a web page: extract its text first",
    r"\s*<\?xml": "XML: extract its text first",
    r'\s*\[\s*(\{\s*"|"([^"\\\n]|\\.)*"\s*,\s*")': "one JSON array: save it as JSON Lines",
}
_WIKI_MARKUP = re.compile(r"<(?:doc [^\n]*|/?[A-Za-z][A-Za-z0-9]*(?: [^<>\n]{0,200})?/?)>")
_CURRENT_URL = re.compile(r"^CURRENT URL .*", re.MULTILINE)
_FULL_STOP = re.compile(r" [.?!](?= )")
# Latin-1 reads the bytes of cp1252's quotes and dashes as control characters.
_CP1252 = {chr(code): bytes([code]).decode("cp1252", "ignore") for code in range(0x80, 0xA0)}


def _is_table(text: str, name: str) -> bool:
    """By its name, or since most lines start with a number and a tab, as in CoNLL's files or a column of ids."""
    numbered = len(re.findall(r"(?m)^\d+\t", text))
    return bool(re.search(r"\.[ct]sv(\.\w+)?$", name, re.IGNORECASE)) or numbered > max(text.count("\n") / 2, 2)


def _format_of(text: str, name: str) -> str:
    for format, signature in _SIGNATURES.items():
        if re.search(signature, text):
            return format
    for signature, what in _NOT_TEXT.items():
        if re.match(signature, text, re.IGNORECASE):
            raise UserError(f"it is {what}, or pass --format text to read it as it is")
    if re.search(r"\.(jsonl|ndjson)(\.\w+)?$", name, re.IGNORECASE):
        return "jsonl"
    if _is_table(text, name):
        raise UserError("it is a table: save its text as JSON Lines or Parquet, or pass --format text for all cells")
    return "text"


def recognize(head: bytes, name: str, settings: Preparation) -> str:
    """The format of a file with this beginning and name, unless the settings name one."""
    text = head.decode(codec(settings.encoding or "utf-8"), "replace")
    format = _format_of(text, name) if settings.format == "auto" else settings.format
    if format in ("vertical", "ukwac") and not settings.encoding and not head.isascii() and "\ufffd" not in text:
        raise UserError("WaCky's formats are Latin-1, but this looks like UTF-8: pass --encoding utf-8 or latin-1")
    return format


def _before_last_word(text: str) -> int:
    """The last word may be incomplete; and a newline stays with the word whose passage it ends."""
    stripped = text.rstrip()
    return len(stripped) - len(stripped.rsplit(None, 1)[-1]) if stripped else len(text)


def _after_last_line(text: str) -> int:
    return text.rfind("\n") + 1


def _before_last_token_line(text: str) -> int:
    return text.rfind("\n", 0, max(text.rfind("\t"), 0)) + 1 if "\t" in text else _after_last_line(text)


@dataclass
class Reader:
    """Reads one stream. `dropped` counts what is left out."""

    stream: IO[bytes]
    settings: Preparation
    block_chars: int
    dropped: Counter[str]

    def _blocks(self, cut: Callable[[str], int], encoding: str = "utf-8") -> Iterator[str]:
        decoded = io.TextIOWrapper(self.stream, codec(self.settings.encoding or encoding))
        rest = ""
        while more := decoded.read(self.block_chars):
            if "\0" in more:
                raise UserError("it holds zero bytes, so it is binary or UTF-16: for UTF-16 pass --encoding utf-16")
            text = rest + tokenizer.clean(more)
            edge = cut(text)
            block, rest = text[:edge], text[edge:]
            if len(rest) > MAX_RECORD_CHARS:
                raise UserError(f"a record or word is longer than {MAX_RECORD_CHARS:,} characters: check --format")
            yield block
        yield rest + "\n"

    def _without(self, markup: re.Pattern[str], text: str) -> str:
        text, count = markup.subn(" ", text)
        self.dropped["markup"] += count
        return text

    def _wacky_blocks(self, cut: Callable[[str], int]) -> Iterator[str]:
        for block in self._blocks(cut, "latin-1"):
            for control, character in _CP1252.items():
                block = block.replace(control, character)
            yield block

    def _passages(self, texts: list[str | None]) -> str:
        self.dropped["records without text"] += texts.count(None)
        joined = "".join(f"{text}\n" for text in texts if text).replace("\0", " ")
        return tokenizer.clean(joined.encode(errors="replace").decode())  # JSON can spell half a surrogate pair

    def text(self) -> Iterator[str]:
        return self._blocks(_before_last_word)

    tokenized = text

    def wikiextractor(self) -> Iterator[str]:
        for block in self._blocks(_after_last_line):
            yield re.sub(
                r"&(?:amp|lt|gt|quot|nbsp);", lambda m: html.unescape(m[0]), self._without(_WIKI_MARKUP, block)
            )

    def ukwac(self) -> Iterator[str]:
        for block in self._wacky_blocks(_after_last_line):
            yield _FULL_STOP.sub(rf"\g<0> {tokenizer.SENTENCE_MARK}", self._without(_CURRENT_URL, block))

    def vertical(self) -> Iterator[str]:
        """A line with a tab is a token, whatever it looks like. Every other line is structure."""
        for block in self._wacky_blocks(_before_last_token_line):
            lines = pc.split_pattern(pa.array([block], pa.large_string()), "\n").values.cast(pa.string())
            is_token = pc.match_substring(lines, "\t")
            words = pc.list_element(pc.split_pattern(lines, "\t", max_splits=1), 0)
            is_document = pc.or_(pc.starts_with(lines, "<text"), pc.starts_with(lines, "</text"))
            is_sentence = pc.or_(pc.starts_with(lines, "<s>"), pc.starts_with(lines, "</s>"))
            marks = pc.if_else(is_document, "\n", pc.if_else(is_sentence, tokenizer.SENTENCE_MARK, ""))
            self.dropped["markup"] += pc.sum(pc.and_not(pc.not_equal(lines, ""), is_token)).as_py()
            yield " ".join(pc.if_else(is_token, words, marks).to_pylist()) + " "
        yield "\n"

    def jsonl(self) -> Iterator[str]:
        field, number, found = self.settings.text_field, 0, False
        for block in self._blocks(_after_last_line):
            texts = []
            for line in block.split("\n")[:-1]:
                number += 1
                try:
                    texts += [json.loads(line).get(field)] if line.strip() else []
                except (ValueError, AttributeError, RecursionError) as error:
                    raise UserError(f"line {number} is not a JSON object: mend it, or name a --format") from error
                if texts and not isinstance(texts[-1], str | None):
                    raise UserError(f"{field!r} on line {number} is not text: name the field with --text-field")
            found = found or any(texts)
            yield self._passages(texts)
        if not found:
            raise UserError(f"no record has text in a field {field!r}: name the field with --text-field")

    def parquet(self) -> Iterator[str]:
        file, field = pq.ParquetFile(self.stream, buffer_size=2**20, pre_buffer=False), self.settings.text_field
        strings = (pa.string(), pa.large_string(), pa.string_view())
        columns = [c.name for c in file.schema_arrow if c.type in strings or pa.types.is_dictionary(c.type)]
        if field not in columns:
            raise UserError(f"it has no text column {field!r}: pass one of {columns} as --text-field")
        for batch in file.iter_batches(batch_size=256, columns=[field]):
            yield self._passages(batch[field].to_pylist())


def tokenizer_kind(format: str) -> tokenizer.Kind:
    return "whitespace" if format in ("tokenized", "vertical", "ukwac") else "nltk"


def recut(text: str, block_chars: int) -> Iterator[str]:
    """A reader's block can be one huge record: cut it between words."""
    start = 0
    while edge := re.compile(r"\s(?=[^\s\x01])").search(text, start + 2 * block_chars):
        yield text[start : edge.end()]
        start = edge.end()
    yield text[start:]
