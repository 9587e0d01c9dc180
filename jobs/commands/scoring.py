"""Commands that score models."""

import logging
import threading
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from jobs import display
from jobs.commands import options

if TYPE_CHECKING:
    from eval.results import Result

log = logging.getLogger(__name__)


def show_results(results: list["Result"], as_json: bool) -> None:
    from eval import results as forms

    if as_json:
        display.show_json(forms.as_json(results))
    elif results:
        display.show(forms.as_table(results))


def _pieces(benchmarks: str | None, tasks: str | None, pairs: tuple[str, ...]) -> list[Any]:
    """With --pairs alone, only those are scored."""
    from eval import download
    from eval.suite import BENCHMARK_TASKS, gather_pieces, parse_tasks
    from fire_dist.location import Location

    chosen = parse_tasks(tasks or ("" if pairs and not benchmarks else options.ALL_TASKS))
    needed = BENCHMARK_TASKS.intersection(chosen)
    folder = Location(benchmarks) if benchmarks else download.benchmarks() if needed else None
    return gather_pieces(folder, chosen, [Location(file) for file in pairs])


@click.command("eval")
@click.argument("model")
@options.benchmarks
@options.tasks
@options.pairs
@click.option("--watch", is_flag=True, help="Score a run's checkpoints as they appear, into its TensorBoard.")
@options.task_workers
@options.as_json
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def evaluate(
    model: str,
    benchmarks: str | None,
    tasks: str | None,
    pairs: tuple[str, ...],
    watch: bool,
    workers: int | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Score a model under both protocols. With --pairs alone, on those pairs only."""
    from eval import results as forms
    from eval.scorers import scorer_of
    from eval.suite import evaluate
    from fire_dist import load
    from fire_dist.spread import Spread, in_process
    from jobs.cluster import Cluster

    scorer = None if watch else scorer_of(load(model))
    pieces = _pieces(benchmarks, tasks, pairs)
    with Cluster() as cluster:
        if scorer:
            is_small = workers == 1 or len(pieces) <= 2  # not worth starting Ray
            spread: Spread = in_process if is_small else partial(cluster.spread, limit=workers or 1000)
            results = evaluate(scorer, pieces, spread)
        else:
            from eval.watcher import Watcher  # it imports torch, which scoring alone does not need

            watcher = Watcher.once_begun(model)
            watcher.follow(pieces, cluster.beside_training, threading.Event())
            results = watcher.finish(pieces, cluster.spread)
    if not results:
        log.warning(
            "no scores: heldout needs a FIRE run and its dataset, pairs need --pairs, profiles take no sentences"
        )
    if as_csv:
        print(forms.as_csv([vars(result) for result in results]), end="")
    else:
        show_results(results, as_json)


@click.command()
@click.argument("what", nargs=-1, type=click.Choice(["benchmarks", "text8"]))
def download(what: tuple[str, ...]) -> None:
    """Fetch the benchmarks and text8 into the cache, and print where they are."""
    from eval import download

    for name in what or ("benchmarks", "text8"):
        print(download.benchmarks() if name == "benchmarks" else download.text8())


@click.command()
@click.argument("dataset")
@click.option("--out", default="comparison", metavar="DIR", help="For the models and the report. Default: comparison.")
@click.option("--models", default="fire,word2vec,fasttext,glove,lsi,dpwc-latent", help="See docs/comparison.md.")
@click.option("--parameters", type=click.IntRange(8, 1024), default=50, help="Parameters a word. Default: 50.")
@click.option("--triples", metavar="N", help="The full length, for all models. Default: as for train.")
@click.option(
    "--budget", multiple=True, metavar="MODEL=SHARE", help="Train a slow model for a share of the full length."
)
@click.option("--words-only", default="", metavar="LIST", help="Models too slow to score on sentences and senses.")
@click.option("--tune-on", metavar="FILE", help="Labelled pairs for the siamese: models.")
@click.option("--word", default="bank", help="The polysemous word whose neighbours are drawn. Default: bank.")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0)
@options.benchmarks
@options.tasks
@options.pairs
@options.task_workers
def compare(
    dataset: str,
    out: str,
    models: str,
    benchmarks: str | None,
    tasks: str | None,
    pairs: tuple[str, ...],
    workers: int | None,
    **choices: Any,
) -> None:
    """Train several models on one dataset, score them alike, and write a report."""
    from eval.compare import report
    from eval.compare.contest import Contest, run_contest
    from jobs.cluster import Cluster

    contest = Contest.of(dataset, out, models, _pieces(benchmarks, tasks, pairs), **choices)
    with Cluster() as cluster:
        entries = run_contest(contest, partial(cluster.spread, limit=workers or 1000))
    display.show(report.summary_table(entries))
    log.info("the report is %s", report.write(contest, entries))
    if failed := [entry.name for entry in entries if entry.error]:
        log.warning("no results for %s", ", ".join(failed))
        raise SystemExit(1)
