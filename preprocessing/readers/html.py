"""Text that contains HTML tags or escapes, as scraped text often does."""

from collections.abc import Iterator

from preprocessing.readers import markup
from preprocessing.readers.base import Reader, before_last_line
from preprocessing.readers.head import Head

_MAX_CHARS_PER_TAG = 2000  # text with sparser tags may just be about HTML


class Html(Reader):
    @classmethod
    def fits(cls, head: Head) -> bool:
        count = len(markup.TAG.findall(head.text)) + len(markup.ESCAPE.findall(head.text))
        has_lines = head.is_whole or "\n" in head.text  # only plain text may be one endless line
        return has_lines and count > len(head.text) / _MAX_CHARS_PER_TAG

    def blocks(self) -> Iterator[str]:
        for block in self.decoded(before_last_line):
            yield self.unwrapped(self.without_html(block))
