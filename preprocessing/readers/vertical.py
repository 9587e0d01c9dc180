"""A token on each line, between structural tags: WaCky, CWB and Sketch Engine."""

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fire_dist.text import markup
from fire_dist.text.stretch import Stretch
from fire_dist.text.tokenizer import SENTENCE_MARK
from preprocessing.readers.base import after_last_line, attributes
from preprocessing.readers.columns import Columns, has_tags, lines_of, running_text
from preprocessing.readers.head import Head, most
from preprocessing.readers.wacky import MaybeWacky

# A line with a tab is a token, whatever it looks like.
_TAG = r"^ *<[/?!]?[A-Za-z-][^\t]*> *$"
_SENTENCE = r"(?i)^ *(</?(s|sent|sentence|seg|u)[ >/]|$)"
_PASSAGE = (
    r"(?i)^ *</?(text|doc|document|article|file|post|chapter|div|head|title|p|paragraph)[ >/]"
)
_DOCUMENT = r"(?i)^ *<(text|doc|document|article|file|post)[ >]"
_WACKY_TAG = r"<text id=.*>|</text>|</?s>"
_WACKY_WIDTHS = (3, 6)


def _has_spaced_columns(head: Head) -> bool:
    if "\t" in head.text:
        return False
    return has_tags([line.split() for line in head.lines if not re.match(_TAG, line)])


def _tags_and_rows(head: Head) -> tuple[list[str], list[list[str]]]:
    tags = [line.strip() for line in head.lines if re.match(_TAG, line)]
    separator = None if _has_spaced_columns(head) else "\t"
    return tags, [line.split(separator) for line in head.lines if not re.match(_TAG, line)]


def _is_a_token(row: list[str]) -> bool:
    word = row[0].strip()
    if len(row) > 1:
        return 0 < len(word.split()) <= 4
    return " " not in word and len(word) <= 25 and not re.match(r"<\w", word)


def _before_last_token_line(text: str) -> int:
    last_tab = text.rfind("\t")
    return after_last_line(text if last_tab < 0 else text[:last_tab])


class Vertical(MaybeWacky):
    @classmethod
    def fits(cls, head: Head) -> bool:
        tags, rows = _tags_and_rows(head)
        are_tokens = list(map(_is_a_token, rows))
        if most([len(row) > 1 for row in rows], 0.6):
            return bool(tags) and most(are_tokens, 0.6)
        has_sentences = any(re.match(_SENTENCE, tag) for tag in tags)
        return most(are_tokens) and (has_sentences or 0 < 2 * len(tags) < len(rows))

    @cached_property
    def _rows(self) -> list[list[str]]:
        """The head's token rows. If most rows have columns, those without any are left out."""
        _, rows = _tags_and_rows(self.head)
        with_columns = [row for row in rows if len(row) > 1]
        return with_columns if len(with_columns) >= len(rows) / 2 else rows

    @cached_property
    def is_wacky(self) -> bool:
        tags, _ = _tags_and_rows(self.head)
        has_its_tags = all(re.fullmatch(_WACKY_TAG, tag) for tag in tags)
        has_its_width = most([len(row) in _WACKY_WIDTHS for row in self._rows])
        return has_its_tags and has_its_width and "\t" in self.head.text

    def _ends(self, lines: pa.Array) -> pa.Array:
        """Return what replaces each line of markup: a passage end, a sentence end or nothing."""
        distinct = lines.dictionary_encode()
        ends_sentence, ends_passage = (
            pc.match_substring_regex(distinct.dictionary, tags) for tags in (_SENTENCE, _PASSAGE)
        )
        ends = pc.if_else(ends_passage, "\n", pc.if_else(ends_sentence, SENTENCE_MARK, ""))
        return ends.take(distinct.indices)

    def stretches(self) -> Iterator[Stretch]:
        columns = Columns.of(self._rows, self.settings.column)
        has_columns = most([len(row) > 1 for row in self._rows], 0.5) or not self._rows
        is_spaced = _has_spaced_columns(self.head)
        for block in self.decoded(_before_last_token_line):
            lines = lines_of(block)
            if is_spaced:
                tabbed = pc.replace_substring_regex(pc.ascii_trim_whitespace(lines), " +", "\t")
                lines = pc.if_else(pc.match_substring_regex(lines, _TAG), lines, tabbed)
            is_other = pc.invert(pc.match_substring(lines, "\t"))
            if not has_columns:
                is_other = pc.match_substring_regex(lines, f"{_TAG}|^ *$")
            others = lines.filter(is_other)
            self.dropped["markup"] += int(pc.sum(pc.not_equal(others, ""), min_count=0).as_py())
            ends = pc.replace_with_mask(
                pa.nulls(len(lines), "string"), is_other, self._ends(others)
            )
            written, text, stops = running_text(*columns.tokens(lines, "\t"), ends)
            text = text if self.is_wacky else markup.unescaped(text)  # CWB escapes & and <
            is_header = pc.match_substring_regex(others, _DOCUMENT)
            cells = list(map(attributes, others.filter(is_header).to_pylist()))
            yield self.stretch(
                written, text, stops[np.asarray(is_other)][np.asarray(is_header)], cells
            )
        yield self.stretch("\n", "\n", [])
