"""The description of a run that every worker receives."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fire_dist.config.settings import Execution
from fire_dist.families.settings import Settings
from fire_dist.storage import model_folder, stored
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.run import Run
from fire_dist.training.plan import Plan, Stage


def initial_rows(settings: Settings, words: int) -> Tensor:
    """Return the family's initial table [words, width] for the settings' seed."""
    random = torch.Generator().manual_seed(settings.seed)
    return settings.family.initial_rows(words, settings, random)


class Anchors(NamedTuple):
    """Target rows. After each step, each row moves the share `pulls` of the way to its target."""

    rows: Tensor  # [words, width]
    pulls: Tensor  # [words, 1], from 0 to 1


class Assignment(NamedTuple):
    """One stage to train. Its model is stored elsewhere, and its first rows may come ready."""

    stage: Stage
    rows: np.ndarray | None = None  # [words, width]


@dataclass(frozen=True)
class Job:
    dataset: Dataset
    run: Run
    plan: Plan
    execution: Execution
    initial_model: str | None = None  # the run begins with its rows, where it has the word
    freeze: bool = False  # those rows stay as they are
    is_anchored: bool = False  # or stay close. The dataset's counts then include that model's
    assignment: Assignment | None = None  # without one, the workers do all that is left

    def begin(self) -> None:
        """Record the job in its run, or check that it matches the record. One process calls it."""
        origin = None
        if earlier := self.earlier_model():
            checksum = stored.receipt(earlier.table.tobytes())["sha256"]
            origin = {"model": self.initial_model, "rows": checksum, "freeze": self.freeze}
        stages = [stage.settings.to_dict() for stage in self.plan.stages]
        self.run.begin(self.dataset, self.plan.settings.to_dict(), origin, stages)
        if not self.run.is_finished:
            model_folder.require_room_in(self.run)

    def earlier_model(self) -> model_folder.Contents | None:
        """Read the model that the run starts from, if there is one."""
        return model_folder.read_path(self.initial_model) if self.initial_model else None

    def frozen_rows(self) -> Tensor | None:
        """Return which rows are frozen [words], or None if the job freezes none."""
        earlier = self.earlier_model() if self.freeze else None
        if not earlier:
            return None
        return torch.from_numpy(earlier.vocabulary.rows_of_all(self.dataset.vocabulary) > 0)

    def anchors(self, stage: Stage) -> Anchors | None:
        """Return anchors that hold the earlier model's rows, as its training text would.

        A row that drifts by d over all S steps ends near d / (1 + S pull). With S pull = its old
        count over its new one, that is d times the new text's share of its uses.
        """
        earlier = self.earlier_model() if self.is_anchored and not self.freeze else None
        if not earlier:
            return None
        rows = earlier.vocabulary.rows_of_all(self.dataset.vocabulary)
        old_counts = earlier.vocabulary.counts[rows] * (rows > 0)
        new_counts = np.maximum(self.dataset.vocabulary.counts - old_counts, 1e-9)
        pulls = -np.expm1(-old_counts / new_counts / len(stage.steps)).astype(np.float32)
        return Anchors(
            torch.from_numpy(stage.rows_of(earlier)[rows]), torch.from_numpy(pulls[:, None])
        )
