"""Drawing each word's uses from a corpus, at most one from each document.

Uses in one document tend to share a sense, so a document is one piece of evidence, however often it
has the word.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fire_dist.storage.source import Source

MOST_USES = 2000  # of one word
_OVERSAMPLING = 3  # since some share a document
_LONGEST_DOCUMENT, _FEWEST_DOCUMENTS = 8192, 2000  # longer ones are cut, as a book should be
_SHORTEST_EXAMPLE, _LONGEST_EXAMPLE = 6, 40  # in tokens
_ODD = 0x9E3779B97F4A7C15


def chances(counts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return each word's chance [words] that a use is drawn, if only these rows are wanted."""
    wanted = np.zeros(len(counts))
    wanted[rows] = _OVERSAMPLING * MOST_USES / counts[rows].clip(1)
    return wanted


def _lots(places: np.ndarray, seed: int) -> np.ndarray:
    """Return a random number below 1 for each place: a hash, so that no other word changes it."""
    bits = (places.astype(np.uint64) + np.uint64(seed * _ODD % 2**64)) * np.uint64(_ODD)
    bits ^= bits >> np.uint64(32)
    return bits * np.uint64(_ODD) / 2**64


def draw(
    source: Source, shard: int, chances: np.ndarray, held_out: np.ndarray, seed: int
) -> np.ndarray:
    """Return random places in a shard, by each word's `chances`, in random order.

    `held_out` [n, 2] has the starts and stops of the text that must not be used.
    """
    dataset = source.dataset
    its_chances = chances.astype(np.float32)[dataset.shard(shard).tokens]
    places = np.flatnonzero(its_chances)
    lots = _lots(places + dataset.starts[shard], seed)
    places = places[lots < its_chances[places]] + dataset.starts[shard]
    places = places[_lots(places, seed + 1).argsort()]
    return places[np.sort(held_out.ravel()).searchsorted(places, "right") % 2 == 0]


def _documents(source: Source, shard: int, places: np.ndarray) -> np.ndarray:
    """Number the documents of some places. Without a source, a passage stands for one."""
    dataset, starts = source.dataset, source.document_starts(shard)
    first = starts[starts.searchsorted(places, "right") - 1]
    longest = min(max(dataset.tokens // _FEWEST_DOCUMENTS, 100), _LONGEST_DOCUMENT)
    return places - (places - first) % longest - dataset.starts[shard]


def sample(
    source: Source, shard: int, chances: np.ndarray, held_out: np.ndarray, seed: int
) -> pa.RecordBatch:
    """Return a shard's part of the sample.

    A use has its word's `row`, its `place`, the number of uses that it `stands_for` in its
    document, and whether its sentence would make a `good` example.
    """
    dataset, places = source.dataset, draw(source, shard, chances, held_out, seed)
    tokens, offsets = dataset.shard(shard).tokens, dataset.shard(shard).offsets
    keys = tokens[places - dataset.starts[shard]].astype(np.int64) << 32
    keys, firsts, sizes = np.unique(
        keys | _documents(source, shard, places), return_index=True, return_counts=True
    )
    lengths = np.diff(offsets)[
        offsets.searchsorted(places[firsts] - dataset.starts[shard], "right") - 1
    ]
    return pa.record_batch(
        {
            "row": (keys >> 32).astype(np.int32),
            "place": places[firsts],
            "stands_for": sizes.astype(np.int32),
            "good": (lengths >= _SHORTEST_EXAMPLE) & (lengths <= _LONGEST_EXAMPLE),
        }
    )


class Sample(NamedTuple):
    """One word's uses, in random order. Each field is [uses], as `sample` describes them."""

    places: np.ndarray
    stands_for: np.ndarray
    is_good: np.ndarray


def by_word(parts: list[pa.RecordBatch], seed: int) -> dict[int, Sample]:
    """Gather the parts of a sample, and keep the `MOST_USES` of each word."""
    rows, *columns = (each.to_numpy() for each in pa.Table.from_batches(parts).columns)
    order = np.lexsort([_lots(columns[0], seed + 2), rows])
    present, starts, sizes = np.unique(rows[order], return_index=True, return_counts=True)
    places, stands_for, is_good = (column[order] for column in columns)
    spans = map(slice, starts.tolist(), (starts + sizes.clip(max=MOST_USES)).tolist())
    return {
        row: Sample(places[span], stands_for[span], is_good[span])
        for row, span in zip(present.tolist(), spans, strict=True)
    }


def of_words(source: Source, rows: np.ndarray) -> dict[int, Sample]:
    """Return a sample of some words' uses in the whole corpus."""
    wanted, nothing = chances(source.dataset.vocabulary.counts, rows), np.zeros((0, 2))
    shards = range(source.dataset.shard_count)
    return by_word([sample(source, shard, wanted, nothing, 0) for shard in shards], 0)
