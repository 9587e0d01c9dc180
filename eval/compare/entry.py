"""What the report says of one model, and how the runs of several seeds become one row."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import mean
from typing import Any

import msgspec

from eval.results import Result

Key = tuple[str, str, str, str]  # a result's task, dataset, protocol and metric


def key_of(result: Result) -> Key:
    return result.task, result.dataset, result.protocol, result.metric


@dataclass
class Panel:
    """The data of one picture: a word's nearest neighbours in one model, best first."""

    word: str
    reduction: str  # "PCA" or "spectral". Empty for a model with a plane of its own
    labels: list[str]
    places: list[list[float]]


@dataclass
class Origin:
    """Where a row is from, so that a later call into its folder can keep it or replace it."""

    homes: list[str] = field(default_factory=list)  # its models' folders, one for each seed
    flags: dict[str, Any] = field(default_factory=dict)
    code: str = ""  # a checksum of the source that scored it


@dataclass
class Entry:
    """One row of the report: a model with its scores and costs."""

    name: str
    error: str | None = None
    part: str = ""  # of a potential model, which has two rows: "vectors" or "field"
    swept: dict[str, Any] = field(default_factory=dict)  # its values of the swept settings
    seeds: list[int] = field(default_factory=list)  # none, if it takes no seed
    budget: float | None = None  # its share of the full training length, if it has one
    had_other_text: bool = False
    parameters: float | None = None  # per word
    training_seconds: float | None = None  # CPU time, which other load does not change
    query_microseconds: float | None = None  # per pair of words
    disk_bytes: int | None = None
    notes: list[str] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)  # with several seeds, their means
    results_by_seed: list[list[Result]] = field(default_factory=list)  # if there are several
    panels: list[Panel] = field(default_factory=list)
    told_apart_by: dict[str, Any] = field(default_factory=dict)  # from a row of another call
    origin: Origin = field(default_factory=Origin)

    @classmethod
    def from_json(cls, facts: dict[str, Any]) -> "Entry":
        """Rebuild an entry from its `asdict`."""
        return msgspec.convert(facts, cls)

    @property
    def title(self) -> str:
        """The row's title, such as `word2vec window=3`."""
        return " ".join([self.model, *self.assignments])

    @property
    def model(self) -> str:
        return f"{self.name} ({self.part})" if self.part else self.name

    @property
    def assignments(self) -> list[str]:
        return [f"{name}={value}" for name, value in (self.swept | self.told_apart_by).items()]

    @property
    def remarks(self) -> list[str]:
        return [self.error, *self.notes] if self.error else self.notes

    @property
    def by_key(self) -> dict[Key, Result]:
        return {key_of(result): result for result in self.results}

    def spread(self, key: Key) -> tuple[float, float] | None:
        """Return the lowest and highest value of a score over the seeds, if there are several."""
        results = (result for some in self.results_by_seed for result in some)
        scores = [r.score for r in results if key_of(r) == key and r.score is not None]
        return (min(scores), max(scores)) if scores else None


def _with_means(runs: Sequence[Any], names: Sequence[str]) -> Any:
    """Return the first dataclass, with the named fields averaged over all (None if any is None)."""
    columns: dict[str, list[Any]] = {
        name: [getattr(run, name, None) for run in runs] for name in names
    }
    means = {name: None if None in values else mean(values) for name, values in columns.items()}
    return replace(runs[0], **means)


def average_seeds(runs: Sequence[Entry]) -> Entry:
    """Average scores, intervals and times over seeds. Pictures come from the first seed."""
    if len(runs) == 1:
        return runs[0]
    if failed := next((run for run in runs if run.error), None):
        return replace(failed, error=f"with seed {failed.seeds[0]}, {failed.error}")
    all_results = [run.by_key for run in runs]
    entry = _with_means(runs, ["training_seconds", "query_microseconds"])
    entry.results = [
        _with_means([results.get(key) for results in all_results], ["score", "low", "high"])
        for key in all_results[0]
    ]
    entry.seeds = [seed for run in runs for seed in run.seeds]
    entry.origin = replace(entry.origin, homes=[home for run in runs for home in run.origin.homes])
    entry.results_by_seed = [run.results for run in runs]
    entry.notes = list(dict.fromkeys(note for run in runs for note in run.notes))
    return entry


def note_unused_settings(entries: Sequence[Entry]) -> None:
    """Add a note to rows whose swept setting changed no score, such as `beta2` under AdaGrad."""
    for index, entry in enumerate(entries):
        for earlier in entries[:index]:
            if earlier.name == entry.name and entry.results and earlier.results == entry.results:
                entry.notes.append(f"the sweep changed no score from those of {earlier.title}")
                break
