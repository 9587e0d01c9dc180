"""The rate of the whole training loop, and of other ways to do its work."""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from unittest import mock

import torch

from benchmarks.measuring import seconds, table
from fire_dist.config.recipes import with_recipe
from fire_dist.config.settings import Execution
from fire_dist.families.settings import Settings
from fire_dist.kernels import reference
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.run import Run
from fire_dist.training import stages
from fire_dist.training.job import Job, initial_rows
from fire_dist.training.loop import train
from fire_dist.training.plan import Plan, make_plan
from fire_dist.training.progress import Progress
from fire_dist.training.sampler import Sampler
from jobs.request import RECIPE_KEYS

Rate = tuple[str, float]  # what was timed, and its triples a second


def recipe(name: str, steps: int, **changes: Any) -> Settings:
    """Return a recipe's settings with these changes, for a run of so many steps."""
    settings = Settings.pick(with_recipe(name, changes, RECIPE_KEYS))
    return replace(settings, triples=steps * (settings.batch or 0))


@dataclass(frozen=True)
class Timing:
    dataset: Dataset
    plan: Plan
    seconds: float
    phases: dict[str, float]

    @property
    def rate(self) -> float:
        return self.plan.triples / self.seconds


def _timed_run(dataset: Dataset, settings: Settings, device: str, makes_model: bool) -> Timing:
    phases = Counter[str]()

    def report(progress: Progress) -> bool:
        phases.update(progress.seconds)
        return False

    with tempfile.TemporaryDirectory() as folder:
        job = Job(dataset, Run(folder), make_plan(dataset, settings), Execution())
        job.begin()
        with nullcontext() if makes_model else mock.patch.object(stages, "keep_model"):
            taken = seconds(partial(train, job, device, report))
    return Timing(dataset, job.plan, taken, dict(phases))


def whole_loop(
    dataset: Dataset, settings: Settings, device: str, warm: bool = False, makes_model: bool = True
) -> Timing:
    """Time a whole `train`, with set-up, checkpoints and model. `warm` first loads the kernels."""
    if warm:
        one_step = replace(settings, triples=settings.batch or 1000, epochs=None)
        _timed_run(dataset, one_step, device, makes_model)
    return _timed_run(dataset, settings, device, makes_model)


def reference_rate(
    dataset: Dataset, settings: Settings, device: str, compiler: str | None = None
) -> float:
    """Return the triples a second of the torch reference and torch's AdamW, on one fixed batch.

    `compiler` is a back end of torch.compile; without one, torch runs eagerly.
    """
    sampler = Sampler(dataset, make_plan(dataset, settings), torch.device(device))
    triples = next(sampler.rounds(0))[0]
    rows = initial_rows(settings, len(dataset.vocabulary)).to(device).requires_grad_()
    optimizer = torch.optim.AdamW([rows], fused=True)

    def loss(gathered: torch.Tensor) -> torch.Tensor:
        return reference.loss(settings, gathered)

    compute = torch.compile(loss, backend=compiler) if compiler else loss

    def step() -> None:
        compute(rows[triples]).backward()
        optimizer.step()
        optimizer.zero_grad()

    return len(triples) / seconds(step, 3, warm=True)


def yardstick_rates(folder: Path | None, name: str) -> list[float]:
    """Run an outside script and return its printed rates, or [] if it is missing or fails."""
    if not folder or not (folder / name).exists():
        return []
    result = subprocess.run([sys.executable, folder / name], capture_output=True, text=True)
    if result.returncode:
        last_line = result.stderr.strip().rpartition("\n")[2]
        print(f"{name} did not run: {last_line}", file=sys.stderr)
        return []
    rates = re.findall(r"([\d,]+) triples/s", result.stdout)
    return [float(rate.replace(",", "")) for rate in rates]


def print_rates(ours: Timing, others: Iterable[Rate]) -> None:
    rates = chain([("whole loop", ours.rate)], others)
    rows = ([name, f"{rate / 1e6:.3f}M", f"{ours.rate / rate:.2f}"] for name, rate in rates)
    table(["What", "Triples a second", "The whole loop is this many times as fast"], rows)
