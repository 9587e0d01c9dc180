"""Plain text, with lines of any length."""

from collections.abc import Iterator

from preprocessing.readers.base import Reader


def _before_last_word(text: str) -> int:
    """The last word may be incomplete; and a newline stays with the word whose passage it ends."""
    stripped = text.rstrip()
    if not stripped:
        return len(text)
    last_word = stripped.rsplit(None, 1)[-1]
    return len(stripped) - len(last_word)


class PlainText(Reader):
    def blocks(self) -> Iterator[str]:
        return self.decoded(_before_last_word)


class Tokenized(PlainText):
    """A sentence on each line, with spaces between its tokens."""

    tokenizer_kind = "whitespace"
