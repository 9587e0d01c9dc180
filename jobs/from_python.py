"""What `fire_dist.train` and `shift` run: the commands' stages, from keyword arguments."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from eval.suite import Benchmark, parse_tasks
from eval.task_names import USUAL_TASKS
from fire_dist.change.shift import Shift
from fire_dist.config.declaration import only_set
from fire_dist.errors import UserError, suggestion
from fire_dist.storage.corpus import Files
from fire_dist.storage.location import Location
from fire_dist.storage.run import Run
from jobs import display, pipeline
from jobs.engines.choice import open_engine
from jobs.request import RECIPE_KEYS, Request
from jobs.shift import Folder
from preprocessing.settings import Preparation

_SCORING = ("benchmarks", "tasks", "pairs")
_OURS_FOR_GENSIMS = {
    "vector_size": "parameters",
    "alpha": "learning_rate",
    "sample": "subsample",
    "negative": "negatives",
    "ns_exponent": "noise_power",
}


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


@dataclass(frozen=True)
class TrainingCall:
    """A call's settings, checked before its corpus is read."""

    request: Request
    benchmarks: list[Benchmark]
    preparation_names: list[str]  # those that the caller gave

    @classmethod
    def of(cls, run: Run, recipe: str | None, settings: Mapping[str, Any]) -> "TrainingCall":
        _require_known(list(settings), [*RECIPE_KEYS, *_SCORING])
        given = only_set(settings)
        request = Request.for_run(run, given, recipe and str(recipe))
        return cls(request, _benchmarks(given), [*given.keys() & Preparation.names()])


def train(text: Files, run: Run, call: TrainingCall) -> None:
    """Do whatever is left of a run. The caller holds its folder."""
    request = call.request.for_stream(text.settings)
    with display.log_for_python(), open_engine(request.execution) as engine:
        if not text.checksum:  # a stream's file lies in the run's folder
            pipeline.check_inputs(text.paths, run, call.preparation_names)
        dataset = pipeline.dataset_of(text.paths, run.dataset, request, engine, text.checksum)
        if call.benchmarks:
            results = pipeline.train_and_score(dataset, run, request, engine, call.benchmarks)
            display.show_results(results, as_json=False)
        else:
            pipeline.train_unscored(dataset, run, request, engine)


def request_of_shift(folder: Location, settings: Mapping[str, Any]) -> Request:
    """Check a call before its corpora are read."""
    _require_known(list(settings), RECIPE_KEYS)
    return Folder(folder).request(only_set(settings))


def shift(old: Files, new: Files, folder: Location, request: Request, top: int) -> Shift:
    """Compare two corpora, and write the results into a folder that the caller holds."""
    with display.log_for_python():
        found = Folder(folder).compare(old, new, request)
        Folder(folder).write(found, found.changes[:top], request.settings.examples)
    return found
