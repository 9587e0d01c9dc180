"""Text that is strewn with HTML's tags or escapes, as scraped text often is."""

from collections.abc import Iterator

from preprocessing.readers import markup
from preprocessing.readers.base import Reader, before_last_line
from preprocessing.readers.head import Head

_CHARS_A_TAG = 2000  # at most. Text with fewer may just speak of HTML


class Html(Reader):
    @classmethod
    def fits(cls, head: Head) -> bool:
        count = len(markup.TAG.findall(head.text)) + len(markup.ESCAPE.findall(head.text))
        has_lines = head.is_whole or "\n" in head.text  # only plain text may be one endless line
        return has_lines and count > len(head.text) / _CHARS_A_TAG

    def blocks(self) -> Iterator[str]:
        for block in self.decoded(before_last_line):
            yield self.unwrapped(self.without_html(block))
