"""Which benchmarks to run. Each is a task of its own, so that an executor can run many at once."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from eval import public_sets, retrieval, tasks, unknown_words
from eval.held_out import held_out_loss
from eval.pair_files import Pairs, read_pairs
from eval.protocols import PROTOCOLS
from eval.results import Result
from eval.scorers import Scorer, TableScorer, VectorScorer
from eval.task_names import OTHER_TASKS, USUAL_TASKS
from fire_dist.errors import UserError, suggestion
from fire_dist.executor import Executor, in_process
from fire_dist.query.parts import Parts
from fire_dist.storage import stored
from fire_dist.storage.location import Location

log = logging.getLogger(f"fire_dist.{__name__}")

TASKS = (*USUAL_TASKS, *OTHER_TASKS)
PUBLIC_TASKS = frozenset(TASKS) - {
    "heldout",
    "analogies",
    "wsi",
}  # those that need the downloaded files
_SLOWEST_TASKS = ("senses", "wic", "analogies", "search")
_GUESSING_TASKS = ("pairs", "search", "spelling")
_PAPER_WORD_SETS = {
    path.rpartition("/")[2].removesuffix(".csv") for path in public_sets.PAPER_WORD_SETS
}


@dataclass(frozen=True)
class Benchmark:
    """One set of one task, with its data, so that a worker needs no files."""

    task: str
    score: Callable[..., list[Result]]
    pairs: Pairs | None = None

    @property
    def name(self) -> str:
        """A name with a checksum of the pairs, so that an edited file does not get old scores."""
        if not self.pairs:
            return self.task
        content = [self.pairs.left, self.pairs.right, self.pairs.gold.tolist()]
        return f"{self.task} {self.pairs.name} {stored.digest(content)[:12]}"


def parse_tasks(names: str) -> list[str]:
    """Split and check the comma-separated names of `--tasks`."""
    chosen = [name.strip().lower() for name in names.split(",") if name.strip()]
    for name in chosen:
        if name not in (*TASKS, "pairs"):
            raise UserError(
                f"there is no task {name!r}: choose from {', '.join(TASKS)}"
                + suggestion(name, TASKS)
            )
    return chosen


def _on_pairs(task: str, pairs: Pairs) -> Benchmark:
    return Benchmark(task, partial(tasks.similarity, task=task, pairs=pairs), pairs)


def _score_own_pairs(scorer: Scorer, pairs: Pairs, bootstrap: bool) -> list[Result]:
    results = tasks.similarity(scorer, "pairs", pairs, bootstrap)
    if pairs.are_sentences:
        return results
    return [*results, unknown_words.all_pairs(scorer, "pairs", pairs, bootstrap)]


def _score_spelling(scorer: Scorer, pairs: Pairs, bootstrap: bool) -> list[Result]:
    of_pairs = unknown_words.all_pairs(scorer, "spelling", pairs, bootstrap)
    return [of_pairs, *unknown_words.misspellings(scorer)]


def _score_whole_model(score: Callable[[Parts], list[Result]], scorer: Scorer) -> list[Result]:
    """Run a task that needs the model itself. A scorer without one gets no results."""
    return score(scorer.model) if isinstance(scorer, TableScorer | VectorScorer) else []


def _own_pairs(files: Sequence[Location]) -> Iterator[Benchmark]:
    """Yield the user's benchmarks, named by file stem, or by path where stems are the same."""
    read = {file.url: read_pairs(file) for file in files}
    stems = Counter(pairs.name for pairs in read.values())
    for url, pairs in read.items():
        named = replace(pairs, name=url) if stems[pairs.name] > 1 else pairs
        yield Benchmark("pairs", partial(_score_own_pairs, pairs=named), named)


def _public(folder: Location, chosen: Sequence[str]) -> Iterator[Benchmark]:
    def present(task: str, paths: list[str]) -> list[Location]:
        if task not in chosen:
            return []
        files = [folder / path for path in paths if (folder / path).exists()]
        if len(files) < len(paths):
            log.warning(
                "%s: only %d of its %d files are in %s", task, len(files), len(paths), folder
            )
        return files

    for file in present("words", public_sets.WORD_SETS):
        yield _on_pairs("words", read_pairs(file))
    for file in present("sts", public_sets.STS_SETS):
        yield _on_pairs("sts", public_sets.read_sts(file))
    if len(splits := present("wic", public_sets.WIC_SPLITS)) == 2:
        train, dev = map(public_sets.read_wic, splits)
        yield Benchmark("wic", partial(tasks.wic, train=train, dev=dev))
    for file in present("senses", [public_sets.SENSES]):
        counts = public_sets.read_senses(file)
        yield Benchmark("senses", partial(tasks.senses, name="wordnet-542", gold_counts=counts))
    for pairs in map(read_pairs, present("spelling", public_sets.RARE_WORDS)):
        yield Benchmark("spelling", partial(_score_spelling, pairs=pairs), pairs)
    if files := present("search", public_sets.STS_SETS):
        score = partial(retrieval.search, sets=list(map(public_sets.read_sts, files)))
        yield Benchmark("search", partial(_score_whole_model, score))


def gather_benchmarks(
    folder: Location | None, chosen: Sequence[str], pair_files: Sequence[Location] = ()
) -> list[Benchmark]:
    """Read and check the `chosen` tasks' files, so that a bad one is refused before any work.

    `folder` holds the public benchmarks, whose tasks are left out without it. `pair_files` are the
    user's own.
    """
    if folder and not any((folder / path).exists() for path in public_sets.CHECKSUMS):
        raise UserError(
            f"{folder} holds no benchmarks (such as {public_sets.WORD_SETS[1]}): see fire-dist "
            "download"
        )
    if "wsi" in chosen:
        raise UserError("wsi scores a finished model on labelled uses: run eval with --uses FILE")
    benchmarks = list(_own_pairs(pair_files))
    if folder:
        benchmarks += _public(folder, chosen)
    if "heldout" in chosen:
        benchmarks.append(Benchmark("heldout", partial(_score_whole_model, held_out_loss)))
    if "analogies" in chosen:
        score = partial(retrieval.analogies, sections=public_sets.read_analogies())
        benchmarks.append(Benchmark("analogies", partial(_score_whole_model, score)))
    return benchmarks


def _interval(mean: float, members: list[Result]) -> tuple[float, float] | tuple[None, None]:
    """Return the interval of a mean over independent sets, whose squared widths add up."""
    widths = [r.high - r.low for r in members if r.high is not None and r.low is not None]
    if len(widths) < len(members):
        return None, None
    half_width = float(np.linalg.norm(widths)) / len(widths) / 2
    return mean - half_width, mean + half_width


def _mean(name: str, metric: str, sets: int, results: list[Result]) -> Iterator[Result]:
    """Yield the mean over the sets, for each protocol under which all of them have a score."""
    for protocol in PROTOCOLS:
        members = [r for r in results if r.protocol == protocol and r.metric == metric]
        scores = [member.score for member in members if member.score is not None]
        if len(scores) == sets:
            pairs = sum(member.pairs for member in members)
            covered = sum(member.covered for member in members)
            mean = float(np.mean(scores))
            low, high = _interval(mean, members)
            yield Result("mean", name, protocol, metric, mean, pairs, covered, low, high)


def _means(results: list[Result]) -> list[Result]:
    """Return the paper's two summary scores: the means of the word sets and of the STS sets."""
    words = [r for r in results if r.task == "words" and r.dataset in _PAPER_WORD_SETS]
    sentences = [r for r in results if r.task == "sts"]
    return [
        *_mean("words-12", "spearman", len(_PAPER_WORD_SETS), words),
        *_mean("sts-24", "pearson", len(public_sets.STS_SETS), sentences),
    ]


def _score(scorer: Scorer, bootstrap: bool, benchmark: Benchmark) -> list[Result]:
    if benchmark.pairs:
        return benchmark.score(scorer, bootstrap=bootstrap)
    return benchmark.score(scorer)


def evaluate(
    scorer: Scorer,
    benchmarks: Sequence[Benchmark],
    executor: Executor = in_process,
    bootstrap: bool = True,
) -> list[Result]:
    """Score one model on the benchmarks that it supports. Return results by task, then the means.

    `executor` runs each benchmark as a task. `bootstrap` gives correlations their intervals, which
    take longer than the scores.
    """
    supported = [benchmark for benchmark in benchmarks if benchmark.task in scorer.tasks]
    supported.sort(key=lambda benchmark: benchmark.task not in _SLOWEST_TASKS)
    results: list[Result] = []
    for guesses, sent in (False, scorer.without_subwords()), (True, scorer):
        if some := [each for each in supported if (each.task in _GUESSING_TASKS) == guesses]:
            results += chain.from_iterable(
                executor(partial(_score, sent, bootstrap), some, "score")
            )
    results.sort(key=lambda result: ("pairs", *TASKS).index(result.task))
    results += _means(results)
    return [replace(each, part=scorer.part, parameters=scorer.parameters) for each in results]
