"""`shift` against people's judgements, and on text in which nothing changed."""

import subprocess
import sys
from dataclasses import replace

import numpy as np

import fire_dist
from benchmarks.measuring import Target, table
from benchmarks.planted import articles
from benchmarks.sections import Inputs
from eval.graded_change import read_scores, score
from fire_dist.change.periods import Periods
from fire_dist.change.shift import Shift
from fire_dist.errors import UserError
from fire_dist.query.model import parts_of
from fire_dist.storage.location import Location

_FORMATS = {"latin": "tokenized", "english": "auto"}
_SEEDS, _SPLITS = 3, 100
_ARTICLES_TO_SPLIT = 1000
_MOST_UNEQUAL = 100


def against_people(inputs: Inputs) -> None:
    """Rank the words of SemEval-2020's task, beside the yardstick: gensim and Procrustes."""
    if not inputs.data:
        raise UserError("people's judgements are not downloaded: set FIRE_DIST_TEST_DATA")
    rows = []
    for name, format in _FORMATS.items():
        folder, ours, theirs = inputs.data / "data/change" / name, [], []
        old, new = sorted(folder.glob("corpus*"))
        control = [sys.executable, "-B", f"{inputs.yardsticks}/change_control.py", str(folder)]
        for seed in range(_SEEDS):
            ranking = {
                each.word: each.score
                for each in fire_dist.shift(old, new, format=format, seed=seed)
            }
            result, _ = score(ranking, name, read_scores(Location(folder / "graded.txt")))
            ours.append((result.score or 0) / 100)
            theirs.append(float(subprocess.check_output(control).split()[-1]))
        rows.append(
            [name, *(f"{np.mean(each):.2f} {np.round(each, 2)}" for each in (ours, theirs))]
        )
        inputs.targets.append(Target(f"ρ with people: {name}", float(np.mean(ours)), at_least=0.5))
    table(["Language", "`shift`", "gensim and Procrustes"], rows)


def false_alarms(inputs: Inputs) -> None:
    """Split articles at random, from 1:1 to 1:100, and count the splits with a significant word.

    Training does not know of the split, so one model serves for all.
    """
    texts = articles(inputs.corpus)[:_ARTICLES_TO_SPLIT]
    model = fire_dist.train({"text": text, "half": n % 2} for n, text in enumerate(texts))
    halves, alarms = Periods.of_column(parts_of(model).source, "half", None), []
    for seed, ratio in enumerate(np.geomspace(1, _MOST_UNEQUAL, _SPLITS)):
        lots = np.random.default_rng(seed).permutation(len(halves.of_documents))
        split = replace(halves, of_documents=(lots < len(lots) / (1 + ratio)).astype(int))
        alarms.append(bool(Shift(model, split, seed).significant))
    parts = {
        "1:1 to 1:10": sum(alarms[: _SPLITS // 2]),
        "1:10 to 1:100": sum(alarms[_SPLITS // 2 :]),
    }
    table(["Sizes", f"Of {_SPLITS // 2} splits, with a significant word"], parts.items())
    inputs.targets.append(Target("Splits with a false alarm", sum(alarms) / _SPLITS, at_most=0.05))
