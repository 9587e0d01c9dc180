"""Whole commands, from a prepared corpus to a stored model: who reaches gensim's MEN first?"""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.gensim_command import COUNTS, TEXT, VECTORS
from benchmarks.measuring import FIRE_DIST, Target, table
from benchmarks.sections import Inputs
from benchmarks.training import whole_loop
from eval.baselines.gensim_models import skip_gram_options
from eval.scorers import scorers_of
from eval.suite import evaluate, gather_benchmarks
from fire_dist.config.settings import Execution
from fire_dist.families.settings import Settings
from fire_dist.interop.vector_files import read_vectors
from fire_dist.kernels.cpu.threads import use_threads
from fire_dist.loading import load_table_model
from fire_dist.query.model import Model
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location
from fire_dist.storage.run import Run
from fire_dist.text.tokenizer import PASSAGE_END
from fire_dist.training.job import Job
from fire_dist.training.loop import train
from fire_dist.training.plan import Plan, make_plan
from jobs.engines.machine import local_cores
from jobs.request import Request

# Shares of a recipe's full length, tried in turn.
_SHARES = {"vectors": (0.3, 0.4, 0.5, 0.7), "potential": (0.4, 0.5, 0.6, 0.8)}
_GOALS = {"vectors": 1 / 3, "potential": 1.0}
_LONGEST_LINE = 10_000  # tokens: gensim ignores the rest


class _Result(NamedTuple):
    name: str
    seconds: float
    men: float


def _run(command: list[str]) -> tuple[float, str]:
    """Run a command, and return its wall time and what it printed."""
    began = time.perf_counter()
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - began, printed


def men_of(inputs: Inputs, model: Model) -> float:
    """Return a model's Spearman correlation on MEN, under the `strict` protocol."""
    sets = gather_benchmarks(Location(inputs.benchmarks), ["words"])
    men = [each for each in sets if each.pairs and "MEN" in each.pairs.name.upper()]
    results = evaluate(scorers_of(model)[0], men, bootstrap=False)
    (score,) = (r.score for r in results if (r.protocol, r.metric) == ("strict", "spearman"))
    assert score is not None, "the corpus has none of MEN's pairs"
    return score


def _write_for_gensim(dataset: Dataset, folder: Path) -> None:
    ids, ends = dataset.read(0, dataset.tokens, PASSAGE_END)
    ends[_LONGEST_LINE - 1 :: _LONGEST_LINE] = True
    words = ["", *dataset.vocabulary.words[1:]]
    spaced = np.array([[f"{word} ", f"{word}\n"] for word in words], object)
    folder.mkdir(exist_ok=True)
    (folder / TEXT).write_text("".join(spaced[ids, ends.astype(int)]), "utf-8")
    (folder / COUNTS).write_text(json.dumps(dataset.vocabulary.counts_by_word()))


def _gensim(inputs: Inputs, name: str, **options: Any) -> tuple[_Result, float]:
    """Run gensim as a command. Return its result, and the seconds of training alone."""
    folder = inputs.scratch / "gensim"
    options |= {"vector_size": 50, "min_count": 1, "workers": local_cores()}
    module = "benchmarks.gensim_command"
    taken, printed = _run([sys.executable, "-m", module, str(folder), json.dumps(options)])
    men = men_of(inputs, read_vectors(str(folder / VECTORS)))
    return _Result(f"gensim, {name}", taken, men), float(printed)


def _gensim_with_our_settings(inputs: Inputs, plan: Plan) -> tuple[_Result, float]:
    """Run gensim's skip-gram with our settings. Return its result and its pairs a second."""
    settings, pairs_an_epoch = plan.settings, plan.triples_a_token * inputs.dataset.tokens
    epochs = round(plan.triples / pairs_an_epoch)
    options = skip_gram_options(settings)
    result, training = _gensim(inputs, "skip-gram with our settings", epochs=epochs, **options)
    return result, epochs * pairs_an_epoch / training


def _ours(inputs: Inputs, recipe: str, triples: int) -> _Result:
    out = inputs.scratch / "raced"
    flags = ["--recipe", recipe, "--triples", str(triples), "--tasks", "", "--device", "cpu"]
    taken, _ = _run([*FIRE_DIST, "train", inputs.dataset.folder.url, "--out", str(out), *flags])
    men = men_of(inputs, load_table_model(out))
    shutil.rmtree(out)
    return _Result(f"`{recipe}`, {triples / 1e6:.0f}M triples", taken, men)


def _tries(inputs: Inputs, recipe: str, plan: Plan, baseline: _Result) -> Iterator[_Result]:
    """Yield ever longer runs until one reaches the baseline's MEN, and then one of full length."""
    _ours(inputs, recipe, 1_000_000 if recipe == "vectors" else 100_000)  # compiles the kernels
    results = []
    for share in _SHARES[recipe]:
        results.append(_ours(inputs, recipe, round(share * plan.triples)))
        yield results[-1]
        if results[-1].men >= baseline.men:
            break
    results.append(_ours(inputs, recipe, plan.triples))
    yield results[-1]
    taken = next((each.seconds for each in results if each.men >= baseline.men), np.inf)
    what = f"Time to gensim's MEN, against gensim's: `{recipe}`"
    inputs.targets.append(Target(what, taken / baseline.seconds, at_most=_GOALS[recipe]))


def against_gensim(inputs: Inputs) -> None:
    """Time our recipes to the MEN of gensim with our settings, against gensim's best time to it."""
    plan = make_plan(inputs.dataset, Settings(model="vectors"))
    _write_for_gensim(inputs.dataset, inputs.scratch / "gensim")
    with_defaults, _ = _gensim(inputs, "its own defaults (CBOW)")
    with_ours, pairs_a_second = _gensim_with_our_settings(inputs, plan)
    seconds = min(each.seconds for each in (with_defaults, with_ours) if each.men >= with_ours.men)
    baseline = with_ours._replace(seconds=seconds)

    use_threads(local_cores())
    rate = whole_loop(inputs.dataset, Settings(model="vectors", epochs=3), "cpu", warm=True).rate
    rates = {"gensim's skip-gram": pairs_a_second, "`vectors`, whole loop": rate}
    table(["What", "Pairs a second"], ([name, f"{rates[name] / 1e6:.2f}M"] for name in rates))
    what = "`vectors`, whole loop, against gensim's pairs a second"
    inputs.targets.append(Target(what, rate / pairs_a_second, at_least=1.5))

    def results() -> Iterator[_Result]:
        yield from (with_defaults, with_ours)
        for recipe in _GOALS:
            yield from _tries(inputs, recipe, plan, baseline)

    rows = (
        [name, f"{taken:.0f} s", f"{taken / baseline.seconds:.2f}", f"{men:.1f}"]
        for name, taken, men in results()
    )
    table(["Whole command", "Wall time", "Against gensim's", "MEN, `strict`"], rows)


def senses_against_gensim(inputs: Inputs) -> None:
    """Time the command that takes a trained run through its last stage, and gensim's training."""
    dataset, run = inputs.dataset, Run(inputs.scratch / "senses")
    plan = make_plan(dataset, Request.for_run(run, {}).settings)
    job = Job(dataset, run, plan, Execution())
    job.begin()
    use_threads(local_cores())
    train(job)
    taken, _ = _run([*FIRE_DIST, "train", dataset.folder.url, "--out", run.folder.url, "--tasks="])

    _write_for_gensim(dataset, inputs.scratch / "gensim")
    of_vectors = make_plan(dataset, Settings(model="vectors"))
    _, pairs_a_second = _gensim_with_our_settings(inputs, of_vectors)
    gensims = of_vectors.triples / pairs_a_second
    table(
        ["What", "Seconds"], [["Senses", f"{taken:.0f}"], ["gensim's training", f"{gensims:.0f}"]]
    )
    what = "Finding senses, against gensim's training"
    inputs.targets.append(Target(what, taken / gensims, at_most=0.6))
