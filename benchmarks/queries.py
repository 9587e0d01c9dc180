"""How long a user waits for an answer, and for scores."""

import subprocess
from functools import partial
from typing import Any

import numpy as np

from benchmarks.generated import WACKY_WORDS, zipf_ids
from benchmarks.measuring import FIRE_DIST, Target, seconds, table
from benchmarks.processes import watched
from benchmarks.sections import Inputs
from eval.pair_files import Pairs
from eval.protocols import Comparison
from eval.scorers import scorer_of
from eval.suite import gather_benchmarks
from fire_dist.families.settings import Shape
from fire_dist.query.model import Model
from fire_dist.storage.location import Location
from fire_dist.text.vocabulary import Vocabulary, zipf_counts


def random_model(words: list[str], **shape: Any) -> Model:
    """Not a family's first rows: with those, no two planar words would attract each other."""
    whole_shape = Shape(**shape)
    rows = np.random.default_rng(0).normal(0, 0.6, (len(words), whole_shape.width))
    counts = zipf_counts(len(words)) // 10  # unlike the stand-ins of a file without counts
    return Model(rows, Vocabulary(words, counts), whole_shape)


def _command_seconds(*arguments: object) -> float:
    command = [*FIRE_DIST, *map(str, arguments)]
    return seconds(partial(subprocess.run, command, check=True, capture_output=True), 3, warm=True)


def waiting_times(inputs: Inputs) -> None:
    model = random_model([f"w{row}" for row in range(WACKY_WORDS)])
    folder = inputs.scratch / "large-model"
    model.save(folder)

    def neighbors(among: int) -> str:
        taken = seconds(partial(model.neighbors, "w100", among=among), 21, warm=True)
        return f"{1000 * taken:.0f} ms"

    first_query = _command_seconds("neighbors", folder, "w100")
    rows = [
        ["`neighbors` among all 270,000 words", neighbors(len(model))],
        ["`neighbors` among the 50,000 common ones", neighbors(50_000)],
        ["`fire-dist --help`", f"{_command_seconds('--help'):.2f} s"],
        ["`fire-dist neighbors` in a new process", f"{first_query:.1f} s"],
    ]
    table(["What", "Time"], rows)


def encoding(inputs: Inputs) -> None:
    """Both are warm: TF-IDF is fitted, and the model has worked out its vectors."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    sets = gather_benchmarks(Location(inputs.benchmarks), ["sts"])
    sentences = dict.fromkeys(text for each in sets if each.pairs for text in each.pairs.right)
    texts = list(sentences)[:10_000]
    model = random_model(inputs.dataset.vocabulary.words, field="potential")
    first_use = seconds(lambda: model.unit_vectors)
    ours = seconds(partial(model.encode, texts), 9, warm=True)
    theirs = seconds(partial(TfidfVectorizer().fit(texts).transform, texts), 9, warm=True)
    rows = [
        [f"`encode` of {len(texts):,} sentences", f"{1000 * ours:.0f} ms"],
        ["`TfidfVectorizer.transform` of the same", f"{1000 * theirs:.0f} ms"],
        [f"The `vectors` of a potential model of {len(model):,} words, once", f"{first_use:.1f} s"],
    ]
    table(["What", "Time"], rows)
    inputs.targets.append(Target("`encode` against TF-IDF's time", ours / theirs, at_most=3))


def _strict_seconds(model: Model, count: int) -> float:
    ids = zipf_ids(np.random.default_rng(0), 2 * count, len(model))
    words = [model.words[row] for row in ids]
    pairs = Pairs("", words[:count], words[count:], np.zeros(count))
    return seconds(lambda: Comparison(scorer_of(model), pairs).scores("strict"))


def scoring(inputs: Inputs) -> None:
    model = random_model(inputs.dataset.vocabulary.words)
    folder = inputs.scratch / "scored-model"
    model.save(folder)
    model.neighbors(model.words[1])  # loads the compiled kernels
    taken, memory = watched([*FIRE_DIST, "eval", folder, "--benchmarks", inputs.benchmarks])
    few, many = _strict_seconds(model, 10_000), _strict_seconds(model, 100_000)
    rows = [
        [
            f"`fire-dist eval`, all benchmarks, {len(model):,} words",
            f"{taken:.0f} s; {memory:.0f} MB in the largest task",
        ],
        [
            "`strict` on 10,000 pairs; on 100,000",
            f"{few:.1f} s; {many:.1f} s ({many / few:.1f} times)",
        ],
    ]
    table(["What", "Cost"], rows)
