"""Parquet, with the text in one of its columns."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from fire_dist.errors import UserError
from preprocessing.readers.base import Reader

_RECORDS_AT_ONCE = 256


def _may_be_text(kind: pa.DataType) -> bool:
    strings = pa.string(), pa.large_string(), pa.string_view()
    return kind in strings or pa.types.is_dictionary(kind)


class Parquet(Reader):
    signature = r"\APAR1\x15"

    def blocks(self) -> Iterator[str]:
        field = self.settings.text_field
        file = pq.ParquetFile(self.stream, buffer_size=2**20, pre_buffer=False)
        columns = [column.name for column in file.schema_arrow if _may_be_text(column.type)]
        if field not in columns:
            raise UserError(
                f"it has no text column {field!r}: pass one of {columns} as --text-field"
            )
        for batch in file.iter_batches(batch_size=_RECORDS_AT_ONCE, columns=[field]):
            yield self.passages(batch[field].to_pylist())
