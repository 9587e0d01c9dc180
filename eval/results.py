"""Results, and their forms: a table for people, JSON and CSV."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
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

    def text(self) -> str:
        """'41.2 (38.0 to 44.1)'"""
        if self.score is None:
            return "no score"
        digits = 4 if self.metric == "loss" else 1
        span = "" if self.low is None else f" ({self.low:.{digits}f} to {self.high:.{digits}f})"
        return f"{self.score:.{digits}f}{span}"

    @property
    def is_curve_point(self) -> bool:
        return "@" in self.metric


@dataclass(frozen=True)
class Subject:
    """What a group of results is about."""

    task: str
    dataset: str
    protocol: str
    pairs: int
    covered: int

    def measure(
        self, name: str, metric: statistics.Metric, *columns: np.ndarray, scale: float = 100, bootstrap: bool = True
    ) -> Result:
        columns = tuple(np.asarray(column, np.float64) for column in columns)
        score = float(metric(*columns)) if len(columns[0]) else np.nan
        if not np.isfinite(score):
            return Result(**vars(self), metric=name, score=None)
        bounds = [scale * bound for bound in (bootstrap and statistics.interval(metric, *columns)) or ()]
        return Result(self.task, self.dataset, self.protocol, name, scale * score, self.pairs, self.covered, *bounds)


def as_json(results: Iterable[Result]) -> dict[str, Any]:
    return {"results": [asdict(result) for result in results]}


def as_csv(records: Sequence[Mapping[str, Any]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value

    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerows([list(records[0])] if records else [])
    writer.writerows(map(inert, record.values()) for record in records)
    return out.getvalue()


def as_table(results: Iterable[Result]) -> Table:
    """The two protocols side by side. The points of the curve over eps are left to JSON and CSV."""
    lines: dict[tuple[str, str, str], dict[str, Result]] = {}
    for result in results:
        if not result.is_curve_point:
            lines.setdefault((result.task, result.dataset, result.metric), {})[result.protocol] = result
    table = Table("task", "dataset", "metric", "paper", "strict", "covered", box=None, pad_edge=False)
    for names, by_protocol in lines.items():
        scores = [by_protocol[p].text() if p in by_protocol else "" for p in ("paper", "strict")]
        some = next(iter(by_protocol.values()))
        table.add_row(*map(Text, (*names, *scores, f"{some.covered}/{some.pairs}")))
    return table
