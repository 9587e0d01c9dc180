"""Commands that make datasets and models."""

import logging
from functools import partial
from typing import Any

import click

from fire_dist.config.recipes import DEFAULT_RECIPE
from fire_dist.config.settings import Execution, Hyperparameters
from fire_dist.errors import UserError
from fire_dist.families.settings import Budget, Settings, Shape
from fire_dist.profiles.settings import ProfileSettings
from jobs import display
from jobs.commands import options
from jobs.engines.choice import engine_for_tasks
from jobs.request import Request
from preprocessing.settings import TOKENIZER_SETTINGS, Preparation

log = logging.getLogger(f"fire_dist.{__name__}")

_MAP_SETTINGS = ("teacher_share", "tuning_factor", "teacher_dim", "subwords", "atoms")


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option("--out", metavar="DATASET", help="A path, or an s3:// or gs:// URL.")
@click.option("--preview", is_flag=True, help="Show how each kind of file is read; write nothing.")
@options.flags_of(Preparation)
@options.task_workers
@options.engine
@options.as_json
def prepare(
    inputs: tuple[str, ...],
    out: str | None,
    preview: bool,
    workers: int | None,
    engine: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Turn files, folders or globs of text into a dataset."""
    if preview:
        from preprocessing.preview import preview as report_of

        report = report_of(inputs, Preparation.pick(given))
        display.show_facts(report, as_json)
        if report["refused"]:
            raise UserError(report["refused"][0])
        return
    if out is None:
        raise click.UsageError("Missing option '--out'.")

    from preprocessing.prepare import prepare

    with engine_for_tasks(engine) as opened:
        executor = partial(opened.execute, limit=workers)
        dataset = prepare(inputs, out, Preparation.pick(given), executor)
    display.show_facts(dataset.info(), as_json)


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="DATASET|INPUT...")
@options.out("RUN")
@options.recipe
@options.flags_of(Settings, Budget, Execution, Preparation)
@options.benchmarks
@options.tasks
@options.pairs
@click.option("--dry-run", is_flag=True, help="Print steps, memory and disk, and train nothing.")
@options.as_json
def train(
    inputs: tuple[str, ...],
    out: str,
    recipe: str | None,
    benchmarks: str | None,
    tasks: str | None,
    pairs: tuple[str, ...],
    dry_run: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Train a model and score it. Run it again to resume."""
    from eval.suite import parse_tasks
    from fire_dist.storage.run import Run
    from jobs import pipeline

    run = Run(out)
    usual_recipe = click.get_current_context().obj or DEFAULT_RECIPE  # train_wacky.py has its own
    request = Request.for_run(run, given, recipe, usual_recipe)
    chosen_tasks = parse_tasks(options.DEFAULT_TASKS if tasks is None else tasks)
    preparation_flags = [name for name in Preparation.names() if given[name] is not None]
    pipeline.check_inputs(inputs, run, preparation_flags)
    if dry_run:
        display.show_facts(pipeline.dry_run(inputs, run, request), as_json)
        return
    found = pipeline.find_benchmarks(benchmarks, chosen_tasks, pairs)
    display.show_results(pipeline.run_pipeline(inputs, run, request, found), as_json)
    log.info("the model is in %s", run.model)


@click.command()
@click.option("--out", metavar="RUN", help="Default: runs/demo, or runs/text8.")
@options.flag("--corpus", "sample", "text8 is downloaded.", type=click.Choice(["sample", "text8"]))
def demo(out: str | None, corpus: str) -> None:
    """Run the whole pipeline on a sample of Wikipedia."""
    from jobs.demo import run_demo

    run_demo(out or ("runs/demo" if corpus == "sample" else "runs/text8"), corpus)


@click.command()
@click.argument("model")
@click.argument("texts", nargs=-1, required=True, metavar="TEXT...")
@options.out("NEW")
@click.option(
    "--freeze/--free",
    default=True,
    help="Keep the old words' rows as they are (default), or let them move a little too.",
)
@options.flags_of(
    Settings, Execution, Preparation, but=(*Shape.names(), *_MAP_SETTINGS, *TOKENIZER_SETTINGS)
)
def extend(model: str, texts: tuple[str, ...], out: str, freeze: bool, **given: Any) -> None:
    """Go on training on new text, and add its new words."""
    from jobs.extend import extend

    display.show_facts(extend(model, texts, out, freeze, given))


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="CORPUS...|RUN|FOLDER")
@click.option("--by", metavar="COLUMN", help="Compare the documents by a date, number or name.")
@click.option("--every", metavar="LENGTH", help="Of a period, such as 10, month or '2 weeks'.")
@click.option("--out", metavar="FOLDER", help="Default: the corpus's name, with -changes.")
@options.number("--top", 20, "Words to show and to draw.", low=0)
@click.option("--word", "words", multiple=True, help="Show and draw this word too.")
@options.flag(
    "--pictures", "png", "Format of the fields.", type=click.Choice(["png", "pdf", "svg"])
)
@options.flags_of(Hyperparameters, Budget, Execution, Preparation)
@options.as_json
def shift(
    inputs: tuple[str, ...],
    by: str | None,
    every: str | None,
    out: str | None,
    top: int,
    words: tuple[str, ...],
    pictures: str,
    as_json: bool,
    **given: Any,
) -> None:
    """Rank words by how far their meaning moved, and write a report. Run it again to resume.

    Give two or more corpora in their order, each a file, a folder, a glob or a dataset. Or give one
    corpus, or a finished run, with --by. The FOLDER of an earlier call needs no flags.
    """
    from jobs.shift.call import Call, run_shift
    from jobs.shift.folder import Question
    from jobs.shift.results import as_table

    report = run_shift(inputs, out, Call(Question(by, every, list(words)), top, pictures, given))
    if as_json:
        display.show_json(report)
    else:
        display.show(as_table(report))


@click.command()
@click.argument("source", metavar="DATASET|FOLDER")
@click.option("--words", required=True, metavar="FILE", help="The words, one on each line.")
@options.out("MODEL")
@options.flags_of(ProfileSettings)
@click.option("--searxng", metavar="URL", help="A server for the snippets that FOLDER lacks.")
@options.engine
def profile(
    source: str, words: str, out: str, searxng: str | None, engine: str | None, **given: Any
) -> None:
    """Build DPW or DPWC profiles from a dataset or from snippets. Run it again to add words."""
    from fire_dist.profiles.build import build, settings_for
    from fire_dist.profiles.sources import open_source
    from fire_dist.profiles.word_lists import read_words

    text = open_source(source, searxng)
    listed = read_words(words)
    with engine_for_tasks(engine) as opened:
        profiles = build(text, listed, settings_for(out, given), out, opened.execute)
    display.show_facts(profiles.info())
