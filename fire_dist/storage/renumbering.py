"""Prepared text under another vocabulary. Every token keeps its place."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from fire_dist.errors import DamagedError, UserError
from fire_dist.storage import arrow_files, owned, stored
from fire_dist.storage.dataset import Dataset, shard_bytes, shard_name
from fire_dist.storage.location import Location
from fire_dist.text.vocabulary import Vocabulary


def _shard(dataset: Dataset, index: int, new_rows: np.ndarray) -> bytes:
    shard = dataset.shard(index)
    ends = np.zeros(len(shard.tokens), np.uint8)
    ends[shard.offsets[1:] - 1] = shard.ends
    return shard_bytes(new_rows[shard.tokens], ends)


def renumbered(
    parts: Sequence[tuple[Dataset, np.ndarray]],
    vocabulary: Vocabulary,
    folder: Location,
    source: str,
) -> Dataset:
    """Write some datasets, one after another, as one, unless the folder already has that.

    Args:
        parts: Each dataset, with the row in `vocabulary` of each of its own rows [its words].
        vocabulary: Of the new dataset.
        folder: For it.
        source: A checksum of what it is made from, for its manifest.
    """
    with suppress(DamagedError):
        if stored.is_committed(folder) and Dataset(folder).stored["source"] != source:
            raise UserError(f"{folder} holds a dataset of other text or words: use a new --out")
    if stored.is_sound(folder, "dataset"):
        return Dataset(folder)
    shards = map(shard_name, range(sum(dataset.shard_count for dataset, _ in parts)))
    owned.claim(folder, [stored.MANIFEST, arrow_files.VOCABULARY, *shards])
    receipts = owned.put(folder, {arrow_files.VOCABULARY: arrow_files.vocabulary_bytes(vocabulary)})
    shard_tokens: list[int] = []
    for dataset, new_rows in parts:
        for index in range(dataset.shard_count):
            name = shard_name(len(shard_tokens) + index)
            receipts[name] = stored.put(folder / name, _shard(dataset, index, new_rows))
        shard_tokens += dataset.stored["shard_tokens"]
    changed = {
        "tokens": sum(shard_tokens),
        "sentences": sum(dataset.stored["sentences"] for dataset, _ in parts),
        "shard_tokens": shard_tokens,
        "vocab_size": len(vocabulary),
        "fingerprint": stored.digest(receipts),
        "source": source,
    }
    stored.commit(folder, "dataset", receipts, **parts[0][0].stored.facts | changed)
    return Dataset(folder)


def joined(datasets: Sequence[Dataset], vocabulary: Vocabulary, folder: Location) -> Dataset:
    """Write datasets as one, under a vocabulary that has all their words."""
    words = stored.receipt(arrow_files.vocabulary_bytes(vocabulary))
    source = stored.digest([words, *(dataset.fingerprint for dataset in datasets)])
    parts = [(dataset, vocabulary.rows_of_all(dataset.vocabulary)) for dataset in datasets]
    return renumbered(parts, vocabulary, folder, source)
