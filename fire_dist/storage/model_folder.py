"""A model's folder. A checkpoint or a run can be read as a model too."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from fire_dist.errors import UserError
from fire_dist.storage import (
    archives,
    arrow_files,
    checkpoint_folder,
    sense_files,
    stored,
    tensor_files,
)
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location, PathLike
from fire_dist.storage.run import Run
from fire_dist.storage.sense_files import Inventory
from fire_dist.storage.stored import Stored
from fire_dist.text.vocabulary import Vocabulary

KINDS = ("model", "checkpoint", "run")
TABLE = "table.safetensors"
_HISTORY = ("step", "triples", "settings", "dataset", "fingerprint")


@dataclass(frozen=True)
class Contents:
    """What a model's folder holds, with no meaning given to its rows."""

    table: np.ndarray  # [words, width] float32
    vocabulary: Vocabulary
    shape: dict[str, Any]
    tokenizer: dict[str, Any]
    history: dict[str, Any]  # how it was trained
    senses: Inventory | None = None


def _history(folder: Stored) -> dict[str, Any]:
    """A run that was moved or copied has its dataset inside it, not where its manifests say."""
    history = {key: folder[key] for key in _HISTORY if key in folder.manifest}
    above = folder.folder.parent
    inside = Run(above if folder["kind"] == "model" else above.parent).dataset
    if history.get("dataset", inside.url) != inside.url:
        with suppress(UserError, OSError):
            if Dataset(inside).fingerprint == history["fingerprint"]:
                history["dataset"] = inside.url
    return history


def _read_run(run: Run) -> Contents:
    contents = read_path(run.model) if run.is_finished else run.newest(read)
    if contents is None:
        raise UserError(f"{run.folder} has no checkpoint yet: wait for one, or train it")
    return contents


def read(folder: Stored) -> Contents:
    """Of a folder of one of the `KINDS`. An unfinished run gives its newest sound checkpoint."""
    if folder["kind"] == "run":
        return _read_run(Run(folder.folder))
    if folder["kind"] == "checkpoint":
        table = checkpoint_folder.read_table(folder)
    else:
        table = tensor_files.read(folder, TABLE)["table"]
    vocabulary = arrow_files.read_vocabulary(folder)
    facts = folder["shape"], folder["tokenizer"], _history(folder)
    return Contents(table, vocabulary, *facts, sense_files.read(folder))


def read_path(path: PathLike) -> Contents:
    return read(Stored.open(Location(path), *KINDS))


def write(contents: Contents, folder: Location, beside: tuple[str, ...] = ()) -> None:
    """Into a new folder, or one that holds only the entries named in `beside`."""
    files = {
        TABLE: tensor_files.to_bytes({"table": contents.table}),
        arrow_files.VOCABULARY: arrow_files.vocabulary_bytes(contents.vocabulary),
    }
    if contents.senses:
        files |= sense_files.to_files(contents.senses)
    stored.require_empty(folder, but=(*files, *beside))  # an interrupted save may have left these
    receipts = {name: stored.put(folder / name, data) for name, data in files.items()}
    stored.commit(
        folder,
        "model",
        receipts,
        shape=contents.shape,
        tokenizer=contents.tokenizer,
        vocab_size=len(contents.vocabulary),
        **contents.history,
    )


def write_archive(contents: Contents, file: Location) -> None:
    """The same files, as a new .zip file."""
    with TemporaryDirectory() as folder:
        write(contents, Location(folder))
        archives.pack(Path(folder), file)
