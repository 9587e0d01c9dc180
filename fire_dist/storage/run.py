"""A run's folder: its settings, its checkpoints and, at the end, its model."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from fire_dist.errors import DamagedError, UserError
from fire_dist.storage import stored
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location, PathLike
from fire_dist.storage.stored import Stored

log = logging.getLogger(__name__)

Loaded = TypeVar("Loaded")

# Of the settings that a run of version 1 does not record, only this one bears on its families.
_IN_VERSION_1 = {"optimizer": "adamw"}
_OWN_FOLDERS = ("model", "teacher", "dataset", "checkpoints", "tensorboard", "scores", "ray")
_STREAM = 2  # the way in which a new run draws its triples from its seed


def _same_origin(before: Mapping[str, Any], now: Mapping[str, Any]) -> bool:
    """By the checksum of the first rows; by their model's path only where a manifest has none."""
    keys = ("rows" if "rows" in before else "model", "freeze")
    return all(before.get(key) == now.get(key) for key in keys)


def _changes(before: Stored, settings: dict[str, Any]) -> list[str]:
    return stored.changes(settings | _IN_VERSION_1 | before["settings"], settings)


class Run:
    def __init__(self, path: PathLike) -> None:
        self.folder = Location(path)
        self.model = self.folder / "model"
        self.teacher = self.folder / "teacher"  # a model, in a run that has such a stage
        self.dataset = self.folder / "dataset"  # where raw input is prepared
        self.checkpoints = self.folder / "checkpoints"
        self.tensorboard = self.folder / "tensorboard"
        self.scores = self.folder / "scores"

    def _manifest(self) -> Stored | None:
        """None before the run has begun, and if it is damaged, since `begin` writes it anew."""
        if stored.is_committed(self.folder):
            with suppress(DamagedError):
                return Stored.open(self.folder, "run")
        return None

    def require_usable(self) -> None:
        """Raise `UserError` unless the folder is a run, or may become one."""
        if self._manifest():
            return
        is_ours = self._witness() or stored.looks_ours(self.folder / stored.MANIFEST)
        may_hold = (stored.MANIFEST, *_OWN_FOLDERS) if is_ours else (self.dataset.name,)
        stored.require_empty(self.folder, but=may_hold)

    def _witness(self) -> Stored | None:
        """The latest of what the run has stored, whose manifest tells how it was trained."""
        steps = self._steps() if self.checkpoints.is_folder() else []
        with_a_model = [self.model] if steps or self.tensorboard.is_folder() else []
        for folder in *with_a_model, *map(self.checkpoint, reversed(steps)):
            with suppress(UserError):
                return Stored.open(folder, "model", "checkpoint")
        return None

    def _refuse(self, changes: list[str], before: Stored, dataset: Dataset) -> None:
        if before["fingerprint"] != dataset.fingerprint:
            changes = [f"its dataset was {before['dataset']}, which holds other text or words"]
        if changes:
            raise UserError(
                f"{self.folder} holds another run ({'; '.join(changes)}): use a new --out"
            )

    def begin(
        self,
        dataset: Dataset,
        settings: dict[str, Any],
        origin: dict[str, Any] | None = None,
        stages: Sequence[dict[str, Any]] = (),
    ) -> None:
        """Record what the run trains, or check that it is still the same. Mend what is damaged.

        Args:
            dataset: It may have moved since the run began, but not changed.
            settings: All that decides the trained table.
            origin: If the first rows come from a model: its path (`model`), their checksum
                (`rows`), and whether they stay as they are (`freeze`).
            stages: The settings of each stage, as its checkpoints have them.
        """
        self.require_usable()
        stream = _STREAM
        if before := self._manifest():
            changes = _changes(before, settings)
            if not _same_origin(before["start"] or {}, origin or {}):
                changes.append("it began from other rows")
            self._refuse(changes, before, dataset)
            stream = self.stream
        elif witness := self._witness():
            changes = min((_changes(witness, each) for each in (settings, *stages)), key=len)
            self._refuse(changes, witness, dataset)
            log.warning("the manifest of %s was damaged, and is written anew", self.folder)
            stream = witness.manifest.get("stream", 1 if witness["version"] <= 2 else _STREAM)
        self._drop_damaged_model()
        if before and before["dataset"] == dataset.folder.url:
            return
        stored.commit(
            self.folder,
            "run",
            {},
            dataset=dataset.folder.url,
            settings=settings,
            fingerprint=dataset.fingerprint,
            start=origin,
            stream=stream,
        )

    def _drop_damaged_model(self) -> None:
        """The run is then unfinished, and makes it again from the newest sound checkpoint."""
        if not self.is_finished or stored.is_sound(self.model, "model"):
            return
        if not self.checkpoint_steps():
            raise DamagedError(
                f"{self.model} is damaged, and no checkpoint is left: restore it from a copy, or "
                "delete it to train from the start"
            )
        log.warning("%s is damaged, and is made again from the last checkpoint", self.model)
        (self.model / stored.MANIFEST).remove()

    @property
    def is_whole(self) -> bool:
        """Whether it is finished, and has nothing to mend."""
        return bool(self._manifest()) and stored.is_sound(self.model, "model")

    @property
    def fingerprint(self) -> str | None:
        """Of its dataset, once it has begun."""
        record = self._manifest() or self._witness()
        return record["fingerprint"] if record else None

    @property
    def stream(self) -> int:
        """The way in which it draws its triples."""
        return Stored.open(self.folder, "run").manifest.get("stream", 1)

    @property
    def has_first_stream(self) -> bool:
        """Whether it began in format version 1 or 2, and so goes on with their triples."""
        return self.stream == 1

    @property
    def training_events(self) -> Location:
        """TensorBoard names a run after its folder. Earlier releases began the curves one above."""
        is_earlier = any(".tfevents." in name for name in self.tensorboard.names())
        return self.tensorboard if is_earlier else self.tensorboard / "train"

    @property
    def is_finished(self) -> bool:
        return stored.is_committed(self.model)

    def checkpoint(self, step: int) -> Location:
        return self.checkpoints / f"step-{step:012d}"

    def _steps(self) -> list[int]:
        numbers = [name.removeprefix("step-") for name in self.checkpoints.names()]
        return [int(number) for number in numbers if number.isdecimal()]

    def checkpoint_steps(self) -> list[int]:
        """Of the complete checkpoints, oldest first."""
        return [step for step in self._steps() if stored.is_committed(self.checkpoint(step))]

    def newest(self, read: Callable[[Stored], Loaded]) -> Loaded | None:
        """What `read` makes of the newest sound checkpoint, or None if there is no checkpoint.

        Damaged ones are reported and passed over.
        """
        steps = self.checkpoint_steps()
        for step in reversed(steps):
            try:
                return read(Stored.open(self.checkpoint(step), "checkpoint"))
            except DamagedError as error:
                log.warning("%s; going back to the checkpoint before it", error)
        if steps:  # starting afresh would delete what may yet be mended
            raise DamagedError(
                f"every checkpoint is damaged: restore one, or delete {self.checkpoints}"
            )
        return None

    def remove_checkpoint(self, step: int) -> None:
        # The manifest first, so that no reader sees half a checkpoint.
        (self.checkpoint(step) / stored.MANIFEST).remove()
        self.checkpoint(step).remove()

    def prune(self, newest: int, keep: int) -> None:
        """Keep the last `keep` complete checkpoints up to `newest`. Any later one is unsound."""
        kept = [step for step in self.checkpoint_steps() if step <= newest][-keep:]
        for step in set(self._steps()) - set(kept):
            self.remove_checkpoint(step)
