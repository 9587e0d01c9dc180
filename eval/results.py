"""Results, and their forms: a table for people, JSON and CSV."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from rich.table import Table
from rich.text import Text

from eval import statistics


@dataclass(frozen=True)
class Result:
    task: str
    dataset: str
    protocol: str
    metric: str
    score: float | None  # in percent; a loss is in nats
    pairs: int
    covered: int  # how many of the pairs the model knows
    low: float | None = None  # the 95% bootstrap interval
    high: float | None = None
    part: str = ""  # of a potential model: "vectors", "field" or "contexts"
    parameters: int | None = None  # how many parameters per word the score used

    def text(self) -> str:
        """Format the score and its interval, as in '41.2 (38.0 to 44.1)'."""
        if self.score is None:
            return "no score"
        digits = 4 if self.metric == "loss" else 1
        span = "" if self.low is None else f" ({self.low:.{digits}f} to {self.high:.{digits}f})"
        return f"{self.score:.{digits}f}{span}"

    @property
    def is_curve_point(self) -> bool:
        """Whether this is one point of a curve over DBSCAN's radius, such as `accuracy@0.4`."""
        return "@" in self.metric


@dataclass(frozen=True)
class Subject:
    """The fields that a group of results have in common."""

    task: str
    dataset: str
    protocol: str
    pairs: int
    covered: int

    def measure(
        self,
        name: str,
        metric: statistics.Metric,
        *columns: np.ndarray,
        scale: float = 100,
        bootstrap: bool = True,
    ) -> Result:
        """Return the result `scale` * `metric(*columns)`, with no score if that is undefined.

        Each column has a value for every item [n]. `bootstrap` adds the 95% interval.
        """
        columns = tuple(np.asarray(column, np.float64) for column in columns)
        score = float(metric(*columns)) if len(columns[0]) else np.nan
        if not np.isfinite(score):
            return Result(**vars(self), metric=name, score=None)
        interval = statistics.interval(metric, *columns) if bootstrap else None
        low, high = (scale * interval[0], scale * interval[1]) if interval else (None, None)
        return Result(**vars(self), metric=name, score=scale * score, low=low, high=high)


def as_json(results: Iterable[Result]) -> dict[str, Any]:
    return {"results": [asdict(result) for result in results]}


def as_table(results: Iterable[Result]) -> Table:
    """Return a table with the two protocols side by side. Curve points are left to JSON and CSV."""
    lines: dict[tuple[str, str, str], dict[str, dict[str, Result]]] = {}
    for result in results:
        if not result.is_curve_point:
            parts = lines.setdefault((result.task, result.dataset, result.metric), {})
            parts.setdefault(result.part, {})[result.protocol] = result
    protocols = "paper", "strict"
    header = "task", "dataset", "metric", "parameters", *protocols, "covered"
    table = Table(*header, box=None, pad_edge=False)
    for names, parts in lines.items():
        for part, found in parts.items():
            scores = [found[protocol].text() if protocol in found else "" for protocol in protocols]
            either = next(iter(found.values()))
            size = f"{part} {either.parameters or ''}".strip()
            table.add_row(*map(Text, [*names, size, *scores, f"{either.covered}/{either.pairs}"]))
    return table
