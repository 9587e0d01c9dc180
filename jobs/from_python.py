"""What `fire_dist.train` runs: the command's stages, from keyword arguments."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from eval.suite import USUAL_TASKS, Benchmark, parse_tasks
from fire_dist.config.declaration import only_set
from fire_dist.config.recipes import with_recipe
from fire_dist.errors import UserError, suggestion
from fire_dist.storage.corpus import Files
from fire_dist.storage.run import Run
from jobs import display, pipeline
from jobs.engines.choice import open_engine
from jobs.request import RECIPE_KEYS, Request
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
    """Only what was asked for is scored, so that a plain call downloads nothing."""
    tasks = given.get("tasks", USUAL_TASKS if "benchmarks" in given else ())
    chosen, pair_files = parse_tasks(",".join(_listed(tasks))), _listed(given.get("pairs", ()))
    return pipeline.find_benchmarks(given.get("benchmarks"), chosen, pair_files)


@dataclass(frozen=True)
class Order:
    """A call's settings, checked before its corpus is read."""

    request: Request
    benchmarks: list[Benchmark]
    preparation_names: list[str]  # those that the caller gave

    @classmethod
    def of(cls, recipe: str, settings: Mapping[str, Any]) -> "Order":
        _require_known(list(settings), [*RECIPE_KEYS, *_SCORING])
        given = only_set(settings)
        request = Request.pick(with_recipe(str(recipe), given, RECIPE_KEYS))
        return cls(request, _benchmarks(given), [*given.keys() & Preparation.names()])

    def request_for(self, text: Files) -> Request:
        """A stream's strings may have any format that the caller names."""
        facts: dict[str, Any] = dict(text.settings)
        if facts.get("format") == "text" and self.request.preparation.format != "auto":
            del facts["format"]
        return replace(self.request, preparation=replace(self.request.preparation, **facts))


def train(text: Files, run: Run, order: Order) -> None:
    """Do whatever is left of a run. The caller holds its folder."""
    request = order.request_for(text)
    with display.log_for_python(), open_engine(request.execution) as engine:
        if not text.checksum:  # a stream's file lies in the run's folder
            pipeline.check_inputs(text.paths, run, order.preparation_names)
        dataset = pipeline.dataset_of(text.paths, run.dataset, request, engine, text.checksum)
        if order.benchmarks:
            results = pipeline.train_and_score(dataset, run, request, engine, order.benchmarks)
            display.show_results(results, as_json=False)
        else:
            pipeline.train_unscored(dataset, run, request, engine)
