"""The stages in a row: text -> dataset -> checkpoints -> model -> senses -> scores."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

from eval import download
from eval.results import Result
from eval.suite import PUBLIC_TASKS, Benchmark, gather_benchmarks
from eval.watcher import Watcher
from fire_dist.errors import UserError
from fire_dist.signals import stop_on_signal
from fire_dist.storage.dataset import Dataset, is_dataset
from fire_dist.storage.location import Location
from fire_dist.storage.lock import exclusive
from fire_dist.storage.run import Run
from fire_dist.training import senses
from fire_dist.training.estimate import estimate
from fire_dist.training.job import Job
from fire_dist.training.plan import make_plan
from fire_dist.training.progress import Progress
from jobs import display
from jobs.engines.base import Engine
from jobs.engines.choice import open_engine
from jobs.engines.placement import MOST_THREADS
from jobs.request import Request
from preprocessing.inputs import find_files
from preprocessing.prepare import is_begun, prepare

log = logging.getLogger(f"fire_dist.{__name__}")

_FEW_STEPS = 100
_QUICK_TASKS = ("words", "pairs", "heldout")  # all that one machine's idle time allows


def find_benchmarks(
    folder: str | None, tasks: Sequence[str], pair_files: Sequence[str] = ()
) -> list[Benchmark]:
    """Read the benchmarks. Without a folder they are downloaded, or left out if that fails."""
    location = Location(folder) if folder else None
    if not location and PUBLIC_TASKS.intersection(tasks):
        try:
            location = download.benchmarks()
        except UserError as error:
            log.warning("going on without benchmark scores: %s", error)
    return gather_benchmarks(location, tasks, [Location(file) for file in pair_files])


def _is_dataset(name: str) -> bool:
    folder = Location(name)
    return is_dataset(folder) or is_begun(folder)


def check_inputs(inputs: Sequence[str], run: Run, preparation_flags: Sequence[str]) -> None:
    """Refuse the mistakes that show before any work. The flags are those that the user gave."""
    if run.folder.is_local and "/runtime_resources/working_dir_files/" in run.folder.url:
        raise UserError(
            "a job's working directory is a copy that Ray deletes: give --out an absolute path or "
            "a URL"
        )
    if not any(map(_is_dataset, inputs)):
        find_files(inputs, but=run.folder)
    elif len(inputs) > 1:
        raise UserError("a prepared dataset must be the only input: prepare the texts together")
    elif preparation_flags:
        flag = preparation_flags[0].replace("_", "-")
        log.warning("the dataset is already prepared, so --%s has no effect", flag)


def dataset_of(
    inputs: Sequence[str],
    folder: Location,
    request: Request,
    engine: Engine,
    checksum: str | None = None,
) -> Dataset:
    """Open the dataset that is named, or prepare raw text into the folder."""
    if _is_dataset(inputs[0]):
        return Dataset(inputs[0])
    began = time.monotonic()
    dataset = prepare(inputs, folder, request.preparation, engine.execute, checksum=checksum)
    for line in display.lines_of(dataset.report):
        log.info("%s", line)
    words, seconds = dataset.stored["vocab_size"], time.monotonic() - began
    log.info(f"dataset: {dataset.tokens:,} tokens, {words:,} words, in {seconds:.0f} s")
    return dataset


def dry_run(inputs: Sequence[str], run: Run, request: Request) -> dict[str, Any]:
    """Estimate what a run would need. Raw text is prepared and kept, for its vocabulary."""
    execution = request.execution
    with open_engine(execution) as engine:
        dataset = dataset_of(inputs, run.dataset, request, engine)
    # No cluster is asked, so what is left open is taken at its most costly.
    threads = execution.threads or (1 if execution.device == "cuda" else MOST_THREADS["cpu"])
    sync_every = execution.sync_every or min(execution.fewest_workers, 2)
    costliest = replace(execution, threads=threads, sync_every=sync_every)
    return estimate(dataset, make_plan(dataset, request.settings), costliest)


def train_on(engine: Engine, job: Job) -> None:
    """Train to the end, with a progress bar. The job is placed and begun."""
    plan, execution = job.plan, job.execution
    log.info(
        f"{plan.triples:,} triples in {plan.steps:,} steps, for {execution.workers} "
        f"{execution.device} workers with {execution.threads} cores each, sync_every "
        f"{execution.sync_every or 'to be fitted'}"
    )
    if plan.steps < _FEW_STEPS:
        log.warning("so few steps hardly move the rows: the text or the run is too short")
    if job.run.folder.url.startswith("s3://") and not find_spec("boto3"):
        log.info("TensorBoard follows a run on s3:// only with boto3, which the extra aws brings")
    seconds = Counter[str]()
    with stop_on_signal() as stop, display.progress("train", plan.steps) as update:

        def show(progress: Progress) -> None:
            seconds.update(progress.seconds)
            millions = progress.triples_a_second / 1e6
            update(progress.step, f"loss {progress.loss:.4f}, {millions:.2f}M triples/s")

        engine.train(job, show, stop)
    log.info("trained: %s", ", ".join(f"{phase} {spent:.1f} s" for phase, spent in seconds.items()))


def train_unscored(dataset: Dataset, run: Run, request: Request, engine: Engine) -> None:
    """Do whatever is left of a run's training."""
    plan = make_plan(dataset, request.settings)
    job = Job(dataset, run, plan, engine.place(request.execution))
    job.begin()
    if not run.is_finished:
        train_on(engine, job)
    senses.finish(run, engine.execute)


@contextmanager
def _watching(watcher: Watcher, benchmarks: Sequence[Benchmark], engine: Engine) -> Iterator[None]:
    """Score checkpoints during the block. A failure of that must not cost the training."""
    stop = threading.Event()
    executor = partial(engine.execute_beside_training, stop=stop)
    with ThreadPoolExecutor(1) as thread:
        following = thread.submit(watcher.follow, benchmarks, executor, stop)
        try:
            yield
        finally:
            stop.set()
    error = following.exception()
    if error and not isinstance(error, CancelledError):
        log.warning("scoring of checkpoints ended early: %s", error)


def train_and_score(
    dataset: Dataset, run: Run, request: Request, engine: Engine, benchmarks: Sequence[Benchmark]
) -> list[Result]:
    """Do whatever is left of a run on a dataset, and return the model's scores."""
    job = Job(dataset, run, make_plan(dataset, request.settings), request.execution)
    watcher = Watcher(run)
    for_checkpoints = benchmarks
    if run.is_whole:
        job.begin()
        log.info("%s is already finished", run.folder)
    else:
        job = replace(job, execution=engine.place(job.execution))
        job.begin()
        if engine.is_one_machine:
            for_checkpoints = [each for each in benchmarks if each.task in _QUICK_TASKS]
        if not run.is_finished:
            with _watching(watcher, for_checkpoints, engine):
                train_on(engine, job)
        senses.finish(run, engine.execute)
    return watcher.finish(benchmarks, engine.execute, for_checkpoints)


def run_pipeline(
    inputs: Sequence[str], run: Run, request: Request, benchmarks: Sequence[Benchmark]
) -> list[Result]:
    """Do whatever is left of a run on a dataset or on raw text, and return the model's scores."""
    holding = nullcontext(run.folder) if run.is_whole else exclusive(run.folder)
    with holding as folder, open_engine(request.execution) as engine:
        run = Run(folder)
        if not run.is_finished:
            engine.try_gpu(request.execution)
        dataset = dataset_of(inputs, run.dataset, request, engine)
        return train_and_score(dataset, run, request, engine, benchmarks)
