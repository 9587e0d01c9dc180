"""Commands that score models."""

import logging
import threading
from functools import partial
from typing import TYPE_CHECKING, Any

import click

import fire_dist
from fire_dist.config.settings import Execution, Hyperparameters
from fire_dist.executor import Executor, in_process
from fire_dist.families.settings import Budget
from jobs import display
from jobs.commands import options
from jobs.engines.base import Engine
from jobs.engines.choice import engine_for_tasks

if TYPE_CHECKING:
    from eval.results import Result
    from eval.suite import Benchmark
    from fire_dist.text.labelled import Labelled

log = logging.getLogger(f"fire_dist.{__name__}")

_FEW_BENCHMARKS = 2  # are scored sooner than workers start


def _benchmarks(
    folder: str | None, tasks: str | None, pairs: tuple[str, ...], has_uses: bool = False
) -> list["Benchmark"]:
    """Read the benchmarks that the flags ask for. With a user's files alone, only those."""
    from eval import download
    from eval.suite import PUBLIC_TASKS, gather_benchmarks, parse_tasks
    from fire_dist.storage.location import Location

    usual_tasks = "" if (pairs or has_uses) and not folder else options.DEFAULT_TASKS
    chosen = [task for task in parse_tasks(tasks or usual_tasks) if task != "wsi" or not has_uses]
    location = Location(folder) if folder else None
    if not location and PUBLIC_TASKS.intersection(chosen):
        location = download.benchmarks()
    return gather_benchmarks(location, chosen, [Location(file) for file in pairs])


def _labelled(files: tuple[str, ...], encoding: str | None) -> list[tuple[str, list["Labelled"]]]:
    from preprocessing.labelled import read_labelled

    return [table for file in files for table in read_labelled(file, "", encoding).items()]


def _watch(run: str, benchmarks: list["Benchmark"], engine: Engine) -> list["Result"]:
    from eval.watcher import Watcher

    watcher = Watcher.wait_for_run(run)
    watcher.follow(benchmarks, engine.execute_beside_training, threading.Event())
    return watcher.finish(benchmarks, engine.execute)


def _against_graded_change(path: str, files: tuple[str, ...]) -> list["Result"]:
    from eval.graded_change import read_scores, score
    from fire_dist.storage.location import Location
    from jobs.shift.results import RANKING

    file = Location(path) / RANKING if Location(path).is_folder() else Location(path)
    ranking = read_scores(file)
    return [each for name in files for each in score(ranking, name, read_scores(Location(name)))]


def _show(results: list["Result"], as_json: bool, as_csv: bool) -> None:
    from fire_dist.storage import table_files

    if as_csv:
        print(table_files.as_csv([vars(result) for result in results]), end="")
    else:
        display.show_results(results, as_json)


@click.command("eval")
@click.argument("model")
@options.benchmarks
@options.tasks
@options.pairs
@click.option("--uses", multiple=True, metavar="FILE", help="Uses with senses, for the task wsi.")
@click.option(
    "--change", multiple=True, metavar="FILE", help="Graded change. MODEL is then shift's folder."
)
@options.table_encoding
@click.option(
    "--watch", is_flag=True, help="Score a run's checkpoints as they appear, into its TensorBoard."
)
@options.task_workers
@options.engine
@options.as_json
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def evaluate(
    model: str,
    benchmarks: str | None,
    tasks: str | None,
    pairs: tuple[str, ...],
    uses: tuple[str, ...],
    change: tuple[str, ...],
    encoding: str | None,
    watch: bool,
    workers: int | None,
    engine: str | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Score a model under both protocols. With --pairs or --uses alone, on those only."""
    from eval.scorers import scorers_of
    from eval.suite import evaluate

    if change:
        if benchmarks or tasks or pairs or uses or watch:
            raise click.UsageError("--change scores a ranking: score the model in another call")
        _show(_against_graded_change(model, change), as_json, as_csv)
        return
    # A wrong model is refused before any download.
    scorers = [] if watch else scorers_of(fire_dist.load(model), with_contexts=True)
    labelled = _labelled(uses, encoding)
    found = _benchmarks(benchmarks, tasks, pairs, has_uses=bool(uses))
    with engine_for_tasks(engine) as opened:
        executor: Executor = partial(opened.execute, limit=workers)
        if workers == 1 or len(found) <= _FEW_BENCHMARKS:
            executor = in_process
        results = _watch(model, found, opened) if watch else []
        for scorer in scorers:
            results += evaluate(scorer, found, executor)
    for name, table in labelled:
        from eval import wsi

        results += wsi.score(fire_dist.load(model), name, table)
    if not results:
        log.warning(
            "no scores: heldout needs a run and its dataset, pairs need --pairs, profiles "
            "take no sentences"
        )
    _show(results, as_json, as_csv)


@click.command()
@click.argument("dataset")
@options.out("DIR")
@options.number("--count", 50, "Pairs of each kind at most.")
@options.flags_of(Hyperparameters, Budget, Execution, but=("holdout",))
@options.as_json
def pseudowords(dataset: str, out: str, count: int, as_json: bool, **given: Any) -> None:
    """Merge pairs of unrelated words, train, and measure how well senses tell them apart."""
    from jobs.pseudowords import as_table, run_pseudowords

    results = run_pseudowords(dataset, out, count, given)
    if as_json:
        display.show_results(results, as_json)
    else:
        display.show(as_table(results))


@click.command()
@click.argument("what", nargs=-1, type=click.Choice(["benchmarks", "text8"]))
def download(what: tuple[str, ...]) -> None:
    """Fetch the benchmarks and text8 into the cache, and print where they are."""
    from eval import download

    for name in what or ("benchmarks", "text8"):
        print(download.benchmarks() if name == "benchmarks" else download.text8())


@click.command()
@click.argument("dataset")
@options.flag("--out", "comparison", "For the models and the report.", metavar="DIR")
@options.flag("--models", "fire,word2vec,fasttext,glove,lsi,dpwc-latent", "See docs/evaluation.md.")
@options.number("--parameters", 50, "Parameters a word.", low=8, high=1024)
@click.option(
    "--dimensions",
    type=click.IntRange(8, 1024),
    help="Of all vectors, a potential model's too. It takes the place of their --parameters.",
)
@click.option(
    "--triples", metavar="N", help="The full length, for all models. Default: as for train."
)
@click.option(
    "--budget",
    multiple=True,
    metavar="MODEL=SHARE",
    help="Train a slow model for a share of the full length.",
)
@click.option("--words-only", default="", metavar="LIST", help="Models to score on words alone.")
@click.option("--tune-on", metavar="FILE", help="Labelled pairs for the siamese: models.")
@options.flag("--word", "bank", "Words whose neighbours are drawn.", metavar="LIST")
@options.number("--seed", 0, "The first.", low=0, high=2**31)
@options.number("--seeds", 1, "Train with so many seeds, and give the mean and the range.")
@click.option(
    "--sweep",
    multiple=True,
    metavar="SETTING=VALUES",
    help="Train each model that takes the setting with each value, such as window=3,5,7.",
)
@options.benchmarks
@options.tasks
@options.pairs
@options.task_workers
@options.engine
def compare(
    dataset: str,
    out: str,
    models: str,
    benchmarks: str | None,
    tasks: str | None,
    pairs: tuple[str, ...],
    workers: int | None,
    engine: str | None,
    **choices: Any,
) -> None:
    """Train several models on one dataset, score them alike, and write a report."""
    from eval.compare import report, tables
    from eval.compare.contest import Contest, run_contest

    contest = Contest.of(dataset, out, models, _benchmarks(benchmarks, tasks, pairs), **choices)
    with engine_for_tasks(engine) as opened:
        entries = run_contest(contest, partial(opened.execute, limit=workers))
    display.show(tables.summary_for_terminal(entries))
    log.info("the report is %s", report.write(contest, entries))
    if failed := [entry.title for entry in entries if entry.error]:
        log.warning("no results for %s", ", ".join(failed))
        raise SystemExit(1)
