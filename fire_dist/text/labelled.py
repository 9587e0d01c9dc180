"""Uses of words with the senses that someone gave them, as the rows of a table."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from fire_dist.errors import UserError
from fire_dist.text.vocabulary import Use, Vocabulary

Key = TypeVar("Key")

MOST_USES = 1_000_000
TEXTS = ("text", "sentence", "before", "left")  # a table has one of these columns
_NO_LABEL = ("", "-", "NA", "#N/A")  # the last two as R and spreadsheets write an empty cell
_PART_OF_SPEECH = re.compile(r"[._-][a-z]$")  # as in bank.n


@dataclass
class Labelled:
    """One word's uses.

    Attributes:
        labels: Each use's, or "" if it has none.
        forms: How often the word is written in each way, if the table says so.
    """

    word: str
    uses: list[Use] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    forms: Counter[str] = field(default_factory=Counter)

    @property
    def part_of_speech(self) -> str:
        return "".join(_PART_OF_SPEECH.findall(self.word))

    @property
    def spellings(self) -> list[str]:
        """What a model may call the word, the best first."""
        forms = [form for form, _ in self.forms.most_common(1)]
        return [self.word, _PART_OF_SPEECH.sub("", self.word), *forms]

    def row_in(self, vocabulary: Vocabulary) -> int | None:
        return next(filter(None, map(vocabulary.find, self.spellings)), None)

    def by_label(self) -> dict[str, list[Use]]:
        """Return the labelled uses of each sense."""
        senses: dict[str, list[Use]] = {}
        for use, label in zip(self.uses, self.labels, strict=True):
            if label:
                senses.setdefault(label, []).append(use)
        return senses


def _text(value: Any) -> str:
    is_whole = isinstance(value, float) and value.is_integer()  # pandas makes 1.0 of 1 beside a gap
    return "" if value is None else str(int(value) if is_whole else value)


def _use(cells: Mapping[str, str]) -> Use:
    if text := cells.get("text") or cells.get("sentence"):
        start, end = cells.get("start", ""), cells.get("end", "")
        if start.isdecimal() and end.isdecimal() and int(start) < int(end) <= len(text):
            return text[: int(start)], text[int(end) :]
        return text
    for before, after in ("before", "after"), ("left", "right"):
        if before in cells and after in cells:
            return cells[before], cells[after]
    raise UserError("has no text: it needs `text`, or `before` and `after`")


def _label(cells: Mapping[str, str], pairings: dict[tuple[str, ...], str]) -> str:
    """Return a row's label. `pairings` remembers which sense went with which label.

    A concordance has two columns for a sense, and nothing shows which of them its user changed.
    """
    sense, name = cells.get("sense", "").strip(), cells.get("sense_label", "").strip()
    if "label" in cells or not (sense and name):
        return cells.get("label", sense or name).strip()
    first_name = pairings.setdefault((sense,), name)
    first_sense = pairings.setdefault((sense.rpartition("#")[0], name), sense)
    if (first_name, first_sense) != (name, sense):
        raise UserError("pairs `sense` and `sense_label` unlike those above: delete one column")
    return name


def from_records(records: Iterable[Mapping[str, Any]], word: str = "") -> list[Labelled]:
    """Group a table's rows by their word as it is written. Labels are the same in any case.

    Args:
        records: docs/senses.md lists their columns.
        word: Of the rows that name none.
    """
    words: dict[str, Labelled] = {}
    spellings: dict[str, str] = {}  # each label's first
    pairings: dict[tuple[str, ...], str] = {}
    for number, record in enumerate(records, 1):
        cells = {str(name).strip().lower(): _text(value) for name, value in record.items()}
        if cells.get("word", "").strip().lower() == "word" and "label" in map(
            str.lower, cells.values()
        ):
            continue  # the header again, where two files were joined
        try:
            if number > MOST_USES:
                raise UserError(f"is past the limit of {MOST_USES:,}")
            label = _label(cells, pairings)
            label = "" if label in _NO_LABEL else spellings.setdefault(label.casefold(), label)
            if not label and not any(map(cells.get, (*TEXTS, "after", "right"))):
                continue
            if not (its_word := cells.get("word", "").strip() or word):
                raise UserError("names no word: it needs the column `word`")
            found = words.setdefault(its_word, Labelled(its_word))
            found.uses.append(_use(cells))
        except UserError as error:
            raise UserError(f"row {number} {error}") from error
        found.labels.append(label)
        found.forms.update(filter(None, [cells.get("use", "").strip()]))
    if not any(any(each.labels) for each in words.values()):
        raise UserError("no row has a label: fill the column `label`, or have only `sense`")
    return list(words.values())


def joined(words: Iterable[Labelled], key: Callable[[Labelled], Key]) -> dict[Key, Labelled]:
    """Join the words of one key, such as the spellings that a model takes for one word."""
    found: dict[Key, Labelled] = {}
    for each in words:
        whole = found.setdefault(key(each), Labelled(each.word))
        whole.uses += each.uses
        whole.labels += each.labels
        whole.forms += each.forms
    return found
