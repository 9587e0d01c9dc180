"""Texts as Python has them: in a list, a column or a table of pandas, Arrow or Hugging Face."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from fire_dist.errors import UserError

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 1000


def cell_value(cell: Any) -> Any:
    """Return a table's cell as a plain Python value, or None if it is empty."""
    if isinstance(cell, pa.Scalar):
        return cell.as_py()
    if isinstance(cell, np.ndarray | np.number | np.bool_):
        cell = cell.tolist()
    is_nan = isinstance(cell, float) and cell != cell
    return None if is_nan or type(cell).__name__ in ("NAType", "NaTType") else cell


def is_table(texts: object) -> bool:
    """Return whether iterating over it would give its columns, and not its rows."""
    return hasattr(texts, "columns") or isinstance(texts, Mapping)


def refuse_table(texts: object, what: str) -> None:
    if is_table(texts):
        raise UserError(f"{what} is a table: give its column of text, such as table['text']")


def is_series(texts: object) -> bool:
    return hasattr(texts, "to_frame") and hasattr(texts, "index")


def _rows_of_pandas(frame: Any) -> Iterator[dict[Any, Any]]:
    """Yield a DataFrame's rows, with its index unless that only counts them."""
    if any(frame.index.names) or not np.array_equal(frame.index, np.arange(len(frame))):
        frame = frame.reset_index(allow_duplicates=True)
    for row in frame.itertuples(index=False, name=None):
        yield dict(zip(frame.columns, row, strict=True))


def _rows(texts: Any) -> Iterable[Any]:
    if isinstance(texts, Mapping) and all(hasattr(part, "features") for part in texts.values()):
        if "train" not in texts:
            raise UserError(f"the dataset has no split 'train': give one of {list(texts)}")
        log.info("of the splits %s, only 'train' is read", ", ".join(texts))
        return texts["train"]
    if isinstance(texts, Mapping):
        if any(
            isinstance(column, str) or not isinstance(column, Iterable) for column in texts.values()
        ):
            raise UserError("a dict must hold columns: for texts by name, give its values()")
        return (dict(zip(texts, row, strict=True)) for row in zip(*texts.values(), strict=True))
    if isinstance(texts, pa.Table | pa.RecordBatch):
        starts = range(0, len(texts), _ROWS_AT_ONCE)
        return (row for start in starts for row in texts.slice(start, _ROWS_AT_ONCE).to_pylist())
    if hasattr(texts, "iter_rows"):  # polars
        return texts.iter_rows(named=True)
    return _rows_of_pandas(texts) if hasattr(texts, "itertuples") else texts


def _text_or_list(item: Any) -> Any:
    item = cell_value(item)
    is_list = isinstance(item, Iterable) and not isinstance(item, str | bytes | Mapping)
    return (
        [each if type(each) is str else _text_or_list(each) for each in item] if is_list else item
    )


def records_of(texts: Any, text_field: str) -> Iterator[dict[str, Any]]:
    """Yield a record of plain values for each row of a table, or each item of an iterable."""
    if not (isinstance(texts, Iterable) or hasattr(texts, "__getitem__")) or isinstance(texts, str):
        raise UserError(f"a list of texts, or a table, is needed, not {texts!r:.100}")
    table: Any = texts
    for item in _rows(table.to_frame(text_field) if is_series(table) else table):
        if isinstance(item, Mapping):
            yield {str(name): _text_or_list(cell) for name, cell in item.items()}
        else:
            yield {text_field: _text_or_list(item)}
