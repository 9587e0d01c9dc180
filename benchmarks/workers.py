"""The rate with one and with two workers on Ray Train."""

import statistics
import threading
from collections import Counter

from benchmarks.measuring import table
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


def _measure(inputs: Inputs, engine: Engine, execution: Execution) -> tuple[float, float]:
    """The median rate over a run's reports, and the share of its time that the exchange took."""
    run = Run(inputs.scratch / f"workers-{execution.workers}-{execution.sync_every}")
    job = Job(inputs.dataset, run, make_plan(inputs.dataset, recipe("text8", 384)), execution)
    job.begin()
    reports: list[Progress] = []
    engine.train(job, reports.append, threading.Event())
    phases = Counter[str]()
    for report in reports:
        phases.update(report.seconds)
    rate = statistics.median(report.triples_a_second for report in reports)
    return rate, phases["exchange"] / phases.total()


def one_and_two(inputs: Inputs) -> None:
    """Each worker has one core, and one GPU if there are any."""
    rows, rates = [], []
    with open_engine(Execution(workers="2")) as engine:
        for workers, sync_every in (1, 1), (2, 1), (2, 64):
            asked = Execution(workers=str(workers), sync_every=sync_every, threads=1)
            try:
                execution = engine.place(asked)
            except UserError:  # a single GPU
                break
            rate, exchange = _measure(inputs, engine, execution)
            rates.append(rate)
            figures = f"{rate / 1e6:.2f}M", f"{rate / rates[0]:.2f}", f"{exchange:.0%}"
            rows.append([workers, sync_every, *figures])
    table(["Workers", "`sync_every`", "Triples a second", "Against one", "Time in exchange"], rows)
