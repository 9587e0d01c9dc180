"""Plain text, with lines of any length."""

from collections.abc import Iterator

from preprocessing.readers.base import Reader, before_last_word


class PlainText(Reader):
    def blocks(self) -> Iterator[str]:
        return map(self.unwrapped, self.decoded(before_last_word))


class Tokenized(PlainText):
    """A sentence on each line, with spaces between its tokens."""

    is_tokenized = True
