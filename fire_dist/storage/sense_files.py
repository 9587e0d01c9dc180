"""The senses that training found, as two more files of a model's folder."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fire_dist.storage import arrow_files, tensor_files
from fire_dist.storage.stored import Stored

SENSES, BASIS = "senses.arrow", "contexts.safetensors"

SCHEMA = pa.schema(
    {
        "row": pa.int32(),
        "weight": pa.float32(),
        "points": pa.list_(pa.uint8()),
        "context": pa.list_(pa.float32()),
        "examples": pa.list_(pa.large_string()),
    }
)


class Basis(NamedTuple):
    """A field as a vector: (its values at the landmarks - centre) @ projection."""

    landmarks: np.ndarray  # [landmarks, 2]
    centre: np.ndarray  # [landmarks]
    projection: np.ndarray  # [landmarks, dimensions]


@dataclass(frozen=True, eq=False)
class Inventory:
    """A word that has no line in `senses` has one sense, with no example.

    Attributes:
        basis: Of the senses' contexts.
        senses: A line for each, by the word's `row` and then by falling `weight`. `points` says
            which of the word's points it has. `context` is empty if it is the word's only sense.
        places: For each line, where its examples stand in the dataset. They would give away the
            order of rare words, so they are stored with the run, and not with the model.
    """

    basis: Basis
    senses: pa.RecordBatch
    places: pa.ListArray | None = None

    @cached_property
    def _rows(self) -> np.ndarray:
        return self.senses["row"].to_numpy()

    def _lines(self, row: int) -> slice:
        return slice(*self._rows.searchsorted(np.array([row, row + 1], np.int32)))

    def __getitem__(self, row: int) -> pa.RecordBatch:
        """Return the lines of one word's senses."""
        return self.senses[self._lines(row)]

    def places_of(self, row: int) -> list[list[int]]:
        return [] if self.places is None else self.places[self._lines(row)].to_pylist()

    def _with(self, name: str, column: pa.Array) -> "Inventory":
        return replace(self, senses=self.senses.set_column(SCHEMA.names.index(name), name, column))

    def with_examples(self, examples: pa.Array) -> "Inventory":
        """Return a copy with a list of sentences for each sense, in place of any `places`."""
        return replace(self._with("examples", examples), places=None)

    def without_examples(self) -> "Inventory":
        return self.with_examples(pa.array([[]] * len(self.senses), self.senses["examples"].type))

    def renumbered(self, new_rows: np.ndarray) -> "Inventory":
        """Return a copy for another vocabulary, in which row r has become new_rows[r]."""
        moved = self._with("row", pa.array(new_rows[self._rows], pa.int32()))
        return Inventory(self.basis, moved.senses.sort_by("row"))

    def __add__(self, other: "Inventory") -> "Inventory":
        """Add the senses of other words, which must have the same basis."""
        return Inventory(self.basis, pa.concat_batches([self.senses, other.senses]).sort_by("row"))


def to_files(inventory: Inventory) -> dict[str, bytes]:
    return {
        SENSES: arrow_files.to_bytes(inventory.senses, compression="zstd"),
        BASIS: tensor_files.to_bytes(inventory.basis._asdict()),
    }


def read(folder: Stored) -> Inventory | None:
    """Read a model's senses, if it has any."""
    if SENSES not in folder["files"]:
        return None
    basis = Basis(**tensor_files.read(folder, BASIS))
    return Inventory(basis, arrow_files.first_batch(folder.read(SENSES)))
