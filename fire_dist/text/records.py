"""Records, in which one field holds a text or a list of tokens: a file's rows, or Python's."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, groupby, islice
from typing import Any, NamedTuple

from fire_dist.errors import UserError
from fire_dist.text import documents, markup, masks, sequences, wrapping
from fire_dist.text.phrases import JOINER
from fire_dist.text.rules import Kind
from fire_dist.text.stretch import Stretch

RECORDS_AT_ONCE = 256
_ESCAPED_NEWLINE = re.compile(r"(?:\\r)?\\n(?![a-z])|(?<=[.!?])\\n")  # but not that of \nu
_LITERAL = re.compile(r"""[\[(]+(['"].*['"],?)?[\])]+""", re.DOTALL)
_BETWEEN_ITEMS = re.compile(r"""(?<=['"\]])\s+(?=['"\[])""")  # NumPy prints no commas
_SENTENCE = re.compile(r"(?s)(.*\s.*|[^\W\d_]{4,})[.?!]|.*\w[。？！]")


def field_among(names: Sequence[str], field: str) -> str | None:
    """Return the name that matches `field`: exactly, or else ignoring case and outer spaces."""
    matches = (name for name in names if name.strip().casefold() == str(field).strip().casefold())
    return field if field in names else next(matches, None)


class NoSuchFieldError(UserError):
    """The records lack the field that is to have the text."""


def no_such_field(names: Sequence[str], field: str) -> UserError:
    """Return the error for a missing text field, which lists the `names` to choose from."""
    return NoSuchFieldError(
        f"it has no text in {field!r}: pass one of {list(names)!r:.300} as --text-field"
    )


class _Text(NamedTuple):
    kind: Kind
    written: str
    text: str


def _items(value: Any) -> list[Any]:
    """Return the items of a list, or of a list of lists. Anything else has none."""
    if not isinstance(value, list):
        return []
    return [item for each in value for item in (_items(each) if isinstance(each, list) else [each])]


def _are_sentences(items: list[str]) -> bool:
    """Tell sentences from tokens. A token may be a title of a few words, but then it recurs."""
    words = sum(len(item.split()) for item in items) / len(items)
    if words >= 5 or (words >= 3 and len(set(items)) > 0.9 * len(items)):
        return True
    return 2 * sum(bool(_SENTENCE.fullmatch(item[-200:])) for item in items) > len(items)


def _listed(cell: str) -> str | list[Any]:
    """Return a cell's text, or the list that pandas saved as a literal. No code runs."""
    if _LITERAL.fullmatch(cell):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            has_commas = "', " in cell or '", ' in cell
            value = ast.literal_eval(cell if has_commas else _BETWEEN_ITEMS.sub(",", cell))
            if isinstance(value, list | tuple):
                return [each if isinstance(each, list) else str(each) for each in value]
    return cell


def _of_list(items: list[Any], are_sentences: bool) -> _Text:
    """Read tokens, sentences, or lists of either. Raise `TypeError` for anything else."""
    kind: Kind = "nltk" if are_sentences else "whitespace"
    if items and all(isinstance(item, list) for item in items):
        parts = [_of_list(item, are_sentences) for item in items]
        return _Text(kind, "\n".join(p.written for p in parts), "\n".join(p.text for p in parts))
    if are_sentences:
        return _Text(kind, "\n".join(items), masks.clean("\n".join(items)))
    written = " ".join([" ".join(token.split()) for token in items])
    text = " ".join([JOINER.join(token.split()) for token in items])
    return _Text(kind, written, masks.clean(text))


@dataclass
class RecordReader:
    """Turns the records of one source into stretches.

    Attributes:
        text_field: Holds the text, in any letter case. The other fields are the document's columns.
        kind: Of the texts that are strings. By default the first show whether they are ids.
        is_plain: Whether they are read as they are, with no markup and no lists in them.
        paragraphs: Whether the texts are wrapped. By default, that is found for each.
        are_typed: Whether a string among the columns is meant as one.
        keeps_columns: Whether those are wanted at all.
        dropped: Counts what is left out.
    """

    text_field: str = "text"
    kind: Kind | None = None
    is_plain: bool = False
    paragraphs: bool | None = None
    are_typed: bool = True
    keeps_columns: bool = True
    dropped: Counter[str] = field(default_factory=Counter)
    _has_sentences: bool | None = None  # in its lists, as the first records with any show

    def _of_string(self, written: str, kind: Kind) -> _Text:
        text = masks.clean(written).replace("\r\n", " \n").replace("\r", "\n")
        if "\\n" in text and "\n" not in text and kind == "nltk" and not self.is_plain:
            text, _ = masks.mask(_ESCAPED_NEWLINE, "\n", text)
        if "\n" in text and self.paragraphs is not False:
            is_wrapped = self.paragraphs or wrapping.is_wrapped(text)
            text = wrapping.unwrapped(text) if is_wrapped else text
        return _Text(kind, written, text)

    def _decide(self, values: list[Any]) -> None:
        """Settle how strings and lists are read, once for all records, so that all are alike."""
        if not self.kind and (
            strings := [each for each in values if isinstance(each, str) and each]
        ):
            self.kind = (
                "whitespace" if sequences.has_spaces_between_ids("\n".join(strings)) else "nltk"
            )
        items = [item for value in values for item in _items(value) if isinstance(item, str)]
        if self._has_sentences is None and items:
            self._has_sentences = _are_sentences(items)

    def _texts(self, values: list[Any]) -> Iterator[_Text]:
        if not self.is_plain:
            values = [_listed(documents.valid(v)) if isinstance(v, str) else v for v in values]
        self._decide(values)
        kind = last = self.kind or "nltk"
        for value in values:
            is_missing = value in (None, "", []) or value != value  # NaN
            self.dropped["records without text"] += is_missing
            try:
                if is_missing:
                    text = _Text(last, "", "")
                elif isinstance(value, list):
                    text = _of_list(value, bool(self._has_sentences))
                else:
                    text = self._of_string(value, kind)
            except (TypeError, AttributeError):
                raise UserError(
                    f"{self.text_field!r} holds {value!r:.60}, which is neither a text nor a list "
                    "of tokens: name the field with --text-field"
                ) from None
            last = text.kind
            yield text

    def _stretch(self, texts: list[_Text], numbers: range, cells: list[dict[str, Any]]) -> Stretch:
        written = documents.valid("".join([f"{each.written}\n" for each in texts]))
        text = documents.valid("".join([f"{each.text}{markup.RECORD_END}" for each in texts]))
        if texts[0].kind == "nltk" and not self.is_plain:
            text = markup.without_html(text, self.dropped)
            text = markup.without_wiki_left_overs(text, self.dropped)
        starts = [0, *accumulate(len(each.written) + 1 for each in texts[:-1])]
        table, types = documents.table(starts, numbers, cells, self.are_typed)
        return Stretch(written, text.replace(markup.RECORD_END, "\n"), texts[0].kind, table, types)

    def stretches(self, records: Iterable[Mapping[str, Any]]) -> Iterator[Stretch]:
        """Read all records. Raises `UserError` if none has the text field."""
        rest, done = iter(records), 0
        name: str | None = None
        names: list[str] = []
        while batch := list(islice(rest, RECORDS_AT_ONCE)):
            if not name:
                names = list(dict.fromkeys(key for record in batch for key in record))
                name = field_among(names, self.text_field)
            texts = self._texts([record.get(name) if name else None for record in batch])
            cells = [
                {key: value for key, value in record.items() if key != name}
                for record in batch
                if self.keeps_columns
            ]
            for _, group in groupby(texts, key=lambda text: text.kind):
                some = list(group)
                yield self._stretch(some, range(done, done + len(some)), cells[: len(some)])
                done, cells = done + len(some), cells[len(some) :]
        if done and not name:
            raise no_such_field(names, self.text_field)
