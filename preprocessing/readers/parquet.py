"""Parquet and Arrow files, with the text in one of their columns. Hugging Face saves the latter."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from preprocessing.readers.head import Head
from preprocessing.readers.records import RECORDS_AT_ONCE, Records, field_among, no_such_field


def _may_be_text(kind: pa.DataType) -> bool:
    while hasattr(kind, "value_type"):  # a list, or a dictionary
        kind = kind.value_type
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null())


class _Columnar(Records):
    encoding = "utf-8"  # whatever --encoding says

    def _field(self, schema: pa.Schema) -> str:
        names = [column.name for column in schema if _may_be_text(column.type)]
        if not (field := field_among(names, self.settings.text_field)):
            raise no_such_field(names, self.settings.text_field)
        return field

    def _texts(self, batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Iterator[str]:
        field = self._field(schema)
        for batch in batches:
            for start in range(0, len(batch), RECORDS_AT_ONCE):
                yield from self.passages(batch[field].slice(start, RECORDS_AT_ONCE).to_pylist())


class Parquet(_Columnar):
    @classmethod
    def fits(cls, head: Head) -> bool:
        return head.data.startswith(b"PAR1\x15")

    def blocks(self) -> Iterator[str]:
        file = pq.ParquetFile(self.stream, buffer_size=2**20, pre_buffer=False)
        if file.metadata.num_rows:
            columns = [self._field(file.schema_arrow)]
            batches = file.iter_batches(batch_size=RECORDS_AT_ONCE, columns=columns)
            yield from self._texts(batches, file.schema_arrow)


class Arrow(_Columnar):
    @classmethod
    def fits(cls, head: Head) -> bool:
        return head.data.startswith((b"ARROW1\0\0", b"\xff\xff\xff\xff"))

    def blocks(self) -> Iterator[str]:
        if self.head.data.startswith(b"ARROW1"):
            file = pa.ipc.open_file(self.stream)
            batches = map(file.get_batch, range(file.num_record_batches))
            yield from self._texts(batches, file.schema)
        else:
            stream = pa.ipc.open_stream(self.stream)
            yield from self._texts(stream, stream.schema)
