"""The stages in a row: text -> dataset -> checkpoints -> model -> scores."""

import dataclasses
import logging
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from eval import download
from eval.results import Result
from eval.suite import BENCHMARK_TASKS, Piece, gather_pieces
from eval.watcher import Watcher
from fire_dist import stored
from fire_dist.dataset import Dataset
from fire_dist.errors import UserError
from fire_dist.location import Location
from fire_dist.lock import exclusive
from fire_dist.run import Run
from fire_dist.settings import Execution, Settings
from fire_dist.training.estimate import estimate
from fire_dist.training.loop import Job, Progress
from fire_dist.training.plan import make_plan
from jobs import display
from jobs.cluster import Cluster
from jobs.placement import MOST_THREADS
from preprocessing.inputs import find_files
from preprocessing.prepare import prepare
from preprocessing.settings import Preparation

log = logging.getLogger(__name__)

_FEW_STEPS = 100
_QUICK_TASKS = ("words", "pairs", "heldout")  # all that the idle time of one machine allows on checkpoints


def benchmark_pieces(benchmarks: str | None, tasks: Sequence[str], pairs: Sequence[str] = ()) -> list[Piece]:
    """Without benchmarks, training goes on with the scores that need none."""
    folder = Location(benchmarks) if benchmarks else None
    if not folder and BENCHMARK_TASKS.intersection(tasks):
        try:
            folder = download.benchmarks()
        except UserError as error:
            log.warning("going on without benchmark scores: %s", error)
    return gather_pieces(folder, tasks, [Location(file) for file in pairs])


def _is_dataset(name: str) -> bool:
    folder = Location(name)
    return stored.looks_ours(folder / stored.MANIFEST) or (folder / "work/source.json").exists()


def check_inputs(inputs: Sequence[str], run: Run, preparation_flags: Sequence[str]) -> None:
    """The mistakes that show before any work."""
    if run.folder.is_local and "/runtime_resources/working_dir_files/" in run.folder.url:
        raise UserError("a job's working directory is a copy that Ray deletes: give --out an absolute path or a URL")
    run.require_usable()
    if not any(map(_is_dataset, inputs)):
        find_files(inputs, but=run.folder)
    elif len(inputs) > 1:
        raise UserError("a prepared dataset must be the only input: prepare the texts together")
    elif preparation_flags:
        log.warning("the dataset is already prepared, so --%s has no effect", preparation_flags[0].replace("_", "-"))


def dataset_of(inputs: Sequence[str], out: Location, preparation: Preparation, cluster: Cluster) -> Dataset:
    """The dataset that is named, or raw text prepared into `out`."""
    if _is_dataset(inputs[0]):
        return Dataset(inputs[0])
    began = time.monotonic()
    dataset = prepare(inputs, out, preparation, cluster.spread)
    facts = dataset.tokens, dataset.stored["vocab_size"], time.monotonic() - began
    log.info("dataset: {:,} tokens, {:,} words, in {:.0f} s".format(*facts))
    return dataset


def dry_run(
    inputs: Sequence[str], run: Run, preparation: Preparation, settings: Settings, execution: Execution
) -> dict[str, Any]:
    """The figures depend on the vocabulary, so raw text is prepared, and the real run finds it so."""
    with Cluster() as cluster:
        dataset = dataset_of(inputs, run.dataset, preparation, cluster)
    # No cluster is asked, so what is left open is taken at its most costly.
    fewest = execution.worker_range[0]
    threads = execution.threads or (1 if execution.device == "cuda" else MOST_THREADS["cpu"])
    execution = dataclasses.replace(execution, threads=threads, sync_every=execution.sync_every or min(fewest, 2))
    return estimate(dataset, make_plan(dataset, settings), execution)


@contextmanager
def _stop_on_signal() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM asks for a checkpoint, and takes effect after it. A second takes effect at once."""
    stop, received = threading.Event(), []
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def ask(number: int, frame: Any) -> None:
        restore()
        received.append(number)
        stop.set()

    for number in before:
        signal.signal(number, ask)
    try:
        yield stop
    finally:
        restore()
        if received:
            signal.raise_signal(received[0])


def train_on(cluster: Cluster, job: Job) -> None:
    """Train to the end, with a progress bar. The job is placed and begun."""
    from fire_dist.training import on_ray  # after the cluster has set Ray's environment

    plan, execution, seconds = job.plan, job.execution, Counter[str]()
    log.info(
        f"{plan.triples:,} triples in {plan.steps:,} steps; waiting for {execution.workers} {execution.device} "
        f"workers with {execution.threads} cores each, sync_every {execution.sync_every}"
    )
    if plan.steps < _FEW_STEPS:
        log.warning("so few steps hardly move the rows: the text or the run is too short")
    with _stop_on_signal() as stop, display.progress("train", plan.steps) as update:

        def show(progress: Progress) -> None:
            seconds.update(progress.seconds)
            update(progress.step, f"loss {progress.loss:.4f}, {progress.triples_a_second / 1e6:.2f}M triples/s")

        on_ray.train(job, show, stop)
    log.info("trained: %s", ", ".join(f"{phase} {time:.1f} s" for phase, time in seconds.items()))


@contextmanager
def _watching(watcher: Watcher, pieces: Sequence[Piece], cluster: Cluster) -> Iterator[None]:
    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        following = thread.submit(watcher.follow, pieces, partial(cluster.beside_training, stop=stop), stop)
        try:
            yield
        finally:
            stop.set()
    if not isinstance(error := following.exception(), CancelledError | None):  # it must not cost the training
        log.warning("scoring of checkpoints ended early: %s", error)


def run_pipeline(
    inputs: Sequence[str],
    run: Run,
    preparation: Preparation,
    settings: Settings,
    execution: Execution,
    pieces: Sequence[Piece],
) -> list[Result]:
    """Do whatever is left of a run, and return its model's scores."""
    run.require_usable()
    guard = nullcontext() if run.is_finished else exclusive(run.folder, remove_if_empty=True)
    with guard, Cluster(execution.worker_range[0]) as cluster:
        dataset = dataset_of(inputs, run.dataset, preparation, cluster)
        job = Job(dataset, run, make_plan(dataset, settings), execution)
        watcher, quick = Watcher(run), pieces
        if run.is_finished:
            job.begin()
            log.info("%s is already finished", run.folder)
        else:
            job = dataclasses.replace(job, execution=cluster.place(execution))
            job.begin()
            if cluster.is_one_machine:
                quick = [piece for piece in pieces if piece.task in _QUICK_TASKS]
            with _watching(watcher, quick, cluster):
                train_on(cluster, job)
        return watcher.finish(pieces, cluster.spread, quick)
