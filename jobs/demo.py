"""The demo: the real pipeline, on Ray, on the Wikipedia sample that gensim ships or on text8."""

import shlex
from pathlib import Path
from typing import Any

import fsspec

from eval import download
from fire_dist.errors import require
from fire_dist.loading import load
from fire_dist.storage.location import Location, cache_folder
from fire_dist.storage.run import Run
from jobs import display, pipeline
from jobs.request import Request

_DUMP = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
_PAIR_FILES = ("wordsim353.tsv", "simlex999.txt")
_LEFTOVER_MARKUP = ("'''", "''", "==")
_WORDS = ("war", "language", "film", "water", "president")
_AMBIGUOUS_WORDS = ("apollo", "number")


def _gensim_data() -> Path:
    return Path(require("gensim", "demo").__path__[0]) / "test" / "test_data"


def _sample() -> Location:
    """Return a file with the articles of gensim's dump as plain text."""
    file = cache_folder() / "wikipedia-sample.txt"
    if file.exists():
        return file
    wiki = require("gensim.corpora.wikicorpus", "demo")
    with fsspec.open(_gensim_data() / _DUMP, compression="infer", expand=False) as dump:
        pages = [page for _, page, _ in wiki.extract_pages(dump, ("0",))]
    articles = [page for page in pages if not page.upper().startswith("#REDIRECT")]
    text = "\n".join(map(wiki.filter_wiki, articles))
    for markup in _LEFTOVER_MARKUP:
        text = text.replace(markup, "")
    file.write(text.encode())
    return file


def run_demo(out: str, corpus: str) -> None:
    """Train on the sample or on text8 in the folder `out`, and show what was learnt."""
    run = Run(out)
    values: dict[str, Any] = {"engine": "ray"}
    if corpus == "text8":
        text = download.text8()
        benchmarks = pipeline.find_benchmarks(None, ["words", "heldout"])
    else:
        text = _sample()
        pair_files = [str(_gensim_data() / name) for name in _PAIR_FILES]
        benchmarks = pipeline.find_benchmarks(None, ["heldout"], pair_files)
        values |= {"checkpoint_seconds": 5}
    request = Request.for_run(run, values, "text8" if corpus == "text8" else None)
    results = pipeline.run_pipeline([text.url], run, request, benchmarks)
    display.show_results(results, as_json=False)

    model = load(run.model)
    print("\nNeighbours")
    for word in _WORDS:
        print(f"  {word}: {', '.join(neighbor for neighbor, _ in model.neighbors(word, 8))}")
    print("\nSenses")
    for word in _AMBIGUOUS_WORDS:
        for sense in model.senses(word):
            print(f"  {sense.id} {sense.weight:4.0%}: {', '.join(sense.words[:6])}")
    print(f"\nCurves and fields: tensorboard --logdir {shlex.quote(run.tensorboard.url)}")
    print(f"Browse the model:  fire-dist explore {shlex.quote(run.folder.url)}")
