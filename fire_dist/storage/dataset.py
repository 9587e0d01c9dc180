"""A prepared corpus: Arrow shards of token ids, read through memory maps."""

import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from fire_dist.errors import DamagedError
from fire_dist.storage import arrow_files, shard_cache, stored
from fire_dist.storage.location import Location, PathLike
from fire_dist.text import windows
from fire_dist.text.tokenizer import PASSAGE_END
from fire_dist.text.vocabulary import Vocabulary

Text = tuple[np.ndarray, np.ndarray]  # token ids [n] int32, and whether a context ends after each

_DOWNLOADS = 8  # at once


@dataclass(frozen=True)
class Shard:
    tokens: np.ndarray  # [tokens] int32
    offsets: np.ndarray  # [sentences + 1] int64
    ends: np.ndarray  # [sentences] uint8: what follows each; 0 if it goes on in the next shard

    @property
    def token_ends(self) -> np.ndarray:
        """What kind of end follows each token, or 0: [tokens] uint8"""
        ends = np.zeros(len(self.tokens), np.uint8)
        ends[self.offsets[1:] - 1] = self.ends
        return ends

    @cached_property
    def passage_bounds(self) -> np.ndarray:
        """Where its passages start, and where the last stops."""
        inner = self.offsets[1:-1][self.ends[:-1] == PASSAGE_END]
        return np.concatenate([[0], inner, self.offsets[-1:]])


def shard_name(index: int) -> str:
    return f"shards/{index:06d}.arrow"


def source_names(index: int) -> tuple[str, str]:
    """Return the files of a shard's text, and of its documents."""
    return f"source/{index:06d}.arrow", f"source/{index:06d}.parquet"


def shard_bytes(ids: np.ndarray, ends: np.ndarray) -> bytes:
    """Return a shard, with a row for each sentence, from the tokeniser's `ids` and `ends` [n]."""
    is_last = ends > 0
    is_last[-1:] = True
    last_tokens = np.flatnonzero(is_last)
    offsets = np.append(0, last_tokens + 1)
    sentences = pa.LargeListArray.from_arrays(offsets, pa.array(ids, pa.int32()))
    return arrow_files.to_bytes(pa.record_batch({"tokens": sentences, "end": ends[last_tokens]}))


def is_dataset(folder: Location) -> bool:
    """Return whether a folder is a dataset, even one whose manifest is damaged."""
    has_its_files = all((folder / name).exists() for name in (arrow_files.VOCABULARY, "shards"))
    return has_its_files or stored.looks_ours(folder / stored.MANIFEST)


class Dataset:
    """The shards in the folder at `path`, as one long sequence of tokens."""

    def __init__(self, path: PathLike) -> None:
        self.stored = stored.Stored.open(Location(path), "dataset")
        self.folder = self.stored.folder
        self.fingerprint: str = self.stored["fingerprint"]
        self.tokenizer: dict[str, Any] = self.stored["tokenizer"]
        self.starts = np.cumsum([0, *self.stored["shard_tokens"]], dtype=np.int64)  # [shards + 1]
        self.tokens = int(self.starts[-1])
        self.shard_count = len(self.starts) - 1
        self.has_source = bool(self.stored["shard_characters"])
        self._shards: dict[int, Shard] = {}
        self._mapped: dict[str, pa.Buffer] = {}
        self._fetching = threading.Lock()  # or the threads that want a shard would each download it

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self.folder,)  # a worker maps the shards itself

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return arrow_files.vocabulary_of(self.mapped(arrow_files.VOCABULARY), self.tokenizer)

    @property
    def report(self) -> dict[str, Any]:
        """How the files were read and what was found, as far as the manifest says."""
        keys = "layouts", "passed_over", "collocations"
        return {key: self.stored[key] for key in keys if key in self.stored.manifest}

    def info(self) -> dict[str, Any]:
        keys = "tokens", "sentences", "vocab_size", "min_count", "dropped"
        return {
            "kind": "dataset",
            **{key: self.stored[key] for key in keys},
            "shards": self.shard_count,
            "fingerprint": self.fingerprint,
            "tokenizer": self.tokenizer,
            "has_source": self.has_source,
            "columns": self.stored["columns"],
            **self.report,
        }

    def check_sizes(self) -> None:
        """Find missing and truncated shards from one listing. Checksums wait for the first read."""
        listing = self.folder.fs.find((self.folder / "shards").url, detail=True)
        sizes = {path.rpartition("/")[2]: entry["size"] for path, entry in listing.items()}
        for name in map(shard_name, range(self.shard_count)):
            file = self.folder / name
            if sizes.get(file.name) != self.stored["files"][name]["bytes"]:
                raise stored.damaged(file, self.folder, "missing or truncated")

    def shard_of(self, place: int) -> int:
        """Return the index of the shard that has a token."""
        return int(self.starts.searchsorted(place, "right")) - 1

    def shard(self, index: int) -> Shard:
        if index not in self._shards:
            batch = arrow_files.first_batch(self.mapped(shard_name(index)))
            sentences = batch["tokens"]
            self._shards[index] = Shard(
                sentences.values.to_numpy(), sentences.offsets.to_numpy(), batch["end"].to_numpy()
            )
        return self._shards[index]

    def fetch(self, indices: Iterable[int]) -> None:
        """Get these shards ready to be read. A bucket's are downloaded several at a time."""
        if not self.folder.is_local and (missing := set(indices) - self._shards.keys()):
            with self._fetching, ThreadPoolExecutor(_DOWNLOADS) as threads:
                list(threads.map(self.shard, missing))

    def mapped(self, name: str) -> pa.Buffer:
        """Map one of its files into memory, and check it. A bucket's is copied to the cache."""
        if name not in self._mapped:
            try:
                self._mapped[name] = self._map(name)
            except (DamagedError, FileNotFoundError) as error:
                raise stored.damaged(
                    self.folder / name, self.folder, "missing or damaged"
                ) from error
        return self._mapped[name]

    def hold(self) -> None:
        """Map all its files, so that this object can read them after they are deleted."""
        for name in self.stored["files"]:
            self.mapped(name)

    def _map(self, name: str) -> pa.Buffer:
        file = self.folder / name
        if file.is_local:
            return self._checked(name, file)
        copy = shard_cache.copy_of(self.stored["files"][name])
        with suppress(FileNotFoundError, DamagedError):
            return self._checked(name, copy)
        data = self.stored.read(name)
        copy.write(data)
        shard_cache.trim()
        with suppress(FileNotFoundError):
            return self._checked(name, copy)
        return pa.py_buffer(data)  # the cache had no room for it

    def _checked(self, name: str, file: Location) -> pa.Buffer:
        with pa.memory_map(file.url) as mapped:
            data = mapped.read_buffer()
        self.stored.verify(name, data)
        return data

    def read(self, start: int, stop: int, end: int) -> Text:
        """Read a stretch of the corpus.

        Args:
            start, stop: The places of its first token, and of the one after its last.
            end: The weakest end to report: the tokeniser's `SENTENCE_END` or `PASSAGE_END`.

        Returns:
            Token ids [n] int32, and whether such an end follows each [n]. One follows the last.
        """
        tokens = np.empty(stop - start, np.int32)
        is_end = np.zeros(stop - start, bool)
        for index in range(self.shard_of(start), self.starts.searchsorted(stop)):
            shard = self.shard(index)
            shift = int(self.starts[index]) - start  # from a place in the shard to one in `tokens`
            low = max(-shift, 0)
            high = min(len(tokens) - shift, len(shard.tokens))
            tokens[low + shift : high + shift] = shard.tokens[low:high]
            sentence_stops = shard.offsets[1:]
            inside = slice(*sentence_stops.searchsorted([low, high], "right"))
            stops = sentence_stops[inside][shard.ends[inside] >= end]
            is_end[stops + (shift - 1)] = True
        is_end[-1:] = True
        return tokens, is_end

    def windows(self, places: np.ndarray) -> np.ndarray:
        """Return the tokens [uses, 2 REACH + 1] around some places, as far as their shards go."""
        found = np.empty((len(places), len(windows.OFFSETS)), np.int32)
        order = np.argsort(places)
        edges = places[order].searchsorted(self.starts)
        indices = np.flatnonzero(np.diff(edges)).tolist()
        self.fetch(indices)
        for index in indices:
            shard, inside = self.shard(index), order[edges[index] : edges[index + 1]]
            local = places[inside] - self.starts[index]
            found[inside] = windows.windows_in(shard.tokens, shard.passage_bounds, local)
        return found
