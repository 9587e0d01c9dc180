"""The table of formats, and telling which one a file has."""

import re

from fire_dist.errors import UserError
from fire_dist.storage.text_files import codec
from preprocessing.readers.base import Reader
from preprocessing.readers.jsonl import JsonLines
from preprocessing.readers.parquet import Parquet
from preprocessing.readers.text import PlainText, Tokenized
from preprocessing.readers.wacky import UkWac, Vertical
from preprocessing.readers.wikiextractor import WikiExtractor
from preprocessing.settings import Preparation

HEAD_BYTES = 16_384

# Their signatures are tried in this order.
READERS: dict[str, type[Reader]] = {
    "parquet": Parquet,
    "wikiextractor": WikiExtractor,
    "vertical": Vertical,
    "ukwac": UkWac,
    "jsonl": JsonLines,
    "text": PlainText,
    "tokenized": Tokenized,
}
_NOT_TEXT = {
    r"\s*<mediawiki": "a MediaWiki dump: run WikiExtractor on it first",
    r"\s*<(!doctype html|html)": "a web page: extract its text first",
    r"\s*<\?xml": "XML: extract its text first",
    r'\s*\[\s*(\{\s*"|"([^"\\\n]|\\.)*"\s*,\s*")': "one JSON array: save it as JSON Lines",
}


def _has_ending(name: str, endings: str) -> bool:
    """It may be followed by a compression's."""
    return bool(re.search(rf"\.({endings})(\.\w+)?$", name, re.IGNORECASE))


def _is_table(text: str, name: str) -> bool:
    """By its name, or since most lines start with a number and a tab, as in CoNLL's files."""
    numbered_lines = len(re.findall(r"(?m)^\d+\t", text))
    return _has_ending(name, "csv|tsv") or numbered_lines > max(text.count("\n") / 2, 2)


def _format_of(text: str, name: str) -> str:
    for format, reader in READERS.items():
        if reader.signature and re.search(reader.signature, text):
            return format
    for signature, what in _NOT_TEXT.items():
        if re.match(signature, text, re.IGNORECASE):
            raise UserError(f"it is {what}, or pass --format text to read it as it is")
    if _has_ending(name, "jsonl|ndjson"):
        return "jsonl"
    if _is_table(text, name):
        raise UserError(
            "it is a table: save its text as JSON Lines or Parquet, or pass --format text for all "
            "cells"
        )
    return "text"


def recognize(head: bytes, name: str, settings: Preparation) -> str:
    """The format of a file with this beginning and name, unless the settings name one."""
    text = head.decode(codec(settings.encoding or "utf-8"), "replace")
    format = _format_of(text, name) if settings.format == "auto" else settings.format
    would_be_latin_1 = not settings.encoding and READERS[format].usual_encoding == "latin-1"
    looks_like_utf_8 = not head.isascii() and "\ufffd" not in text
    if would_be_latin_1 and looks_like_utf_8:
        raise UserError(
            "WaCky's formats are Latin-1, but this looks like UTF-8: pass --encoding utf-8 or "
            "latin-1"
        )
    return format
