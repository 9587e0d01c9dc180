"""Which benchmarks to run, as independent pieces of work that can be spread over a cluster."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from eval import benchmarks, tasks
from eval.pair_files import Pairs, read_pairs
from eval.results import Result
from eval.scorers import Scorer, TableScorer
from fire_dist import stored
from fire_dist.errors import UserError, suggestion
from fire_dist.location import Location
from fire_dist.spread import Spread, in_process

log = logging.getLogger(__name__)

TASKS = ("words", "sts", "wic", "senses", "heldout")
BENCHMARK_TASKS = frozenset(TASKS) - {"heldout"}
_PAPER_WORD_SETS = {Location(path).name.removesuffix(".csv") for path in benchmarks.PAPER_WORD_SETS}


@dataclass(frozen=True)
class Piece:
    """One benchmark with its data, so that a worker needs no files."""

    task: str
    score: Callable[..., list[Result]]
    pairs: Pairs | None = None

    @property
    def name(self) -> str:
        """Changes with the pairs, so that old scores are not taken for those of an edited file."""
        content = self.pairs and stored.digest([self.pairs.left, self.pairs.right, self.pairs.gold.tolist()])[:12]
        return f"{self.task} {self.pairs.name} {content}" if self.pairs else self.task


def _held_out(scorer: Scorer) -> list[Result]:
    from eval.held_out import held_out_loss  # the only task that needs torch

    return held_out_loss(scorer.model) if isinstance(scorer, TableScorer) else []


def parse_tasks(names: str) -> list[str]:
    chosen = [name.strip().lower() for name in names.split(",") if name.strip()]
    for name in chosen:
        if name not in (*TASKS, "pairs"):
            raise UserError(f"there is no task {name!r}: choose from {', '.join(TASKS)}{suggestion(name, TASKS)}")
    return chosen


def _own_pairs(files: Sequence[Location]) -> list[Pairs]:
    """Each is named by its file's stem, or, like en/test.csv beside de/test.csv, by its whole path."""
    read = {file.url: read_pairs(file) for file in files}
    stems = Counter(pairs.name for pairs in read.values())
    return [replace(pairs, name=url) if stems[pairs.name] > 1 else pairs for url, pairs in read.items()]


def gather_pieces(folder: Location | None, chosen: Sequence[str], pair_files: Sequence[Location] = ()) -> list[Piece]:
    """Read and check every file now, so that a faulty one is refused before any work."""

    def present(task: str, paths: list[str]) -> list[Location]:
        if task not in chosen or folder is None:
            return []
        files = [folder / path for path in paths if (folder / path).exists()]
        if len(files) < len(paths):
            log.warning("%s: only %d of its %d files are in %s", task, len(files), len(paths), folder)
        return files

    def on_pairs(task: str, pairs: Pairs) -> Piece:
        return Piece(task, partial(tasks.similarity, task=task, pairs=pairs), pairs)

    if folder and not any((folder / path).exists() for path in benchmarks.CHECKSUMS):
        raise UserError(f"{folder} holds no benchmarks (such as {benchmarks.WORD_SETS[1]}): see fire-dist download")
    pieces = [on_pairs("pairs", pairs) for pairs in _own_pairs(pair_files)]
    pieces += [on_pairs("words", read_pairs(file)) for file in present("words", benchmarks.WORD_SETS)]
    pieces += [on_pairs("sts", benchmarks.read_sts(file)) for file in present("sts", benchmarks.STS_SETS)]
    if len(splits := present("wic", [benchmarks.WIC_TRAIN, benchmarks.WIC_DEV])) == 2:
        train, dev = map(benchmarks.read_wic, splits)
        pieces.append(Piece("wic", partial(tasks.wic, train=train, dev=dev)))
    for file in present("senses", [benchmarks.SENSES]):
        pieces.append(
            Piece("senses", partial(tasks.senses, name="wordnet-542", gold_counts=benchmarks.read_senses(file)))
        )
    return pieces + [Piece("heldout", _held_out)] * ("heldout" in chosen)


def _means(results: list[Result]) -> list[Result]:
    """The paper's two summary figures, each only if all its sets have a score."""
    groups = {
        ("words-12", "spearman", len(_PAPER_WORD_SETS)): [
            r for r in results if r.task == "words" and r.dataset in _PAPER_WORD_SETS
        ],
        ("sts-24", "pearson", len(benchmarks.STS_SETS)): [r for r in results if r.task == "sts"],
    }
    means = []
    for (name, metric, size), group in groups.items():
        for protocol in "paper", "strict":
            members = [r for r in group if (r.protocol, r.metric) == (protocol, metric)]
            scores = [r.score for r in members if r.score is not None]
            if len(scores) == size:
                pairs, covered = sum(r.pairs for r in members), sum(r.covered for r in members)
                means.append(Result("mean", name, protocol, metric, float(np.mean(scores)), pairs, covered))
    return means


def _score(scorer: Scorer, bootstrap: bool, piece: Piece) -> list[Result]:
    return piece.score(scorer, bootstrap=bootstrap) if piece.pairs else piece.score(scorer)


def evaluate(
    scorer: Scorer, pieces: Sequence[Piece], spread: Spread = in_process, bootstrap: bool = True
) -> list[Result]:
    """`bootstrap=False` leaves out the intervals of the correlations, which take longer than the scores."""
    fitting = [piece for piece in pieces if piece.task in scorer.tasks]
    fitting.sort(key=lambda piece: piece.task not in ("senses", "wic"))  # the longest first
    results = [result for part in spread(partial(_score, scorer, bootstrap), fitting, "score") for result in part]
    results.sort(key=lambda result: ("pairs", *TASKS).index(result.task))
    return results + _means(results)
