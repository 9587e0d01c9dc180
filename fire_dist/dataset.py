"""A prepared corpus: Arrow shards of token ids, read through memory maps."""

from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fire_dist import stored
from fire_dist.errors import DamagedError
from fire_dist.location import Location, PathLike, cache_folder
from fire_dist.vocabulary import Vocabulary

_CURE = "run fire-dist prepare again to rebuild it"


class Shard(NamedTuple):
    tokens: np.ndarray  # [tokens] int32
    offsets: np.ndarray  # [sentences + 1] int64
    ends: np.ndarray  # [sentences] uint8: what follows each; 0 if it goes on in the next shard


def shard_name(index: int) -> str:
    return f"shards/{index:06d}.arrow"


def shard_bytes(ids: np.ndarray, ends: np.ndarray) -> bytes:
    """One row for each sentence, from the tokenizer's `ids` and `ends`."""
    last_tokens = np.append(np.flatnonzero(ends[:-1]), len(ids) - 1) if len(ids) else np.zeros(0, np.int64)
    sentences = pa.LargeListArray.from_arrays(np.append(0, last_tokens + 1), pa.array(ids, pa.int32()))
    return stored.arrow_bytes(pa.record_batch({"tokens": sentences, "end": ends[last_tokens]}))


class Dataset:
    """The shards as one long sequence of tokens."""

    def __init__(self, path: PathLike) -> None:
        self.stored = stored.Stored.open(Location(path), "dataset")
        self.folder = self.stored.folder
        self.fingerprint: str = self.stored["fingerprint"]
        self.tokenizer: dict[str, Any] = self.stored["tokenizer"]
        self.starts = np.cumsum([0, *self.stored["shard_tokens"]], dtype=np.int64)  # [shards + 1]
        self.tokens = int(self.starts[-1])
        self.shard_count = len(self.starts) - 1
        self._mapped: dict[int, Shard] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self.folder,)  # a worker maps the shards itself

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.read(self.stored)

    def info(self) -> dict[str, Any]:
        facts = {key: self.stored[key] for key in ("tokens", "sentences", "vocab_size", "min_count", "dropped")}
        return {"kind": "dataset", **facts, "shards": self.shard_count, "fingerprint": self.fingerprint}

    def check_sizes(self) -> None:
        """Find missing and truncated shards from one listing. Checksums are compared when a shard is first read."""
        listing = self.folder.fs.find((self.folder / "shards").url, detail=True)
        sizes = {"shards/" + path.rpartition("/")[2]: entry["size"] for path, entry in listing.items()}
        for name in map(shard_name, range(self.shard_count)):
            if sizes.get(name) != self.stored["files"][name]["bytes"]:
                raise DamagedError(f"{self.folder / name} is missing or truncated: {_CURE}")

    def shard(self, index: int) -> Shard:
        if index not in self._mapped:
            try:
                batch = stored.arrow_batch(self._map(shard_name(index)))
            except (DamagedError, FileNotFoundError) as error:
                raise DamagedError(f"{self.folder / shard_name(index)} is missing or damaged: {_CURE}") from error
            sentences = batch["tokens"]
            self._mapped[index] = Shard(
                sentences.values.to_numpy(), sentences.offsets.to_numpy(), batch["end"].to_numpy()
            )
        return self._mapped[index]

    def _map(self, name: str) -> pa.Buffer:
        file = self.folder / name
        if file.is_local:
            return self._checked(name, file)
        copy = cache_folder() / "shards" / stored.digest(self.stored["files"][name])
        with suppress(FileNotFoundError, DamagedError):
            return self._checked(name, copy)
        copy.write(self.stored.read(name))
        return self._checked(name, copy)

    def _checked(self, name: str, file: Location) -> pa.Buffer:
        with pa.memory_map(file.url) as mapped:
            data = mapped.read_buffer()
        self.stored.verify(name, data)
        return data

    def read(self, start: int, stop: int, end: int) -> tuple[np.ndarray, np.ndarray]:
        """Tokens [start, stop), and whether an `end` or more (sentence, passage) follows each. The last is an end."""
        tokens, follows = np.empty(stop - start, np.int32), np.zeros(stop - start, bool)
        for index in range(self.starts.searchsorted(start, "right") - 1, self.starts.searchsorted(stop)):
            shard, origin = self.shard(index), int(self.starts[index])
            low, high = max(start - origin, 0), min(stop - origin, len(shard.tokens))
            tokens[origin + low - start : origin + high - start] = shard.tokens[low:high]
            stops = shard.offsets[1:]
            inside = slice(*stops.searchsorted([low, high], "right"))
            follows[stops[inside][shard.ends[inside] >= end] + (origin - start - 1)] = True
        follows[-1:] = True
        return tokens, follows
