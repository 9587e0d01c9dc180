"""Texts as they come in a column of pandas, Arrow or Hugging Face."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from fire_dist.errors import UserError


def cell_value(cell: Any) -> Any:
    """As Python has it, and None for an empty cell."""
    if isinstance(cell, pa.Scalar):
        return cell.as_py()
    is_missing = type(cell).__name__ == "NAType" or (isinstance(cell, float) and cell != cell)
    return None if is_missing else cell


def refuse_table(texts: object, what: str) -> None:
    """Going through a table would give the names of its columns."""
    if hasattr(texts, "columns") or isinstance(texts, Mapping):
        raise UserError(f"{what} is a table: give its column of text, such as table['text']")
