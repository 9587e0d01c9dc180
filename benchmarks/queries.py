"""How long a user waits for an answer, and for scores."""

import subprocess
import sys
from functools import partial
from typing import Any

import numpy as np

import fire_dist
from benchmarks.generated import WACKY_WORDS, zipf_ids
from benchmarks.measuring import FIRE_DIST, Target, seconds, table
from benchmarks.processes import watched
from benchmarks.sections import Inputs
from eval.pair_files import Pairs
from eval.protocols import Comparison
from eval.scorers import scorers_of
from eval.suite import gather_benchmarks
from fire_dist.families.settings import Shape
from fire_dist.loading import load_table_model
from fire_dist.query.model import Model
from fire_dist.storage.location import Location
from fire_dist.storage.model_folder import Contents, Vectors
from fire_dist.text.vocabulary import Vocabulary, zipf_counts


def random_model(words: list[str], **shape: Any) -> Model:
    """Return a model with Gaussian rows, since initial planar rows do not attract each other."""
    whole_shape = Shape(**shape)
    rows = np.random.default_rng(0).normal(0, 0.6, (len(words), whole_shape.width))
    counts = zipf_counts(len(words)) // 10  # unlike the stand-ins of a file without counts
    vectors = Vectors(np.random.default_rng(1).standard_normal((len(words), 128), np.float32))
    return Model(Contents(rows, Vocabulary(words, counts), whole_shape.to_dict(), vectors=vectors))


def _command_seconds(*arguments: object) -> float:
    command = [*FIRE_DIST, *map(str, arguments)]
    return seconds(partial(subprocess.run, command, check=True, capture_output=True), 3, warm=True)


def waiting_times(inputs: Inputs) -> None:
    """Time neighbour queries on a large model, and the start of the command."""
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


def first_query(inputs: Inputs) -> None:
    """Time new processes, from their start to one answer. gensim reads its own quickest format."""
    model = fire_dist.train(inputs.dataset, triples="20M")  # the length changes no file's size
    ours, theirs = str(inputs.scratch / "first-query"), str(inputs.scratch / "first-query.kv")
    model.save(ours)
    model.wv.save(theirs)
    texts = ["Dr. Lee's boat (a kayak) isn't on the lake.", "The band played a song."]
    load = f"import fire_dist; fire_dist.load({ours!r})"
    load_theirs = f"import gensim; gensim.models.KeyedVectors.load({theirs!r})"
    programs = {
        "gensim": f"{load_theirs}.most_similar('bank')",
        "`most_similar`": f"{load}.most_similar('bank')",
        "`search`": f"{load}.search('fish in a river', {texts})",
    }
    taken = {
        name: seconds(partial(subprocess.run, [sys.executable, "-c", program], check=True), 9, True)
        for name, program in programs.items()
    }
    table(["A new process", "First answer"], ([name, f"{taken[name]:.2f} s"] for name in taken))
    for name in "`most_similar`", "`search`":
        what = f"The first {name} of a new process, against gensim's"
        inputs.targets.append(Target(what, taken[name] / taken["gensim"], at_most=1))


def concordance(inputs: Inputs) -> None:
    """Time the first 100 uses of words of many ranks, each on a model that was just opened."""
    run = inputs.scratch / "concordance"
    model = fire_dist.train(inputs.dataset, run, triples="20M")  # the length changes no file's size
    words = [model.words[rank] for rank in np.geomspace(1, len(model) - 1, 40).astype(int)]
    taken = [seconds(partial(load_table_model(run).uses, word, limit=100)) for word in words]
    rows = [
        ["The median word", f"{np.median(taken):.2f} s"],
        ["The slowest", f"{max(taken):.2f} s"],
        [
            "`fire-dist uses` of that, in a new process",
            f"{_command_seconds('uses', run, words[np.argmax(taken)]):.2f} s",
        ],
    ]
    table([f"The first 100 uses in {inputs.dataset.tokens:,} tokens", "Time"], rows)


def encoding(inputs: Inputs) -> None:
    """Time `encode` against TF-IDF. Both are warm: TF-IDF is fitted, and our tokeniser loaded."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    sets = gather_benchmarks(Location(inputs.benchmarks), ["sts"])
    sentences = dict.fromkeys(text for each in sets if each.pairs for text in each.pairs.right)
    texts = list(sentences)[:10_000]
    model = random_model(inputs.dataset.vocabulary.words, field="potential")
    ours = seconds(partial(model.encode, texts), 9, warm=True)
    theirs = seconds(partial(TfidfVectorizer().fit(texts).transform, texts), 9, warm=True)
    rows = [
        [f"`encode` of {len(texts):,} sentences", f"{1000 * ours:.0f} ms"],
        ["`TfidfVectorizer.transform` of the same", f"{1000 * theirs:.0f} ms"],
    ]
    table(["What", "Time"], rows)
    inputs.targets.append(Target("`encode` against TF-IDF's time", ours / theirs, at_most=3))


def _strict_seconds(model: Model, count: int) -> float:
    ids = zipf_ids(np.random.default_rng(0), 2 * count, len(model))
    words = [model.words[row] for row in ids]
    pairs = Pairs("", words[:count], words[count:], np.zeros(count))
    return seconds(lambda: Comparison(scorers_of(model)[0], pairs).scores("strict"))


def scoring(inputs: Inputs) -> None:
    """Time `fire-dist eval`, and the `strict` protocol on many pairs."""
    model = random_model(inputs.dataset.vocabulary.words)
    folder = inputs.scratch / "scored-model"
    model.save(folder)
    model.neighbors(model.words[1])  # loads the compiled kernels
    command = [*FIRE_DIST, "eval", folder, "--benchmarks", inputs.benchmarks]
    ((taken, memory),) = watched(command, inputs.scratch / "log")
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
