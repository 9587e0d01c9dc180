"""A token on each line, and an empty line after each sentence: CoNLL, CoNLL-U and their like."""

import re
from collections.abc import Iterator

import pyarrow.compute as pc

from fire_dist.text import marks
from fire_dist.text.tokenizer import SENTENCE_MARK
from preprocessing.readers.base import Reader, after_last_line
from preprocessing.readers.columns import Columns, has_tags, index_column, lines_of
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


class Conll(Reader):
    is_tokenized = True

    @classmethod
    def fits(cls, head: Head) -> bool:
        rows = _rows(head)
        has_its_ending = head.has_ending("conll[ux]?|iob2?|bio")
        if has_its_ending or re.search(_NEW_DOCUMENT, head.text, re.MULTILINE):
            return True
        if _separator(head) == "\t":
            is_one_word = [0 < len(row[0]) < 40 and " " not in "".join(row).strip() for row in rows]
            has_index = index_column(rows) == 0 and most([len(row) >= 6 for row in rows])
            return has_index or (most(is_one_word, 0.8) and not marks.needs_segmenting(head.text))
        if most([len(row) == 1 for row in rows], 0.98):  # a list of words has no full stops
            return ["."] in rows and len(rows) >= _MIN_ROWS
        return has_tags(rows)

    def blocks(self) -> Iterator[str]:
        separator = _separator(self.head)
        columns = Columns.of(_rows(self.head), self.settings.column)
        no_token = f"{_COMMENT}|{_HEADER}" if separator == " " else rf"^[^\t]*$|{_HEADER}"
        sentence_end = SENTENCE_MARK if self.settings.paragraphs else "\n"
        for block in self.decoded(after_last_line):
            lines = lines_of(block)
            if separator == " ":
                trimmed = pc.ascii_trim_whitespace(lines)
                lines = pc.replace_substring_regex(trimmed, r"\s\s+|\t", " ")
            is_markup = pc.match_substring_regex(lines, no_token)
            texts = pc.if_else(is_markup, "", columns.tokens(lines, separator))
            texts = pc.if_else(pc.match_substring_regex(lines, r"^\s*$"), sentence_end, texts)
            texts = pc.if_else(pc.match_substring_regex(lines, _NEW_DOCUMENT), "\n", texts)
            yield " ".join(texts.to_pylist()) + " "
        yield "\n"
