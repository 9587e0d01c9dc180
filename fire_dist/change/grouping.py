"""The values of a column as periods or groups."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple

from fire_dist.errors import UserError
from fire_dist.text.dates import Day, read_dates, year_in

_NUMBER = re.compile(r"-?\d{1,15}([.,]\d+)?")
_EVERY = re.compile(r"(\d{1,9}(?:\.\d+)?)?\s*([a-z]*)")
_UNITS = {
    "centuries": ("year", 100),
    "century": ("year", 100),
    "decade": ("year", 10),
    "year": ("year", 1),
    "quarter": ("month", 3),
    "month": ("month", 1),
    "week": ("day", 7),
    "day": ("day", 1),
}
_NO_VALUE = {"", "-", "?", "n/a", "N/A", "#N/A", "<NA>", "nan", "NaN", "NaT", "null", "NULL"}
_NO_TIME = re.compile(r"na|none|unknown|undated|n\.? ?d\.?|0+([-/.]0+){2}[ 0:]*", re.IGNORECASE)
_LAST_DAY = date.max.toordinal()
_MOST = 0.8  # of a column's values decide what it is


class Key(NamedTuple):
    """What decides a value's period, and that period's name."""

    order: float | str
    name: str


class Every(NamedTuple):
    """The length of a period. Without a unit it is in the column's own numbers, or in years."""

    length: float
    unit: str = ""

    @classmethod
    def parse(cls, typed: str) -> "Every":
        found = _EVERY.fullmatch(typed.strip().casefold())
        number, word = found.groups() if found else ("0", "")
        names = [name for name in _UNITS if word and name.startswith(word.removesuffix("s"))]
        if not float(number or 1) or (word and not names) or not (number or word):
            raise UserError(f"--every takes a length such as 10, month or '2 weeks', not {typed!r}")
        # d is a day, and not a decade
        unit, factor = _UNITS[names[-1]] if names else ("", 1)
        return cls(float(number or 1) * factor, unit)


def _of_numbers(texts: list[str], length: float | None) -> dict[str, Key]:
    numbers = {text: float(text.replace(",", ".")) for text in texts}
    if length and length.is_integer() and all(map(float.is_integer, numbers.values())):
        return {text: _span(int(number), int(length), str) for text, number in numbers.items()}
    if length:
        numbers = {text: math.floor(round(n / length, 9)) * length for text, n in numbers.items()}
    return {text: Key(number, f"{number:.15g}") for text, number in numbers.items()}


def _span(index: int, length: int, name: Callable[[int], str]) -> Key:
    first = index // length * length
    return Key(first, name(first) if length == 1 else f"{name(first)}–{name(first + length - 1)}")


def _of_day(text: str, day: Day, every: Every) -> Key:
    if not every.length.is_integer():
        raise UserError("--every takes a whole number of years, months or days")
    length = int(every.length)
    if every.unit in ("", "year"):
        return _span(day.year, length, str)
    if every.unit == "month" and day.month:
        return _span(12 * day.year + day.month - 1, length, lambda n: f"{n // 12}-{n % 12 + 1:02}")
    if day.month and day.day:  # day 0 is a Monday
        index = date(day.year, day.month, day.day).toordinal() - 1
        return _span(index, length, lambda n: date.fromordinal(min(n + 1, _LAST_DAY)).isoformat())
    raise UserError(
        f"the {every.unit} of {text!r:.60} is unclear: write dates as 2001-03-04, or group by years"
    )


def _usual_length(days: Sequence[Day]) -> Every:
    """Return years, or the finer unit in which some dates of a short time are to be grouped."""
    years = [day.year for day in days]
    if max(years) - min(years) > 1 or not all(day.month for day in days):
        return Every(1.0, "year")
    is_one_month = len({day[:2] for day in days}) == 1 and all(day.day for day in days)
    return Every(1.0, "day" if is_one_month else "month")


def _are_plain_numbers(texts: list[str], days: list[Day | None], every: Every | None) -> bool:
    """Tell numbers, years among them, from such dates as 20010304, 03.2001 and Unix times."""
    unit = every.unit if every else ""
    if unit in ("month", "day") or not all(map(_NUMBER.fullmatch, texts)):
        return False
    are_dates = [
        bool(day and day.month and len(text) > (5 if unit else 6))
        for text, day in zip(texts, days, strict=True)
    ]
    return sum(are_dates) < _MOST * len(texts)


def _in_time(texts: list[str], every: Every | None) -> dict[str, Key] | None:
    """Return the periods of texts that are numbers or dates, or None if they are not."""
    read = read_dates(texts)
    if _are_plain_numbers(texts, read, every):
        return _of_numbers(texts, every.length if every else None)
    if not every and sum(map(bool, read)) < _MOST * len(texts):
        return None
    days: dict[str, Day] = {}
    for text, day in zip(texts, read, strict=True):
        if found := day or year_in(text):
            days[text] = found
        elif text != "0":
            raise UserError(f"a period needs a number or a date, and {text!r:.60} is neither")
    every = every or _usual_length(list(days.values()))
    return {text: _of_day(text, day, every) for text, day in days.items()}


def keys_of(values: Sequence[str], every: Every | None) -> tuple[list[Key | None], bool]:
    """Return the period of each of a column's values, and whether the periods have an order.

    Numbers and dates have one. Among them, a value with no digit, such as `unknown`, has no period.
    """
    texts = [" ".join(value.split()) for value in values]
    given = [text for text in texts if text not in _NO_VALUE]
    may_be_times = [text for text in given if not _NO_TIME.fullmatch(text)]
    with_digits = [text for text in may_be_times if any(map(str.isdigit, text))]
    if every and not with_digits:
        raise UserError(f"--every needs numbers or dates, and the column has {given[:3]!r:.100}")
    may_have_order = with_digits and (every or len(with_digits) >= _MOST * len(may_be_times))
    if may_have_order and (keys := _in_time(with_digits, every)):
        return list(map(keys.get, texts)), True
    keys = {text: Key(text.casefold(), text) for text in given}
    return list(map(keys.get, texts)), False
