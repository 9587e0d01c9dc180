"""The four tasks of `prepare`. Each holds one piece at a time, and leaves a marker when it is done.

cut:    a group of files, or a span of a large one -> pieces of plain text
count:  a piece -> its own words and counts, and its tokens as ids into those words
merge:  one range of hash buckets over all pieces -> the frequent words among them
encode: a piece's tokens -> a shard with the vocabulary's ids
"""

import json
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fire_dist.errors import UserError
from fire_dist.storage import arrow_files, dataset, stored
from fire_dist.storage.location import Location
from fire_dist.text import tokenizer
from preprocessing import pieces
from preprocessing.inputs import InputFile
from preprocessing.readers.formats import READERS
from preprocessing.settings import Preparation
from preprocessing.spans import Span

BUCKETS = 64
_WORK = "work"
_FOLD_ROWS = 500_000  # unmerged counts that a merge task lets pile up

Marker = dict[str, Any]
Group = list[InputFile | Span]


def _summed(counts: list[pa.Table]) -> pa.Table:
    by_word = pa.concat_tables(counts).group_by("word", use_threads=False)
    totals = by_word.aggregate([("count", "sum")])
    return pa.table({"word": totals["word"], "count": totals["count_sum"]})


def _buckets(words: pa.Array) -> np.ndarray:
    """Each word's hash bucket, the same in every process."""
    spellings = words.cast(pa.binary()).to_numpy(zero_copy_only=False)
    checksums = np.fromiter(map(zlib.crc32, spellings), np.uint32, len(words))
    return (checksums % BUCKETS).astype(np.uint8)  # which sorts in linear time


def source_file(out: Location) -> Location:
    """It says which input the work on a dataset is of."""
    return out / _WORK / "source.json"


@dataclass(frozen=True)
class Tasks:
    """The tasks of one dataset. The first element of a task's argument names its marker."""

    out: Location
    settings: Preparation
    piece_chars: int

    @property
    def work(self) -> Location:
        return self.out / _WORK

    def marker(self, name: str) -> Location:
        return self.work / f"{name}.done"

    def _finish(self, name: str, facts: Marker) -> Marker:
        stored.put_json(self.marker(name), facts)
        return facts

    def finished(self, name: str) -> Marker:
        return json.loads(self.marker(name).read())

    def _require_shared(self) -> None:
        if not source_file(self.out).exists():
            raise UserError(
                f"the cluster's nodes do not share {self.out}: use a shared disk or an s3:// or "
                "gs:// URL"
            )

    def _save(self, name: str, *batches: pa.RecordBatch) -> None:
        (self.work / name).write(arrow_files.to_bytes(*batches, compression="lz4"))

    def _load(self, name: str) -> pa.RecordBatch:
        return arrow_files.first_batch((self.work / name).read())

    def cut(self, task: tuple[str, Group]) -> Marker:
        name, files = task
        self._require_shared()
        dropped: Counter[str] = Counter()
        blocks = chain.from_iterable(
            pieces.blocks_of(file, self.settings, self.piece_chars, dropped) for file in files
        )
        written = []  # (name, format)
        for index, piece in enumerate(pieces.join(blocks, self.piece_chars)):
            piece_name = f"{name}-{index:05d}"
            self._save(f"{piece_name}.text", pa.record_batch({"text": [piece.text]}))
            written.append((piece_name, piece.format))
        return self._finish(name, {"pieces": written, "dropped": dropped})

    def count(self, task: tuple[str, str]) -> Marker:
        piece, format = task
        self._require_shared()
        text = self._load(f"{piece}.text")["text"][0].as_py()
        tokens = tokenizer.tokenize(text, READERS[format].tokenizer_kind)
        uses = np.bincount(tokens.ids, minlength=len(tokens.words))
        counts = pa.record_batch({"word": tokens.words, "count": uses})

        # A batch for each bucket, so that a merge task reads only its own.
        buckets = _buckets(tokens.words)
        order = np.argsort(buckets, kind="stable")
        by_bucket = np.split(order, buckets[order].searchsorted(np.arange(1, BUCKETS)))
        self._save(f"{piece}.counts", *(counts.take(rows) for rows in by_bucket))
        new_ids = np.argsort(order).astype(np.int32)[tokens.ids]
        self._save(f"{piece}.tokens", pa.record_batch({"id": new_ids, "end": tokens.ends}))
        facts = {
            "tokens": len(tokens.ids),
            "sentences": int(np.count_nonzero(tokens.ends)),
            "words": len(tokens.words),
            "too_long": tokens.too_long,
        }
        return self._finish(piece, facts)

    def merge(self, buckets: range, pieces: list[str], keep: pa.Array) -> tuple[pa.Table, int]:
        """The words of these buckets that are frequent or in `keep`, and the number of others."""
        pile: list[pa.Table] = []
        merged_rows = 0
        for piece in pieces:
            with (self.work / f"{piece}.counts").open() as file:
                reader = pa.ipc.open_file(file)
                pile.append(pa.Table.from_batches([reader.get_batch(bucket) for bucket in buckets]))
            if sum(map(len, pile)) > 2 * merged_rows + _FOLD_ROWS:  # doubling keeps the work linear
                pile = [_summed(pile)]
                merged_rows = len(pile[0])
        totals = _summed(pile)
        is_frequent = pc.greater_equal(totals["count"], self.settings.min_count)
        kept = totals.filter(pc.or_(is_frequent, pc.is_in(totals["word"], keep)))
        return kept, len(totals) - len(kept)

    def encode(self, task: tuple[str, str, int]) -> Marker:
        name, piece, index = task
        known = arrow_files.first_batch((self.out / arrow_files.VOCABULARY).read())["word"]
        words = pa.ipc.open_file((self.work / f"{piece}.counts").read()).read_all()["word"]
        rows = pc.index_in(words, known).fill_null(0).to_numpy()
        tokens = self._load(f"{piece}.tokens")
        shard = dataset.shard_bytes(rows[tokens["id"].to_numpy()], tokens["end"].to_numpy())
        return self._finish(name, stored.put(self.out / dataset.shard_name(index), shard))
