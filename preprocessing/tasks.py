"""The tasks of `prepare`. Each holds one piece at a time, and leaves a marker when it is done.

cut:    a group of files, or a span of a large one -> pieces of text, with their documents
count:  a piece -> its own words and counts, and its tokens as ids into those words
merge:  one range of hash buckets over all pieces -> the frequent words among them
encode: a piece's tokens -> a shard with the vocabulary's ids, and its source

Phrases add three, before a second merge:

pair:   a piece's tokens -> the counts of its pairs of neighbours
score:  one range of hash buckets over all pieces -> the collocations among those pairs
join:   a piece's tokens -> a new piece, in which each phrase is one token
"""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fire_dist.errors import DamagedError, UserError
from fire_dist.storage import arrow_files, dataset, source, stored
from fire_dist.storage.location import Location
from fire_dist.text import tokenizer
from fire_dist.text.documents import Types, common_types
from fire_dist.text.phrases import Phrases
from fire_dist.text.rules import NLTK_VERSION, VERSION, Kind, Rules
from fire_dist.text.stretch import Stretch, documents_of
from fire_dist.text.tokenizer import Tokens
from preprocessing import collocations, pieces
from preprocessing.inputs import InputFile
from preprocessing.settings import Preparation
from preprocessing.spans import Position, Span
from preprocessing.survey import Survey

BUCKETS = 64
SINGLE_WORDS, PHRASES = "single-words", "phrases"  # files that the tasks for phrases read
WORK = "work"
BEGUN = "begun"  # the first working file to be written, and the first to be removed
_FOLD_ROWS = 500_000  # unmerged counts that a merge task collects before it sums them

Marker = dict[str, Any]
Group = list[InputFile | Span]


def _summed(counts: list[pa.Table]) -> pa.Table:
    by_word = pa.concat_tables(counts).group_by("word", use_threads=False)
    totals = by_word.aggregate([("count", "sum")])
    return pa.table({"word": totals["word"], "count": totals["count_sum"]})


def _buckets(words: pa.Array) -> np.ndarray:
    """Return each word's hash bucket, which is the same in every process."""
    spellings = words.cast(pa.binary()).to_numpy(zero_copy_only=False)
    checksums = np.fromiter(map(zlib.crc32, spellings), np.uint32, len(words))
    return (checksums % BUCKETS).astype(np.uint8)  # which sorts in linear time


def rules_of(settings: Preparation) -> Rules:
    """Return the tokeniser's rules for these settings."""
    has_phrases = settings.phrases or bool(settings.phrase_list)
    version = NLTK_VERSION if settings.tokenizer == "nltk" else VERSION
    lowercase = not settings.keep_case
    return Rules("nltk", lowercase, version, settings.language, has_phrases, settings.lemmas)


@dataclass(frozen=True)
class Tasks:
    """The tasks of one dataset. The first element of a task's argument names its marker."""

    out: Location
    settings: Preparation
    rules: Rules  # each piece replaces their `kind` with its own
    piece_chars: int
    checksum: str  # of the input. It begins each working file's name, and so marks it as ours

    def file(self, name: str) -> Location:
        """Return where a working file lies."""
        return self.out / WORK / f"{self.checksum}-{name}"

    def marker(self, name: str) -> Location:
        return self.file(f"{name}.done")

    def _finish(self, name: str, facts: Marker) -> Marker:
        stored.put_json(self.marker(name), facts)
        return facts

    def finished(self, name: str) -> Marker:
        """Read the marker of a finished task."""
        with self._opened(f"{name}.done") as file:
            return json.load(file)

    @contextmanager
    def _opened(self, name: str) -> Iterator[IO[bytes]]:
        """Open an earlier task's file. Raise `DamagedError` if it is missing or corrupt."""
        try:
            with self.file(name).open() as file:
                yield file
        except Exception as error:
            if isinstance(error, FileNotFoundError | ValueError) or pieces.is_bad_content(error):
                raise DamagedError(
                    f"{self.file(name)} is damaged: run the same command again, which starts over"
                ) from error
            raise

    def _require_shared(self) -> None:
        if not self.file(BEGUN).exists():
            raise UserError(
                f"the cluster's nodes do not share {self.out}: use a shared disk or an s3:// or "
                "gs:// URL"
            )

    def save(self, name: str, *batches: pa.RecordBatch) -> None:
        self.file(name).write(arrow_files.to_bytes(*batches, compression="lz4"))

    def _load(self, name: str) -> pa.RecordBatch:
        with self._opened(name) as file:
            return arrow_files.first_batch(file.read())

    def _save_piece(self, name: str, parts: list[Stretch]) -> Types:
        """Save its text, and what differs of it as written. Return the types of its columns."""
        is_kept = self.settings.source
        texts = {
            "text": [part.text for part in parts],
            "written": [
                each.written if is_kept and each.written != each.text else None for each in parts
            ],
        }
        self.save(f"{name}.text", pa.record_batch(texts, pa.schema(dict.fromkeys(texts, "string"))))
        documents, types = documents_of(parts)
        if is_kept:
            self.save(f"{name}.documents", *documents.to_batches())
        return types

    def cut(self, task: tuple[str, Group]) -> Marker:
        name, files = task
        self._require_shared()
        reading = pieces.Reading(self.settings, self.rules, self.piece_chars, Survey())
        blocks = chain.from_iterable(map(reading.of, files))
        kinds, types, end = {}, [], Position()
        for index, piece in enumerate(pieces.join(blocks, self.piece_chars)):
            types.append(self._save_piece(piece_name := f"{name}-{index:05d}", piece))
            kinds[piece_name] = piece[0].kind
            for part in piece if isinstance(files[0], Span) else ():
                end = end.then(Position.of(part.written))
        facts = {"pieces": kinds, "columns": common_types(types), "end": end}
        return self._finish(name, facts | {"survey": vars(reading.survey)})

    def _save_counts(self, name: str, counts: pa.RecordBatch, buckets: np.ndarray) -> np.ndarray:
        """Save a batch per bucket, so that a merge reads only its own. Return the rows' order."""
        order = np.argsort(buckets, kind="stable")
        by_bucket = np.split(order, buckets[order].searchsorted(np.arange(1, BUCKETS)))
        self.save(f"{name}.counts", *(counts.take(rows) for rows in by_bucket))
        return order

    def _save_source(self, name: str, piece: str, texts: pa.RecordBatch, spans: np.ndarray) -> int:
        """Save a piece's text as its shard will have it, and return its length."""
        written = pc.coalesce(texts["written"], texts["text"])
        self.file(f"{name}.source").write(source.text_bytes(written, spans))
        documents = pa.table(self._load(f"{piece}.documents"))
        self.save(f"{name}.firsts", *source.with_first_tokens(documents, spans).to_batches())
        return pc.sum(pc.utf8_length(written)).as_py()

    def _save_tokens(
        self, name: str, piece: str, tokens: Tokens, texts: pa.RecordBatch | None
    ) -> Marker:
        """Save tokens and their counts, and with the piece's `texts`, its source."""
        uses = np.bincount(tokens.ids, minlength=len(tokens.words))
        counts = pa.record_batch({"word": tokens.words, "count": uses})
        order = self._save_counts(name, counts, _buckets(tokens.words))
        columns = {"id": np.argsort(order).astype(np.int32)[tokens.ids], "end": tokens.ends}
        facts = {
            "piece": piece,
            "tokens": len(tokens.ids),
            "sentences": int(np.count_nonzero(tokens.ends)),
            "words": len(tokens.words),
            "too_long": tokens.too_long,
        }
        if tokens.spans is not None and texts is None:
            columns |= {"start": tokens.spans[:, 0], "stop": tokens.spans[:, 1]}
        elif tokens.spans is not None and len(tokens.ids):
            facts["characters"] = self._save_source(name, piece, texts, tokens.spans)
        self.save(f"{name}.tokens", pa.record_batch(columns))
        return self._finish(name, facts)

    def _tokens(self, piece: str) -> Tokens:
        with self._opened(f"{piece}.counts") as file:
            words = pa.ipc.open_file(file.read()).read_all()["word"].combine_chunks()
        ids, ends, *spans = (column.to_numpy() for column in self._load(f"{piece}.tokens").columns)
        return Tokens(words, ids, ends, spans=np.stack(spans, 1) if spans else None)

    def count(self, task: tuple[str, Kind]) -> Marker:
        piece, kind = task
        self._require_shared()
        texts = self._load(f"{piece}.text")
        tokens = tokenizer.tokenize(
            texts["text"], replace(self.rules, kind=kind), self.settings.source
        )
        return self._save_tokens(piece, piece, tokens, None if self.rules.phrases else texts)

    def _totals(self, buckets: range, names: list[str]) -> pa.Table:
        """Return the counts in these buckets, summed over all pieces."""
        pile: list[pa.Table] = []
        merged_rows = 0
        for name in names:
            with self._opened(f"{name}.counts") as file:
                reader = pa.ipc.open_file(file)
                pile.append(pa.Table.from_batches([reader.get_batch(bucket) for bucket in buckets]))
            if sum(map(len, pile)) > 2 * merged_rows + _FOLD_ROWS:  # doubling keeps the work linear
                pile = [_summed(pile)]
                merged_rows = len(pile[0])
        return _summed(pile)

    def merge(
        self, buckets: range, pieces: list[str], keep: pa.Array, min_count: int
    ) -> tuple[pa.Table, int]:
        """Return these buckets' words that are frequent or in `keep`, and the number of others."""
        totals = self._totals(buckets, pieces)
        is_frequent = pc.greater_equal(totals["count"], min_count)
        kept = totals.filter(pc.or_(is_frequent, pc.is_in(totals["word"], keep)))
        return kept, len(totals) - len(kept)

    def _rows(self, tokens: Tokens, known: pa.Array) -> np.ndarray:
        return pc.index_in(tokens.words, known).fill_null(0).to_numpy()[tokens.ids]

    def pair(self, task: tuple[str, str]) -> Marker:
        name, piece = task
        tokens, known = self._tokens(piece), self._load(SINGLE_WORDS)["word"]
        counts = collocations.pair_counts(self._rows(tokens, known), tokens.ends, known)
        buckets = counts["word"].to_numpy() % 1_000_003 % BUCKETS  # by both words
        self._save_counts(name, counts, buckets.astype(np.uint8))
        return self._finish(name, {"words": len(counts)})

    def score(self, buckets: range, pieces: list[str]) -> collocations.Pairs:
        counts = self._load(SINGLE_WORDS)["count"].to_numpy()
        limits = self.settings.min_count_for(int(counts.sum())), self.settings.phrase_threshold
        return collocations.strong_pairs(self._totals(buckets, pieces), counts, *limits)

    def join(self, task: tuple[str, str]) -> Marker:
        name, piece = task
        phrases = Phrases(self._load(PHRASES)["phrase"].to_pylist())
        return self._save_tokens(
            name, piece, phrases.join(self._tokens(piece)), self._load(f"{piece}.text")
        )

    def encode(self, task: tuple[str, str, int, Position]) -> Marker:
        """Write a shard and its source, and return their receipts by name."""
        name, piece, index, position = task
        known = arrow_files.first_batch((self.out / arrow_files.VOCABULARY).read())["word"]
        tokens = self._tokens(piece)
        files = {
            dataset.shard_name(index): dataset.shard_bytes(self._rows(tokens, known), tokens.ends)
        }
        if self.settings.source:
            documents = pa.table(self._load(f"{piece}.firsts"))
            text_name, documents_name = dataset.source_names(index)
            files[documents_name] = source.documents_bytes(
                position.applied(documents) if any(position) else documents
            )
            with self._opened(f"{piece}.source") as file:
                files[text_name] = file.read()
                pa.ipc.open_file(files[text_name])  # which finds a truncated one
        return self._finish(
            name, {key: stored.put(self.out / key, data) for key, data in files.items()}
        )
