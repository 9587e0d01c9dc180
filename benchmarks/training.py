"""The rate of the whole training loop, of other ways to do its work, and the hardware's limits."""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import torch

from benchmarks.measuring import seconds, table
from fire_dist.config.recipes import with_recipe
from fire_dist.config.settings import Execution
from fire_dist.families.settings import Settings
from fire_dist.kernels import reference
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.run import Run
from fire_dist.training.job import Job, initial_rows
from fire_dist.training.loop import train
from fire_dist.training.plan import Plan, make_plan
from fire_dist.training.progress import Progress
from fire_dist.training.sampler import Sampler
from jobs.request import RECIPE_KEYS

_LAYER_FLOPS = 111  # one layer at one point: 46 forward, 65 backward
_INTEGRALS_A_TRIPLE = 4  # two pairs, both ways
_ADAMW_ARRAYS = 4  # each read and written

Rate = tuple[str, float]  # what was timed, and its triples a second


def recipe(name: str, steps: int, **changes: Any) -> Settings:
    settings = Settings.pick(with_recipe(name, changes, RECIPE_KEYS))
    return replace(settings, triples=steps * (settings.batch or 0))


@dataclass(frozen=True)
class Timing:
    plan: Plan
    seconds: float
    phases: dict[str, float]

    @property
    def rate(self) -> float:
        return self.plan.triples / self.seconds


def _timed_run(dataset: Dataset, settings: Settings, device: str) -> Timing:
    phases = Counter[str]()

    def report(progress: Progress) -> bool:
        phases.update(progress.seconds)
        return False

    with tempfile.TemporaryDirectory() as folder:
        job = Job(dataset, Run(folder), make_plan(dataset, settings), Execution())
        job.begin()
        taken = seconds(partial(train, job, device, report))
    return Timing(job.plan, taken, dict(phases))


def whole_loop(dataset: Dataset, settings: Settings, device: str, warm: bool = False) -> Timing:
    """A whole `train`, with set-up, checkpoints and model. `warm` first loads the kernels."""
    if warm:
        _timed_run(dataset, replace(settings, triples=settings.batch), device)
    return _timed_run(dataset, settings, device)


def reference_rate(
    dataset: Dataset, settings: Settings, device: str, compiler: str | None = None
) -> float:
    """Gradient and torch's own AdamW on a batch that is already drawn.

    `compiler` is a back end of torch.compile; without one, torch runs eagerly.
    """
    sampler = Sampler(dataset, make_plan(dataset, settings), torch.device(device))
    triples = next(sampler.batches(0))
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
    """The rates of an outside script, in the order that it prints them. It need not be there."""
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


def _against_arithmetic(timing: Timing, device: str) -> str:
    side = 8192 if device == "cuda" else 2048
    square = torch.rand(side, side, device=device)
    peak = 2 * side**3 / seconds(lambda: square @ square, 5, warm=True) / 1e9
    settings = timing.plan.settings
    layers = timing.plan.triples * _INTEGRALS_A_TRIPLE * settings.locations * settings.layers
    ours = layers * _LAYER_FLOPS / timing.phases["kernel"] / 1e9
    return f"{ours:.0f} GFLOP/s, {ours / peak:.0%} of a matrix product's {peak:.0f}"


def _against_memory(timing: Timing, words: int, device: str) -> str:
    arrays = torch.rand(_ADAMW_ARRAYS, words, timing.plan.settings.width, device=device)
    gigabytes_a_pass = 2 * arrays.nbytes / 1e9
    peak = gigabytes_a_pass / seconds(arrays.neg_, 51, warm=True)
    ours = timing.plan.steps * gigabytes_a_pass / timing.phases["optimizer"]
    return f"{ours:.0f} GB/s, {ours / peak:.0%} of a bare pass's {peak:.0f}"


def print_phases(timing: Timing, words: int, device: str) -> None:
    """The limits are measured too: a float32 matrix product, and a pass over AdamW's bytes."""
    limits = {
        "kernel": _against_arithmetic(timing, device),
        "optimizer": _against_memory(timing, words, device),
    }
    shares = {phase: spent / timing.seconds for phase, spent in timing.phases.items() if spent}
    shares["set-up, logs, checkpoints"] = 1 - sum(shares.values())
    rows = [[phase, f"{share:.0%}", limits.get(phase, "")] for phase, share in shares.items()]
    table(["Phase", "Share of the time", "Against the limit"], rows)
