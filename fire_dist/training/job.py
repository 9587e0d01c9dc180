"""What every worker is told, and the rows that a run begins with."""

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
        if self.initial_model:
            table = model_folder.read_path(self.initial_model).table
            checksum = stored.receipt(table.tobytes())["sha256"]
            origin = {"model": self.initial_model, "rows": checksum, "freeze": self.freeze}
        self.run.begin(self.dataset, self.plan.settings.to_dict(), origin)

    def initial_table(self) -> tuple[Tensor, Tensor | None]:
        """The first rows [words, width], and which of them are frozen [words], if any are."""
        words = self.dataset.vocabulary.words
        rows = initial_rows(self.plan.settings, len(words))
        if not self.initial_model:
            return rows, None
        earlier = model_folder.read_path(self.initial_model)
        earlier_rows = earlier.vocabulary.rows_or_zero(words)
        is_known = torch.from_numpy(earlier_rows > 0)
        rows = torch.where(is_known[:, None], torch.from_numpy(earlier.table[earlier_rows]), rows)
        return rows, is_known if self.freeze else None
