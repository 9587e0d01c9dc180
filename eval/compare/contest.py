"""Trains what is missing, and scores all models alike. Each model is one task, on one core."""

import json
import logging
import math
import re
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import fire_dist
from eval.compare.contestant import Conditions, Contestant
from eval.compare.contestants import KINDS, contestant_class, parse_name
from eval.compare.entry import Entry, Origin, Panel, average_seeds, note_unused_settings
from eval.compare.stopwatch import seconds_of
from eval.compare.sweep import Sweep, combinations, parse_sweep
from eval.pair_files import read_pairs
from eval.scorers import Scorer
from eval.suite import Benchmark, evaluate
from fire_dist.errors import UserError
from fire_dist.executor import Executor
from fire_dist.storage import owned, stored
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location
from fire_dist.storage.lock import exclusive

log = logging.getLogger(f"fire_dist.{__name__}")

REPORT_FILES = ("report.html", "report.json", "report.csv", "neighbors.png")
MOST_TRAININGS = 1000
_DRAWN = 1000
_TIMED_PAIRS = 1000
_MOST_TIMINGS, _SECONDS_FOR_TIMINGS = 25, 5.0

Name = tuple[str, str]  # a model's kind and its argument


class Start(NamedTuple):
    """One training of one model."""

    name: Name
    swept: dict[str, Any]
    seed: int


def _names(listed: str) -> list[Name]:
    return [parse_name(name) for name in listed.split(",") if name.strip()]


def _budget(entry: str, models: Sequence[Name]) -> tuple[Name, float]:
    name, _, share = entry.rpartition("=")
    with suppress(ValueError):
        if name and 0 < float(share) <= 1 and parse_name(name) in models:
            return parse_name(name), float(share)
    raise UserError(
        f"--budget takes one of the --models and a share, such as word2cloud=0.01, not {entry}"
    )


def _words_to_draw(listed: str, dataset: Dataset) -> list[str]:
    """Split a list at commas, unless it is one word of the corpus, such as 1,000."""
    words = [listed] if listed in dataset.vocabulary else re.findall(r"[^\s,]+", listed)
    for word in words:
        if word not in dataset.vocabulary:
            log.warning(
                "the corpus lacks %.100r, whose neighbours are to be drawn: see --word", word
            )
    return list({dataset.vocabulary.spelled(word): word for word in words}.values())


def _require_usable(out: Location) -> None:
    """Refuse a folder in which the report would replace a file that is no report of ours."""
    with suppress(OSError, ValueError, TypeError):
        if not owned.listed(out) and set(json.loads((out / "report.json").read())) == {
            "dataset",
            "models",
        }:
            owned.record(out, REPORT_FILES)
    if not (owned.listed(out) or (out / "models").is_folder()):
        stored.require_empty(out)
    owned.require_free(out, REPORT_FILES)


@dataclass(frozen=True)
class Contest:
    conditions: Conditions
    out: Location
    budgets: dict[Name, float]  # in the order given
    words_only: frozenset[Name]
    sweep: Sweep
    seeds: int

    @classmethod
    def of(
        cls,
        dataset: str,
        out: str,
        models: str,
        benchmarks: Sequence[Benchmark],
        parameters: int = 50,
        triples: str | None = None,
        budget: Sequence[str] = (),
        words_only: str = "",
        tune_on: str | None = None,
        word: str = "bank",
        seed: int = 0,
        seeds: int = 1,
        sweep: Sequence[str] = (),
        dimensions: int | None = None,
    ) -> "Contest":
        """Build one from the flags of `compare`, and check all that can be before training."""
        names = _names(models)
        budgets = dict.fromkeys(names, 1.0) | dict(_budget(entry, names) for entry in budget)
        if not budgets:
            raise UserError("--models names no model")
        quick = frozenset(_names(words_only))
        if strays := quick - set(names):
            stray = ":".join(min(strays)).removesuffix(":")
            raise UserError(f"--words-only names {stray}, which is not among the --models")
        for kind, _ in names:
            if KINDS[kind].needs_labelled_pairs and not tune_on:
                raise UserError(f"a {kind} model needs labelled pairs: name them with --tune-on")
        if benchmarks and all(benchmark.task == "heldout" for benchmark in benchmarks):
            raise UserError("few models have a held-out loss: name other --tasks, or give --pairs")
        _require_usable(Location(out))
        data = Dataset(dataset)
        conditions = Conditions(
            dataset=data,
            given={
                "seed": seed,
                "triples": triples,
                "parameters": parameters,
                "dimensions": dimensions,
            },
            # Few models have a held-out loss.
            benchmarks=[benchmark for benchmark in benchmarks if benchmark.task != "heldout"],
            tune_on=read_pairs(Location(tune_on)) if tune_on else None,
            words=_words_to_draw(word, data),
        )
        contest = cls(conditions, Location(out), budgets, quick, parse_sweep(sweep), seeds)
        for first, *_ in contest.rows:
            contest._check_swept(first)
        trainings = sum(map(len, contest.rows))
        log.info(f"the full length is {conditions.plan.triples:,} triples; trainings: {trainings}")
        return contest

    def contestant(self, start: Start) -> Contestant:
        given = self.conditions.given | {"seed": start.seed}
        conditions = replace(self.conditions, given=given, swept=start.swept)
        budget = self.budgets[start.name]
        return contestant_class(*start.name)(*start.name, conditions, budget, self.out)

    def _check_swept(self, start: Start) -> None:
        if start.swept:
            contestant = self.contestant(start)
            try:
                _ = contestant.settings  # making them checks them
            except UserError as error:
                raise UserError(f"--sweep, for {contestant.name}: {error}") from error

    @property
    def rows(self) -> list[list[Start]]:
        """The trainings of each row of the report, which differ in their seed alone."""
        first = self.conditions.given["seed"]
        taken = {n: self.contestant(Start(n, {}, first)).sweepable_settings for n in self.budgets}
        if unused := set(self.sweep).difference(*taken.values()):
            raise UserError(f"--sweep names {min(unused)}, which none of the --models takes")
        if math.prod(map(len, self.sweep.values())) * self.seeds > MOST_TRAININGS:
            raise UserError(
                f"--sweep and --seeds ask for over {MOST_TRAININGS} trainings of a model"
            )
        rows = []
        for name, settings in taken.items():
            seeds = range(first, first + (self.seeds if "seed" in settings else 1))
            for swept in combinations(self.sweep, settings):
                rows.append([Start(name, swept, seed) for seed in seeds])
        return rows


def _query_microseconds(scorer: Scorer) -> float | None:
    """Time the similarity of two words, in a large batch, once the kernels are compiled."""
    words = scorer.vocabulary.words[1:]
    if not words:
        return None
    timed = [words[(100 + i) % len(words)] for i in range(2 * _TIMED_PAIRS)]
    scorer.paired(scorer.words(words[:1]), scorer.words(words[:1]))
    seconds: list[float] = []
    while len(seconds) < 3 or (
        len(seconds) < _MOST_TIMINGS and sum(seconds) < _SECONDS_FOR_TIMINGS
    ):
        scorer = scorer.afresh()
        began = time.process_time()
        scorer.paired(scorer.words(timed[:_TIMED_PAIRS]), scorer.words(timed[_TIMED_PAIRS:]))
        seconds.append(time.process_time() - began)
    return median(seconds) * 1e6 / _TIMED_PAIRS


def _panels(scorer: Scorer, words: list[str]) -> Iterator[Panel]:
    for word in filter(scorer.vocabulary.__contains__, words):
        for reduction, (labels, places) in scorer.pictures(word).items():
            if labels:
                yield Panel(word, reduction, labels[:_DRAWN], places[:_DRAWN].round(3).tolist())


def _train(contestant: Contestant) -> float | None:
    """Train a model, and return the processor's seconds if it was trained here."""
    contestant.discard()
    seconds = seconds_of(contestant.train, contestant.libraries)
    return seconds if contestant.is_trained_here else None


def _score(
    contestant: Contestant,
    scorer: Scorer,
    benchmarks: list[Benchmark],
    training_seconds: float | None,
) -> dict[str, Any]:
    entry = Entry(
        name=contestant.name,
        part=scorer.part,
        budget=contestant.budget if contestant.has_a_length else None,
        had_other_text=contestant.had_other_text(),
        parameters=scorer.parameters or contestant.parameters(),
        training_seconds=training_seconds,
        query_microseconds=_query_microseconds(scorer),
        disk_bytes=contestant.disk_bytes(),
        notes=contestant.notes(),
        panels=list(_panels(scorer, contestant.conditions.words)),
        results=evaluate(scorer, benchmarks),
    )
    return asdict(entry)


@cache
def _checksum_of_the_code() -> str:
    """Return a checksum of our source, so that scores are made anew when it changes."""
    folders = Path(fire_dist.__file__).parent, Path(__file__).parents[1]
    files = sorted(file for folder in folders for file in folder.rglob("*.py"))
    return stored.receipt(b"".join(map(Path.read_bytes, files)))["sha256"]


def _remembered(file: Location, make: Callable[[], Any]) -> Any:
    with suppress(FileNotFoundError, ValueError):
        return json.loads(file.read())
    owned.put(file.parent, {file.name: json.dumps(make()).encode()})
    return json.loads(file.read())


def _entries(contestant: Contestant, words_only: bool) -> list[Entry]:
    home, benchmarks = contestant.home, contestant.benchmarks()
    if words_only:
        benchmarks = [benchmark for benchmark in benchmarks if benchmark.task in ("words", "pairs")]
    seconds = _remembered(home / "training.json", partial(_train, contestant))
    names = [benchmark.name for benchmark in benchmarks]
    key = stored.digest([names, contestant.conditions.words, _checksum_of_the_code()])[:12]

    def score() -> list[dict[str, Any]]:
        return [_score(contestant, each, benchmarks, seconds) for each in contestant.scorers()]

    return list(map(Entry.from_json, _remembered(home / f"scores-{key}.json", score)))


def _guarded_entries(contestant: Contestant, words_only: bool, call: str) -> list[Entry]:
    """Count a model's attempts, so that one that keeps crashing does not fail the others."""
    attempts = contestant.home / f"attempts-{call}"
    before = attempts.read() if attempts.exists() else b""
    if len(before) >= 2:
        raise UserError("its process died twice, perhaps for lack of memory")
    owned.put(contestant.home, {attempts.name: before + b"."})
    try:
        return _entries(contestant, words_only)
    finally:
        owned.remove(contestant.home, [attempts.name])


def _compete(contest: Contest, call: str, start: Start) -> list[Entry]:
    contestant = contest.contestant(start)
    try:
        entries = _guarded_entries(contestant, start.name in contest.words_only, call)
    except Exception as error:  # whatever one model's library raises, the others go on
        entries = [
            Entry(contestant.name, str(error) if isinstance(error, UserError) else repr(error))
        ]
    seeds = [start.seed] if "seed" in contestant.sweepable_settings else []
    origin = Origin([contestant.home.name], contestant.flags, _checksum_of_the_code())
    return [replace(entry, swept=start.swept, seeds=seeds, origin=origin) for entry in entries]


def run_contest(contest: Contest, executor: Executor) -> list[Entry]:
    """Return the report's rows, in the order given. A model that failed has an `error`."""
    rows = contest.rows
    with exclusive(contest.out) as out:
        compete = partial(_compete, replace(contest, out=out), uuid.uuid4().hex)
        runs = iter(list(executor(compete, [start for row in rows for start in row], "compare")))
    by_seed = ([next(runs) for _ in row] for row in rows)
    entries = [average_seeds(part) for row in by_seed for part in zip(*row, strict=False)]
    note_unused_settings(entries)
    for entry in entries:
        for remark in entry.remarks:
            log.warning("%s: %s", entry.title, remark)
    return entries
