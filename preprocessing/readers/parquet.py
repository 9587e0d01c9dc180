"""Parquet and Arrow files, with the text in one of their columns. Hugging Face saves the latter."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fire_dist.text.records import RECORDS_AT_ONCE, field_among, no_such_field
from preprocessing.readers.base import Records
from preprocessing.readers.head import Head


def _may_be_text(kind: pa.DataType) -> bool:
    while hasattr(kind, "value_type"):  # a list, or a dictionary
        kind = kind.value_type
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null())


def _has_bytes(kind: pa.DataType) -> bool:
    """Return whether a column holds such things as pictures, which say nothing of a document."""
    return "binary" in str(kind)


class _Columnar(Records):
    encoding = "utf-8"  # whatever --encoding says

    def _columns(self, schema: pa.Schema) -> list[str]:
        """Return the columns to read: the text, and those that are kept with it."""
        names = [column.name for column in schema if _may_be_text(column.type)]
        if not (field := field_among(names, self.settings.text_field)):
            raise no_such_field(names, self.settings.text_field)
        kept = [column.name for column in schema if not _has_bytes(column.type)]
        return kept if self.settings.source else [field]

    def _rows(self, batches: Iterable[pa.RecordBatch]) -> Iterator[dict[str, Any]]:
        for batch in batches:
            chosen = batch.select(self._columns(batch.schema))
            for start in range(0, len(batch), RECORDS_AT_ONCE):
                yield from chosen.slice(start, RECORDS_AT_ONCE).to_pylist()


class Parquet(_Columnar):
    @classmethod
    def fits(cls, head: Head) -> bool:
        return head.data.startswith(b"PAR1\x15")

    def records(self) -> Iterator[dict[str, Any]]:
        file = pq.ParquetFile(self.stream, buffer_size=2**20, pre_buffer=False)
        if file.metadata.num_rows:
            columns = self._columns(file.schema_arrow)
            yield from self._rows(file.iter_batches(batch_size=RECORDS_AT_ONCE, columns=columns))


class Arrow(_Columnar):
    @classmethod
    def fits(cls, head: Head) -> bool:
        return head.data.startswith((b"ARROW1\0\0", b"\xff\xff\xff\xff"))

    def records(self) -> Iterator[dict[str, Any]]:
        if self.head.data.startswith(b"ARROW1"):
            file = pa.ipc.open_file(self.stream)
            return self._rows(map(file.get_batch, range(file.num_record_batches)))
        return self._rows(pa.ipc.open_stream(self.stream))
