"""Whole commands, from a prepared corpus to a stored model: ours against gensim's."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.generated import make_dataset
from benchmarks.gensim_command import COUNTS, TEXT, VECTORS
from benchmarks.measuring import FIRE_DIST, Target, table
from benchmarks.sections import Inputs
from eval.baselines.gensim_models import skip_gram_options
from eval.scorers import scorers_of
from eval.suite import evaluate, gather_benchmarks
from fire_dist.families.settings import Settings
from fire_dist.interop.vector_files import read_vectors
from fire_dist.loading import load_table_model
from fire_dist.query.model import Model
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location
from fire_dist.text.tokenizer import PASSAGE_END
from fire_dist.training.plan import make_plan
from jobs.engines.machine import local_cores

_SHORTER = (0.15, 0.25, 0.4, 0.7)  # shares of the default length, tried in turn
_LONGEST_LINE = 10_000  # tokens: gensim ignores the rest


class _Result(NamedTuple):
    name: str
    seconds: float
    men: float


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


def _gensim(inputs: Inputs, dimensions: int) -> _Result:
    """Run gensim's skip-gram with our settings and length. Only its training is timed."""
    folder, plan = inputs.scratch / "gensim", make_plan(inputs.dataset, Settings(model="vectors"))
    _write_for_gensim(inputs.dataset, folder)
    options = skip_gram_options(plan.settings) | {
        "epochs": round(plan.triples / plan.triples_a_token / inputs.dataset.tokens),
        "vector_size": dimensions,
        "min_count": 1,
        "workers": local_cores(),
    }
    command = [sys.executable, "-m", "benchmarks.gensim_command", str(folder), json.dumps(options)]
    training = float(subprocess.check_output(command, text=True))
    men = men_of(inputs, read_vectors(str(folder / VECTORS)))
    return _Result(f"gensim's training, {dimensions} dimensions", training, men)


def train_timed(dataset: Dataset, out: Path, *flags: str) -> tuple[float, float]:
    """Run `fire-dist train`. Return its seconds until it turns to the senses, and in all."""
    command = [*FIRE_DIST, "train", dataset.folder.url, "--out", str(out), "--tasks=", *flags]
    shutil.rmtree(out, ignore_errors=True)
    began, until_senses = time.perf_counter(), 0.0
    with subprocess.Popen([*command, "--device=cpu"], stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr or ():
            if "finding senses" in line:
                until_senses = time.perf_counter() - began
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    whole = time.perf_counter() - began
    return until_senses or whole, whole


def compile_kernels(inputs: Inputs) -> None:
    """Fill numba's cache, by a short run of the default recipe."""
    train_timed(
        make_dataset(inputs.scratch / "tiny", 50_000, 500),
        inputs.scratch / "warm",
        "--triples=100k",
    )


def _table(gensims: _Result, ours: Iterable[_Result]) -> None:
    rows = (
        [name, f"{taken:.0f} s", f"{taken / gensims.seconds:.2f}", f"{men:.1f}"]
        for name, taken, men in (gensims, *ours)
    )
    table(["What", "Wall time", "Against gensim's", "MEN, `strict`"], rows)


def default_against_gensim(inputs: Inputs) -> None:
    """Time the default command, against gensim's training at 50 dimensions."""
    compile_kernels(inputs)
    gensims, out = _gensim(inputs, 50), inputs.scratch / "default"
    until_senses, whole = train_timed(inputs.dataset, out)
    men = men_of(inputs, load_table_model(out))
    trained = _Result("`fire-dist train`, up to its senses", until_senses, men)
    _table(gensims, [trained, _Result("The same, with its senses", whole, men)])
    inputs.targets += [
        Target(
            "The default up to its senses, against gensim",
            until_senses / gensims.seconds,
            at_most=0.6,
        ),
        Target("The same with its senses", whole / gensims.seconds, at_most=1.2),
        Target("Its points of MEN ahead", men - gensims.men, at_least=3),
    ]


def _vectors(inputs: Inputs, dimensions: int, triples: int | None = None) -> _Result:
    out = inputs.scratch / "vectors"
    flags = [f"--dimensions={dimensions}", *([f"--triples={triples}"] if triples else [])]
    _, taken = train_timed(inputs.dataset, out, "--recipe=vectors", *flags)
    length = f"{triples / 1e6:.0f}M triples" if triples else "its default length"
    return _Result(f"`vectors`, {length}", taken, men_of(inputs, load_table_model(out)))


def vectors_against_gensim(inputs: Inputs) -> None:
    """Time `vectors` at its default length, and at the first shorter one that has gensim's MEN."""
    compile_kernels(inputs)
    default_length = make_plan(inputs.dataset, Settings(model="vectors")).triples
    for dimensions in 100, 300:
        gensims, ours = _gensim(inputs, dimensions), []
        for share in _SHORTER:
            ours.append(_vectors(inputs, dimensions, round(share * default_length)))
            if ours[-1].men >= gensims.men:
                break
        ours.append(_vectors(inputs, dimensions))
        _table(gensims, ours)
        taken = next((each.seconds for each in ours if each.men >= gensims.men), np.inf)
        what = f"`vectors`: time to gensim's MEN at {dimensions} dimensions, against gensim's"
        inputs.targets.append(Target(what, taken / gensims.seconds, at_most=0.2))
