"""A model's folder. A checkpoint or a run can be read as a model too."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fire_dist.errors import UserError
from fire_dist.storage import (
    archives,
    arrow_files,
    checkpoint_folder,
    owned,
    sense_files,
    stored,
    subword_files,
    tensor_files,
)
from fire_dist.storage.arrow_files import VOCABULARY
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location, PathLike
from fire_dist.storage.lock import exclusive, is_held
from fire_dist.storage.quantizing import in_4_bits, in_8_bits
from fire_dist.storage.run import Run
from fire_dist.storage.sense_files import BASIS, SENSES, Inventory
from fire_dist.storage.stored import MANIFEST, Stored
from fire_dist.storage.subword_files import SUBWORDS, Subwords
from fire_dist.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)

KINDS = ("model", "checkpoint", "run")
TABLE, VECTORS, EXAMPLES = "table.safetensors", "vectors.safetensors", "examples.arrow"
FILES = (MANIFEST, TABLE, VECTORS, SUBWORDS, VOCABULARY, *SENSES, *BASIS)
_HISTORY = ("step", "triples", "settings", "fingerprint")


class Vectors(NamedTuple):
    """The vectors of a model whose rows are something else."""

    values: np.ndarray  # [words, D]
    biases: np.ndarray | None = None  # [words, 1] of a teacher's; approximate vectors have none
    # A refined teacher's vectors are whitened, and have length 1. These two undo that.
    lengths: np.ndarray | None = None  # [words, 1]
    to_teacher: np.ndarray | None = None  # [D, D]

    @property
    def at_full_length(self) -> np.ndarray:
        """The vectors [words, D] at their trained lengths, which say how specific a word is."""
        return self.values if self.lengths is None else self.lengths * self.values

    @property
    def teacher(self) -> np.ndarray | None:
        """The rows [words, D + 1] for further training, if the vectors are a teacher's."""
        if self.biases is None:
            return None
        if self.to_teacher is None:
            return np.hstack([self.values, self.biases])
        return np.hstack([self.at_full_length @ self.to_teacher, self.biases])

    @classmethod
    def of_teacher(cls, rows: np.ndarray, to_teacher: np.ndarray | None = None) -> "Vectors":
        if to_teacher is None:
            return cls(rows[:, :-1], rows[:, -1:])
        whitened = rows[:, :-1] @ np.linalg.inv(to_teacher)
        lengths = np.linalg.norm(whitened, axis=1, keepdims=True)
        return cls(whitened / lengths.clip(1e-12), rows[:, -1:], lengths, to_teacher)

    @property
    def by_word(self) -> dict[str, np.ndarray]:
        """Those of its arrays that have a row for each word."""
        arrays = {"values": self.values, "biases": self.biases, "lengths": self.lengths}
        return {name: each for name, each in arrays.items() if each is not None}


@dataclass(frozen=True)
class Contents:
    """What a model's folder holds, with no meaning given to its rows."""

    table: np.ndarray  # [words, width] float32
    vocabulary: Vocabulary
    shape: dict[str, Any]
    history: dict[str, Any] = field(default_factory=lambda: {"step": 0, "triples": 0})
    senses: Inventory | None = None
    vectors: Vectors | None = None
    subwords: Subwords | None = None
    dataset: str | None = None  # the path of its corpus, where that is known. It is never written
    run: str | None = None  # the path of the run from which it was opened, which takes its edits
    awaits_senses: bool = False  # whether that run's last stage is still to come
    is_checkpoint: bool = False

    @property
    def has_teacher(self) -> bool:
        """Whether its vectors are a teacher's."""
        return self.vectors is not None and self.vectors.biases is not None

    def without_corpus(self) -> "Contents":
        """Return a copy that holds no sentence of the corpus, and not its path."""
        return replace(
            self, senses=self.senses and self.senses.without_examples(), dataset=None, run=None
        )


def _dataset_path(folder: Stored, run: Run) -> str | None:
    """Find a model's dataset. A run that was moved has it inside, not where it was recorded."""
    fingerprint = folder.manifest.get("fingerprint")
    with suppress(UserError, OSError):
        if Dataset(run.dataset).fingerprint == fingerprint:
            return run.dataset.url
    with suppress(UserError, OSError):
        if (record := Stored.open(run.folder, "run"))["fingerprint"] == fingerprint:
            return record["dataset"]
    return folder.manifest.get("dataset")


def _read_table(folder: Stored) -> np.ndarray:
    return tensor_files.read(folder, TABLE)["table"]


def _read_vectors(folder: Stored) -> Vectors | None:
    return Vectors(**tensor_files.read(folder, VECTORS)) if VECTORS in folder["files"] else None


def _with_teacher_of(run: Run, model: Contents) -> Contents:
    """Give a potential model that has no vectors, such as a checkpoint, its run's teacher."""
    settings = model.history.get("settings", {})
    if not settings.get("teacher_dim") or not stored.is_committed(run.teacher):
        return model
    try:
        teacher = Stored.open(run.teacher, "model")
        # A teacher has the settings of its own run, but for its shape.
        is_its_own = teacher.manifest.get("settings") == settings | teacher["shape"]
        has_its_text = teacher.manifest.get("fingerprint") == model.history.get("fingerprint")
        if is_its_own and has_its_text and teacher["shape"] != model.shape:
            found = _read_vectors(teacher) or Vectors.of_teacher(_read_table(teacher))
            return replace(model, vectors=found, subwords=subword_files.read(teacher))
    except UserError as error:
        log.warning("%s; the vectors are approximated from the field", error)
    return model


def _read_run(run: Run) -> Contents:
    if not run.is_finished:
        if contents := run.newest(read):
            return contents
        raise UserError(f"{run.folder} has no checkpoint yet: wait for one, or train it")
    folder = Stored.open(run.model, "model")
    model = replace(read(folder), run=run.folder.url)
    if model.senses and stored.is_committed(run.examples):
        examples = Stored.open(run.examples, "examples")
        if examples["senses"] == folder["files"][sense_files.name_in(folder, SENSES)]:
            columns = [batch.column(0) for batch in arrow_files.batches(examples.read(EXAMPLES))]
            if examples["are_sentences"]:
                return replace(model, senses=model.senses.with_examples(columns[0]))
            return replace(model, senses=model.senses.with_places(columns))
    return model


def read(folder: Stored) -> Contents:
    """Read a folder of one of the `KINDS`. An unfinished run gives its newest sound checkpoint."""
    if folder["kind"] == "run":
        return _read_run(Run(folder.folder))
    if folder["kind"] == "checkpoint":
        table, run = checkpoint_folder.read_table(folder), Run(folder.folder.parent.parent)
    else:
        table, run = _read_table(folder), Run(folder.folder.parent)
    model = Contents(
        table,
        arrow_files.read_vocabulary(folder),
        folder["shape"],
        {key: folder[key] for key in _HISTORY if key in folder.manifest},
        sense_files.read(folder),
        _read_vectors(folder),
        subword_files.read(folder),
        dataset=_dataset_path(folder, run),
        awaits_senses=folder["awaits_senses"],
        is_checkpoint=folder["kind"] == "checkpoint",
    )
    return model if model.vectors else _with_teacher_of(run, model)


def read_path(path: PathLike) -> Contents:
    return read(Stored.open(Location(path), *KINDS))


def _vector_files(model: Contents, quantized: bool = False) -> dict[str, bytes]:
    if not model.vectors:
        return {}
    tensors = {name: each for name, each in model.vectors._asdict().items() if each is not None}
    tensors |= {"values": in_4_bits(model.vectors.values)} if quantized else {}
    return {VECTORS: tensor_files.to_bytes(tensors)}


def _files(model: Contents, quantized: bool = False) -> dict[str, bytes]:
    quantize = in_8_bits if model.vectors else in_4_bits  # without those, its rows are vectors
    files = {
        TABLE: tensor_files.to_bytes(
            {"table": quantize(model.table) if quantized else model.table}
        ),
        VOCABULARY: arrow_files.vocabulary_bytes(model.vocabulary, compressed=quantized),
    }
    files |= _vector_files(model, quantized)
    files |= {SUBWORDS: model.subwords.to_bytes(quantized)} if model.subwords else {}
    return files | (sense_files.to_files(model.senses, (), quantized) if model.senses else {})


def _facts(model: Contents) -> dict[str, Any]:
    sizes: dict[str, Any] = {"shape": model.shape, "vocab_size": len(model.vocabulary)}
    sizes |= {"senses": model.senses.facts} if model.senses else {}
    sizes |= {"subwords": model.subwords.facts} if model.subwords else {}
    return sizes | {"tokenizer": model.vocabulary.rules.to_dict()} | model.history


def write(model: Contents, folder: Location, quantized: bool = False) -> None:
    """Write a model into a folder that the caller holds."""
    owned.store(folder, "model", _files(model, quantized), **_facts(model))


def require_room_in(run: Run) -> None:
    """Raise `UserError` now if a user's file stands where the run will put its results."""
    for folder in run.model, run.teacher, run.examples:
        owned.require_free(folder, (*FILES, EXAMPLES))


def write_into_run(model: Contents, run: Run, awaits_senses: bool) -> None:
    """Write a run's model, which has no senses yet."""
    owned.store(run.model, "model", _files(model), **_facts(model), awaits_senses=awaits_senses)


def put_senses(model: Contents, run: Run) -> None:
    """Give a held run's model the senses of `model`, in one step.

    Their examples go beside it, so that RUN/model can be given away.
    """
    assert model.senses
    folder, inventory = Stored.open(run.model, "model"), model.senses
    if not model.history["settings"].get("examples", True):
        inventory = inventory.without_examples()
    files = sense_files.to_files(inventory.without_examples(), taken=folder["files"])
    places = [pa.record_batch({"places": each["places"]}) for each in inventory.tables]
    data = {EXAMPLES: arrow_files.to_bytes(*places, compression="zstd")}
    files |= {} if VECTORS in folder["files"] else _vector_files(model)
    owned.require_free(run.examples, [EXAMPLES, MANIFEST])

    kept = {name: each for name, each in folder["files"].items() if name not in SENSES + BASIS}
    owned.record(run.model, folder["files"])
    receipts = owned.put(run.model, files)
    owned.remove(run.examples)
    owned.store(run.examples, "examples", data, senses=next(iter(receipts.values())))
    facts = folder.facts | {"senses": inventory.facts, "awaits_senses": False}
    stored.commit(run.model, "model", kept | receipts, **facts)
    owned.remove(run.model, folder["files"].keys() - kept.keys())
    owned.remove(
        run.scores, [name for name in owned.listed(run.scores) if name.startswith("model")]
    )


def require_new(path: Location) -> None:
    """Raise `UserError` unless `save` may write there."""
    if archives.is_archive(path):
        stored.require_absent(path)
        return
    interrupted = () if stored.is_committed(path) else tuple(owned.listed(path) & set(FILES))
    stored.require_empty(path, but=interrupted)
    run = Run(path.parent)
    if path.name in run.OWN_NAMES and (run.fingerprint or is_held(run.folder)):
        raise UserError(f"{path} belongs to the run in {run.folder}: choose another folder")


def save(model: Contents, path: Location, quantized: bool = False) -> None:
    """Write a model into a new or empty folder, or as a new .zip file."""
    require_new(path)
    if archives.is_archive(path):
        files = _files(model, quantized)
        receipts = {name: stored.receipt(data) for name, data in files.items()}
        files[MANIFEST] = stored.manifest_bytes("model", receipts, **_facts(model))
        path.write(archives.pack(files))
        return
    with exclusive(path) as folder:
        require_new(folder)  # another process may have come first
        write(model, folder, quantized)
        owned.drop_ledgers(folder)
