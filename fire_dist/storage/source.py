"""The text behind a dataset's tokens, as it was written, and the documents that it is in.

Beside each shard lie two files. One has its text in compressed blocks, each with the spans of its
tokens, so that a sentence costs one block. The other lists its documents.
"""

from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fire_dist.errors import UserError
from fire_dist.storage import arrow_files
from fire_dist.storage.dataset import Dataset, source_names
from fire_dist.storage.model_folder import Contents
from fire_dist.text import documents, quoting
from fire_dist.text.masks import utf_8
from fire_dist.text.quoting import Written
from fire_dist.text.tokenizer import SENTENCE_END

BLOCK_TOKENS = 16_384
_PLACES = ["token", "start", "record"]
_CACHED = 8


def _packed(spans: np.ndarray) -> bytes:
    """Return each token's gap and length, byte plane by byte plane, which compresses well."""
    steps = np.ediff1d(spans, to_begin=spans[0, 0]).astype("<i4", copy=False)
    return steps.view(np.uint8).reshape(-1, 8).T.tobytes()


def _unpacked(data: bytes) -> np.ndarray:
    steps = np.frombuffer(data, np.uint8).reshape(8, -1).T.copy().view("<i4")
    return steps.cumsum().reshape(-1, 2)


def text_bytes(parts: pa.Array, spans: np.ndarray) -> bytes:
    """Return the file of a shard's text, given in parts. A block begins with its first token."""
    text = np.frombuffer(utf_8(parts), np.uint8)
    firsts = range(0, len(spans), BLOCK_TOKENS)
    starts = np.append(0, spans[firsts[1:], 0])
    # A character starts as many bytes further on as there are continuation bytes before it.
    continuing = np.flatnonzero(text.view(np.int8) < -64)
    in_bytes = starts + (continuing - np.arange(len(continuing))).searchsorted(starts, "right")
    bounds = pa.py_buffer(np.append(in_bytes, len(text)).astype(np.int32))
    blocks = pa.record_batch(
        {
            "start": starts.astype(np.int64),
            "text": pa.StringArray.from_buffers(len(starts), bounds, pa.py_buffer(text)),
            "spans": [
                _packed(spans[first : first + BLOCK_TOKENS] - spans.dtype.type(start))
                for first, start in zip(firsts, starts, strict=True)
            ],
        }
    )
    return arrow_files.to_bytes(
        *(blocks[i : i + 1] for i in range(len(blocks))), compression="zstd"
    )


def with_first_tokens(table: pa.Table, spans: np.ndarray) -> pa.Table:
    """Give documents the column `token`, the place of their first one. Drop those with none."""
    firsts = spans[:, 0].searchsorted(table["start"].to_numpy())
    has_tokens = np.diff(firsts, append=len(spans)) > 0
    return table.append_column("token", pa.array(firsts)).filter(has_tokens)


def documents_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        compression="zstd",
        use_dictionary=[name for name in table.column_names if name not in _PLACES],
        column_encoding=dict.fromkeys(_PLACES, "DELTA_BINARY_PACKED"),
        write_statistics=False,
    )
    return sink.getvalue().to_pybytes()


class Source:
    """The text of a dataset. If none is stored, its tokens stand in, and it has no documents."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.types: documents.Types = dataset.stored["columns"]
        self._origins = np.cumsum([0, *dataset.stored["shard_characters"]])  # of each shard's text
        self._block = lru_cache(_CACHED)(self._read_block)
        self.documents = lru_cache(_CACHED)(self._read_documents)

    def _read_block(self, shard: int, index: int) -> Written:
        file = pa.ipc.open_file(self.dataset.mapped(source_names(shard)[0]))
        start, text, spans = (column[0].as_py() for column in file.get_batch(index).columns)
        return Written(text, _unpacked(spans), int(self._origins[shard]) + start)

    def _read_documents(self, shard: int) -> pa.Table:
        """Return a shard's documents. Their `token` and `start` count from the dataset's start."""
        file = pq.ParquetFile(self.dataset.mapped(source_names(shard)[1]))
        table = documents.shifted(file.read(use_threads=False), "start", int(self._origins[shard]))
        return documents.shifted(table, "token", int(self.dataset.starts[shard]))

    def document_starts(self, shard: int) -> np.ndarray:
        """Return the first place of each of a shard's documents, or else of its passages."""
        if self.dataset.has_source:
            return self.documents(shard)["token"].to_numpy()
        return self.dataset.shard(shard).passage_bounds[:-1] + self.dataset.starts[shard]

    def _of_tokens(self, start: int, stop: int) -> Written:
        known = self.dataset.vocabulary.words
        words = [known[row] for row in self.dataset.read(start, stop, 0)[0].tolist()]
        lengths = np.array([len(word) for word in words])
        stops = np.cumsum(lengths + 1) - 1
        return Written(" ".join(words), np.stack([stops - lengths, stops], 1))

    def read(self, start: int, stop: int) -> Written:
        """Return the tokens [start, stop) in their text, which may go on before and after them."""
        if not self.dataset.has_source:
            return self._of_tokens(start, stop)
        texts, spans, origins = [], [], []
        while start < stop:
            shard = self.dataset.shard_of(start)
            index, skipped = divmod(start - int(self.dataset.starts[shard]), BLOCK_TOKENS)
            block = self._block(shard, index)
            texts.append(block.text)
            origins.append(block.origin)
            spans.append(block.spans[skipped : skipped + stop - start] + block.origin - origins[0])
            start += len(spans[-1])
        return Written("".join(texts), np.concatenate(spans), origins[0])

    def _quoted_in_block(self, places: np.ndarray) -> pa.Table:
        start = max(int(places[0]) - quoting.SENTENCE_REACH, 0)
        stop = min(int(places[-1]) + quoting.SENTENCE_REACH + 1, self.dataset.tokens)
        written, (_, is_end) = self.read(start, stop), self.dataset.read(start, stop, SENTENCE_END)
        columns = written.in_sentences(places - start, is_end)
        if not self.dataset.has_source:
            return pa.table(columns)
        spans = written.spans[places - start] + written.origin
        its_documents = self.documents(self.dataset.shard_of(places[0]))
        return pa.table(columns | quoting.in_documents(its_documents, self.types, spans))

    def quoted(self, places: np.ndarray) -> pa.Table:
        """Return a table of the uses at some places [uses], in their order, with no senses."""
        order = np.argsort(places, kind="stable")
        shards = self.dataset.starts.searchsorted(places[order], "right") - 1
        blocks = places[order] - (places[order] - self.dataset.starts[shards]) % BLOCK_TOKENS
        groups = np.split(places[order], np.flatnonzero(np.diff(blocks)) + 1) if len(places) else []
        parts = [quoting.schema(self.types).empty_table(), *map(self._quoted_in_block, groups)]
        return pa.concat_tables(parts, promote_options="default").take(np.argsort(order))

    def sentences(self, places: np.ndarray) -> pa.Array:
        """Return the whole sentence at each of the places."""
        context = self.quoted(places).select(quoting.CONTEXT).columns
        return pc.binary_join_element_wise(*context, "").combine_chunks()


def source_of(model: Contents) -> Source:
    """Open the corpus that a model was trained on. Raises `UserError` if that is not at hand."""
    if not model.dataset:
        raise UserError("a model holds no text: open the run that trained it")
    dataset = Dataset(model.dataset)
    if dataset.fingerprint != model.history.get("fingerprint"):
        raise UserError(f"{dataset.folder} no longer holds the text of this model")
    return Source(dataset)
