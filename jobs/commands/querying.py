"""Commands that ask a model. A QUERY is a word, a sum such as river+0.5*bank, or a sentence."""

import contextlib
from itertools import chain
from typing import Any

import click

import fire_dist
from jobs import display
from jobs.commands import options

_count = options.number("--count -n", 10)
_encoding = options.flag("--encoding", "utf-8", "Of the file.")


def _load(path: str) -> Any:
    """Open a model or a profile set. Each takes the queries that its own `parse` gives."""
    return fire_dist.load(path)


@click.command()
@click.argument("path", metavar="DATASET|MODEL")
@options.as_json
def info(path: str, as_json: bool) -> None:
    """Describe a dataset, a model, a checkpoint or a run."""
    from fire_dist.storage.dataset import Dataset
    from fire_dist.storage.location import Location
    from fire_dist.storage.stored import Stored

    folder = Stored.open(Location(path), "dataset", "model", "checkpoint", "run", "profile set")
    described = Dataset(path) if folder["kind"] == "dataset" else _load(path)
    display.show_facts(described.info(), as_json)


@click.command()
@click.argument("model")
@click.argument("query")
@_count
@click.option(
    "--among",
    type=click.IntRange(2),
    help="Search this many most frequent words. Default: the common ones.",
)
@options.as_json
def neighbors(model: str, query: str, count: int, among: int | None, as_json: bool) -> None:
    """The words most similar to a word, a sum or a sentence."""
    loaded = _load(model)
    parsed = loaded.parse(query)
    found = loaded.neighbors(parsed, count, among)
    if as_json:
        records = [{"word": word, "similarity": score} for word, score in found]
        display.show_json({"neighbors": records, **display.guessed(parsed)})
    else:
        print("\n".join(f"{word}\t{score:.3f}" for word, score in found))


@click.command()
@click.argument("model")
@click.argument("a")
@click.argument("b")
@options.as_json
def similarity(model: str, a: str, b: str, as_json: bool) -> None:
    """The similarity of two words, sums or sentences."""
    loaded = _load(model)
    parsed = loaded.parse(a), loaded.parse(b)
    score = loaded.similarity(*parsed)
    if as_json:
        display.show_json({"similarity": score, **display.guessed(*parsed)})
    else:
        print(f"{score:.4f}")


@click.command()
@click.argument("model")
@click.argument("file")
@click.argument("query")
@_count
@_encoding
@options.as_json
def search(model: str, file: str, query: str, count: int, encoding: str, as_json: bool) -> None:
    """The lines of a file that are most like a text: cosine, line number and line.

    FILE may be compressed, or - for standard input.
    """
    from fire_dist.loading import load_table_model
    from fire_dist.query.parsing import log_guesses
    from fire_dist.storage.text_files import line_batches

    loaded, lines = load_table_model(model), chain.from_iterable(line_batches(file, encoding))
    found, sentence = loaded.search(query, lines, count), loaded.sentence(query)
    log_guesses(sentence)
    records = [
        {"cosine": hit.cosine, "line": hit.position + 1, "text": hit.text.removesuffix("\n")}
        for hit in found
    ]
    if as_json:
        display.show_json({"lines": records, **display.guessed(sentence)})
        return
    for record in records:
        print("{cosine:.3f}\t{line}\t{text}".format_map(record))


@click.command()
@click.argument("model")
@click.argument("query")
@click.option("--out", metavar="FILE", help="A new .png, .svg or .pdf. Default: the query's name.")
@options.number("--count -n", 30, "Labelled neighbours.", low=0, high=100)
def plot(model: str, query: str, out: str | None, count: int) -> None:
    """Draw the field of a word, a sum such as river+financial, or a sentence."""
    from fire_dist.loading import load_table_model
    from fire_dist.viz import plot

    loaded = load_table_model(model)
    file = out or plot.unused_file_name(query)
    plot.save(plot.figure(loaded, loaded.parse(query), count), file)
    print(file)


@click.command()
@click.argument("model")
@options.number("--port", 8765, "0: any free one.", low=0, high=65535)
def explore(model: str, port: int) -> None:
    """Serve a page on 127.0.0.1 to browse fields, and to read and correct senses.

    MODEL may also be a folder of shift, whose periods then give each word's timeline.
    """
    from fire_dist.explore.server import Explorer
    from fire_dist.loading import load_table_model
    from fire_dist.storage.location import Location
    from jobs.shift.folder import Folder

    comparison = Folder.around(Location(model))
    loaded = load_table_model(comparison.compared_run.folder if comparison else model)
    server = Explorer(loaded, port, comparison.question.periods if comparison else None)
    with server, contextlib.suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        server.serve_forever()
