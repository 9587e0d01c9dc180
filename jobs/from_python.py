"""What `fire_dist.train` and its like run: the commands' stages, from keyword arguments."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from eval.suite import Benchmark, parse_tasks
from eval.task_names import USUAL_TASKS
from fire_dist.change.shift import Shift
from fire_dist.config.declaration import only_set
from fire_dist.errors import UserError, suggestion
from fire_dist.induction.settings import SenseSettings
from fire_dist.storage.corpus import Files
from fire_dist.storage.location import Location
from fire_dist.storage.run import Run
from jobs import display, pipeline
from jobs.engines.choice import open_engine
from jobs.find_senses import find_in_run
from jobs.request import RECIPE_KEYS, Request
from jobs.shift.call import Call
from jobs.shift.folder import Question
from preprocessing.settings import Preparation

_SCORING = ("benchmarks", "tasks", "pairs")
_OURS_FOR_GENSIMS = {
    "vector_size": "dimensions",
    "alpha": "learning_rate",
    "sample": "subsample",
    "negative": "negatives",
    "ns_exponent": "noise_power",
}


Reading = tuple[str, str]  # the text field and the format, by which a stream is written to a file


def _reading(request: Request) -> Reading:
    return request.preparation.text_field, request.preparation.format


def _require_known(names: Sequence[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            advice = suggestion(_OURS_FOR_GENSIMS.get(name, name), known)
            raise UserError(f"there is no setting {name!r}{advice}")


def _listed(value: Any) -> list[str]:
    return [str(value)] if isinstance(value, str | os.PathLike) else list(map(str, value))


def _benchmarks(given: Mapping[str, Any]) -> list[Benchmark]:
    """Find only the benchmarks that were asked for, so that a plain call downloads nothing."""
    tasks = given.get("tasks", USUAL_TASKS if "benchmarks" in given else ())
    chosen, pair_files = parse_tasks(",".join(_listed(tasks))), _listed(given.get("pairs", ()))
    return pipeline.find_benchmarks(given.get("benchmarks"), chosen, pair_files)


def training(
    run: Run, recipe: str | None, settings: Mapping[str, Any]
) -> tuple[Reading, Callable[..., None]]:
    """Check a call before its corpus is read, and return what trains it in a held run."""
    _require_known(list(settings), [*RECIPE_KEYS, *_SCORING])
    given = only_set(settings)
    request, benchmarks = Request.for_run(run, given, recipe and str(recipe)), _benchmarks(given)

    def train(text: Files, run: Run) -> None:
        with display.log_for_python(), open_engine(request.execution) as engine:
            if not text.checksum:  # a stream's file lies in the run's folder
                pipeline.check_inputs(text.paths, run, [*given.keys() & Preparation.names()])
            dataset = pipeline.dataset_of(text.paths, run.dataset, request, engine, text.checksum)
            if benchmarks:
                results = pipeline.train_and_score(dataset, run, request, engine, benchmarks)
                display.show_results(results, as_json=False)
            else:
                pipeline.train_unscored(dataset, run, request, engine)

    return _reading(request), train


def comparison(
    out: Location, corpus_count: int, asked: Mapping[str, Any], settings: Mapping[str, Any]
) -> tuple[Reading, Callable[..., Shift]]:
    """Check a call before its corpora are read, and return what compares them in a held folder.

    `asked` has its by, every, words, top and pictures. `top` is None if the folder is temporary.
    """
    _require_known(list(settings), RECIPE_KEYS)
    every = None if asked["every"] is None else str(asked["every"])
    question = Question(asked["by"], every, _listed(asked["words"]))
    call = Call(question, asked["top"], asked["pictures"], only_set(settings))

    def compare(texts: Mapping[str, Files], held: Location) -> Shift:
        with display.log_for_python():
            return call.run(texts, held)[0]

    return _reading(call.check(out, corpus_count)), compare


def find_senses(run: Location, words: Sequence[str], given: Mapping[str, Any]) -> None:
    _require_known(list(given), [*SenseSettings.names(), "engine", "workers"])
    with display.log_for_python():
        find_in_run(run, words, given, given.get("engine"), given.get("workers"))
