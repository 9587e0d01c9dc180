"""`pseudowords`: merge pairs of words, train on the result, and see who tells them apart."""

from functools import partial
from typing import Any

from rich.table import Table
from rich.text import Text

from eval.pseudowords import scoring
from eval.pseudowords.choice import choose_pairs
from eval.pseudowords.merging import merged_dataset
from eval.results import Result
from eval.scorers import VectorScorer
from fire_dist.config.recipes import with_recipe
from fire_dist.errors import UserError
from fire_dist.loading import load_table_model
from fire_dist.query.model import parts_of
from fire_dist.storage import stored
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location
from fire_dist.storage.lock import exclusive
from fire_dist.storage.run import Run
from jobs.engines.choice import open_engine
from jobs.pipeline import train_unscored
from jobs.request import RECIPE_KEYS, Request

_HOLDOUT = 0.05
_RECIPES = ("potential", "planar")  # each is trained into a folder of its name
_CLUSTERS = (2, 3)


def run_pseudowords(path: str, out: str, count: int, given: dict[str, Any]) -> list[Result]:
    """Do whatever is left of the benchmark.

    Args:
        path: A prepared dataset.
        out: For the merged dataset and the runs.
        count: Pairs of each kind.
        given: Settings for both runs. The seed also chooses the pairs.
    """
    values = given | {"holdout": _HOLDOUT}
    requests = [Request.pick(with_recipe(recipe, values, RECIPE_KEYS)) for recipe in _RECIPES]
    if not requests[0].settings.teacher_share:
        raise UserError("k-means needs the teacher's vectors: raise --teacher-share")
    original, folder = Dataset(path), Location(out)
    stored.require_empty(folder, but=("dataset", *_RECIPES))
    pairs = choose_pairs(original, count, requests[0].settings.seed)
    with exclusive(folder) as folder:
        potential, planar = runs = [Run(folder / recipe) for recipe in _RECIPES]
        merged = merged_dataset(original, pairs, folder / "dataset")
        for run, request in zip(runs, requests, strict=True):
            with open_engine(request.execution) as engine:
                train_unscored(merged, run, request, engine)

    teacher = VectorScorer(parts_of(load_table_model(potential.teacher)))
    methods: dict[str, scoring.Method] = {
        "potential": partial(scoring.own_senses, load_table_model(potential.model)),
        "planar": partial(scoring.own_senses, load_table_model(planar.model)),
        **{f"k-means, k = {k}": partial(scoring.k_means, teacher, k) for k in _CLUSTERS},
        "majority": scoring.majority,
    }
    cases = scoring.cases_of(original, merged, pairs, _HOLDOUT)
    return [each for name, method in methods.items() for each in scoring.score(name, method, cases)]


def as_table(results: list[Result]) -> Table:
    """Return a table with a line for each kind of pair and each method."""
    metrics = list(dict.fromkeys(result.metric for result in results))
    lines: dict[tuple[str, str], dict[str, str]] = {}
    for result in sorted(results, key=lambda result: result.dataset):
        names = f"{result.pairs} {result.dataset}", result.protocol
        lines.setdefault(names, {})[result.metric] = result.text()
    table = Table("pairs", "senses from", *metrics, box=None, pad_edge=False)
    for names, scores in lines.items():
        table.add_row(*map(Text, [*names, *(scores.get(metric, "") for metric in metrics)]))
    return table
