"""Files in memory, and a dataset from one."""

import io
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq

from preprocessing.prepare import prepare
from preprocessing.settings import Preparation


def prepared(folder, name, data, piece_chars=8_000_000, **settings):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return prepare(
        [folder / name],
        folder / "out",
        Preparation(**{"min_count": 1} | settings),
        piece_chars=piece_chars,
    )


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def parquet(**columns):
    data = io.BytesIO()
    pq.write_table(pa.table(columns), data)
    return data.getvalue()


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)
