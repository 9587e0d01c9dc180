"""Writing a table for other tools: as Parquet, CSV or JSON Lines, by the file's ending."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from fire_dist.errors import UserError
from fire_dist.storage.location import Location
from fire_dist.storage.stored import require_absent

_FORMULA_STARTS = tuple("=+-@\t\r")
_ROWS_AT_ONCE = 10_000


def _as_cell(value: Any) -> Any:
    is_formula = isinstance(value, str) and value.startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value


def _csv_lines(rows: Iterable[Iterable[Any]], line_end: str) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator=line_end).writerows(map(_as_cell, row) for row in rows)
    return out.getvalue()


def as_csv(records: Sequence[Mapping[str, Any]]) -> str:
    """Return CSV with a header. Text that a spreadsheet would run gets a leading apostrophe."""
    return _csv_lines([*records[:1], *(record.values() for record in records)], "\n")


def table_as_csv(table: pa.Table) -> str:
    """Return CSV as `as_csv` does. An empty table has its header."""
    rows = zip(*table.to_pydict().values(), strict=True)
    return _csv_lines([table.column_names, *rows], "\n")


def _records(tables: Iterable[pa.Table]) -> Iterable[list[dict[str, Any]]]:
    return (batch.to_pylist() for table in tables for batch in table.to_batches(_ROWS_AT_ONCE))


def _write_parquet(out: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    with pq.ParquetWriter(out, schema, compression="zstd") as writer:
        for table in tables:
            writer.write_table(table)


def _write_csv(out: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    # With this line end, a cell that has either half of it is quoted.
    out.write(_csv_lines([schema.names], "\r\n").encode())
    for records in _records(tables):
        out.write(_csv_lines((record.values() for record in records), "\r\n").encode())


def _write_json_lines(out: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    for records in _records(tables):
        out.write(
            "".join([f"{json.dumps(each, ensure_ascii=False)}\n" for each in records]).encode()
        )


_WRITERS: dict[str, Callable[[IO[bytes], pa.Schema, Iterable[pa.Table]], None]] = {
    "parquet": _write_parquet,
    "csv": _write_csv,
    "jsonl": _write_json_lines,
}


def _ending(file: Location) -> str:
    return file.name.rpartition(".")[2].lower()


def require_new(file: Location) -> None:
    """Raise `UserError` unless `write` may write there."""
    if _ending(file) not in _WRITERS:
        raise UserError(f"{file} must end in .parquet, .csv or .jsonl")
    require_absent(file)


def write(file: Location, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    """Write the tables as they come, into a new file that appears when it is whole."""
    require_new(file)
    with file.writing() as out:
        _WRITERS[_ending(file)](out, schema, tables)
        require_absent(file)  # the tables may have taken hours
