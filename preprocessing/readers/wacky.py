"""WaCky's plain layout, and the encoding that its layouts share."""

import re
from collections.abc import Callable, Iterator

from fire_dist.errors import UserError
from fire_dist.text import markup
from fire_dist.text.masks import clean
from fire_dist.text.stretch import Stretch
from fire_dist.text.tokenizer import SENTENCE_MARK
from preprocessing.readers.base import TITLE, Running, after_last_line

_CURRENT_URL = re.compile(r"^CURRENT URL (.*)\n", re.MULTILINE)
_AFTER_A_SENTENCE = re.compile(r" (?<= [.?!] )")
_STRAY_RATIO = 20  # UTF-8 bytes that a Latin-1 file may have for each byte of invalid UTF-8
_SURELY_UTF_8 = 100_000  # an excess this large is more than a stray page


class MaybeWacky(Running):
    """A reader of files that may be WaCky's: Latin-1 with stray UTF-8. Pure UTF-8 is refused."""

    kind = "whitespace"
    first_record = None
    keeps_line_ends = False

    @property
    def is_wacky(self) -> bool:
        return True

    @property
    def encoding(self) -> str:
        return self.settings.encoding or ("latin-1" if self.is_wacky else "utf-8")

    def _refusing_utf_8(self, blocks: Iterator[str]) -> Iterator[str]:
        excess = 0  # UTF-8 bytes beyond those that stray pages would explain
        for block in blocks:
            as_utf_8 = block.encode("latin-1").decode(errors="replace")
            excess += len(block) - len(as_utf_8) - _STRAY_RATIO * as_utf_8.count("\ufffd")
            if excess > _SURELY_UTF_8:
                break
            yield block
        if excess > 0:
            raise UserError(
                "WaCky's layouts are Latin-1, but this looks like UTF-8: pass --encoding utf-8 or "
                "latin-1"
            )

    def raw_blocks(self, cut: Callable[[str], int]) -> Iterator[str]:
        blocks = super().raw_blocks(cut)
        is_assumed = self.is_wacky and not self.settings.encoding
        return self._refusing_utf_8(blocks) if is_assumed else blocks


class UkWac(MaybeWacky):
    """A document on each line, below a line with its address."""

    signature = rf"(\A\s*|{TITLE})CURRENT URL "

    def stretches(self) -> Iterator[Stretch]:
        for block in self.decoded(after_last_line):
            text = markup.without(_CURRENT_URL, clean(block), self.dropped)
            headers = list(_CURRENT_URL.finditer(block))
            yield self.stretch(
                block,
                _AFTER_A_SENTENCE.sub(SENTENCE_MARK, text),
                [header.end() for header in headers],
                [{"url": header[1]} for header in headers],
            )
