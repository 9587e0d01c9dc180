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
from fire_dist.text import documents, markup, masks, wrapping
from fire_dist.text.phrases import JOINER
from fire_dist.text.rules import Kind
from fire_dist.text.stretch import Stretch

RECORDS_AT_ONCE = 256
_MAX_WORDS_PER_TOKEN = 3  # on average. Longer items of a list are sentences
_ESCAPED_NEWLINE = re.compile(r"(?:\\r)?\\n(?![a-z])|(?<=[.!?])\\n")  # but not that of \nu
_ID = re.compile(r"(?=.*[\d_:/|])[!-+\--:<-~]*[\w>)]|<?\w+://\S+", re.ASCII)
_SAMPLE_CHARS = 4000


def field_among(names: Sequence[str], field: str) -> str | None:
    """Return the name that matches `field`: exactly, or else ignoring case and outer spaces."""
    matches = (name for name in names if name.strip().casefold() == field.strip().casefold())
    return field if field in names else next(matches, None)


def no_such_field(names: Sequence[str], field: str) -> UserError:
    """Return the error for a missing text field, which lists the `names` to choose from."""
    return UserError(
        f"it has no text in {field!r}: pass one of {list(names)!r:.300} as --text-field"
    )


def is_sequences(text: str) -> bool:
    """Return whether a text is lines of ids, such as baskets or walks, and no language."""
    sample = text[:_SAMPLE_CHARS]
    chunks, lines = sample.split(), sum(bool(line.strip()) for line in sample.split("\n"))
    ids = sum(bool(_ID.fullmatch(chunk)) for chunk in chunks)
    return ids >= 0.9 * len(chunks) and len(chunks) > 1.5 * lines


class _Text(NamedTuple):
    kind: Kind
    written: str
    text: str


def _are_sentences(items: list[str]) -> bool:
    if " ".join(items).count(" ") >= _MAX_WORDS_PER_TOKEN * len(items):
        return True
    return 2 * sum(" " in item and item.endswith((".", "?", "!")) for item in items) > len(items)


def _listed(cell: str) -> str | list[str]:
    """Return a cell's text, or the token list that pandas saved as a literal. No code runs."""
    if cell.startswith(("['", '["')) and cell.endswith(("']", '"]')):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return list(map(str, ast.literal_eval(cell)))
    return cell


def _of_list(items: list[Any]) -> _Text:
    """Read tokens, sentences, or lists of either. Raise `TypeError` for anything else."""
    if items and all(isinstance(item, list) for item in items):
        parts = list(map(_of_list, items))
        kind: Kind = "nltk" if any(part.kind == "nltk" for part in parts) else "whitespace"
        return _Text(kind, "\n".join(p.written for p in parts), "\n".join(p.text for p in parts))
    if items and _are_sentences(items):
        return _Text("nltk", "\n".join(items), masks.clean("\n".join(items)))
    written = " ".join([" ".join(token.split()) for token in items])
    text = " ".join([JOINER.join(token.split()) for token in items])
    return _Text("whitespace", written, masks.clean(text))


@dataclass
class RecordReader:
    """Turns the records of one source into stretches.

    Attributes:
        text_field: Holds the text, in any letter case. The other fields are the document's columns.
        kind: Of the texts that are strings. By default, ids are told from language.
        paragraphs: Whether the texts are wrapped. By default, that is found for each.
        are_typed: Whether a string among the columns is meant as one.
        keeps_columns: Whether those are wanted at all.
        dropped: Counts what is left out.
    """

    text_field: str = "text"
    kind: Kind | None = None
    paragraphs: bool | None = None
    are_typed: bool = True
    keeps_columns: bool = True
    dropped: Counter[str] = field(default_factory=Counter)

    def _of_string(self, written: str, kind: Kind) -> _Text:
        text = masks.clean(written).replace("\r\n", " \n").replace("\r", "\n")
        if "\\n" in text and "\n" not in text and kind == "nltk":
            text, _ = masks.mask(_ESCAPED_NEWLINE, "\n", text)
        if "\n" in text and self.paragraphs is not False:
            is_wrapped = self.paragraphs or wrapping.is_wrapped(text)
            text = wrapping.unwrapped(text) if is_wrapped else text
        return _Text(kind, written, text)

    def _texts(self, values: list[Any]) -> Iterator[_Text]:
        values = [_listed(documents.valid(v)) if isinstance(v, str) else v for v in values]
        sample = "\n".join([value[:200] for value in values if isinstance(value, str)])
        kind = last = self.kind or ("whitespace" if is_sequences(sample) else "nltk")
        for value in values:
            is_missing = value in (None, "", []) or value != value  # NaN
            self.dropped["records without text"] += is_missing
            try:
                if is_missing:
                    text = _Text(last, "", "")
                elif isinstance(value, list):
                    text = _of_list(value)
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
        if texts[0].kind == "nltk":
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
