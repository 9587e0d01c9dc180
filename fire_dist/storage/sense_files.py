"""A model's senses, as two files of its folder: their table, and the basis of their contexts."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fire_dist.storage import arrow_files, tensor_files
from fire_dist.storage.stored import Stored

# Each file has two names, so that a new one is whole before the manifest turns to it.
SENSES = ("senses.arrow", "senses-b.arrow")
BASIS = ("contexts.safetensors", "contexts-b.safetensors")
_INT8_ONE = 127  # stands for 1 in a quantised context, whose length is 1 at most
SCHEMA = pa.schema(
    {
        "row": pa.int32(),
        "weight": pa.float32(),
        "name": pa.string(),
        "label": pa.string(),
        "context": pa.list_(pa.float32()),
        "shares": pa.list_(pa.float32()),
        "points": pa.list_(pa.uint8()),
        "examples": pa.list_(pa.large_string()),
        "places": pa.list_(pa.int64()),
    }
)


class Basis(NamedTuple):
    """From a use to its context, and from there to a vector. See `induction.contexts`."""

    centre: np.ndarray  # [D] of the words' vectors
    mean: np.ndarray  # [5 D] of the uses' features
    projection: np.ndarray  # [5 D, dimensions]
    to_vector: np.ndarray  # [dimensions, D]
    to_commonness: np.ndarray  # [5 D] to the extra chance that a most frequent word stands there


class FieldBasis(NamedTuple):
    """A field as a vector: (its values at the landmarks - centre) @ projection."""

    landmarks: np.ndarray  # [landmarks, 2]
    centre: np.ndarray  # [landmarks]
    projection: np.ndarray  # [landmarks, dimensions]


@dataclass(frozen=True)
class StoredSense:
    """One line of the table.

    Attributes:
        weight: Its share of the word's uses.
        name: What a user called it, if anything.
        label: A few of the words that stand near it.
        context: The centres of its contexts, one after another: one, or several if senses
            were merged. Empty for a word's only sense.
        shares: The part of `weight` that belongs to each centre. Empty if there is one.
        points: Which of the word's points it has. If empty, they follow from its vector.
        examples: Sentences, if the model was saved with them.
        places: Where examples stand in the dataset. They would give away the order of rare words,
            so they are stored with the run, and not with the model.
    """

    weight: float = 1.0
    name: str = ""
    label: str = ""
    context: Any = ()
    shares: Any = ()
    points: Any = ()
    examples: Any = ()
    places: Any = ()

    @property
    def centre_shares(self) -> np.ndarray:
        return np.array(self.shares if len(self.shares) else [self.weight], np.float32)

    @property
    def centres(self) -> np.ndarray:
        """[centres, dimensions]"""
        return np.asarray(self.context, np.float32).reshape(len(self.centre_shares), -1)


def table_of(words: Mapping[int, list[StoredSense]]) -> pa.RecordBatch:
    """Return the table of some words' senses, which are given by row."""
    rows = sorted(words)
    columns: dict[str, Any] = {"row": [row for row in rows for _ in words[row]]}
    for name in SCHEMA.names[1:]:
        columns[name] = [getattr(sense, name) for row in rows for sense in words[row]]
    return pa.record_batch(columns, SCHEMA)


def senses_in(table: pa.RecordBatch) -> list[StoredSense]:
    """Return one word's senses, from its lines."""
    return [StoredSense(**line) for line in table.drop_columns(["row"]).to_pylist()] or [
        StoredSense()
    ]


def _blank(kind: pa.DataType, length: int) -> pa.Array:
    """Return a column of empty strings or lists."""
    return pa.array(["" if kind == pa.string() else []], kind).take(np.zeros(length, int))


def _with(table: pa.RecordBatch, name: str, column: pa.Array | None = None) -> pa.RecordBatch:
    """Replace a column, or else empty one of lists."""
    kind = SCHEMA.field(name).type
    column = _blank(kind, len(table)) if column is None else column.cast(kind)
    return table.set_column(SCHEMA.names.index(name), SCHEMA.field(name), column)


@dataclass(frozen=True, eq=False)
class Inventory:
    """A model's senses. A word that has no line has one sense, with no example.

    Attributes:
        basis: Of the senses' contexts.
        senses: A line for each, by the word's `row` and then by falling `weight`.
        replaced: For each edit, the lines that its word had just before it.
        facts: The `settings` by which they were found, and the `edits`, without their sentences.
    """

    basis: Basis | FieldBasis
    senses: pa.RecordBatch = field(default_factory=lambda: table_of({}))
    replaced: tuple[pa.RecordBatch, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def _rows(self) -> np.ndarray:
        return self.senses["row"].to_numpy()

    def counts(self, rows: np.ndarray) -> np.ndarray:
        """Return how many senses each of some words has."""
        rows = rows.astype(np.int32)
        return (self._rows.searchsorted(rows, "right") - self._rows.searchsorted(rows)).clip(1)

    def _span(self, row: int) -> slice:
        return slice(*self._rows.searchsorted(np.array([row, row + 1], np.int32)))

    def _lines(self, row: int) -> pa.RecordBatch:
        return self.senses[self._span(row)]

    def __getitem__(self, row: int) -> list[StoredSense]:
        return senses_in(self._lines(row))

    @cached_property
    def _labels(self) -> np.ndarray:
        names, labels = (self.senses[key].to_numpy(False) for key in ("name", "label"))
        return np.where(names.astype(bool), names, labels)

    def labels(self, row: int) -> list[str]:
        """Return the name of each of a word's senses, or its label if it has none."""
        return self._labels[self._span(row)].tolist() or [""]

    def mean_centres(self, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the row [n] and mean centre [n, dimensions] of each sense that is not alone."""
        lines = self.senses.filter(self.counts(self._rows) > 1)
        centres = lines["context"].flatten().to_numpy().reshape(-1, dimensions).copy()
        firsts = lines["context"].offsets.to_numpy()[:-1] // dimensions
        for line in np.flatnonzero(lines["shares"].value_lengths().to_numpy()):
            shares = lines["shares"][line].values.to_numpy()
            centres[firsts[line]] = shares @ centres[firsts[line] :][: len(shares)]
        return lines["row"].to_numpy(), centres[firsts]

    @property
    def tables(self) -> list[pa.RecordBatch]:
        return [self.senses, *self.replaced]

    def _with_tables(self, tables: Iterable[pa.RecordBatch]) -> "Inventory":
        senses, *replaced = tables
        return replace(self, senses=senses, replaced=tuple(replaced))

    def with_words(self, *tables: pa.RecordBatch) -> "Inventory":
        """Return a copy in which the words of these tables have those lines."""
        rows = np.concatenate([[], *(table["row"].to_numpy() for table in tables)])
        lines = pa.concat_batches([self.senses.filter(~np.isin(self._rows, rows)), *tables])
        return replace(self, senses=lines.sort_by("row"))  # which keeps a word's lines in order

    def without_examples(self) -> "Inventory":
        return self._with_tables(_with(_with(each, "examples"), "places") for each in self.tables)

    def with_examples(self, examples: pa.Array) -> "Inventory":
        """Return a copy with a list of sentences for each sense, in place of their places."""
        bare = self.without_examples()
        return replace(bare, senses=_with(bare.senses, "examples", examples))

    def with_places(self, places: list[pa.Array]) -> "Inventory":
        """Return a copy with these `places` for each of its `tables`."""
        pairs = zip(self.tables, places, strict=True)
        return self._with_tables(_with(table, "places", column) for table, column in pairs)

    def of_rows(self, rows: np.ndarray) -> "Inventory":
        """Return a copy with the lines of these words only."""
        return replace(self, senses=self.senses.filter(np.isin(self._rows, rows)))

    def relabelled(self, change: Callable[[str], str]) -> "Inventory":
        return self._with_tables(
            _with(table, "label", pa.array(map(change, table["label"].to_pylist()), pa.string()))
            for table in self.tables
        )

    def renumbered(self, new_rows: np.ndarray) -> "Inventory":
        """Return a copy for another vocabulary, in which row r has become new_rows[r]."""
        return self._with_tables(
            _with(table, "row", pa.array(new_rows[table["row"].to_numpy()])).sort_by("row")
            for table in self.tables
        )


def _with_contexts(table: pa.RecordBatch, factor: float, dtype: type) -> pa.RecordBatch:
    """Return a table whose contexts are multiplied by a factor, and of another type."""
    lists = table["context"]
    values = factor * lists.values.to_numpy().astype(np.float32)
    values = (np.rint(values) if dtype is np.int8 else values).astype(dtype)
    column = pa.ListArray.from_arrays(lists.offsets, values)
    return table.set_column(table.schema.get_field_index("context"), "context", column)


def to_files(
    inventory: Inventory, taken: Collection[str] = (), quantized: bool = False
) -> dict[str, bytes]:
    """Return its files, under names that are not `taken`."""
    tables = [table.drop_columns(["places"]) for table in inventory.tables]
    if quantized:
        tables = [_with_contexts(table, _INT8_ONE, np.int8) for table in tables]
    return {
        SENSES[SENSES[0] in taken]: arrow_files.to_bytes(*tables, compression="zstd"),
        BASIS[BASIS[0] in taken]: tensor_files.to_bytes(inventory.basis._asdict()),
    }


def name_in(folder: Stored, names: tuple[str, str]) -> str | None:
    return next((name for name in names if name in folder["files"]), None)


def _whole(table: pa.RecordBatch) -> pa.RecordBatch:
    """Add the columns that a stored table lacks, empty, and restore quantised contexts."""
    if table["context"].type.value_type == pa.int8():
        table = _with_contexts(table, 1 / _INT8_ONE, np.float32)
    columns = {
        name: table[name] if name in table.schema.names else _blank(kind, len(table))
        for name, kind in zip(SCHEMA.names, SCHEMA.types, strict=True)
    }
    return pa.record_batch(columns, SCHEMA)


def read(folder: Stored) -> Inventory | None:
    """Read a model's senses, if it has any."""
    senses, basis = name_in(folder, SENSES), name_in(folder, BASIS)
    if not (senses and basis):
        return None
    tensors = tensor_files.read(folder, basis)
    lines, *replaced = map(_whole, arrow_files.batches(folder.read(senses)))
    kind = FieldBasis if "landmarks" in tensors else Basis
    return Inventory(kind(**tensors), lines, tuple(replaced), folder["senses"])
