"""The rate with one and with two workers on Ray Train."""

import statistics
import threading
from collections import Counter
from pathlib import Path

from benchmarks.measuring import table
from benchmarks.training import recipe
from fire_dist.dataset import Dataset
from fire_dist.errors import UserError
from fire_dist.run import Run
from fire_dist.settings import Execution
from fire_dist.training.loop import Job, Progress
from fire_dist.training.plan import make_plan
from jobs.cluster import Cluster


def one_and_two(dataset: Dataset, scratch: Path) -> None:
    """Each worker has one core, and one GPU if there are any. The rate is the median over the reports."""
    rows, rates = [], []
    with Cluster(2) as cluster:
        cluster.connect()
        from fire_dist.training import on_ray

        for workers, sync_every in (1, 1), (2, 1), (2, 64):
            try:
                execution = cluster.place(Execution(workers=str(workers), sync_every=sync_every, threads=1))
            except UserError:  # a single GPU
                break
            job = Job(
                dataset, Run(scratch / f"{workers}-{sync_every}"), make_plan(dataset, recipe("text8", 384)), execution
            )
            job.begin()
            reports: list[Progress] = []
            on_ray.train(job, reports.append, threading.Event())
            phases = sum((Counter(report.seconds) for report in reports), Counter[str]())
            rates.append(statistics.median(report.triples_a_second for report in reports))
            share = phases["exchange"] / phases.total()
            rows.append([workers, sync_every, f"{rates[-1] / 1e6:.2f}M", f"{rates[-1] / rates[0]:.2f}", f"{share:.0%}"])
    table(["Workers", "`sync_every`", "Triples a second", "Against one", "Time in exchange"], rows)
