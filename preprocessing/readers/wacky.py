"""WaCky's two layouts, as it is distributed. Both are already tokenised."""

import re
from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from fire_dist.text.tokenizer import SENTENCE_MARK
from preprocessing.readers.base import TITLE, Reader, after_last_line

_CURRENT_URL = re.compile(r"^CURRENT URL .*", re.MULTILINE)
_FULL_STOP = re.compile(r" [.?!](?= )")
# Latin-1 reads the bytes of cp1252's quotes and dashes as control characters.
_CP1252 = {chr(code): bytes([code]).decode("cp1252", "ignore") for code in range(0x80, 0xA0)}


class _Wacky(Reader):
    usual_encoding = "latin-1"
    tokenizer_kind = "whitespace"

    def decoded(self, cut: Callable[[str], int]) -> Iterator[str]:
        for block in super().decoded(cut):
            for control, character in _CP1252.items():
                block = block.replace(control, character)
            yield block


class UkWac(_Wacky):
    """A document on each line, below a line with its address."""

    signature = rf"(\A\s*|{TITLE})CURRENT URL "

    def blocks(self) -> Iterator[str]:
        for block in self.decoded(after_last_line):
            text = self.without(_CURRENT_URL, block)
            yield _FULL_STOP.sub(rf"\g<0> {SENTENCE_MARK}", text)


def _before_last_token_line(text: str) -> int:
    last_tab = text.rfind("\t")
    return after_last_line(text if last_tab < 0 else text[:last_tab])


def _start_with(lines: pa.Array, opening: str, closing: str) -> pa.Array:
    return pc.or_(pc.starts_with(lines, opening), pc.starts_with(lines, closing))


class Vertical(_Wacky):
    """A line with a tab is a token, whatever it looks like. Every other line is structure."""

    signature = r"(?m)^(<text id=.*>|<s>)\s*\n[^\t\n]+\t"

    def blocks(self) -> Iterator[str]:
        for block in self.decoded(_before_last_token_line):
            whole = pa.array([block], pa.large_string())
            lines = pc.split_pattern(whole, "\n").values.cast(pa.string())
            is_token = pc.match_substring(lines, "\t")
            words = pc.list_element(pc.split_pattern(lines, "\t", max_splits=1), 0)
            sentence_marks = pc.if_else(_start_with(lines, "<s>", "</s>"), SENTENCE_MARK, "")
            marks = pc.if_else(_start_with(lines, "<text", "</text"), "\n", sentence_marks)
            is_markup = pc.and_not(pc.not_equal(lines, ""), is_token)
            self.dropped["markup"] += pc.sum(is_markup).as_py()
            yield " ".join(pc.if_else(is_token, words, marks).to_pylist()) + " "
        yield "\n"
