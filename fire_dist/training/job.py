"""What every worker is told."""

from dataclasses import dataclass

import torch
from torch import Tensor

from fire_dist.config.settings import Execution
from fire_dist.families.settings import Settings
from fire_dist.storage import model_folder, stored
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.run import Run
from fire_dist.training.plan import Plan


def initial_rows(settings: Settings, words: int) -> Tensor:
    """The family's first table [words, width] for the settings' seed."""
    random = torch.Generator().manual_seed(settings.seed)
    return settings.family.initial_rows(words, settings, random)


@dataclass(frozen=True)
class Job:
    dataset: Dataset
    run: Run
    plan: Plan
    execution: Execution
    initial_model: str | None = None  # the run begins with its rows, where it has the word
    freeze: bool = False  # those rows stay as they are

    def begin(self) -> None:
        """Record the job in its run, or check that it is the recorded one. One process does so."""
        origin = None
        if earlier := self.earlier_model():
            checksum = stored.receipt(earlier.table.tobytes())["sha256"]
            origin = {"model": self.initial_model, "rows": checksum, "freeze": self.freeze}
        self.run.begin(self.dataset, self.plan.settings.to_dict(), origin)

    def earlier_model(self) -> model_folder.Contents | None:
        return model_folder.read_path(self.initial_model) if self.initial_model else None

    def frozen_rows(self) -> Tensor | None:
        """Whether each row stays as it is [words], if any does."""
        earlier = self.earlier_model() if self.freeze else None
        if not earlier:
            return None
        return torch.from_numpy(earlier.vocabulary.rows_or_zero(self.dataset.vocabulary.words) > 0)
