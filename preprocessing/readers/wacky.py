"""WaCky's plain layout, and the encoding that its layouts share."""

import re
from collections.abc import Callable, Iterator

from fire_dist.errors import UserError
from fire_dist.text.tokenizer import SENTENCE_MARK
from preprocessing.readers.base import TITLE, Reader, after_last_line

_CURRENT_URL = re.compile(r"^CURRENT URL .*", re.MULTILINE)
_FULL_STOP = re.compile(r" [.?!](?= )")
_MOST_STRAY = 20  # bytes of UTF-8 for each that is not
_SURELY_UTF_8 = 100_000  # so many bytes of it are no stray page


class MaybeWacky(Reader):
    """WaCky is Latin-1, with some pages in UTF-8. A file that is all UTF-8 must not pass for it."""

    is_tokenized = True

    @property
    def is_wacky(self) -> bool:
        return True

    @property
    def encoding(self) -> str:
        return self.settings.encoding or ("latin-1" if self.is_wacky else "utf-8")

    def _unless_utf_8(self, blocks: Iterator[str]) -> Iterator[str]:
        excess = 0  # of the bytes that are UTF-8, over what may be stray
        for block in blocks:
            as_utf_8 = block.encode("latin-1").decode(errors="replace")
            excess += len(block) - len(as_utf_8) - _MOST_STRAY * as_utf_8.count("\ufffd")
            if excess > _SURELY_UTF_8:
                break
            yield block
        if excess > 0:
            raise UserError(
                "WaCky's layouts are Latin-1, but this looks like UTF-8: pass --encoding utf-8 or "
                "latin-1"
            )

    def as_written(self, cut: Callable[[str], int]) -> Iterator[str]:
        blocks = super().as_written(cut)
        is_assumed = self.is_wacky and not self.settings.encoding
        return self._unless_utf_8(blocks) if is_assumed else blocks


class UkWac(MaybeWacky):
    """A document on each line, below a line with its address."""

    signature = rf"(\A\s*|{TITLE})CURRENT URL "

    def blocks(self) -> Iterator[str]:
        for block in self.decoded(after_last_line):
            text = self.without(_CURRENT_URL, block)
            yield _FULL_STOP.sub(rf"\g<0> {SENTENCE_MARK}", text)
