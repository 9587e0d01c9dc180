"""Commands that give the uses of words: in a run's own corpus, or in new text."""

import logging
import re
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from jobs import display
from jobs.commands import options
from preprocessing.settings import TOKENIZER_SETTINGS, Preparation

log = logging.getLogger(f"fire_dist.{__name__}")

_SHOWN_USES = 100
_SHOWN_CHARS = 50  # on each side of the word
_out = click.option("--out", metavar="FILE", help="A new .parquet, .csv or .jsonl file.")


def _line(use: dict[str, Any]) -> str:
    from fire_dist.text.quoting import citation

    left, word, right = (display.one_line(use[name]) for name in ("left", "word", "right"))
    around = f"{left[-_SHOWN_CHARS:]:>{_SHOWN_CHARS}}{word}{right[:_SHOWN_CHARS]:{_SHOWN_CHARS}}"
    source = display.one_line(citation(use))
    return f"{use['sense']} {use['probability']:.2f}  {around}  {source}".rstrip()


@click.command()
@click.argument("run")
@click.argument("word")
@click.option("--sense", type=click.IntRange(1), help="Only this sense, as WORD#N says too.")
@click.option(
    "--where",
    "conditions",
    multiple=True,
    metavar="COLUMN=VALUE",
    help="Only such documents: country=FRA, year=1990..1999. Repeat it for more values or columns.",
)
@click.option(
    "--limit",
    "-n",
    type=click.IntRange(0),
    help=f"The first so many. Default: {_SHOWN_USES}; all for --out.",
)
@click.option("--sample", type=click.IntRange(0), help="So many, drawn at random.")
@options.number("--seed", 0, "Of --sample.", low=0)
@_out
@options.as_json
def uses(
    run: str,
    word: str,
    sense: int | None,
    conditions: tuple[str, ...],
    limit: int | None,
    sample: int | None,
    seed: int,
    out: str | None,
    as_json: bool,
) -> None:
    """A word's uses in the run's corpus, as they were written, with their senses and documents."""
    from fire_dist.loading import load_table_model
    from fire_dist.query.conditions import parse
    from fire_dist.storage import table_files
    from fire_dist.storage.location import Location

    if out:
        table_files.require_new(Location(out))
    is_cut_short = not out and limit is None and sample is None
    table = load_table_model(run).uses(
        f"{re.sub(r'#[0-9]+$', '', word)}#{sense}" if sense else word,
        parse(conditions),
        limit=_SHOWN_USES if is_cut_short else limit,
        sample=sample,
        seed=seed,
    )
    if out:
        table_files.write(Location(out), table.schema, [table])
        log.info(f"{len(table):,} uses are in {out}")
    elif as_json:
        display.show_json({"uses": table.to_pylist()})
    elif len(table):
        print("\n".join(map(_line, table.to_pylist())))
    else:
        log.info("there is no such use")
    if is_cut_short and len(table) == _SHOWN_USES:
        log.info("these are the first %d: see --limit, --sample and --out", _SHOWN_USES)


@click.command()
@click.argument("model")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@_out
@click.option("--word", "words", multiple=True, help="Tag only this word. Repeat it for more.")
@click.option(
    "--context/--no-context", default=None, help="Write each use's sentence. Default: with --word."
)
@options.flag(
    "--min-probability", 0.0, "Below it, a use gets no sense.", type=click.FloatRange(0, 1)
)
@options.flags_of(Preparation, but=(*TOKENIZER_SETTINGS, "min_count", "source"))
@options.task_workers
@options.engine
def tag(
    model: str,
    inputs: tuple[str, ...],
    out: str | None,
    words: tuple[str, ...],
    context: bool | None,
    min_probability: float,
    workers: int | None,
    engine: str | None,
    **given: Any,
) -> None:
    """Tag the words that have several senses, in any text or table that prepare reads.

    With --out, write a row for each use. Else print each line's or record's tokens, with the
    senses' ids among them, in UTF-8. INPUT may be - for standard input.
    """
    from fire_dist.loading import load_table_model
    from fire_dist.storage.corpus import SPOOL, as_files
    from fire_dist.storage.location import Location
    from fire_dist.storage.text_files import line_batches
    from jobs.tag import Tagging

    settings = Preparation.pick(given)
    is_stream = len(inputs) == 1 and (inputs[0] == "-" or Path(inputs[0]).is_fifo())
    batches = line_batches(inputs[0], settings.encoding or "utf-8")
    if is_stream and not (out or words or any(given[name] for name in ("format", "text_field"))):
        loaded = load_table_model(model)
        for lines in batches:
            click.echo("\n".join(map(" ".join, loaded.tag_texts(lines, min_probability))).encode())
        return

    corpus = chain.from_iterable(batches) if is_stream else map(Location, inputs)
    with TemporaryDirectory() as folder, as_files(corpus, Location(folder) / SPOOL) as files:
        settings = replace(settings, encoding="utf-8") if is_stream else settings
        tagging = Tagging(
            Location(model).url, files.paths, settings, words, min_probability, engine, workers
        )
        if out:
            tagging.write(Location(out), bool(words) if context is None else context)
            return
        for part in tagging.text():
            click.echo(part.encode(), nl=False)
