"""Commands that make datasets and models."""

import logging
from functools import partial
from typing import Any

import click

from fire_dist.profiles.settings import ProfileSettings
from fire_dist.settings import Execution, Settings, with_recipe
from fire_dist.shape import Shape
from jobs import display
from jobs.commands import options
from preprocessing.settings import Preparation

log = logging.getLogger(__name__)


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@options.out("DATASET")
@options.flags_of(Preparation)
@options.task_workers
@options.as_json
def prepare(inputs: tuple[str, ...], out: str, workers: int | None, as_json: bool, **given: Any) -> None:
    """Turn files, folders or globs of text into a dataset."""
    from jobs.cluster import Cluster
    from preprocessing.prepare import prepare

    with Cluster() as cluster:
        dataset = prepare(inputs, out, Preparation.pick(given), partial(cluster.spread, limit=workers or 1000))
    display.show_facts(dataset.info(), as_json)


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="DATASET|INPUT...")
@options.out("RUN")
@options.recipe
@options.flags_of(Settings, Execution, Preparation)
@options.benchmarks
@options.tasks
@options.pairs
@click.option("--dry-run", is_flag=True, help="Print steps, memory and disk, and train nothing.")
@options.as_json
def train(
    inputs: tuple[str, ...],
    out: str,
    recipe: str,
    benchmarks: str | None,
    tasks: str | None,
    pairs: tuple[str, ...],
    dry_run: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Train a model and score it. Run it again to resume."""
    values = with_recipe(recipe, given, options.RECIPE_KEYS)
    preparation, settings, execution = Preparation.pick(values), Settings.pick(values), Execution.pick(values)

    from eval.suite import parse_tasks
    from fire_dist.run import Run
    from jobs import pipeline
    from jobs.commands.scoring import show_results

    run, chosen = Run(out), parse_tasks(options.ALL_TASKS if tasks is None else tasks)
    named = [name for name in Preparation.names() if given[name] is not None]
    pipeline.check_inputs(inputs, run, named)
    if dry_run:
        display.show_facts(pipeline.dry_run(inputs, run, preparation, settings, execution), as_json)
        return
    pieces = pipeline.benchmark_pieces(benchmarks, chosen, pairs)
    show_results(pipeline.run_pipeline(inputs, run, preparation, settings, execution, pieces), as_json)
    log.info("the model is in %s", run.model)


@click.command()
@click.option("--out", metavar="RUN", help="Default: runs/demo, or runs/text8.")
@click.option("--corpus", type=click.Choice(["sample", "text8"]), default="sample", help="text8 is downloaded.")
def demo(out: str | None, corpus: str) -> None:
    """Run the whole pipeline on a sample of Wikipedia."""
    from jobs.demo import run_demo

    run_demo(out or ("runs/demo" if corpus == "sample" else "runs/text8"), corpus)


@click.command()
@click.argument("model")
@click.argument("texts", nargs=-1, required=True, metavar="TEXT...")
@options.out("NEW")
@click.option(
    "--freeze/--free", default=True, help="Keep the old words' rows as they are (default), or train them too."
)
@options.flags_of(Settings, Execution, Preparation, but=tuple(Shape.names()))
def extend(model: str, texts: tuple[str, ...], out: str, freeze: bool, **given: Any) -> None:
    """Go on training on new text, and add its new words."""
    from jobs.extend import extend

    display.show_facts(extend(model, texts, out, freeze, given))


@click.command()
@click.argument("source", metavar="DATASET|FOLDER")
@click.option("--words", required=True, metavar="FILE", help="The words, one on each line.")
@options.out("MODEL")
@options.flags_of(ProfileSettings)
@click.option("--searxng", metavar="URL", help="Fetch the snippets that FOLDER lacks from this SearXNG server.")
def profile(source: str, words: str, out: str, searxng: str | None, **given: Any) -> None:
    """Build DPW or DPWC profiles from a dataset or a folder of snippets. Run it again to add words."""
    from fire_dist.profiles.build import build, settings_for
    from fire_dist.profiles.sources import open_source, read_words
    from jobs.cluster import Cluster

    with Cluster() as cluster:
        profiles = build(open_source(source, searxng), read_words(words), settings_for(out, given), out, cluster.spread)
    display.show_facts(profiles.info())
