"""Commands that bring models in from other tools, and take them out."""

from typing import Any

import click

from jobs import display
from jobs.commands import options

_FORMATS = ["word2vec", "word2vec-binary", "fasttext", "projector", "parquet", "firelang", "zip"]


@click.command("import")
@click.argument("source", metavar="FOLDER|FILE")
@options.out("MODEL")
def import_model(source: str, out: str) -> None:
    """Convert a checkpoint of the FIRE authors, or a word2vec, GloVe or fastText file."""
    from fire_dist.interop import firelang
    from fire_dist.interop.vector_files import read_vectors
    from fire_dist.storage import model_folder
    from fire_dist.storage.location import Location

    model_folder.require_new(Location(out))
    model = firelang.read(source) if Location(source).is_folder() else read_vectors(source)
    model.save(out)
    display.show_facts(model.info())


@click.command()
@click.argument("model")
@click.option("--format", required=True, type=click.Choice(_FORMATS, case_sensitive=False))
@options.out("PATH")
@click.option(
    "--dimensions", type=click.IntRange(1, 1000), help="Of the vectors, if not their own."
)
@click.option("--examples", is_flag=True, help="zip: include the senses' sentences of the corpus.")
@click.option("--small", is_flag=True, help="zip: prune and quantise, to a tenth of the size.")
@click.option("--words", type=click.IntRange(2), help="zip: keep so many of the most frequent.")
def export(model: str, format: str, out: str, dimensions: int | None, **saving: Any) -> None:
    """Write a model's vectors or its parameters for another tool."""
    from fire_dist.interop.export import export
    from fire_dist.loading import load_table_model

    export(load_table_model(model), format, out, dimensions, **saving)
