"""A token on each line, and an empty line after each sentence: CoNLL, CoNLL-U and their like."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fire_dist.text.stretch import Stretch
from fire_dist.text.tokenizer import SENTENCE_MARK
from preprocessing.readers.base import Running, after_last_line
from preprocessing.readers.columns import (
    Columns,
    has_span_tags,
    has_tags,
    index_column,
    lines_of,
    running_text,
)
from preprocessing.readers.head import Head, most

_NEW_DOCUMENT = r"^(-DOCSTART-|# ?newdoc\b|#begin document)"
_COMMENT = r"^#(end document|\w+ ?=| [\w.]+ ?=| id \S{4}|$)"
_NAME = (
    r"((\w+_)?id|index|word|token|form|lemma|[ux]?pos|tag|label|ner|chunk|feat|head|dep\w*|misc)s?"
)
_HEADER = rf"(?i)^{_NAME}([\t ]+{_NAME})+\s*$"
_MIN_ROWS = 4  # to recognise a file with a single column


def _separator(head: Head) -> str:
    return "\t" if most(["\t" in line for line in head.lines if line[0] != "#"], 0.5) else " "


def _rows(head: Head) -> list[list[str]]:
    has_tabs = _separator(head) == "\t"
    no_token = f"{_NEW_DOCUMENT}|{_COMMENT}" + (r"|^[^\t]*$" if has_tabs else "")
    lines = [line for line in head.lines if not re.search(no_token, line)]
    separator = "\t" if has_tabs else None
    return [line.split(separator) for line in lines if not re.match(_HEADER, line)]


def _has_marks(rows: list[list[str]]) -> bool:
    """Return whether the rows are of one width, and some have a mark where the word stands."""
    if not most([len(row) == len(rows[-1]) for row in rows], 0.7):
        return False
    word = Columns.of(rows, "word").word
    return any(re.fullmatch(r"[^\w\s]+", cell) for row in rows for cell in row[word : word + 1])


class Conll(Running):
    keeps_line_ends = False
    kind = "whitespace"

    @classmethod
    def fits(cls, head: Head) -> bool:
        rows = _rows(head)
        has_its_ending = head.has_ending("conll[ux]?|iob2?|bio")
        if has_its_ending or re.search(_NEW_DOCUMENT, head.text, re.MULTILINE):
            return True
        if most([len(row) == 1 for row in rows], 0.98):  # a list of words has no full stops
            return ["."] in rows and len(rows) >= _MIN_ROWS
        # A guess costs all columns but one, so it needs a sign that the rows make sentences.
        has_gaps = bool(re.search(r"\n\s*\n", head.text.strip()))
        is_tagged = has_span_tags(rows) or (has_tags(rows) and (has_gaps or _has_marks(rows)))
        if _separator(head) != "\t":
            return is_tagged
        is_one_word = [0 < len(row[0]) < 40 and " " not in "".join(row).strip() for row in rows]
        has_index = index_column(rows) == 0 and most([len(row) >= 6 for row in rows])
        is_text = is_tagged or _has_marks(rows)
        return (has_index and (has_gaps or is_text)) or (most(is_one_word, 0.8) and is_text)

    def stretches(self) -> Iterator[Stretch]:
        """Yield the words. A sentence is a document, and its record is its first line."""
        separator = _separator(self.head)
        columns = Columns.of(_rows(self.head), self.settings.column)
        no_token = f"{_COMMENT}|{_HEADER}" if separator == " " else rf"^[^\t]*$|{_HEADER}"
        sentence_end = SENTENCE_MARK if self.settings.paragraphs else "\n"
        lines_before = 0
        for block in self.decoded(after_last_line):
            lines = lines_of(block)
            if separator == " ":
                trimmed = pc.ascii_trim_whitespace(lines)
                lines = pc.replace_substring_regex(trimmed, r"\s\s+|\t", " ")
            ends = pa.nulls(len(lines), pa.string())
            for pattern, end in (no_token, ""), (r"^\s*$", sentence_end), (_NEW_DOCUMENT, "\n"):
                ends = pc.if_else(pc.match_substring_regex(lines, pattern), end, ends)
            written, text, stops = running_text(*columns.tokens(lines, separator), ends)
            gaps = np.flatnonzero(np.asarray(pc.not_equal(ends, "").fill_null(False)))
            yield self.stretch(written, text, stops[gaps], records=lines_before + gaps + 1)
            lines_before += len(lines)
        yield self.stretch("\n", "\n", [])
