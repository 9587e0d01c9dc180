"""Dates as people write them in a column: 2001-03-04, 4/3/2001, March 2001, 2001-Q1, 1990s."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import NamedTuple

from dateutil import parser

from fire_dist.errors import UserError

_YEAR = re.compile(r"(?<![\d,.])([12]\d{3})(?!\d)")
_TWO_NUMBERS_FIRST = re.compile(r"(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年] ?(\d\d?)(?: ?[-/.月] ?(\d\d?))?(?!\d)")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)\.([12]\d{3})")
_NAME_AND_YEAR = re.compile(r"([A-Za-z]{3,9})[- ]'?(\d\d)")  # as a spreadsheet writes Mar-01
_TWO_YEARS = re.compile(r"([12]\d{3}) ?[-–/] ?(\d\d|[12]\d{3})")
_QUARTER = re.compile(r"(?<![a-z])q([1-4])(?!\d)", re.IGNORECASE)
_UNIX_TIME = re.compile(r"(\d{9,10})(\d{3})?(\.\d+)?")


class Day(NamedTuple):
    """A date, of which the month or the day may be unknown."""

    year: int
    month: int | None = None
    day: int | None = None


def _in_the_past(year: int) -> int:
    """Return the latest year with these last two digits, up to the present one."""
    now = date.today().year
    return now - (now - year) % 100


def _by_dateutil(text: str) -> Day | None:
    """What is missing from a text is told by its following the default."""
    one, other = (
        parser.parse(text, default=default, ignoretz=True)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if one.year != other.year or (one.month != other.month and str(one.year) not in text):
        return None
    year = one.year if str(one.year) in text else _in_the_past(one.year)
    month = one.month if one.month == other.month else None
    return Day(year, month, one.day if month and one.day == other.day else None)


def _read(text: str, is_day_first: bool | None) -> Day | None:
    year, quarter = _YEAR.search(text), _QUARTER.search(text)
    if re.fullmatch(r"\d{3,4}(\.0|'?s)?", text):
        return Day(int(re.split(r"\D", text)[0]))
    if found := _UNIX_TIME.fullmatch(text):
        return Day(*datetime.fromtimestamp(int(found[1]), UTC).timetuple()[:3])
    if found := _MONTH_AND_YEAR.fullmatch(text):
        text = f"{found[2]}-{found[1]}"
    elif re.fullmatch(r"[12]\d{5}", text):
        text = f"{text[:4]}-{text[4:]}"
    elif found := _NAME_AND_YEAR.fullmatch(text):
        text = f"{found[1]} {_in_the_past(int(found[2]))}"
    if year and quarter:
        return Day(int(year[1]), 3 * int(quarter[1]) - 2)
    with suppress(ValueError, OverflowError):
        if found := _YEAR_FIRST.match(text):
            numbers = [int(number) for number in found.groups() if number]
            date(*[*numbers, 1][:3])  # is there such a day?
            return Day(*numbers)
        if found := _TWO_NUMBERS_FIRST.match(text):
            day, month = map(int, found.group(1, 3) if is_day_first else found.group(3, 1))
            whole_year = int(found[4]) if len(found[4]) == 4 else _in_the_past(int(found[4]))
            date(whole_year, month, day)
            return Day(whole_year) if is_day_first is None else Day(whole_year, month, day)
        return _by_dateutil(text.removesuffix(".0"))
    return None


def _is_day_first(texts: Sequence[str]) -> bool | None:
    """Tell 4/3/2001 from 3/4/2001 by the column's other dates. None if they leave it open."""
    found = list(filter(None, map(_TWO_NUMBERS_FIRST.match, texts)))
    day_first = next((each[0] for each in found if int(each[1]) > 12), None)
    month_first = next((each[0] for each in found if int(each[3]) > 12), None)
    if day_first and month_first:
        raise UserError(f"{day_first} has the day first, but {month_first} has the month first")
    if day_first or month_first:
        return bool(day_first)
    return True if all(each[2] == "." for each in found) else None


def _is_span_of_years(text: str) -> bool:
    """Return whether a text is like 1990-1999, or like 2001/02, which may also be a month."""
    found = _TWO_YEARS.fullmatch(text)
    return bool(found and (len(found[2]) == 4 or (int(found[1]) + 1) % 100 == int(found[2])))


def read_dates(texts: Sequence[str]) -> list[Day | None]:
    """Return the date that each text of a column is, or None.

    If nothing shows whether the day or the month comes first, only the year is given.
    """
    if all(map(_is_span_of_years, texts)):
        return list(map(year_in, texts))
    is_day_first = _is_day_first(texts)
    return [_read(text, is_day_first) for text in texts]


def year_in(text: str) -> Day | None:
    """Return the first year that stands in a text, as in `c. 1850` or `4. März 2001`."""
    return Day(int(found[1])) if (found := _YEAR.search(text)) else None
