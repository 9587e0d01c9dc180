"""A corpus's documents as a table: where each starts, which record it is, and its other columns.

Those columns are kept as text, so that files with different ones can be joined. Beside the table
go their `Types`, by which they are given back as numbers or truth values.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fire_dist.errors import CorpusError

Types = dict[str, str]  # Arrow's name for the type of each column

MAX_COLUMNS = 1000
# The columns of our own tables. One of a user's with such a name gets a prefix.
_OURS = {
    *("left", "word", "right", "sense", "sense_label", "probability"),
    *("file", "record", "start", "end", "token"),
}
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)
_FRACTION = re.compile(r"-?[\d.]{1,24}(e[-+]\d+)?", re.ASCII)


def valid(text: str) -> str:
    """Replace each lone surrogate, which is no character, with a question mark."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _as_text(value: Any) -> str | None:
    if isinstance(value, list | dict | bool):
        return valid(json.dumps(value, ensure_ascii=False, default=str))
    is_empty = value is None or isinstance(value, bytes) or value != value  # NaN
    return None if is_empty else valid(str(value)) or None


def _is_fraction(text: str) -> bool:
    """Return whether a text is a number and loses nothing as one, unlike 007 or 1.10."""
    with suppress(ValueError):
        return bool(_FRACTION.fullmatch(text)) and repr(float(text)) in (text, f"{text}.0")
    return False


def _type_of(values: Sequence[Any], texts: Sequence[str | None], are_typed: bool) -> str:
    given = {text: type(value) for value, text in zip(values, texts, strict=True) if text}
    if not given or (are_typed and not set(given.values()) <= {bool, int, float}):
        return "string" if given else "null"
    if all(text.lower() in ("true", "false") for text in given):
        return "bool"
    if all(map(_INTEGER.fullmatch, given)):
        return "int64"
    return "double" if all(map(_is_fraction, given)) else "string"


def _require_few(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise CorpusError(
            f"the documents have over {MAX_COLUMNS:,} columns: drop some, or pass --no-source"
        )


def table(
    starts: Sequence[int] | np.ndarray,
    records: Sequence[int | None] | np.ndarray,
    cells: Sequence[Mapping[str, Any]] = (),
    are_typed: bool = False,
) -> tuple[pa.Table, Types]:
    """Make a table of documents.

    Args:
        starts: The character at which each begins.
        records: Each one's number in its file.
        cells: Each one's other columns, by name.
        are_typed: Whether a string is meant as one. In CSV it may be a number.
    """
    columns = {"start": pa.array(starts, pa.int64()), "record": pa.array(records, pa.int64())}
    types: Types = {}
    names = dict.fromkeys(name for each in cells for name in each)
    _require_few(len(names))
    for name in names:
        values = [each.get(name) for each in cells]
        texts = list(map(_as_text, values))
        own_name = valid(name)
        while own_name in _OURS or (own_name != name and own_name in names):
            own_name = f"document_{own_name}"
        columns[own_name] = pa.array(texts, pa.string())
        types[own_name] = _type_of(values, texts, are_typed)
    return pa.table(columns), types


def common_types(parts: Iterable[Types]) -> Types:
    """Return the types that hold the values of all parts."""
    seen: dict[str, set[str]] = {}
    for name, kind in (item for part in parts for item in part.items()):
        seen.setdefault(name, set()).update({kind} - {"null"})
    _require_few(len(seen))

    def common(kinds: set[str]) -> str:
        if len(kinds) > 1:
            return "double" if kinds == {"int64", "double"} else "string"
        return next(iter(kinds), "null")

    return {name: common(kinds) for name, kinds in seen.items()}


def shifted(documents: pa.Table, column: str, by: int | np.ndarray) -> pa.Table:
    """Add to one of the columns of numbers."""
    place = documents.schema.get_field_index(column)
    return documents.set_column(place, column, pc.add(documents[column], by))


def typed_columns(documents: pa.Table, types: Types) -> dict[str, pa.ChunkedArray]:
    """Return the user's columns in their types, with empty ones for those that the table lacks."""
    present, empty = set(documents.column_names), pa.nulls(len(documents))
    return {
        name: (documents[name] if name in present else empty).cast(kind.replace("null", "string"))
        for name, kind in types.items()
    }
