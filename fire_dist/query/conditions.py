"""Choosing documents by their columns."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fire_dist.errors import UserError
from fire_dist.text.documents import Types, typed_columns
from fire_dist.text.records import field_among


def _plain(value: Any) -> str:
    """Return a value in lower case. A time is spelled as in ISO, and midnight is only its day."""
    text = str(value).strip().casefold()
    return re.sub(
        r"^(\d{4}-\d\d-\d\d)[t ](00:00:00$)?", lambda day: day[1] + "t" * (not day[2]), text
    )


def _comparable(value: Any) -> str | float:
    """Return a value so that 1990, 1990.0 and "1990" are equal, as are FRA and fra."""
    text = _plain(value)
    return float(text) if re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d*)?", text) else text


@dataclass(frozen=True)
class Between:
    """The values from `low` to `high`, each of which may be empty. 2001-03 holds all its days."""

    low: str
    high: str

    def __call__(self, value: Any) -> bool:
        def sign(bound: str) -> int:
            a: Any = _comparable(value)
            b: Any = _comparable(bound)
            if isinstance(a, str) or isinstance(b, str):
                a, b = _plain(value)[: len(_plain(bound))], _plain(bound)
            return (a > b) - (a < b)

        return (not self.low or sign(self.low) >= 0) and (not self.high or sign(self.high) <= 0)


def _test(wanted: Any) -> Callable[[Any], bool]:
    if callable(wanted):
        return wanted
    if isinstance(wanted, range) and wanted.step == 1:
        return Between(str(wanted.start), str(wanted.stop - 1))
    choices = (
        list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    )
    tests = list(filter(callable, choices))
    values = {_comparable(each) for each in choices if not callable(each)}
    tests += [
        Between(day, day) for day in map(str, values) if re.fullmatch(r"\d{4}-\d\d-\d\d", day)
    ]
    return lambda value: _comparable(value) in values or any(test(value) for test in tests)


def parse(conditions: Sequence[str]) -> dict[str, list[Any]]:
    """Read the command line's year=1990..1999 and country=FRA. A column may come many times."""
    where: dict[str, list[Any]] = {}
    for condition in conditions:
        if not (found := re.fullmatch(r"\s*(.+?)\s*(>=|<=|==?)\s*(.*?)\s*", condition)):
            raise UserError(
                f"write a condition as country=FRA or year=1990..1999, not {condition!r}"
            )
        name, sign, value = found.groups()
        bounds = {">=": [value, ""], "<=": ["", value]}.get(sign, value.split(".."))
        wanted = Between(*map(str.strip, bounds)) if len(bounds) == 2 else value
        if sign in (">=", "<=") and isinstance(other := where.get(name, [None])[-1], Between):
            where[name].pop()  # year>=1990 with year<=1999 is one range
            wanted = Between(bounds[0] or other.low, bounds[1] or other.high)
        where.setdefault(name, []).append(wanted)
    return where


class Conditions:
    """What `Model.uses` takes as `where`, checked against the `types` of a dataset's columns."""

    def __init__(self, where: Mapping[str, Any], types: Types) -> None:
        self._types = {"file": "string", "record": "int64"} | types
        self._tests = {}
        if not isinstance(where, Mapping):
            raise UserError(f'conditions are a dict, such as {{"year": 1990}}, not {where!r:.100}')
        for typed, wanted in where.items():
            if not (name := field_among(list(self._types), typed)):
                raise UserError(
                    f"the documents have no column {typed!r}: they have {list(self._types)}"
                )
            self._tests[name] = _test(wanted)

    def hold_for(self, documents: pa.Table) -> np.ndarray:
        """Return whether each document meets them all. An empty cell meets none."""
        is_met = np.ones(len(documents), bool)
        columns = typed_columns(documents, {name: self._types[name] for name in self._tests})
        for name, test in self._tests.items():
            values = columns[name].unique().drop_null()
            passing = [
                bool(test(value) or (name == "file" and test(value.rpartition("/")[2])))
                for value in values.to_pylist()
            ]
            is_met &= np.asarray(
                pc.is_in(columns[name], values.filter(pa.array(passing, pa.bool_())))
            )
        return is_met
