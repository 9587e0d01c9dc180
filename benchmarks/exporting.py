"""`export --format word2vec`, beside gensim writing the same file."""

from functools import partial
from typing import Any

from gensim.models import KeyedVectors

from benchmarks.measuring import Target, seconds, table
from benchmarks.queries import random_model
from benchmarks.sections import Inputs
from fire_dist.interop.export import export
from fire_dist.kernels.cpu.threads import use_threads
from jobs.engines.machine import local_cores

_WORDS = [f"w{row}" for row in range(200_000)]
_MODELS: dict[str, dict[str, Any]] = {
    "planar": {},
    "potential": {"field": "potential"},
}


def beside_gensim(inputs: Inputs) -> None:
    """Time `export` against gensim. Ours includes computing the vectors, which gensim is given."""
    use_threads(local_cores())
    rows = []
    for name, shape in _MODELS.items():
        model, file = random_model(_WORDS, **shape), inputs.scratch / f"{name}.txt"
        model.neighbors(_WORDS[1])  # loads the compiled kernels
        ours = seconds(partial(export, model, "word2vec", file))
        vectors = KeyedVectors.load_word2vec_format(file)
        theirs = seconds(partial(vectors.save_word2vec_format, file))
        rows.append([name, f"{ours:.1f} s", f"{theirs:.1f} s"])
        what = f"`export` of 200,000 words, against gensim's time to write them: {name}"
        inputs.targets.append(Target(what, ours / theirs, at_most=2))
    table(["200,000 words, 100 dimensions", "`export`", "gensim writes the same file"], rows)
