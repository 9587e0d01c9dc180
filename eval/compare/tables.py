"""The comparison's tables, as rows of cells. The first row is the header."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rich.table import Table
from rich.text import Text

from eval.compare import columns
from eval.compare.entry import Entry, Key
from eval.results import Result

Standing = Literal["best", "level", ""]  # level: within the best score's interval

OTHER_TEXT = "†"  # marks a model that learnt from other text
_NAMES = {
    "words-12": "mean of 12",
    "sts-24": "mean of 24 (STS)",
    "en-mc-30": "MC-30",
    "mc-30": "MC-30",
    "en-iot-30": "IoT-30",
    "dev": "WiC, development split",
    "train": "WiC, training split",
}


class Cell(NamedTuple):
    text: str
    standing: Standing = ""
    note: str = ""  # below the text
    key: Key | None = None  # of the result that a header stands for


Rows = list[list[Cell]]


def _standings(results: Sequence[Result | None]) -> list[Standing]:
    """Mark the best result as "best", and those within its interval as "level"."""
    scored = [(each.score, each) for each in results if each and each.score is not None]
    if len(scored) < 2:
        return [""] * len(results)
    highest, best = max(scored, key=lambda pair: pair[0])

    def standing(result: Result | None) -> Standing:
        if not result or result.score is None:
            return ""
        if result.score == highest:
            return "best"
        return "level" if best.low is not None and result.score >= best.low else ""

    return list(map(standing, results))


def _score_cells(entries: Sequence[Entry], key: Key, in_detail: bool = False) -> list[Cell]:
    results = [entry.by_key.get(key) for entry in entries]
    is_control = "_of_" in key[3] and key[3] != "accuracy_of_context"  # it uses no model
    cells = []
    for entry, result, standing in zip(entries, results, _standings(results), strict=True):
        if not result or result.score is None:
            cells.append(Cell("no score" if result and in_detail else ""))
            continue
        interval = "" if result.low is None else f"{result.low:.1f} to {result.high:.1f}\n"
        spread = entry.spread(key)
        note = f"{spread[0]:.1f} to {spread[1]:.1f}" if spread else ""
        if in_detail:
            note = f"{interval}{result.covered}/{result.pairs}" + (note and f"\nseeds: {note}")
        cells.append(Cell(f"{result.score:.1f}", "" if is_control else standing, note))
    return cells


def _cost_cells(entries: Sequence[Entry], cost: columns.Cost) -> list[Cell]:
    values = list(map(cost.value, entries))
    known = [value for value in values if value is not None]
    texts = ["" if value is None else cost.text(value) for value in values]
    has_winner = cost.is_less_better and len(set(filter(None, texts))) > 1
    best = cost.text(min(known)) if has_winner else None
    return [Cell(text, "best" if text == best else "") for text in texts]


def _name(entry: Entry) -> Cell:
    return Cell(entry.title + OTHER_TEXT * entry.had_other_text + " (failed)" * bool(entry.error))


def summary(entries: Sequence[Entry], with_scores: bool = True, with_costs: bool = True) -> Rows:
    """Return a row for each model, with its main scores and its costs."""
    by_column = [[Cell("model"), *map(_name, entries)]]
    if with_scores:
        by_column += [[Cell(columns.PARAMETERS.title), *_cost_cells(entries, columns.PARAMETERS)]]
        by_column += [
            [Cell(score.title, key=score.key), *_score_cells(entries, score.key)]
            for score in columns.scores(entries)
        ]
    if with_costs:
        by_column += [[Cell(cost.title), *_cost_cells(entries, cost)] for cost in columns.COSTS]
    return [list(row) for row in zip(*by_column, strict=True)]


def summary_for_terminal(entries: Sequence[Entry]) -> Table:
    header, *rows = summary(entries)
    table = Table(box=None, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(Text(title.text), justify="right" if index else "left")
    for row in rows:
        table.add_row(*(Text(cell.text, "bold" if cell.standing == "best" else "") for cell in row))
        if any(cell.note for cell in row):
            table.add_row("  seeds:", *(Text(cell.note) for cell in row[1:]), style="dim")
    return table


def details(entries: Sequence[Entry], protocol: str) -> Rows:
    """Return a row for each result under one protocol, with a column for each model."""
    keys = [key for key in columns.all_keys(entries) if key[2] == protocol and "@" not in key[3]]
    rows = [[Cell("dataset"), *map(_name, entries)]]
    for key in keys:
        task, dataset, _, metric = key
        # MC-30 comes twice, once with each paper's data. Show it once.
        if (task, dataset) == ("words", "mc-30") and (task, "en-mc-30", protocol, metric) in keys:
            continue
        name = dataset if task == "pairs" else _NAMES.get(dataset, dataset)
        title = Cell(name, note=f"{task}, {metric}", key=key)
        rows.append([title, *_score_cells(entries, key, in_detail=True)])
    return rows
