"""Trains what is missing and scores every model on the same pieces. Each model is one task, on one core."""

import json
import logging
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from importlib.metadata import version
from typing import Any

from eval.compare import contestants
from eval.compare.contestants import Terms
from eval.pair_files import read_pairs
from eval.results import Result
from eval.scorers import Scorer
from eval.suite import Piece, evaluate
from fire_dist import stored
from fire_dist.dataset import Dataset
from fire_dist.errors import UserError
from fire_dist.location import Location
from fire_dist.lock import exclusive
from fire_dist.settings import Settings
from fire_dist.spread import Spread
from fire_dist.training.plan import make_plan

log = logging.getLogger(__name__)

REPORT_FILES = ("report.html", "report.json", "report.csv")
_DRAWN = 1000


@dataclass
class Entry:
    """All that the report says of one model."""

    name: str
    error: str | None = None
    budget: float = 1.0
    parameters: float | None = None  # a word
    training_seconds: float | None = None  # of processor time, so that models that share a machine are timed alike
    query_microseconds: float | None = None  # a pair of words
    disk_bytes: int | None = None
    notes: list[str] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    neighbors: list[tuple[str, list[float]]] = field(default_factory=list)


@dataclass(frozen=True)
class Contest:
    terms: Terms
    out: Location
    budgets: dict[str, float]  # by model, in the order given
    words_only: frozenset[str]

    @property
    def word(self) -> str:
        return self.terms.word

    @classmethod
    def of(
        cls,
        dataset: str,
        out: str,
        models: str,
        pieces: Sequence[Piece],
        parameters: int = 50,
        triples: str | None = None,
        budget: Sequence[str] = (),
        words_only: str = "",
        tune_on: str | None = None,
        word: str = "bank",
        seed: int = 0,
    ) -> "Contest":
        """Checks all that can be checked before training."""
        budgets = {contestants.checked_name(name): 1.0 for name in models.split(",") if name.strip()}
        for name, _, share in (entry.rpartition("=") for entry in budget):
            with suppress(ValueError):
                if name and 0 < float(share) <= 1 and contestants.checked_name(name) in budgets:
                    budgets[contestants.checked_name(name)] = float(share)
                    continue
            raise UserError(
                f"--budget takes one of the --models and a share, such as word2cloud=0.01, not {name}={share}"
            )
        if not budgets:
            raise UserError("--models names no model")
        quick = frozenset(contestants.checked_name(name) for name in words_only.split(",") if name.strip())
        if strays := quick - set(budgets):
            raise UserError(f"--words-only names {min(strays)}, which is not among the --models")
        if not tune_on and any(name.startswith("siamese") for name in budgets):
            raise UserError("a siamese model needs labelled pairs: name them with --tune-on")
        stored.require_empty(Location(out), but=("models", *REPORT_FILES))
        data = Dataset(dataset)
        plan = make_plan(data, Settings.pick({"seed": seed, "triples": triples}))
        scored = [piece for piece in pieces if piece.task != "heldout"]  # only FIRE has this loss
        terms = Terms(data, plan, parameters, scored, read_pairs(Location(tune_on)) if tune_on else None, word)
        return cls(terms, Location(out), budgets, quick)


def _query_microseconds(scorer: Scorer) -> float | None:
    """From two words to their similarity, in a batch of a thousand pairs, once the kernels are compiled."""
    words = scorer.vocabulary.words[1:]
    if not words:
        return None
    left, right = ([words[(start + i) % len(words)] for i in range(1000)] for start in (100, 1100))
    scorer.paired(scorer.words(words[:1]), scorer.words(words[:1]))
    began = time.process_time()
    scorer.paired(scorer.words(left), scorer.words(right))
    return (time.process_time() - began) * 1000


def _remembered(file: Location, make: Callable[[], Any]) -> Any:
    if not file.exists():
        stored.put_json(file, make())
    return json.loads(file.read())


def _enter(contest: Contest, name: str, folder: Location) -> Entry:
    terms, budget = contest.terms, contest.budgets[name]
    contestant = contestants.of(name, terms, budget, folder / "model")
    pieces = [p for p in contestant.pieces() if name not in contest.words_only or p.task in ("words", "pairs")]

    def train() -> float | None:
        contestant.folder.remove()
        began = time.process_time()
        contestant.train()
        return time.process_time() - began if contestant.is_trained_here else None

    def score() -> dict[str, Any]:
        scorer = contestant.scorer()
        query, (labels, places) = _query_microseconds(scorer), scorer.picture(contest.word)
        neighbors = (
            list(zip(labels, places.round(3).tolist(), strict=True)) if contest.word in scorer.vocabulary else []
        )
        results = evaluate(scorer, pieces)
        facts = contestant.parameters(), seconds, query, contestant.disk_bytes(), contestant.notes()
        return asdict(Entry(name, None, budget, *facts, results, neighbors[:_DRAWN]))

    seconds = _remembered(folder / "training.json", train)
    key = stored.digest([[piece.name for piece in pieces], contest.word, version("fire-dist")])[:12]
    facts = _remembered(folder / f"scores-{key}.json", score)
    return Entry(**facts | {"results": [Result(**result) for result in facts["results"]]})


def _compete(contest: Contest, call: str, name: str) -> Entry:
    folder = contest.out / "models" / contestants.folder_name(name, contest.terms, contest.budgets[name])
    attempts = folder / "attempts"  # Ray tries a crashed task again, and at last would fail the whole call
    before = attempts.read().decode() if attempts.exists() else ""
    if before.count(call) >= 2:
        return Entry(name, "its process died twice, perhaps for lack of memory")
    attempts.write((before + call).encode())
    try:
        return _enter(contest, name, folder)
    except Exception as error:  # whatever one model's library raises, the others go on
        return Entry(name, str(error) if isinstance(error, UserError) else repr(error))
    finally:
        attempts.remove()


def run_contest(contest: Contest, spread: Spread) -> list[Entry]:
    with exclusive(contest.out):
        entries = list(spread(partial(_compete, contest, uuid.uuid4().hex), list(contest.budgets), "compare"))
    for entry in entries:
        for remark in filter(None, [entry.error, *entry.notes]):
            log.warning("%s: %s", entry.name, remark)
    return entries
