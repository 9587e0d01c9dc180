"""A run's folder: its settings, its checkpoints and, at the end, its model."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy

from fire_dist import stored
from fire_dist.dataset import Dataset
from fire_dist.errors import DamagedError, UserError
from fire_dist.location import Location, PathLike
from fire_dist.settings import Settings

log = logging.getLogger(__name__)

Loaded = TypeVar("Loaded")


def read_tensors(folder: stored.Stored, name: str) -> dict[str, np.ndarray]:
    return safetensors.numpy.load(folder.read(name))


def interleave(shards: list[np.ndarray]) -> np.ndarray:
    """The whole table from its owners' rows: row r is with worker r % workers."""
    table = np.empty((sum(map(len, shards)), shards[0].shape[1]), np.float32)
    for rank, rows in enumerate(shards):
        table[rank :: len(shards)] = rows
    return table


def checkpoint_table(checkpoint: stored.Stored) -> np.ndarray:
    ranks = range(checkpoint["workers"])
    return interleave([read_tensors(checkpoint, f"rows-{rank}.safetensors")["rows"] for rank in ranks])


def _same_start(before: dict[str, Any], now: dict[str, Any]) -> bool:
    """By the checksum of the first rows; by their model's path only where a manifest has none."""
    return all(before.get(key) == now.get(key) for key in ("rows" if "rows" in before else "model", "freeze"))


class Run:
    def __init__(self, path: PathLike) -> None:
        self.folder = Location(path)
        self.model = self.folder / "model"
        self.dataset = self.folder / "dataset"  # where raw input is prepared
        self.tensorboard = self.folder / "tensorboard"
        self.scores = self.folder / "scores"

    def require_usable(self) -> None:
        """The folder is a run, or may become one."""
        if stored.is_committed(self.folder):
            stored.Stored.open(self.folder, "run")
        else:
            stored.require_empty(self.folder, but=(self.dataset.name,))

    def begin(self, dataset: Dataset, settings: Settings, start: dict[str, Any] | None = None) -> None:
        """Record what the run trains, or check that it is still the same."""
        self.require_usable()
        facts = {"settings": settings.to_dict(), "fingerprint": dataset.fingerprint, "start": start}
        if stored.is_committed(self.folder):
            before = stored.Stored.open(self.folder, "run")
            changes = settings.changes_from(before["settings"])
            if before["fingerprint"] != dataset.fingerprint:
                changes = [f"its dataset was {before['dataset']}, which holds other text or words"]
            if not _same_start(before["start"] or {}, start or {}):
                changes.append("it began from other rows")
            if changes:
                raise UserError(f"{self.folder} holds another run ({'; '.join(changes)}): use a new --out")
            if before["dataset"] == dataset.folder.url:
                return
        stored.commit(self.folder, "run", {}, dataset=dataset.folder.url, **facts)

    @property
    def is_finished(self) -> bool:
        return stored.is_committed(self.model)

    def checkpoint(self, step: int) -> Location:
        return self.folder / "checkpoints" / f"step-{step:012d}"

    def _steps(self) -> list[int]:
        numbers = [name.removeprefix("step-") for name in (self.folder / "checkpoints").names()]
        return [int(number) for number in numbers if number.isdecimal()]

    def checkpoint_steps(self) -> list[int]:
        """Of the complete checkpoints, oldest first."""
        return [step for step in self._steps() if stored.is_committed(self.checkpoint(step))]

    def newest(self, read: Callable[[stored.Stored], Loaded]) -> Loaded | None:
        """What `read` makes of the newest sound checkpoint. Damaged ones are reported and passed over."""
        steps = self.checkpoint_steps()
        for step in reversed(steps):
            try:
                return read(stored.Stored.open(self.checkpoint(step), "checkpoint"))
            except DamagedError as error:
                log.warning("%s; going back to the checkpoint before it", error)
        if steps:  # starting afresh would delete what may yet be mended
            raise DamagedError(f"every checkpoint is damaged: restore one, or delete {self.folder}/checkpoints")
        return None

    def remove_checkpoint(self, step: int) -> None:
        (self.checkpoint(step) / stored.MANIFEST).remove()  # first, so that no reader sees half a checkpoint
        self.checkpoint(step).remove()

    def prune(self, newest: int, keep: int) -> None:
        """Keep the last `keep` complete checkpoints up to `newest`. Any later one was damaged or incomplete."""
        kept = [step for step in self.checkpoint_steps() if step <= newest][-keep:]
        for step in set(self._steps()) - set(kept):
            self.remove_checkpoint(step)
