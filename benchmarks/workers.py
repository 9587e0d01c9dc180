"""The rate with one and with two workers on Ray Train."""

import threading
from collections import Counter
from collections.abc import Iterator

import numpy as np

from benchmarks.measuring import Target, table
from benchmarks.sections import Inputs
from benchmarks.training import recipe
from fire_dist.config.settings import Execution
from fire_dist.errors import UserError
from fire_dist.storage.run import Run
from fire_dist.training.job import Job
from fire_dist.training.plan import make_plan
from fire_dist.training.progress import Progress
from jobs.engines.base import Engine
from jobs.engines.choice import open_engine

_RECIPES = {"text8": recipe("text8", 640), "vectors": recipe("vectors", 1920, batch=32_768)}


def _measure(
    inputs: Inputs, engine: Engine, name: str, execution: Execution
) -> tuple[float, float]:
    """Return a run's triples a second, and the share of its time spent exchanging rows."""
    run = Run(inputs.scratch / f"{name}-{execution.workers}-{execution.sync_every}")
    job = Job(inputs.dataset, run, make_plan(inputs.dataset, _RECIPES[name]), execution)
    job.begin()
    reports: list[Progress] = []
    engine.train(job, reports.append, threading.Event())
    phases = Counter[str]()
    for report in reports[1:]:
        phases.update(report.seconds)
    # The first report includes loading the kernels.
    steps = np.diff([report.step for report in reports])
    seconds = steps * job.plan.batch / [report.triples_a_second for report in reports[1:]]
    rate = steps.sum() * job.plan.batch / seconds.sum()
    return rate, phases["exchange"] / phases.total()


def _rows(inputs: Inputs, engine: Engine, name: str) -> Iterator[list[object]]:
    rates = []
    for workers, sync_every in (1, 1), (2, 64), (2, 1):
        asked = Execution(workers=str(workers), sync_every=sync_every, threads=1)
        try:
            execution = engine.place(asked)
        except UserError:  # a single GPU
            return
        rate, exchange = _measure(inputs, engine, name, execution)
        rates.append(rate)
        figures = f"{rate / 1e6:.2f}M", f"{rate / rates[0]:.2f}", f"{exchange:.0%}"
        yield [f"`{name}`", workers, sync_every, *figures]
    what = f"Two one-core workers against one, with local steps: `{name}`"
    inputs.targets.append(Target(what, rates[1] / rates[0], at_least=1.7))


def one_and_two(inputs: Inputs) -> None:
    """Compare one worker with two. Each has one core, and one GPU if there are any.

    With local steps, AdamW (`text8`) updates at every second step. That is part of its gain.
    """
    header = "Recipe", "Workers", "`sync_every`", "Triples a second", "Against one", "In exchange"
    with open_engine(Execution(workers="2")) as engine:
        table(header, (row for name in _RECIPES for row in _rows(inputs, engine, name)))
