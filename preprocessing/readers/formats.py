"""The table of formats, and the detection of a file's format."""

import re
from collections.abc import Iterable

from fire_dist.errors import UserError
from fire_dist.storage.corpus import SPOOL
from preprocessing.readers import jsonl, table
from preprocessing.readers.base import Reader
from preprocessing.readers.columns import is_tagged_text
from preprocessing.readers.conll import Conll
from preprocessing.readers.gutenberg import Gutenberg
from preprocessing.readers.head import Head, NoCorpusError, most
from preprocessing.readers.html import Html
from preprocessing.readers.numbered import Numbered
from preprocessing.readers.parquet import Arrow, Parquet
from preprocessing.readers.subtitles import Subtitles
from preprocessing.readers.text import Baskets, PlainText, Tokenized
from preprocessing.readers.vertical import Vertical
from preprocessing.readers.wacky import UkWac
from preprocessing.readers.wikiextractor import WikiExtractor

# Both tables are in the order in which formats are tried.
_BY_SIGNATURE: dict[str, type[Reader]] = {
    "parquet": Parquet,
    "arrow": Arrow,
    "vertical": Vertical,
    "wikiextractor": WikiExtractor,
    "ukwac": UkWac,
    "jsonl": jsonl.JsonLines,
    "subtitles": Subtitles,
    "gutenberg": Gutenberg,
}
_BY_SHAPE: dict[str, type[Reader]] = {
    "tokenized": Tokenized,
    "baskets": Baskets,
    "conll": Conll,
    "numbered": Numbered,
    "tsv": table.Tsv,
    "csv": table.Csv,
    "html": Html,
}
READERS = _BY_SIGNATURE | _BY_SHAPE | {"text": PlainText}

_EXTRACT = "extract its text first"
_TAGS_OF_TEXT = r"(s|unk|p|div|h\d|[abi]|br|em|strong|span|[ou]l|li)\b"
_OTHER_ELEMENT = rf"(?!{_TAGS_OF_TEXT})[a-z][\w.:-]*[ >][\s\S]*</(?!s>)[a-z]"
_E_MAIL = (
    r"From \S+ \w{3} \w{3} .*\n[\w-]+: |From: .*@.*\n[\w-]+: "
    r"|([\w-]+: .*\n(\s.*\n)*+){2,}?(Message-ID|MIME-Version|Subject):"
)
_BY_BEGINNING = {
    r"<mediawiki": "a MediaWiki dump: run WikiExtractor on it first",
    r"(<\?xml.*\s*)?(<!--[^>]*>\s*)?<(!doctype html|html|head>|body)": f"a web page: {_EXTRACT}",
    r"<\?xml": f"XML: {_EXTRACT}",
    rf"<(!doctype|{_OTHER_ELEMENT})": f"XML or SGML: {_EXTRACT}",
    r'\[\s*(\{\s*"|\[\s*"|"([^"\\\n]|\\.)*"\s*,\s*")': "one JSON array: save it as JSON Lines",
    r"WARC/\d": f"a web archive (WARC): {_EXTRACT}",
    r"%PDF-|\{\\rtf": "a PDF or RTF document: save it as plain text",
    r"(%.*\s*)*\\(documentclass|chapter|(sub)*section|begin)\b": f"LaTeX: {_EXTRACT}",
    r"\[Script Info\]": "subtitles in SubStation's layout: save them as .srt",
    _E_MAIL: f"e-mail with its headers: {_EXTRACT}",
    r"\(\s*(ROOT|TOP)?\s*\((S|SINV|NP|IP|FRAG)[\w-]*\s+\(": f"a treebank in brackets: {_EXTRACT}",
    r"version https://git-lfs": "only a pointer of Git LFS: run git lfs pull",
}
_BY_MOST_LINES = {
    r"\{\d+\}\{\d+\}|\[\d+:\d\d[\d:.]*(\]| *-->)": "subtitles or lyrics: save them as .srt",
    r"__label__": "fastText's labelled text: take the labels off first",
}
_WIKITEXT = r"(?<!\w)\[\[[^\]\n]+\]\]|\{\{\w"
_CHARS_PER_LINK = 300


def _unreadable(head: Head) -> str | None:
    """Describe the file, with advice, if it has a known format for which there is no reader."""
    for beginning, what in _BY_BEGINNING.items():
        if re.match(beginning, head.text.lstrip(), re.IGNORECASE):
            return what
    for line_start, what in _BY_MOST_LINES.items():
        if most([bool(re.match(line_start, line.lstrip())) for line in head.lines], 0.6):
            return what
    if is_tagged_text(head.text):
        return "text with a tag on each word: take the tags off first"
    is_wikitext = len(re.findall(_WIKITEXT, head.text)) > 2 + len(head.text) / _CHARS_PER_LINK
    return f"MediaWiki's markup: {_EXTRACT}" if is_wikitext and not table.Csv.fits(head) else None


def _first_that_fits(formats: Iterable[str], head: Head) -> str | None:
    return next((format for format in formats if READERS[format].fits(head)), None)


def recognize(head: Head) -> str:
    """Return the format in the settings, or detect it. Raise `NoCorpusError` to skip the file."""
    if head.is_whole and not head.text.strip():
        raise NoCorpusError("empty")
    if jsonl.is_description(head):
        raise NoCorpusError(f"JSON with no --text-field {head.settings.text_field!r}")
    if SPOOL in head.name and head.has_ending("jsonl"):
        return "jsonl"
    if head.settings.format == "tokenized":  # which may be said of the texts in records too
        return _first_that_fits(("parquet", "arrow", "jsonl"), head) or "tokenized"
    if head.settings.format != "auto":
        return head.settings.format
    if format := _first_that_fits(_BY_SIGNATURE, head):
        return format
    if what := _unreadable(head):
        raise UserError(f"it is {what}, or read it as it is with --format text or tokenized")
    is_table = table.has_named_column(head) or head.settings.text_field.isdecimal()
    return _first_that_fits(("tsv", "csv") if is_table else _BY_SHAPE, head) or "text"
