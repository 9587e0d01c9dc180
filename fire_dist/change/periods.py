"""The documents of a corpus, each in its period. A group, such as a party, is a period too."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fire_dist.change.grouping import Every, keys_of
from fire_dist.errors import UserError
from fire_dist.storage.corpus import FILE_ENDINGS
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.source import Source
from fire_dist.text.records import field_among

MOST_PERIODS = 250
FEWEST_TOKENS = 1000  # on each side of a comparison
NO_PERIOD = -1
_ENDINGS = re.compile(f"({'|'.join(map(re.escape, FILE_ENDINGS))})+$", re.IGNORECASE)


class Part(NamedTuple):
    """One of the corpora that a dataset was joined from."""

    name: str
    tokens: int
    min_count: int  # by which it lost words that the other corpora may have kept


def short_names(paths: Sequence[str]) -> list[str]:
    """Return paths without their endings, and without the folders that all of them lie in."""
    split = [path.rstrip("/").split("/") for path in paths]
    folders = zip(*(parts[:-1] for parts in split), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, folders)))
    names = [_ENDINGS.sub("", "/".join(parts[shared:])) for parts in split]
    return names if all(names) and len(set(names)) == len(names) else list(paths)


def _document_starts(source: Source) -> np.ndarray:
    """Return the place of each document's first token. Without a source, a passage is one."""
    return np.concatenate(list(map(source.document_starts, range(source.dataset.shard_count))))


def _column(source: Source, typed: str) -> tuple[list[str], np.ndarray]:
    """Return a column's distinct texts, and the index of each document's: [documents]"""
    if not source.dataset.has_source:
        raise UserError("the dataset keeps no documents: prepare its text again, with its source")
    names = [*source.types, "file"]
    if not (name := field_among(names, typed) or field_among(names, f"document_{typed}")):
        raise UserError(f"the documents have no column {typed!r}: they have {names!r:.300}")
    parts = []
    for table in map(source.documents, range(source.dataset.shard_count)):
        cells = (
            table[name] if name in table.column_names else pa.chunked_array([pa.nulls(len(table))])
        )
        parts += cells.cast(pa.large_string()).fill_null("").chunks
    column = pa.concat_arrays(parts).dictionary_encode()
    values = column.dictionary.to_pylist()
    return short_names(values) if name == "file" else values, column.indices.to_numpy()


@dataclass(frozen=True)
class Periods:
    """Periods in their order, or groups that have none.

    A *contrast* sets some of them, the new side, against all others, the old side. With an order it
    is a cut in time, and without one it is one group.
    """

    names: list[str]
    is_ordered: bool
    bounds: np.ndarray  # [documents + 1] where each starts in the dataset, and the last stops
    of_documents: np.ndarray  # [documents] the index of each one's period, or NO_PERIOD
    unseen: np.ndarray  # [periods] how many uses of a word each may have lost to a min_count

    def __post_init__(self) -> None:
        if len(self.names) < 2:
            raise UserError(f"there is nothing to compare: the only period is {self.names!r:.100}")
        if len(self.names) > MOST_PERIODS:
            advice = "join them with --every" if self.is_ordered else "group by another column"
            raise UserError(f"{len(self.names):,} periods are over {MOST_PERIODS}: {advice}")
        self.require_enough(self.tokens)

    def require_enough(self, tokens: np.ndarray, what: str = "tokens") -> None:
        """Raise `UserError` if no contrast has enough on both sides, of each period's `tokens`."""
        if self.sides(tokens).min(0).max() < FEWEST_TOKENS:
            second = np.argsort(-tokens)[1]
            raise UserError(
                f"there is too little text to compare: {self.names[second]} has "
                f"{tokens[second]:,} {what}, and each side needs {FEWEST_TOKENS:,}"
            )

    @classmethod
    def of_corpora(cls, source: Source, corpora: Sequence[Part]) -> "Periods":
        """Return the periods of a dataset that is some corpora, one after another."""
        names, tokens, min_counts = zip(*corpora, strict=True)
        starts = _document_starts(source)
        of_documents = np.cumsum(tokens).searchsorted(starts, "right")
        bounds = np.append(starts, source.dataset.tokens)
        return cls(list(names), True, bounds, of_documents, np.array(min_counts) - 1)

    @classmethod
    def of_column(cls, source: Source, by: str, every: int | str | None) -> "Periods":
        """Return the periods that a column gives, each `every` long if it has numbers or dates."""
        values, of_documents = _column(source, by)
        keys, is_ordered = keys_of(values, None if every is None else Every.parse(str(every)))
        names = {key.order: key.name for key in reversed(keys) if key}  # as first spelled
        indices = {order: index for index, order in enumerate(sorted(names))}
        of_values = np.array([indices[key.order] if key else NO_PERIOD for key in keys])
        of_documents = of_values[of_documents]
        bounds = np.append(_document_starts(source), source.dataset.tokens)
        in_order = [names[order] for order in indices]
        return cls(in_order, is_ordered, bounds, of_documents, np.zeros(len(in_order), int))

    @cached_property
    def tokens(self) -> np.ndarray:
        """How many each period has: [periods]"""
        with_none = np.bincount(self.of_documents + 1, np.diff(self.bounds), len(self.names) + 1)
        return with_none[1:].astype(np.int64)

    def counts(self, dataset: Dataset, words: int) -> np.ndarray:
        """Count the first words in each period: [periods, words]"""
        counts = np.zeros((len(self.names) + 1) * words, np.int64)
        edges = self.bounds.searchsorted(dataset.starts)
        for shard, (first, stop) in enumerate(pairwise(edges)):
            offsets = (self.of_documents[first:stop] + 1) * words
            rows = dataset.shard(shard).tokens
            cells = offsets.repeat(np.diff(self.bounds[first : stop + 1])) + rows * (rows < words)
            np.add.at(counts, cells, 1)
        return counts.reshape(-1, words)[1:]

    @property
    def has_cuts(self) -> bool:
        """Whether its contrasts are cuts. Two groups have one contrast, as two periods have."""
        return self.is_ordered or len(self.names) == 2

    @cached_property
    def is_new(self) -> np.ndarray:
        """Whether each period is on the new side of each contrast: [contrasts, periods]"""
        same = np.eye(len(self.names), dtype=bool)
        return same.cumsum(1).astype(bool)[1:] if self.has_cuts else same

    def sides(self, values: np.ndarray) -> np.ndarray:
        """Sum values [periods, ...] on the old and the new side: [2, contrasts, ...]"""
        new = values[::-1].cumsum(0)[-2::-1] if self.has_cuts else values
        return np.stack([values.sum(0) - new, new])

    def names_of_sides(self, contrast: int) -> tuple[str, str]:
        if len(self.names) == 2:
            return self.names[0], self.names[1]
        if not self.is_ordered:
            return "the others", self.turn(contrast)
        return f"up to {self.names[contrast]}", f"from {self.turn(contrast)}"

    def turn(self, contrast: int) -> str:
        """Return the name of the first period on a contrast's new side."""
        return self.names[contrast + self.has_cuts]
