"""Arrow's file format, and a folder's vocabulary in it."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from fire_dist.storage.stored import Stored
from fire_dist.text.rules import Rules
from fire_dist.text.vocabulary import Vocabulary

VOCABULARY = "vocabulary.arrow"


def to_bytes(*batches: pa.RecordBatch, compression: str | None = None) -> bytes:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with pa.ipc.new_file(sink, batches[0].schema, options=options) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return sink.getvalue().to_pybytes()


def first_batch(data: bytes | pa.Buffer) -> pa.RecordBatch:
    return pa.ipc.open_file(data).get_batch(0)


def batches(data: bytes | pa.Buffer) -> list[pa.RecordBatch]:
    file = pa.ipc.open_file(data)
    return list(map(file.get_batch, range(file.num_record_batches)))


def vocabulary_bytes(vocabulary: Vocabulary, compressed: bool = False) -> bytes:
    words = pa.array(vocabulary.words, pa.string())
    batch = pa.record_batch({"word": words, "count": vocabulary.counts})
    return to_bytes(batch, compression="zstd" if compressed else None)


def vocabulary_of(data: bytes | pa.Buffer, tokenizer: Mapping[str, Any]) -> Vocabulary:
    batch = first_batch(data)
    return Vocabulary(batch["word"].to_pylist(), batch["count"].to_numpy(), Rules.of(tokenizer))


def read_vocabulary(folder: Stored) -> Vocabulary:
    return vocabulary_of(folder.read(VOCABULARY), folder["tokenizer"])
