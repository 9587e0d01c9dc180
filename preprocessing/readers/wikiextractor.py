"""WikiExtractor's output: articles between <doc> lines, with or without their links."""

import re
from collections.abc import Iterator

from preprocessing.readers.base import TITLE, Reader, after_last_line

_TAG = re.compile(r"<(?:doc [^\n]*|/?[A-Za-z][A-Za-z0-9]*(?: [^<>\n]{0,200})?/?)>")
_ESCAPED_TAG = re.compile(r"""</[a-z]+>|<[a-z]+(?: [\w-]+=["']?[^<>\n]{0,500}| ?/)>""")
_LINK = re.compile(r"\[\[(?:[^\[\]\n]*\|)?([^\[\]|\n]*)\]\]")
_RAW_LINK = re.compile(r"<a href=[^<>\n]*>|</a>")


class WikiExtractor(Reader):
    signature = rf"\A\s*<doc |{TITLE}<doc id="

    def blocks(self) -> Iterator[str]:
        for block in self.decoded(after_last_line):
            text = self.without(_TAG, _RAW_LINK.sub("", block))
            text = self.without(_ESCAPED_TAG, self.without_html(text))
            yield _LINK.sub(r"\1", self.without_wiki_left_overs(text))
