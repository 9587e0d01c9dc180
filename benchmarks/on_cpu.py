"""Training on this machine's cores: beside a yardstick, and at larger vocabularies."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch

from benchmarks import limits, training
from benchmarks.generated import WACKY_WORDS, make_dataset
from benchmarks.measuring import Target, table
from benchmarks.sections import Inputs
from benchmarks.training import Rate, recipe, whole_loop
from fire_dist.config.settings import Execution
from fire_dist.families.settings import Settings
from fire_dist.kernels import backends
from fire_dist.kernels.cpu.threads import use_threads
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.run import Run
from fire_dist.training import checkpoints
from fire_dist.training.group import Group
from fire_dist.training.job import Job, initial_rows
from fire_dist.training.optimizers import AdamW
from fire_dist.training.plan import make_plan
from fire_dist.training.table import ReplicatedTable
from jobs.engines.machine import local_cores

_GENERATED_TOKENS = 40_000_000
_SAME_STEPS: dict[str, Any] = {"batch": 32_768, "subsample": 2e-5, "triples": 1000 * 32_768}
_SPARSE = {
    "Vectors": Settings.pick(_SAME_STEPS | {"model": "vectors"}),
    "Potential": Settings.pick(_SAME_STEPS | {"field": "potential", "teacher_share": 0}),
    "Planar, AdaGrad": Settings.pick(_SAME_STEPS | {"optimizer": "adagrad"}),
}


def _others(inputs: Inputs, settings: Settings, yardstick: list[float]) -> Iterator[Rate]:
    if yardstick:
        yield "yardstick: gradient only, one core", max(yardstick)
    yield "eager reference", training.reference_rate(inputs.dataset, settings, "cpu")
    wacky = make_dataset(inputs.scratch / "wacky-sized", _GENERATED_TOKENS, WACKY_WORDS)
    yield "whole loop, `wacky` shape", whole_loop(wacky, recipe("wacky", 300), "cpu").rate


def planar(inputs: Inputs) -> None:
    """Time the planar loop against the yardstick's best of three runs, which last only a second."""

    def try_yardstick() -> list[float]:
        return training.yardstick_rates(inputs.yardsticks, "fire_cpu.py")[:1]

    use_threads(local_cores())
    settings = recipe("text8", 2000)
    yardstick = try_yardstick() + try_yardstick()
    ours = whole_loop(inputs.dataset, settings, "cpu", warm=True)
    yardstick += try_yardstick()
    training.print_rates(ours, _others(inputs, settings, yardstick))
    table(limits.HEADER, limits.phases(ours, "cpu"))
    if yardstick:
        what = "Planar, whole loop, against the yardstick on one core"
        inputs.targets.append(Target(what, ours.rate / max(yardstick), at_least=4))


def sparse(inputs: Inputs) -> None:
    """Time a step (sampling, gradient, optimiser) at two vocabulary sizes, without senses."""
    use_threads(local_cores())
    words = 10 * len(inputs.dataset.vocabulary)
    larger = make_dataset(inputs.scratch / "tenfold", _GENERATED_TOKENS, words)
    steps, phases = [], []
    for name, settings in _SPARSE.items():
        small = whole_loop(inputs.dataset, settings, "cpu", warm=True, makes_model=False)
        large = whole_loop(larger, settings, "cpu", makes_model=False)
        times = [1000 * sum(each.phases.values()) / each.plan.steps for each in (small, large)]
        ratio = times[1] / times[0]
        steps.append([name, *(f"{each:.1f} ms" for each in times), f"{ratio:.2f}"])
        phases += [[name, *row] for row in limits.phases(small, "cpu") if row[-1]]
        what = f"A sparse step at ten times the vocabulary: {name.lower()}"
        inputs.targets.append(Target(what, ratio, at_most=1.5))
    table(["A step of 32,768 triples", "On the corpus", f"At {words:,} words", "Ratio"], steps)
    table(["Model", *limits.HEADER], phases)


def _checkpoint_seconds(dataset: Dataset, run: Run) -> tuple[float, float]:
    """Return how long the steps wait for a checkpoint, and the CPU time of its background write."""
    settings = replace(recipe("wacky", 2), start="paper")
    job = Job(dataset, run, make_plan(dataset, settings), Execution())
    state = AdamW.initial_state(initial_rows(settings, len(dataset.vocabulary)), settings.family)
    kernels, group = backends.for_training(settings, "cpu"), Group(torch.device("cpu"))
    rows = ReplicatedTable(state, None, job.plan.stages[0], kernels, group)
    count = job.execution.keep_checkpoints + 2  # so that pruning counts too
    waited = background = 0.0
    with checkpoints.Writer(job, rows) as writer:
        for step in range(count):
            began = time.perf_counter()
            writer.begin(step)
            waited += time.perf_counter() - began
            began = time.process_time()
            writer.advance(wait=True)
            background += time.process_time() - began
    return waited / count, background / count


def checkpoint(inputs: Inputs) -> None:
    """Time a checkpoint's parts alone, since a shared machine's noise would hide them in a run."""
    dataset = make_dataset(inputs.scratch / "checkpointed", 2_000_000, WACKY_WORDS)
    waited, background = _checkpoint_seconds(dataset, Run(inputs.scratch / "checkpointed-run"))
    percent = 100 * (waited + background) / Execution().checkpoint_seconds
    header = "A checkpoint at the `wacky` shape: the steps wait", "Background processor time"
    table(header, [[f"{waited:.2f} s", f"{background:.2f} s"]])
    inputs.targets.append(Target("Checkpoints, in percent of the time", percent, at_most=2))
