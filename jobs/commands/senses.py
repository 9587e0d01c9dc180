"""Commands that show, find and correct senses."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import click

import fire_dist
from fire_dist.errors import UserError
from fire_dist.induction.settings import SenseSettings
from jobs import display
from jobs.commands import options

if TYPE_CHECKING:
    from fire_dist import Model, Sense

# The least and the most arguments of each correction.
_CORRECTIONS = {
    "name": (2, 2),
    "merge": (2, 1000),
    "split": (1, 1),
    "drop": (1, 1),
    "teach": (1, 2),
    "undo": (1, 1),
}


def _show(senses: Sequence["Sense"], as_json: bool, query: object = None) -> None:
    from fire_dist.text.quoting import citation

    if as_json:
        records = [dataclasses.asdict(sense) for sense in senses]
        display.show_json({"senses": records, **display.guessed(query)})
        return
    for sense in senses:
        place = f" at ({', '.join(f'{x:.1f}' for x in sense.place)})" if sense.place else ""
        print(
            f"{sense.id} {sense.share:4.0%}{place}: {' '.join(sense.words[:12])}".removeprefix(" ")
        )
        if sense.label and sense.label != ", ".join(sense.words[:3]):
            print("   ", f"[{display.one_line(sense.label)}]")
        for example, source in zip_longest(sense.examples, map(citation, sense.sources)):
            print("   ", display.one_line(f"{example} ({source})" if source else example))


@click.command()
@click.argument("model")
@click.argument("word")
@click.option("--sentence", help="Give only the sense that this sentence uses.")
@options.as_json
def senses(model: str, word: str, sentence: str | None, as_json: bool) -> None:
    """The senses of a word: id, weight, place, words, label and examples."""
    loaded: Any = fire_dist.load(model)
    if sentence:
        _show([loaded.sense_in(word, sentence)], as_json)
    else:
        query = loaded.parse(word)
        _show(loaded.senses(word if word in loaded else query), as_json, query)


@click.command("find-senses")
@click.argument("run")
@click.option("--word", "named", multiple=True, help="Only this word. Repeat it for more.")
@click.option("--words", metavar="FILE", help="Only these words, one on each line.")
@options.flags_of(SenseSettings)
@options.task_workers
@options.engine
@options.as_json
def find_senses(
    run: str,
    named: tuple[str, ...],
    words: str | None,
    workers: int | None,
    engine: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Find a run's senses again, without training. Run it again to resume."""
    from fire_dist.profiles.word_lists import read_words
    from jobs.find_senses import find_in_run

    listed = [*named, *(read_words(words) if words else ())]
    display.show_facts(find_in_run(run, listed, given, engine, workers), as_json)


def _teach(model: "Model", encoding: str | None, file: str, word: str = "") -> list["Sense"]:
    """Teach each word of a table, or only the one that is named."""
    from fire_dist.query.corrections import Corrections
    from fire_dist.query.model import parts_of
    from fire_dist.text.labelled import joined
    from preprocessing.labelled import read_labelled

    vocabulary = parts_of(model).vocabulary
    words = [each for table in read_labelled(file, word, encoding).values() for each in table]
    by_row = joined((each for each in words if any(each.labels)), lambda w: w.row_in(vocabulary))
    if word:
        by_row = {row: each for row, each in by_row.items() if row == vocabulary.row(word)}
    if not by_row:
        raise UserError(f"{file} has no labelled use of {word!r}")
    lessons = {row or vocabulary.row(each.word): each.by_label() for row, each in by_row.items()}
    return Corrections(parts_of(model)).teach(lessons)


@click.command()
@click.argument("model")
@click.argument("correction", type=click.Choice(list(_CORRECTIONS)), metavar="CORRECTION")
@click.argument("arguments", nargs=-1, metavar="...")
@click.option("--out", metavar="MODEL", help="Save the corrected model. A run keeps it anyway.")
@options.table_encoding
@options.as_json
def correct(
    model: str,
    correction: str,
    arguments: tuple[str, ...],
    out: str | None,
    encoding: str | None,
    as_json: bool,
) -> None:
    """Correct a word's senses, and show them.

    \b
    name SENSE NAME      as in: name 'hr#1' 'heart rate'
    merge SENSE SENSE...
    split SENSE
    drop SENSE
    teach FILE [WORD]    a table with the columns word, label and text
    undo WORD            its last correction
    """
    from fire_dist.loading import load_table_model
    from fire_dist.query.model import parts_of
    from fire_dist.storage.location import Location
    from fire_dist.storage.model_folder import require_new

    least, most = _CORRECTIONS[correction]
    if not least <= len(arguments) <= most:
        raise click.UsageError(f"{correction} does not take {len(arguments)} arguments.")
    loaded = load_table_model(model)
    if out:
        require_new(Location(out))
    elif not parts_of(loaded).contents.run:
        raise UserError(f"{model} is no finished run: name the run, or save a copy with --out")
    methods: dict[str, Any] = {
        "name": loaded.name_sense,
        "merge": loaded.merge_senses,
        "split": loaded.split_sense,
        "drop": loaded.drop_sense,
        "teach": partial(_teach, loaded, encoding),
        "undo": loaded.undo,
    }
    _show(methods[correction](*arguments), as_json)
    if out:
        loaded.save(out)
