"""Trains what is missing, and scores all models alike. Each model is one task, on one core."""

import json
import logging
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import fire_dist
from eval.compare.contestant import Conditions, Contestant
from eval.compare.contestants import KINDS, contestant_class, parse_name
from eval.pair_files import read_pairs
from eval.results import Result
from eval.scorers import Scorer
from eval.suite import Benchmark, evaluate
from fire_dist.errors import UserError
from fire_dist.executor import Executor
from fire_dist.families.settings import Settings
from fire_dist.storage import stored
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location
from fire_dist.storage.lock import exclusive
from fire_dist.training.plan import make_plan

log = logging.getLogger(__name__)

REPORT_FILES = ("report.html", "report.json", "report.csv")
_DRAWN = 1000
_TIMED_PAIRS = 1000
_MOST_TIMINGS, _SECONDS_FOR_TIMINGS = 25, 5.0

Name = tuple[str, str]  # a model's kind and its argument
Key = tuple[str, str, str, str]  # a result's task, dataset, protocol and metric


@dataclass
class Entry:
    """All that the report says of one model."""

    name: str
    error: str | None = None
    budget: float | None = None  # if training has a length
    had_other_text: bool = False
    parameters: float | None = None  # a word
    training_seconds: float | None = None  # of processor time, which sharing a machine leaves alone
    query_microseconds: float | None = None  # a pair of words
    disk_bytes: int | None = None
    notes: list[str] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    neighbors: list[tuple[str, list[float]]] = field(default_factory=list)

    @property
    def remarks(self) -> list[str]:
        return [self.error, *self.notes] if self.error else self.notes

    @property
    def by_key(self) -> dict[Key, Result]:
        return {(r.task, r.dataset, r.protocol, r.metric): r for r in self.results}


def _names(listed: str) -> list[Name]:
    return [parse_name(name) for name in listed.split(",") if name.strip()]


def _budget(entry: str, models: Sequence[Name]) -> tuple[Name, float]:
    name, _, share = entry.rpartition("=")
    with suppress(ValueError):
        if name and 0 < float(share) <= 1 and parse_name(name) in models:
            return parse_name(name), float(share)
    raise UserError(
        "--budget takes one of the --models and a share, such as word2cloud=0.01, "
        f"not {name}={share}"
    )


@dataclass(frozen=True)
class Contest:
    conditions: Conditions
    out: Location
    budgets: dict[Name, float]  # in the order given
    words_only: frozenset[Name]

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
    ) -> "Contest":
        """From the flags of `compare`. All that can be checked before training is checked."""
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
        stored.require_empty(Location(out), but=("models", *REPORT_FILES))
        data = Dataset(dataset)
        if word not in data.vocabulary:
            log.warning(
                "the corpus lacks %.100r, whose neighbours are to be drawn: see --word", word
            )
        conditions = Conditions(
            dataset=data,
            plan=make_plan(data, Settings.pick({"seed": seed, "triples": triples})),
            parameters=parameters,
            # Few models have a held-out loss.
            benchmarks=[benchmark for benchmark in benchmarks if benchmark.task != "heldout"],
            tune_on=read_pairs(Location(tune_on)) if tune_on else None,
            word=word,
        )
        return cls(conditions, Location(out), budgets, quick)


def _query_microseconds(scorer: Scorer) -> float | None:
    """From two words to their similarity, in a large batch, once the kernels are compiled."""
    words = scorer.vocabulary.words[1:]
    if not words:
        return None
    timed = [words[(100 + i) % len(words)] for i in range(2 * _TIMED_PAIRS)]
    scorer.paired(scorer.words(words[:1]), scorer.words(words[:1]))
    seconds: list[float] = []
    while len(seconds) < 3 or (
        len(seconds) < _MOST_TIMINGS and sum(seconds) < _SECONDS_FOR_TIMINGS
    ):
        began = time.process_time()
        scorer.paired(scorer.words(timed[:_TIMED_PAIRS]), scorer.words(timed[_TIMED_PAIRS:]))
        seconds.append(time.process_time() - began)
    return median(seconds) * 1e6 / _TIMED_PAIRS


def _neighbors(scorer: Scorer, word: str) -> list[tuple[str, list[float]]]:
    if word not in scorer.vocabulary:
        return []
    labels, places = scorer.picture(word)
    return list(zip(labels, places.round(3).tolist(), strict=True))[:_DRAWN]


def _train(contestant: Contestant) -> float | None:
    """The seconds that it took."""
    contestant.folder.remove()
    began = time.process_time()
    contestant.train()
    return time.process_time() - began if contestant.is_trained_here else None


def _score(
    contestant: Contestant, benchmarks: list[Benchmark], training_seconds: float | None
) -> dict[str, Any]:
    scorer = contestant.scorer()
    entry = Entry(
        name=contestant.name,
        budget=contestant.budget if contestant.has_a_length else None,
        had_other_text=contestant.had_other_text(),
        parameters=contestant.parameters(),
        training_seconds=training_seconds,
        query_microseconds=_query_microseconds(scorer),
        disk_bytes=contestant.disk_bytes(),
        notes=contestant.notes(),
        neighbors=_neighbors(scorer, contestant.conditions.word),
        results=evaluate(scorer, benchmarks),
    )
    return asdict(entry)


@cache
def _checksum_of_the_code() -> str:
    """Scores and pictures are kept only for as long as the code that made them is the same."""
    folders = Path(fire_dist.__file__).parent, Path(__file__).parents[1]
    files = sorted(file for folder in folders for file in folder.rglob("*.py"))
    return stored.receipt(b"".join(map(Path.read_bytes, files)))["sha256"]


def _remembered(file: Location, make: Callable[[], Any]) -> Any:
    with suppress(FileNotFoundError, ValueError):
        return json.loads(file.read())
    stored.put_json(file, make())
    return json.loads(file.read())


def _entry(contestant: Contestant, words_only: bool) -> Entry:
    home, benchmarks = contestant.home, contestant.benchmarks()
    if words_only:
        benchmarks = [benchmark for benchmark in benchmarks if benchmark.task in ("words", "pairs")]
    seconds = _remembered(home / "training.json", partial(_train, contestant))
    names = [benchmark.name for benchmark in benchmarks]
    key = stored.digest([names, contestant.conditions.word, _checksum_of_the_code()])[:12]
    score = partial(_score, contestant, benchmarks, seconds)
    facts = _remembered(home / f"scores-{key}.json", score)
    facts["results"] = [Result(**result) for result in facts["results"]]
    return Entry(**facts)


def _compete(contest: Contest, call: str, name: Name) -> Entry:
    kind, argument = name
    conditions, budget = contest.conditions, contest.budgets[name]
    contestant = contestant_class(kind, argument)(kind, argument, conditions, budget, contest.out)
    # An engine tries a crashed task again, and at last would fail the whole call.
    attempts = contestant.home / "attempts"
    before = attempts.read().decode() if attempts.exists() else ""
    if before.count(call) >= 2:
        return Entry(contestant.name, "its process died twice, perhaps for lack of memory")
    attempts.write((before + call).encode())
    try:
        return _entry(contestant, name in contest.words_only)
    except Exception as error:  # whatever one model's library raises, the others go on
        return Entry(contestant.name, str(error) if isinstance(error, UserError) else repr(error))
    finally:
        attempts.remove()


def run_contest(contest: Contest, executor: Executor) -> list[Entry]:
    """An entry for each model, in the order given. One that fails has an `error`."""
    with exclusive(contest.out) as out:
        compete = partial(_compete, replace(contest, out=out), uuid.uuid4().hex)
        entries = list(executor(compete, list(contest.budgets), "compare"))
    for entry in entries:
        for remark in entry.remarks:
            log.warning("%s: %s", entry.name, remark)
    return entries
