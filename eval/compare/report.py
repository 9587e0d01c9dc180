"""The comparison as one self-contained HTML page, and as JSON and CSV."""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from html import escape
from typing import Any

from matplotlib.figure import Figure

from eval.compare import charts, tables
from eval.compare.contest import REPORT_FILES, Contest, Entry
from eval.compare.contestant import Conditions
from eval.protocols import PROTOCOLS
from eval.results import as_csv
from fire_dist.storage import stored
from fire_dist.storage.location import Location

_COSTS = ("budget", "parameters", "training_seconds", "query_microseconds", "disk_bytes")
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Models compared</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #222; }
body { margin: 2em auto; padding: 0 1em; max-width: 1300px; }
div { overflow-x: auto; }
img { max-width: 100%; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 9px; text-align: right; border-bottom: 1px solid #ddd; }
th:first-child, td:first-child { text-align: left; }
td { white-space: pre; color: #777; }
td::first-line { color: #222; }
</style>"""


def _row(cells: Iterable[str], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>\n"


def _table(rows: tables.Rows) -> str:
    header, *body = rows
    lines = [_row(header, "th"), *(_row(cells, "td") for cells in body)]
    return f"<div><table>{''.join(lines)}</table></div>"


def _image(figure: Figure, description: str) -> str:
    data = io.BytesIO()
    figure.savefig(data, format="png", dpi=90)
    encoded = base64.b64encode(data.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{encoded}">'


def _introduction(conditions: Conditions) -> str:
    dataset = conditions.dataset
    return (
        f"<h1>Models compared on {escape(dataset.folder.name)}</h1>\n"
        f"<p>{dataset.tokens:,} tokens and {len(dataset.vocabulary):,} words. A budget of 1 is "
        f"{conditions.plan.triples:,} triples, or as many passes over the text. Scores are in "
        "percent, by the <code>paper</code> protocol; MC-30 and IoT-30 are Pearson's r of each "
        "model's own similarity on known pairs. Times are processor time; a query is one pair of "
        "words.</p>"
    )


def _page(conditions: Conditions, entries: Sequence[Entry]) -> Iterator[str]:
    yield _HEAD
    yield _introduction(conditions)
    yield _table(tables.summary(entries))
    remarks = [f"{entry.name}: {remark}" for entry in entries for remark in entry.remarks]
    yield "<ul>" + "".join(f"<li>{escape(remark)}</li>" for remark in remarks) + "</ul>"
    scored = [entry for entry in entries if not entry.error]
    if any(result.is_curve_point for entry in scored for result in entry.results):
        yield "<h2>Counting senses</h2>"
        yield _image(charts.sense_curves(scored), "Scores on WordNet-542 over eps")
    if drawn := [entry for entry in scored if entry.neighbors]:
        yield f"<h2>The neighbours of “{escape(conditions.word)}”</h2>"
        yield _image(charts.neighbor_panels(drawn), "Neighbours in the plane")
    for protocol in PROTOCOLS:
        yield f"<h2>Protocol <code>{protocol}</code></h2>"
        yield "<p>Score, 95% interval, and pairs covered.</p>"
        yield _table(tables.details(scored, protocol))
    yield "</html>\n"


def _records(entries: Sequence[Entry]) -> Iterator[dict[str, Any]]:
    for entry in entries:
        costs = {name: getattr(entry, name) for name in _COSTS}
        for result in entry.results:
            yield {"model": entry.name, **vars(result), **costs}


def write(contest: Contest, entries: Sequence[Entry]) -> Location:
    """Write the three files into the contest's folder, and return where the page is."""
    page, json_file, csv_file = (contest.out / name for name in REPORT_FILES)
    models = [asdict(entry) for entry in entries]
    stored.put_json(json_file, {"dataset": contest.conditions.dataset.info(), "models": models})
    csv_file.write(as_csv(list(_records(entries))).encode())
    page.write("\n".join(_page(contest.conditions, entries)).encode())
    return page
