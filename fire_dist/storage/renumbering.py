"""Prepared text under another vocabulary. Every token keeps its place."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from fire_dist.errors import DamagedError, UserError
from fire_dist.storage import arrow_files, owned, stored
from fire_dist.storage.dataset import Dataset, shard_bytes, shard_name, source_names
from fire_dist.storage.location import Location
from fire_dist.text.documents import common_types
from fire_dist.text.vocabulary import Vocabulary


def _shard(dataset: Dataset, index: int, new_rows: np.ndarray) -> bytes:
    shard = dataset.shard(index)
    return shard_bytes(new_rows[shard.tokens], shard.token_ends)


def renumbered(
    parts: Sequence[tuple[Dataset, np.ndarray]],
    vocabulary: Vocabulary,
    folder: Location,
    source: str,
    **facts: Any,
) -> Dataset:
    """Write some datasets, one after another, as one, unless the folder already has that.

    Args:
        parts: Each dataset, with the row in `vocabulary` of each of its own rows [its words].
        vocabulary: Of the new dataset.
        folder: For it.
        source: A checksum of what it is made from, for its manifest.
        facts: For the manifest too, where they are not those of the first dataset.
    """
    with suppress(DamagedError):
        if stored.is_committed(folder) and Dataset(folder).stored["source"] != source:
            raise UserError(f"{folder} holds a dataset of other text or words: use a new --out")
    if stored.is_sound(folder, "dataset"):
        return Dataset(folder)
    datasets = [dataset for dataset, _ in parts]
    shards = [
        (dataset, index, rows) for dataset, rows in parts for index in range(dataset.shard_count)
    ]
    with_source = datasets if all(dataset.has_source for dataset in datasets) else []
    copies = {
        name: (dataset, old_name)
        for place, (dataset, index, _) in enumerate(shards if with_source else [])
        for name, old_name in zip(source_names(place), source_names(index), strict=True)
    }
    names = list(map(shard_name, range(len(shards))))
    owned.claim(folder, [stored.MANIFEST, arrow_files.VOCABULARY, *names, *copies])
    receipts = owned.put(folder, {arrow_files.VOCABULARY: arrow_files.vocabulary_bytes(vocabulary)})
    for name, shard in zip(names, shards, strict=True):
        receipts[name] = stored.put(folder / name, _shard(*shard))
    fingerprint = stored.digest(receipts)
    for name, (dataset, old_name) in copies.items():
        receipts[name] = stored.put(folder / name, dataset.stored.read(old_name))

    shard_tokens = [count for dataset in datasets for count in dataset.stored["shard_tokens"]]
    changed = {
        "tokens": sum(shard_tokens),
        "sentences": sum(dataset.stored["sentences"] for dataset in datasets),
        "shard_tokens": shard_tokens,
        "shard_characters": [n for each in with_source for n in each.stored["shard_characters"]],
        "columns": common_types(each.stored["columns"] for each in with_source),
        "vocab_size": len(vocabulary),
        "fingerprint": fingerprint,
        "source": source,
    }
    stored.commit(folder, "dataset", receipts, **datasets[0].stored.facts | changed | facts)
    return Dataset(folder)


def joined(
    datasets: Sequence[Dataset], vocabulary: Vocabulary, folder: Location, **facts: Any
) -> Dataset:
    """Write datasets as one, under one vocabulary."""
    words = stored.receipt(arrow_files.vocabulary_bytes(vocabulary))
    source = stored.digest([words, *(dataset.fingerprint for dataset in datasets)])
    parts = [(dataset, vocabulary.rows_of_all(dataset.vocabulary)) for dataset in datasets]
    return renumbered(parts, vocabulary, folder, source, **facts)
