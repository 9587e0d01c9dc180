"""The base of record layouts, in which one field holds a text or a list of tokens."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from fire_dist.errors import UserError
from fire_dist.text import tokenizer
from fire_dist.text.columns import cell_value
from fire_dist.text.phrases import JOINER
from preprocessing.readers.base import Reader
from preprocessing.readers.head import most

RECORDS_AT_ONCE = 256
_MAX_WORDS_PER_TOKEN = 3  # on average. Longer items of a list are sentences


def field_among(names: Sequence[str], field: str) -> str | None:
    """Return the name that matches `field`: exactly, or else ignoring case and outer spaces."""
    matches = (name for name in names if name.strip().casefold() == field.strip().casefold())
    return field if field in names else next(matches, None)


def no_such_field(names: Sequence[str], field: str) -> UserError:
    """Return the error for a missing text field, which lists the `names` to choose from."""
    return UserError(
        f"it has no text in {field!r}: pass one of {list(names)!r:.300} as --text-field"
    )


def _are_sentences(items: list[str]) -> bool:
    if " ".join(items).count(" ") >= _MAX_WORDS_PER_TOKEN * len(items):
        return True
    return most([" " in item and item.endswith((".", "?", "!")) for item in items], 0.51)


def _passages(value: Any) -> Iterator[tuple[bool, str]]:
    """Yield (is tokenised, text) for each passage in a value. Raise `TypeError` for non-text."""
    if isinstance(value, str):
        yield False, value
    elif not isinstance(value, list):
        raise TypeError
    elif all(isinstance(item, list) for item in value):
        for sentence in value:
            yield from _passages(sentence)
    elif _are_sentences(value):
        yield from ((False, text) for text in value)
    else:
        yield True, " ".join([JOINER.join(token.split()) for token in value])


class Records(Reader):
    def passages(self, values: Iterable[Any]) -> Iterator[str]:
        """Yield blocks of text from the values of some records' text field."""
        found: list[tuple[bool, str]] = []
        for value in map(cell_value, values):
            is_missing = value is None
            self.dropped["records without text"] += is_missing
            try:
                found += [] if is_missing else _passages(value)
            except TypeError:
                raise UserError(
                    f"{self.settings.text_field!r} holds {value!r:.60}, which is neither a text "
                    "nor a list of tokens: name the field with --text-field"
                ) from None
        for self.is_tokenized, some in groupby(found, key=lambda passage: passage[0]):
            joined = "".join([f"{self.unwrapped(text)}\n" for _, text in some if text])
            valid = joined.replace("\0", " ").encode(errors="replace").decode()  # lone surrogates
            if self.is_tokenized:
                yield tokenizer.clean(valid)
            else:
                yield self.without_wiki_left_overs(self.without_html(valid))
