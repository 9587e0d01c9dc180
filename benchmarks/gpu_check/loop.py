"""The real training loop on the GPU kernels, in a process group of one rank (NCCL, or gloo)."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from benchmarks.generated import make_dataset
from fire_dist.config.settings import Execution
from fire_dist.families.settings import Settings
from fire_dist.kernels import backends
from fire_dist.kernels.contract import TrainingKernels
from fire_dist.storage import model_folder
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.run import Run
from fire_dist.training.averaging import Averaging
from fire_dist.training.group import Group
from fire_dist.training.job import Job, initial_rows
from fire_dist.training.loop import train
from fire_dist.training.optimizers import OPTIMIZERS
from fire_dist.training.plan import Plan, make_plan
from fire_dist.training.progress import Progress
from fire_dist.training.sampler import Sampler
from fire_dist.training.table import ShardedTable

_ON_A_GPU = {"triples": 40 * 4096, "batch": 4096}
_REHEARSAL = {"triples": 7 * 32, "batch": 32, "layers": 2, "locations": 2, "start": "paper"}
# Without a teacher, since the least difference between two teachers may give another map.
_FAMILIES: dict[str, dict[str, Any]] = {
    "planar": {},
    "vectors": {"model": "vectors"},
    "potential": {"field": "potential", "teacher_share": 0},
}
# Atomic adds come in any order, so tables are never equal. This limits their distance, as a share
# of how far training moved the rows.
_TOLERANCE = 0.02


def _require(condition: bool, claim: str) -> None:
    if not condition:
        raise SystemExit(f"not so: {claim}")
    print(f"ok: {claim}")


@dataclass(frozen=True)
class _Trial:
    dataset: Dataset
    plan: Plan
    device: torch.device
    kernels: TrainingKernels
    scratch: Path

    @property
    def initial(self) -> Tensor:
        return initial_rows(self.plan.settings, len(self.dataset.vocabulary))

    @property
    def steps(self) -> int:
        """The steps to run: all but the last, after which finding senses needs one more library."""
        return self.plan.steps - 1

    def train(self, name: str, stop: int | None = None, plain: bool = False) -> list[Progress]:
        """Begin or resume the run of this name, and return its reports."""
        reports = []

        def report(progress: Progress) -> bool:
            reports.append(progress)
            return progress.step == (stop or self.steps)

        job = Job(self.dataset, Run(self.scratch / name), self.plan, Execution(reference=plain))
        job.begin()
        train(job, self.device, report, None if plain else self.kernels)
        return reports

    def table(self, name: str) -> Tensor:
        return torch.from_numpy(model_folder.read_path(self.scratch / name).table)

    def sharded_table(self) -> Tensor:
        """Train a `ShardedTable` by hand, since with one worker the loop would not shard it."""
        (stage,) = self.plan.stages
        state = OPTIMIZERS[stage.settings.optimizer].initial_state(
            self.initial, stage.settings.family
        )
        table = ShardedTable(state, None, stage, self.kernels, Group(self.device))
        batches = table.batches(Sampler(self.dataset, self.plan, self.device).rounds(0))
        for step in range(self.steps):
            table.step(next(batches), step)
        return table.all_rows().cpu()

    def require_same(self, table: Tensor, expected: Tensor, claim: str) -> None:
        gap = ((table - expected).norm() / (expected - self.initial).norm()).item()
        _require(gap < _TOLERANCE, f"{claim} (they differ by {gap:.1e} of the way travelled)")


def _check(trial: _Trial) -> None:
    steps = trial.steps
    first, *_, last = trial.train("unbroken")
    _require(last.loss < first.loss, f"the loss falls, from {first.loss:.3f} to {last.loss:.3f}")
    expected = trial.table("unbroken")

    stopped = trial.train("broken", stop=steps // 2)[-1].step
    resumed = trial.train("broken")[0].step
    _require(stopped + 1 == resumed <= steps, f"a run stops after step {stopped} and goes on there")
    trial.require_same(trial.table("broken"), expected, "the resumed run ends on the same table")

    trial.train("reference", plain=True)
    trial.require_same(trial.table("reference"), expected, "so does the torch reference")
    trial.require_same(trial.sharded_table(), expected, "so do rows that go through all-to-all")


def _check_averaging(device: torch.device) -> None:
    """Drive `Averaging` by hand, since with one worker the loop has no copies."""
    rows = torch.zeros(1000, 50, device=device)
    averaging = Averaging(rows, None, Group(device), lambda rows: None)
    for _ in range(3):
        averaging.send()
        rows.add_(0.25)
        averaging.merge()
    averaging.finish()
    _require(bool((rows == 0.75).all()), "changes that are summed in the background all arrive")


def main() -> None:
    has_gpu = torch.cuda.is_available()
    device = torch.device("cuda", 0) if has_gpu else torch.device("cpu")
    sizes = _ON_A_GPU if has_gpu else _REHEARSAL
    for library in "NCCL", "GLOO":
        os.environ.setdefault(f"{library}_SOCKET_IFNAME", "lo")
    backend = "nccl" if has_gpu else "gloo"
    dist.init_process_group(backend, store=dist.HashStore(), rank=0, world_size=1)
    _check_averaging(device)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        dataset = make_dataset(scratch / "dataset", 200_000, 2000 if has_gpu else 10)
        for name, family in _FAMILIES.items():
            settings = Settings.pick({"subsample": 1, **sizes, **family})
            kernels = backends.for_training(settings, "cuda")
            print(f"{name}: {kernels.name} on {device}, in a {backend} group")
            _check(_Trial(dataset, make_plan(dataset, settings), device, kernels, scratch / name))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
