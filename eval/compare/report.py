"""The comparison as one self-contained HTML page, and as JSON and CSV."""

import base64
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from html import escape

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from rich.table import Table
from rich.text import Text

from eval.compare.contest import REPORT_FILES, Contest, Entry
from eval.protocols import PROTOCOLS
from eval.results import Result, as_csv
from fire_dist import stored
from fire_dist.location import Location
from fire_dist.plot import label_points

_HEADLINES = {
    "mean of 12": ("mean", "words-12", "paper", "spearman"),
    "MEN": ("words", "men", "paper", "spearman"),
    "STS": ("mean", "sts-24", "paper", "pearson"),
    "WiC": ("wic", "dev", "paper", "accuracy"),
    "senses": ("senses", "wordnet-542", "paper", "accuracy"),
    "MC-30": ("words", "en-mc-30", "strict", "pearson_raw"),
    "IoT-30": ("words", "en-iot-30", "strict", "pearson_raw"),
}
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222; margin: 2em auto; padding: 0 1em; max-width: 1300px; }
div { overflow-x: auto; } table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
img { max-width: 100%; }
th, td { padding: 3px 9px; text-align: right; border-bottom: 1px solid #ddd; } td { white-space: pre; }
th:first-child, td:first-child { text-align: left; } td::first-line { color: #222; } td { color: #777; }
"""


def _key(result: Result) -> tuple[str, str, str, str]:
    return result.task, result.dataset, result.protocol, result.metric


def _number(value: float | None, digits: int = 0) -> str:
    return "" if value is None else f"{value:,.{digits}f}"


def _summary(entries: Sequence[Entry]) -> list[list[str]]:
    """The header, and a row for each model."""
    scores = [{_key(result): result.score for result in entry.results} for entry in entries]
    own = {
        f"{key[1]} (strict)": key
        for found in scores
        for key in found
        if (key[0], *key[2:]) == ("pairs", "strict", "spearman")
    }
    columns = {name: key for name, key in (_HEADLINES | own).items() if any(key in found for found in scores)}
    table = [["model", "parameters", *columns, "budget", "training s", "query µs", "disk MB"]]
    for entry, found in zip(entries, scores, strict=True):
        disk = None if entry.disk_bytes is None else entry.disk_bytes / 1e6
        costs = [_number(entry.training_seconds), _number(entry.query_microseconds, 1), _number(disk, 1)]
        figures = [_number(found.get(key), 1) for key in columns.values()]
        table.append(
            [entry.name, "failed" if entry.error else _number(entry.parameters), *figures, f"{entry.budget:g}", *costs]
        )
    return table


def summary_table(entries: Sequence[Entry]) -> Table:
    header, *rows = _summary(entries)
    table = Table(box=None, pad_edge=False)
    for name in header:
        table.add_column(Text(name), justify="left" if name == "model" else "right")
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def _details(entries: Sequence[Entry], protocol: str) -> list[list[str]]:
    found = [
        {_key(r): r for r in entry.results if r.protocol == protocol and not r.is_curve_point} for entry in entries
    ]

    def cell(result: Result | None) -> str:
        return result.text().replace(" (", "\n(") + f"\n{result.covered}/{result.pairs}" if result else ""

    keys = dict.fromkeys(key for results in found for key in results)
    rows = [[f"{key[1]}\n{key[0]}, {key[3]}", *(cell(results.get(key)) for results in found)] for key in keys]
    return [["dataset", *(entry.name for entry in entries)], *rows]


def _table(rows: list[list[str]]) -> str:
    def row(cells: Iterable[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    return f"<div><table>{row(rows[0], 'th')}{''.join(row(cells, 'td') for cells in rows[1:])}</table></div>"


def _image(figure: Figure, description: str) -> str:
    data = io.BytesIO()
    figure.savefig(data, format="png", dpi=90)
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}">'


def _curves(entries: Sequence[Entry]) -> Figure:
    figure = Figure((13, 5), layout="constrained")
    for axes, metric in zip(figure.subplots(1, 2), ("accuracy", "pearson"), strict=True):
        control = None
        for index, entry in enumerate(entries):
            results = {r.metric: r.score for r in entry.results if (r.task, r.protocol) == ("senses", "paper")}
            curve = {
                float(name.split("@")[1]): score for name, score in results.items() if name.startswith(f"{metric}@")
            }
            if curve:
                axes.plot(
                    list(curve),
                    np.array(list(curve.values()), float),
                    ".-",
                    label=entry.name,
                    color=colormaps["tab20"](index % 20),
                )
            control = control or results.get(f"{metric}_of_frequency")
        if control:
            axes.axhline(control, color="#222", linestyle="--", label="word frequency alone")
        axes.set(xlabel="DBSCAN's eps", ylabel=f"{metric}, %")
    for text in figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False).get_texts():
        text.set_parse_math(False)
    return figure


def _neighbors(entries: Sequence[Entry]) -> Figure:
    rows = math.ceil(len(entries) / 3)
    figure = Figure((14, 4.6 * rows), layout="constrained")
    for index, entry in enumerate(entries, 1):
        axes = figure.add_subplot(rows, 3, index)
        places = np.array([[*place, 0][:2] for _, place in entry.neighbors])  # FIRE's D may be 1, or more than 2
        axes.scatter(places[:, 0], places[:, 1], s=5, color="#9db7cf")
        axes.set_title(entry.name, parse_math=False)
        axes.set(xticks=[], yticks=[], xlim=axes.get_xlim(), ylim=axes.get_ylim())
        picks = np.unique(np.geomspace(1, len(places), 18).astype(int) - 1)  # the nearest, and some from further out
        label_points(axes, places[picks], [entry.neighbors[i][0] for i in picks], ["#222"] * len(picks), 4.3)
    return figure


def _page(contest: Contest, entries: Sequence[Entry]) -> str:
    dataset, plan, scored = contest.terms.dataset, contest.terms.plan, [entry for entry in entries if not entry.error]
    remarks = [f"{entry.name}: {remark}" for entry in entries for remark in filter(None, [entry.error, *entry.notes])]
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>Models compared</title><style>{_STYLE}</style>',
        f"<h1>Models compared on {escape(dataset.folder.name)}</h1>",
        f"<p>{dataset.tokens:,} tokens and {len(dataset.vocabulary):,} words. A budget of 1 is {plan.triples:,} "
        "triples, or as many passes over the text. Scores are in percent, by the <code>paper</code> protocol; MC-30 "
        "and IoT-30 are Pearson's r of each model's own similarity on known pairs. Times are processor time; a "
        "query is one pair of words.</p>",
        _table(_summary(entries)),
        "<ul>" + "".join(f"<li>{escape(remark)}</li>" for remark in remarks) + "</ul>",
    ]
    if any(result.is_curve_point for entry in scored for result in entry.results):
        parts += ["<h2>Counting senses</h2>", _image(_curves(scored), "Scores on WordNet-542 over eps")]
    if drawn := [entry for entry in scored if entry.neighbors]:
        parts += [
            f"<h2>The neighbours of “{escape(contest.word)}”</h2>",
            _image(_neighbors(drawn), "Neighbours in the plane"),
        ]
    for protocol in PROTOCOLS:
        parts += [f"<h2>Protocol <code>{protocol}</code></h2><p>Score, 95% interval, and pairs covered.</p>"]
        parts += [_table(_details(scored, protocol))]
    return "\n".join([*parts, "</html>\n"])


def write(contest: Contest, entries: Sequence[Entry]) -> Location:
    """Returns where the page is."""
    page, json_file, csv_file = (contest.out / name for name in REPORT_FILES)
    stored.put_json(json_file, {"dataset": contest.terms.dataset.info(), "models": list(map(asdict, entries))})
    costs = ("budget", "parameters", "training_seconds", "query_microseconds", "disk_bytes")
    records = [
        {"model": e.name, **vars(r), **{name: getattr(e, name) for name in costs}} for e in entries for r in e.results
    ]
    csv_file.write(as_csv(records).encode())
    page.write(_page(contest, entries).encode())
    return page
