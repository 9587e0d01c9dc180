"""Texts as they come in a column of pandas, Arrow or Hugging Face."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from fire_dist.errors import UserError


def cell_value(cell: Any) -> Any:
    """Return a table's cell as a plain Python value, or None if it is empty."""
    if isinstance(cell, pa.Scalar):
        return cell.as_py()
    is_missing = type(cell).__name__ == "NAType" or (isinstance(cell, float) and cell != cell)
    return None if is_missing else cell


def refuse_table(texts: object, what: str) -> None:
    """Raise `UserError` for a whole table, since iterating over it would give its column names."""
    if hasattr(texts, "columns") or isinstance(texts, Mapping):
        raise UserError(f"{what} is a table: give its column of text, such as table['text']")
