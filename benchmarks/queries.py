"""How long a user waits for an answer, and for scores."""

import subprocess
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.generated import zipf_ids
from benchmarks.measuring import FIRE_DIST, seconds, table, watched
from eval.pair_files import Pairs
from eval.protocols import Comparison
from eval.scorers import scorer_of
from fire_dist import rows
from fire_dist.kernels import reference
from fire_dist.model import Model
from fire_dist.settings import Settings
from fire_dist.vocabulary import Vocabulary


def _random_model(words: list[str]) -> Model:
    settings, counts = Settings(start="paper"), 10**9 // np.arange(1, len(words) + 1)
    return Model(reference.initial_rows(settings, len(words)).numpy(), Vocabulary(words, counts), settings.shape)


def waiting_times(scratch: Path) -> None:
    model = _random_model([f"w{row}" for row in range(270_000)])
    model.save(scratch / "large-model")

    def command(*arguments: object) -> float:
        run = partial(subprocess.run, [*FIRE_DIST, *map(str, arguments)], check=True, capture_output=True)
        return seconds(run, 3, warm=True)

    def warm(among: int | None) -> str:
        return f"{1000 * seconds(lambda: model.neighbors('w100', among=among), 21, warm=True):.0f} ms"

    times = [
        ["`neighbors` among all 270,000 words", warm(len(model))],
        ["`neighbors` among the 50,000 common ones", warm(None)],
        ["`fire-dist --help`", f"{command('--help'):.2f} s"],
        ["`fire-dist neighbors` in a new process", f"{command('neighbors', scratch / 'large-model', 'w100'):.1f} s"],
    ]
    table(["What", "Time"], times)


def scoring(words: list[str], benchmarks: Path, scratch: Path) -> None:
    model = _random_model(words)
    model.save(scratch / "scored-model")
    taken, memory = watched([*FIRE_DIST, "eval", scratch / "scored-model", "--benchmarks", benchmarks])
    lines = [
        [
            f"`fire-dist eval`, all benchmarks, {len(words):,} words",
            f"{taken:.0f} s; {memory:.0f} MB in the largest task",
        ]
    ]

    def strict(count: int) -> float:
        ids = zipf_ids(np.random.default_rng(0), 2 * count, len(words)).reshape(2, -1)
        left, right = ([words[row] for row in side] for side in ids)
        return seconds(lambda: Comparison(scorer_of(model), Pairs("", left, right, ids[0])).scores("strict"))

    rows.cross(model.shape, model.table[:1], model.table[:1])
    few, many = strict(10_000), strict(100_000)
    lines.append(["`strict` on 10,000 pairs; on 100,000", f"{few:.1f} s; {many:.1f} s ({many / few:.1f} times)"])
    table(["What", "Cost"], lines)
