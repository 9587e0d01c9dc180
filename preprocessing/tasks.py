"""The four tasks of `prepare`. Each holds one piece of text at a time and leaves a marker when it is done.

cut:    a group of files -> pieces of plain text
count:  a piece -> its own words and counts, and its tokens as ids into those words
merge:  one range of hash buckets over all pieces -> the frequent words among them
encode: a piece's tokens -> a shard with the vocabulary's ids
"""

import json
import lzma
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fire_dist import dataset, stored, tokenizer, vocabulary
from fire_dist.errors import UserError
from fire_dist.location import Location
from preprocessing import formats
from preprocessing.inputs import InputFile, streams
from preprocessing.settings import Preparation

BUCKETS = 64
_FOLD_ROWS = 500_000  # unmerged counts that a merge task lets pile up
_STORAGE_ERRORS = (PermissionError, TimeoutError, FileNotFoundError, ConnectionError)  # s3fs gives them no errno

Marker = dict[str, Any]


def _summed(counts: list[pa.Table]) -> pa.Table:
    totals = pa.concat_tables(counts).group_by("word", use_threads=False).aggregate([("count", "sum")])
    return pa.table({"word": totals["word"], "count": totals["count_sum"]})


@dataclass(frozen=True)
class Tasks:
    out: Location
    settings: Preparation
    piece_chars: int

    @property
    def work(self) -> Location:
        return self.out / "work"

    def marker(self, name: str) -> Location:
        return self.work / f"{name}.done"

    def _finish(self, name: str, facts: Marker) -> Marker:
        stored.put_json(self.marker(name), facts)
        return facts

    def finished(self, name: str) -> Marker:
        return json.loads(self.marker(name).read())

    def _require_shared(self) -> None:
        if not (self.work / "source.json").exists():
            raise UserError(f"the cluster's nodes do not share {self.out}: use a shared disk or an s3:// or gs:// URL")

    def _save(self, name: str, *batches: pa.RecordBatch) -> None:
        (self.work / name).write(stored.arrow_bytes(*batches, compression="lz4"))

    def _blocks(self, file: InputFile, dropped: Counter[str]) -> Iterator[tuple[str, str]]:
        """(format, text) for each block of a file."""
        try:
            # Decompressors cannot all rewind, so the file is opened once more to look at its head.
            for head, stream in zip(streams(file), streams(file), strict=True):
                name = formats.recognize(head.read(formats.HEAD_BYTES), file.url, self.settings)
                reader = formats.Reader(stream, self.settings, self.piece_chars // 8 + 1, dropped)
                for block in getattr(reader, name)():
                    yield from ((name, text) for text in formats.recut(block, self.piece_chars))
        except UserError as error:
            raise UserError(f"{file.url}: {error}") from error
        except UnicodeError as error:
            cure = "pass --encoding (such as cp1252 or utf-16); if it is compressed, give it the ending that says so"
            raise UserError(
                f"{file.url} is binary, or not {getattr(error, 'encoding', 'valid')} text: {cure}"
            ) from error
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowInvalid) as error:
            if getattr(error, "errno", None) or isinstance(error, _STORAGE_ERRORS):  # so finished work is kept
                raise
            raise UserError(
                f"{file.url} is truncated or unreadable ({error}): fetch it again, or check --format"
            ) from error

    def cut(self, job: tuple[str, list[InputFile]]) -> Marker:
        name, files = job
        self._require_shared()
        dropped: Counter[str] = Counter()
        pieces: list[tuple[str, str]] = []  # (name, format)
        texts: list[str] = []
        size, current = 0, ""

        def flush() -> None:
            pieces.append((f"{name}-{len(pieces):05d}", current))
            self._save(f"{pieces[-1][0]}.text", pa.record_batch({"text": ["".join(texts)]}))
            texts.clear()

        for file in files:
            for format, text in self._blocks(file, dropped):
                # A piece starts with a word, since what ends a sentence belongs with its last token.
                starts_with_word = bool(text[:1].strip()) and text[0] != tokenizer.SENTENCE_MARK
                is_full = size >= self.piece_chars and (starts_with_word or texts[-1].endswith("\n"))
                if texts and (format != current or is_full):
                    flush()
                    size = 0
                texts += [text] if text else []
                size, current = size + len(text), format
        flush()
        return self._finish(name, {"pieces": pieces, "dropped": dropped})

    def count(self, job: tuple[str, str]) -> Marker:
        piece, format = job
        self._require_shared()
        text = stored.arrow_batch((self.work / f"{piece}.text").read())["text"][0].as_py()
        tokens = tokenizer.tokenize(text, formats.tokenizer_kind(format))
        counts = pa.record_batch({"word": tokens.words, "count": np.bincount(tokens.ids, minlength=len(tokens.words))})
        buckets = np.array([zlib.crc32(word) % BUCKETS for word in tokens.words.cast(pa.binary()).to_pylist()])
        order = np.argsort(buckets, kind="stable")
        renumbered = np.argsort(order).astype(np.int32)
        members = np.split(order, buckets[order].searchsorted(np.arange(1, BUCKETS)))
        self._save(f"{piece}.counts", *(counts.take(rows) for rows in members))
        self._save(f"{piece}.tokens", pa.record_batch({"id": renumbered[tokens.ids], "end": tokens.ends}))
        sentences = int(np.count_nonzero(tokens.ends))
        facts = {"tokens": len(tokens.ids), "sentences": sentences, "words": len(order), "too_long": tokens.too_long}
        return self._finish(piece, facts)

    def merge(self, buckets: range, pieces: list[str], keep: pa.Array) -> tuple[pa.Table, int]:
        """The words of these buckets that are frequent or in `keep`, and how many others there are."""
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
        kept = totals.filter(
            pc.or_(pc.greater_equal(totals["count"], self.settings.min_count), pc.is_in(totals["word"], keep))
        )
        return kept, len(totals) - len(kept)

    def encode(self, job: tuple[str, str, int]) -> Marker:
        name, piece, index = job
        known = stored.arrow_batch((self.out / vocabulary.FILE).read())["word"]
        words = pa.ipc.open_file((self.work / f"{piece}.counts").read()).read_all()["word"]
        rows = pc.index_in(words, known).fill_null(0).to_numpy()
        tokens = stored.arrow_batch((self.work / f"{piece}.tokens").read())
        data = dataset.shard_bytes(rows[tokens["id"].to_numpy()], tokens["end"].to_numpy())
        return self._finish(name, stored.put(self.out / dataset.shard_name(index), data))
