"""WikiExtractor's output: articles between <doc> lines."""

import html
import re
from collections.abc import Iterator

from preprocessing.readers.base import TITLE, Reader, after_last_line

_MARKUP = re.compile(r"<(?:doc [^\n]*|/?[A-Za-z][A-Za-z0-9]*(?: [^<>\n]{0,200})?/?)>")
_ESCAPE = re.compile(r"&(?:amp|lt|gt|quot|nbsp);")


class WikiExtractor(Reader):
    signature = rf"\A\s*<doc |{TITLE}<doc id="

    def blocks(self) -> Iterator[str]:
        for block in self.decoded(after_last_line):
            text = self.without(_MARKUP, block)
            yield _ESCAPE.sub(lambda escape: html.unescape(escape[0]), text)
