"""A run's folder: its settings, its checkpoints and, at the end, its model."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from fire_dist.errors import DamagedError, UserError
from fire_dist.storage import owned, stored
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location, PathLike
from fire_dist.storage.stored import MANIFEST, Stored
from fire_dist.storage.upgrade import UNLISTED_FILE

log = logging.getLogger(__name__)

Loaded = TypeVar("Loaded")


def _same_origin(before: Mapping[str, Any], now: Mapping[str, Any]) -> bool:
    """Compare the first rows by their checksum, or by their model's path if none was recorded."""
    keys = ("rows" if "rows" in before else "model", "freeze")
    return all(before.get(key) == now.get(key) for key in keys)


def _changes(before: Stored, settings: dict[str, Any]) -> list[str]:
    return stored.changes(settings | before["settings"], settings)


class Run:
    OWN_NAMES = (
        "model",
        "teacher",
        "examples",
        "sense-work",
        "edits.json",
        "dataset",
        "checkpoints",
        "tensorboard",
        "scores",
        "ray",
    )

    def __init__(self, path: PathLike) -> None:
        self.folder = path if isinstance(path, Location) else Location(path)
        self.model = self.folder / "model"
        self.teacher = self.folder / "teacher"  # a model, in a run that has such a stage
        self.examples = self.folder / "examples"  # of the model's senses
        self.sense_work = self.folder / "sense-work"  # of that stage, until it is done
        self.edits = self.folder / "edits.json"  # a user's corrections of the senses
        self.dataset = self.folder / "dataset"  # where raw input is prepared
        self.checkpoints = self.folder / "checkpoints"
        self.tensorboard = self.folder / "tensorboard"
        self.training_events = self.tensorboard / "train"
        self.scores = self.folder / "scores"

    def _manifest(self) -> Stored | None:
        """Open the run's manifest. There is none before it has begun, or if that is damaged."""
        if stored.is_committed(self.folder):
            with suppress(DamagedError):
                return Stored.open(self.folder, "run")
        return None

    def _latest_result(self) -> Stored | None:
        """Open the model or the last checkpoint, which say how the run was trained too."""
        steps = self._steps()
        with_a_model = [self.model] if steps or self.tensorboard.is_folder() else []
        for folder in *with_a_model, *map(self.checkpoint, reversed(steps)):
            with suppress(UserError):
                return Stored.open(folder, "model", "checkpoint")
        return None

    def require_usable(self) -> None:
        """Raise `UserError` unless the folder is a run, or may become one."""
        if self._manifest():
            return
        is_ours = self._latest_result() or stored.looks_ours(self.folder / MANIFEST)
        may_hold = (MANIFEST, *self.OWN_NAMES) if is_ours else (self.dataset.name,)
        stored.require_empty(self.folder, but=may_hold)

    def _refuse(self, changes: list[str], before: Stored, dataset: Dataset) -> None:
        if before["fingerprint"] != dataset.fingerprint:
            earlier = before.manifest.get("dataset", "another")
            changes = [f"its dataset was {earlier}, which holds other text or words"]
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
        before = self._manifest()
        if before:
            changes = _changes(before, settings)
            if not _same_origin(before["start"] or {}, origin or {}):
                changes.append("it began from other rows")
            self._refuse(changes, before, dataset)
        elif result := self._latest_result():
            changes = min((_changes(result, each) for each in (settings, *stages)), key=len)
            self._refuse(changes, result, dataset)
            log.warning("the manifest of %s was damaged, and is written anew", self.folder)
        if self.is_whole and before and before["dataset"] == dataset.folder.url:
            return
        if (record := before or self._latest_result()) and not record["has_ledgers"]:
            self._adopt_files()
        self._drop_damaged_model()
        facts = {"settings": settings, "fingerprint": dataset.fingerprint, "start": origin}
        stored.commit(self.folder, "run", {}, dataset=dataset.folder.url, **facts)

    def _adopt_files(self) -> None:
        """Give ledgers to a run that began without them, so that its leftovers can be replaced."""
        for folder in self.model, self.teacher, *map(self.checkpoint, self._steps()):
            owned.record(folder, filter(UNLISTED_FILE.fullmatch, folder.names()))

    @property
    def _has_sound_model(self) -> bool:
        has_sound_examples = not stored.is_committed(self.examples) or stored.is_sound(
            self.examples, "examples"
        )
        return stored.is_sound(self.model, "model") and has_sound_examples

    def _drop_damaged_model(self) -> None:
        """Delete a damaged model, so that the run makes it again from its last checkpoint."""
        if not self.is_finished or self._has_sound_model:
            return
        if not self.checkpoint_steps():
            raise DamagedError(
                f"{self.model} is damaged, and no checkpoint is left: restore it from a copy, or "
                "delete it to train from the start"
            )
        log.warning("%s is damaged, and is made again from the last checkpoint", self.model)
        owned.require_free(self.model, [MANIFEST])
        owned.remove(self.model)

    @property
    def is_whole(self) -> bool:
        """Whether it is finished, and has nothing to mend."""
        return bool(self._manifest()) and self._has_sound_model and not self.awaits_senses

    @property
    def awaits_senses(self) -> bool:
        """Whether it is trained, and its last stage is still to come."""
        return self.is_finished and Stored.open(self.model, "model")["awaits_senses"]

    @property
    def is_finished(self) -> bool:
        """Whether its training is."""
        return stored.is_committed(self.model)

    @property
    def fingerprint(self) -> str | None:
        """Its dataset's fingerprint, once it has begun."""
        with suppress(UserError):
            record = self._manifest() or self._latest_result()
            return record["fingerprint"] if record else None
        return None

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of training that it began with. None before it has begun."""
        record = self._manifest()
        return record["settings"] if record else {}

    @property
    def preparation(self) -> dict[str, Any]:
        """The settings with which it prepared its text, if it has begun and did so."""
        with suppress(UserError):
            return Dataset(self.dataset).stored["preparation"] if self.settings else {}
        return {}

    def checkpoint(self, step: int) -> Location:
        return self.checkpoints / f"step-{step:012d}"

    def _steps(self) -> list[int]:
        numbers = [name.removeprefix("step-") for name in self.checkpoints.names()]
        return sorted({int(number) for number in numbers if number.isdecimal()})

    def checkpoint_steps(self) -> list[int]:
        """Return the steps of the complete checkpoints, oldest first."""
        return [step for step in self._steps() if stored.is_committed(self.checkpoint(step))]

    def newest(self, read: Callable[[Stored], Loaded]) -> Loaded | None:
        """Return what `read` makes of the newest sound checkpoint, or None if there is none.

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

    def prune(self, newest: int, keep: int) -> None:
        """Keep the last `keep` complete checkpoints up to `newest`. Any later one is unsound."""
        kept = [step for step in self.checkpoint_steps() if step <= newest][-keep:]
        for step in set(self._steps()) - set(kept):
            owned.remove(self.checkpoint(step))

    def remove_all_but_the_model(self) -> None:
        self.prune(newest=-1, keep=1)
        for folder in (
            self.teacher,
            self.examples,
            self.sense_work,
            self.training_events,
            self.dataset,
        ):
            owned.remove(folder)
        for folder in self.checkpoints, self.tensorboard:
            folder.remove_files([])

    def remove(self) -> None:
        """Delete what training wrote. Any other file stays, with the folders above it."""
        self.remove_all_but_the_model()
        owned.remove(self.model)
        owned.remove(self.folder)
