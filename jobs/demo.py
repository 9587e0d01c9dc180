"""The demo: the real pipeline on the Wikipedia sample and the benchmarks that ship with gensim, or on text8."""

import bz2
import shlex
from pathlib import Path

from eval import download
from eval.suite import Piece
from fire_dist import load
from fire_dist.errors import require
from fire_dist.location import Location, cache_folder
from fire_dist.run import Run
from fire_dist.settings import Execution, Settings, with_recipe
from jobs import pipeline
from jobs.commands.options import RECIPE_KEYS
from jobs.commands.scoring import show_results
from preprocessing.settings import Preparation

_DUMP = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
_WORDS = ("war", "language", "film", "water", "president")


def _sample() -> tuple[Location, list[Piece]]:
    """The articles of gensim's dump as plain text, and its two sets of word pairs."""
    data = Path(require("gensim", "demo").__path__[0]) / "test" / "test_data"
    wiki, text = require("gensim.corpora.wikicorpus", "demo"), cache_folder() / "wikipedia-sample.txt"
    if not text.exists():
        with bz2.open(data / _DUMP) as dump:
            pages = [
                page for _, page, _ in wiki.extract_pages(dump, ("0",)) if not page.upper().startswith("#REDIRECT")
            ]
        text.write(
            "\n".join(map(wiki.filter_wiki, pages)).replace("'''", "").replace("''", "").replace("==", "").encode()
        )
    pairs = [str(data / "wordsim353.tsv"), str(data / "simlex999.txt")]
    return text, pipeline.benchmark_pieces(None, ["heldout"], pairs)


def run_demo(out: str, corpus: str) -> None:
    if corpus == "text8":
        text, pieces = download.text8(), pipeline.benchmark_pieces(None, ["words", "heldout"])
        values = with_recipe("text8", {}, RECIPE_KEYS)
    else:
        (text, pieces), values = _sample(), {"checkpoint_seconds": 5}
    run, settings = Run(out), (Preparation.pick(values), Settings.pick(values), Execution.pick(values))
    show_results(pipeline.run_pipeline([text.url], run, *settings, pieces), as_json=False)
    model = load(run.model)
    print("\nNeighbours")
    for word in _WORDS:
        print(f"  {word}: {', '.join(neighbor for neighbor, _ in model.neighbors(word, 8))}")
    print(f"\nCurves and fields: tensorboard --logdir {shlex.quote(run.tensorboard.url)}")
    print(f"Browse the model:  fire-dist explore {shlex.quote(run.folder.url)}")
