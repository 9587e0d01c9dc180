"""Commands that ask a model. A QUERY is a word, a sum such as river+0.5*bank, or a sentence."""

import contextlib
import dataclasses

import click

from jobs import display
from jobs.commands import options


@click.command()
@click.argument("path", metavar="DATASET|MODEL")
@options.as_json
def info(path: str, as_json: bool) -> None:
    """Describe a dataset, a model, a checkpoint or a run."""
    from fire_dist import load, stored
    from fire_dist.dataset import Dataset
    from fire_dist.location import Location

    folder = stored.Stored.open(Location(path), "dataset", "model", "checkpoint", "run", "profile set")
    display.show_facts((Dataset(path) if folder["kind"] == "dataset" else load(path)).info(), as_json)


@click.command()
@click.argument("model")
@click.argument("query")
@click.option("--count", "-n", type=click.IntRange(1), default=10, help="Default: 10.")
@click.option("--among", type=click.IntRange(2), help="Search this many most frequent words. Default: the common ones.")
@options.as_json
def neighbors(model: str, query: str, count: int, among: int | None, as_json: bool) -> None:
    """The words most similar to a word, a sum or a sentence."""
    from fire_dist import load

    loaded = load(model)
    found = loaded.neighbors(loaded.parse(query), count, among)
    if as_json:
        display.show_json({"neighbors": [{"word": word, "similarity": score} for word, score in found]})
    else:
        print("\n".join(f"{word}\t{score:.3f}" for word, score in found))


@click.command()
@click.argument("model")
@click.argument("a")
@click.argument("b")
@options.as_json
def similarity(model: str, a: str, b: str, as_json: bool) -> None:
    """The similarity of two words, sums or sentences."""
    from fire_dist import load

    loaded = load(model)
    score = loaded.similarity(loaded.parse(a), loaded.parse(b))
    if as_json:
        display.show_json({"similarity": score})
    else:
        print(f"{score:.4f}")


@click.command()
@click.argument("model")
@click.argument("word")
@click.option("--sentence", help="Give only the sense that this sentence uses.")
@options.as_json
def senses(model: str, word: str, sentence: str | None, as_json: bool) -> None:
    """The senses of a word: weight, place and words."""
    from fire_dist import load

    loaded = load(model)
    found = [loaded.sense_in(word, sentence)] if sentence else loaded.senses(loaded.parse(word))
    if as_json:
        display.show_json({"senses": [dataclasses.asdict(sense) for sense in found]})
        return
    for sense in found:
        place = f" at ({', '.join(f'{x:.1f}' for x in sense.place)})" if sense.place else ""
        print(f"{sense.weight:4.0%}{place}: {' '.join(sense.words[:12])}")


@click.command()
@click.argument("model")
@click.argument("query")
@click.option("--out", metavar="FILE", help="A .png, .svg or .pdf file. Default: the query's name, as PNG.")
@click.option("--count", "-n", type=click.IntRange(0, 100), default=30, help="Labelled neighbours. Default: 30.")
def plot(model: str, query: str, out: str | None, count: int) -> None:
    """Draw the field of a word, a sum such as river+financial, or a sentence."""
    from fire_dist import plot
    from fire_dist.loading import load_table_model

    loaded, file = load_table_model(model), out or plot.file_name(query)
    plot.save(plot.figure(loaded, loaded.parse(query), count), file)
    print(file)


@click.command()
@click.argument("model")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, help="0: any free one. Default: 8765.")
def explore(model: str, port: int) -> None:
    """Serve a page on 127.0.0.1 to browse fields and senses."""
    from fire_dist.explore.server import Explorer
    from fire_dist.loading import load_table_model

    with Explorer(load_table_model(model), port) as server, contextlib.suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        server.serve_forever()


@click.command("import")
@click.argument("source", metavar="FOLDER|FILE")
@options.out("MODEL")
def import_model(source: str, out: str) -> None:
    """Convert a checkpoint of the FIRE authors, or a word2vec, GloVe or fastText file."""
    from eval.baselines.vector_files import read_vectors
    from fire_dist import firelang, stored
    from fire_dist.location import Location

    stored.require_empty(Location(out))
    model = firelang.read(source) if Location(source).is_folder() else read_vectors(source)
    model.save(out)
    display.show_facts(model.info())


@click.command()
@click.argument("model")
@click.option(
    "--format",
    required=True,
    type=click.Choice(["word2vec", "word2vec-binary", "projector", "parquet", "firelang"], case_sensitive=False),
)
@options.out("PATH")
@click.option(
    "--dimensions", type=click.IntRange(1, 1000), default=100, help="Of the approximate vectors. Default: 100."
)
def export(model: str, format: str, out: str, dimensions: int) -> None:
    """Write the parameters, or vectors whose cosines approximate the model."""
    from fire_dist.export import export
    from fire_dist.loading import load_table_model

    export(load_table_model(model), format, out, dimensions)
