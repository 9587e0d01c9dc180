"""WikiExtractor's output: articles between <doc> lines, with or without their links."""

import re
from collections.abc import Iterator

from fire_dist.text import markup
from fire_dist.text.masks import SKIP, clean, mask
from fire_dist.text.stretch import Stretch
from preprocessing.readers.base import TITLE, Running, after_last_line, attributes
from preprocessing.readers.head import Head

_TAG = re.compile(r"<(?:doc [^\n]*|/?[A-Za-z][A-Za-z0-9]*(?: [^<>\n]{0,200})?/?)>")
_ESCAPED_TAG = re.compile(r"""</[a-z]+>|<[a-z]+(?: [\w-]+=["']?[^<>\n]{0,500}| ?/)>""")
_HEADER = re.compile(r"<doc (?<![^\n]<doc )[^\n]*\n")
_BETWEEN_ARTICLES = b'\n</doc>\n<doc id="'
_LINK = re.compile(r"\[\[(?:[^\[\]\n]*\|)?([^\[\]|\n]*)\]\]")
_RAW_LINK = re.compile(r"<a href=[^<>\n]*>|</a>")


def _label(link: re.Match[str]) -> str:
    return link[1].rjust(link.end(1) - link.start(), SKIP)


class WikiExtractor(Running):
    signature = rf"\A\s*<doc |{TITLE}<doc id="
    first_record = None
    keeps_line_ends = False

    @classmethod
    def fits(cls, head: Head) -> bool:
        return super().fits(head) or _BETWEEN_ARTICLES in head.data  # a file may begin inside one

    def _read(self, text: str) -> str:
        text = markup.without(_TAG, mask(_RAW_LINK, "", text)[0], self.dropped)
        text = markup.without(_ESCAPED_TAG, markup.without_html(text, self.dropped), self.dropped)
        text = markup.without_wiki_left_overs(text, self.dropped)
        return mask(_LINK, _label, text)[0] if "[[" in text else text

    def stretches(self) -> Iterator[Stretch]:
        for block in self.decoded(after_last_line):
            headers = list(_HEADER.finditer(block))
            starts, cells = (
                [each.end() for each in headers],
                [attributes(each[0]) for each in headers],
            )
            yield self.stretch(block, self._read(clean(block)), starts, cells)
