"""The comparison's tables, as rows of text. The first row is the header."""

from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from eval.compare.contest import Entry
from eval.results import Result

Key = tuple[str, str, str, str]  # a result's task, dataset, protocol and metric
Rows = list[list[str]]

_HEADLINES: dict[str, Key] = {
    "mean of 12": ("mean", "words-12", "paper", "spearman"),
    "MEN": ("words", "men", "paper", "spearman"),
    "STS": ("mean", "sts-24", "paper", "pearson"),
    "WiC": ("wic", "dev", "paper", "accuracy"),
    "senses": ("senses", "wordnet-542", "paper", "accuracy"),
    "MC-30": ("words", "en-mc-30", "strict", "pearson_raw"),
    "IoT-30": ("words", "en-iot-30", "strict", "pearson_raw"),
}


def _by_key(entry: Entry) -> dict[Key, Result]:
    return {(r.task, r.dataset, r.protocol, r.metric): r for r in entry.results}


def _all_keys(entries: Sequence[Entry]) -> list[Key]:
    return list(dict.fromkeys(key for entry in entries for key in _by_key(entry)))


def _number(value: float | None, digits: int = 0) -> str:
    return "" if value is None else f"{value:,.{digits}f}"


def _score_columns(entries: Sequence[Entry]) -> dict[str, Key]:
    """The headlines that any model has, and the user's own pairs."""
    keys = _all_keys(entries)
    columns = {title: key for title, key in _HEADLINES.items() if key in keys}
    for task, dataset, protocol, metric in keys:
        if (task, protocol, metric) == ("pairs", "strict", "spearman"):
            columns[f"{dataset} (strict)"] = task, dataset, protocol, metric
    return columns


def _summary_row(entry: Entry, keys: Sequence[Key]) -> list[str]:
    scores = {key: result.score for key, result in _by_key(entry).items()}
    megabytes = None if entry.disk_bytes is None else entry.disk_bytes / 1e6
    return [
        entry.name,
        "failed" if entry.error else _number(entry.parameters),
        *(_number(scores.get(key), 1) for key in keys),
        f"{entry.budget:g}",
        _number(entry.training_seconds),
        _number(entry.query_microseconds, 1),
        _number(megabytes, 1),
    ]


def summary(entries: Sequence[Entry]) -> Rows:
    """A row for each model, with its main scores and its costs."""
    columns = _score_columns(entries)
    header = ["model", "parameters", *columns, "budget", "training s", "query µs", "disk MB"]
    return [header, *(_summary_row(entry, list(columns.values())) for entry in entries)]


def summary_for_terminal(entries: Sequence[Entry]) -> Table:
    header, *rows = summary(entries)
    table = Table(box=None, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(Text(title), justify="right" if index else "left")
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def _detail(result: Result | None) -> str:
    if not result:
        return ""
    score_and_interval = result.text().replace(" (", "\n(")
    return f"{score_and_interval}\n{result.covered}/{result.pairs}"


def details(entries: Sequence[Entry], protocol: str) -> Rows:
    """A row for each result under one protocol, and a column for each model."""
    found = [_by_key(entry) for entry in entries]
    rows = [["dataset", *(entry.name for entry in entries)]]
    for key in _all_keys(entries):
        results = [results.get(key) for results in found]
        example = next(filter(None, results))
        if example.protocol == protocol and not example.is_curve_point:
            title = f"{example.dataset}\n{example.task}, {example.metric}"
            rows.append([title, *map(_detail, results)])
    return rows
