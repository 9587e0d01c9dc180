"""Text that contains HTML tags or escapes, as scraped text often does."""

from collections.abc import Iterator

from fire_dist.text import markup
from fire_dist.text.masks import clean
from fire_dist.text.stretch import Stretch
from preprocessing.readers.base import before_last_line
from preprocessing.readers.head import Head
from preprocessing.readers.text import PlainText

_MAX_CHARS_PER_TAG = 2000  # text with sparser tags may just be about HTML


class Html(PlainText):
    @classmethod
    def fits(cls, head: Head) -> bool:
        count = len(markup.TAG.findall(head.text)) + len(markup.ESCAPE.findall(head.text))
        has_lines = head.is_whole or "\n" in head.text  # only plain text may be one endless line
        return has_lines and count > len(head.text) / _MAX_CHARS_PER_TAG

    def stretches(self) -> Iterator[Stretch]:
        for block in self.decoded(before_last_line):
            text = markup.without_html(clean(block), self.dropped)
            yield self.stretch(block, self.paragraphs(text))
