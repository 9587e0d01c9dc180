"""The comparison as one self-contained HTML page, and as JSON and CSV."""

import base64
import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from html import escape
from importlib.resources import files
from itertools import starmap
from typing import Any

from matplotlib.figure import Figure

from eval.compare import charts, columns, tables
from eval.compare.contest import REPORT_FILES, Contest
from eval.compare.contestant import SHARED_SETTINGS, Conditions
from eval.compare.entry import Entry, Key, key_of
from eval.compare.metrics import METRICS
from eval.compare.rows import with_earlier
from fire_dist.storage import owned, stored
from fire_dist.storage.location import Location
from fire_dist.storage.table_files import as_csv

_COSTS = ("budget", "parameters", "training_seconds", "query_microseconds", "disk_bytes")
_FEW_COLUMNS = 5  # fit on a phone
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Models compared</title>
<meta name="viewport" content="width=device-width, initial-scale=1">"""
_MARKS = """<p>Scores are in percent, and higher is better. <span class="best">The best</span> of
each column is marked, and so is <span class="level">a score within the best's 95% interval</span>,
which may be as good. A score's header leads to its row in the full tables.</p>"""
_PROTOCOLS = {
    "paper": "As the code of FIRE's authors scores: an unknown word counts as an average one.",
    "strict": "Pairs with an unknown word are left out, so compare only at equal coverage.",
}


def _anchor(key: Key) -> str:
    return f"row-{stored.digest(key)[:8]}"


def _content(cell: tables.Cell) -> str:
    return escape(cell.text) + (f"<small>{escape(cell.note)}</small>" if cell.note else "")


def _column_header(cell: tables.Cell) -> str:
    link = f'<a href="#{_anchor(cell.key)}">{_content(cell)}</a>' if cell.key else _content(cell)
    return f'<th scope="col">{link}</th>'


def _row(title: tables.Cell, *cells: tables.Cell) -> str:
    anchor = f' id="{_anchor(title.key)}"' if title.key else ""
    data = "".join(f'<td class="{cell.standing}">{_content(cell)}</td>' for cell in cells)
    return f'<tr><th scope="row"{anchor}>{_content(title)}</th>{data}</tr>\n'


def _table(rows: tables.Rows) -> str:
    header, body = "".join(map(_column_header, rows[0])), "".join(_row(*row) for row in rows[1:])
    table = f"<table><thead><tr>{header}</tr></thead>\n<tbody>{body}</tbody></table>"
    hint = '<p class="sideways">This table scrolls sideways →</p>' * (len(rows[0]) > _FEW_COLUMNS)
    return f'{hint}<div class="table" tabindex="0">{table}</div>'


def _png(figure: Figure, dpi: int) -> bytes:
    data = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # a letter that the font lacks is drawn as a box
        figure.savefig(data, format="png", dpi=dpi)
    return data.getvalue()


def _image(chart: charts.Chart) -> str:
    encoded = base64.b64encode(_png(chart.figure, 170)).decode()
    return f'<img alt="{escape(chart.description)}" src="data:image/png;base64,{encoded}">'


def _section(title: str, explanation: str, drawn: Iterable[charts.Chart]) -> str:
    """Return a titled section of charts as HTML, or "" if there is no chart."""
    images = "".join(map(_image, drawn))
    heading = f"<h2>{escape(title)}</h2>\n<p>{escape(explanation)}</p>\n"
    return f'{heading}<div class="charts">{images}</div>' if images else ""


def _glossary(title: str, meanings: dict[str, str]) -> str:
    terms = (f"<dt>{escape(term)}</dt><dd>{escape(text)}</dd>" for term, text in meanings.items())
    return f"<h2>{title}</h2><dl>{''.join(terms)}</dl>"


def _summary(conditions: Conditions, entries: Sequence[Entry]) -> Iterator[str]:
    dataset = conditions.dataset
    yield f"<h1>Models compared on {escape(dataset.folder.name)}</h1>"
    yield (
        f"<p>The corpus has {dataset.tokens:,} tokens and {len(dataset.vocabulary):,} words. The "
        f"full length of training is {conditions.plan.triples:,} triples (a word, one of its "
        "neighbours in the text, and a random word), or as many passes over the text.</p>"
    )
    if any(SHARED_SETTINGS.intersection(entry.swept) for entry in entries):
        yield "<p>That is the length without the sweep, which may give each row its own.</p>"
    if any(entry.origin.flags.get("triples") != conditions.given["triples"] for entry in entries):
        yield "<p>That is the length in the last call. Rows of earlier calls had another.</p>"
    yield _MARKS
    yield _table(tables.summary(entries, with_costs=False))
    first, *others = max((entry.seeds for entry in entries), key=len) or [0]
    if others:
        yield f"<p>A score with a range below it is the mean of seeds {first} to {others[-1]}.</p>"
    if any(entry.had_other_text for entry in entries):
        yield f"<p>{tables.OTHER_TEXT} It learnt from other text, so this is no fair match.</p>"
    remarks = [f"{entry.title}: {remark}" for entry in entries for remark in entry.remarks]
    yield "<ul>" + "".join(f"<li>{escape(remark)}</li>" for remark in remarks) + "</ul>"
    yield f"<h2>Time and size</h2>{_table(tables.summary(entries, with_scores=False))}"
    shown: list[columns.Cost | columns.Score] = [columns.PARAMETERS]
    shown += [*columns.scores(entries), *columns.COSTS]
    yield _glossary("What the columns mean", {each.title: each.meaning for each in shown})


def _neighbors(word: str, entries: Sequence[Entry]) -> str:
    title = f"The neighbours of “{word}”"
    if not (panels := charts.panels_of(word, entries)):
        return f"<h2>{escape(title)}</h2><p>No model knows this word: name another with --word.</p>"
    explanation = (
        "Each dot is one of the words nearest to it, where it lies in the field. A model with no "
        "field is flattened in two ways: PCA keeps the two directions in which those words differ "
        "most, and the spectral embedding keeps near words near. Each dense group has a colour, "
        "and may be a sense."
    )
    if lacking := [entry.title for entry in entries if not charts.panels_of(word, [entry])]:
        explanation += f" These have nothing to show for it: {', '.join(lacking)}."
    return _section(title, explanation, starmap(charts.neighbor_panel, panels))


def _page(conditions: Conditions, entries: Sequence[Entry]) -> Iterator[str]:
    yield _HEAD
    yield f"<style>{(files(__package__) / 'report.css').read_text()}</style>"
    yield from _summary(conditions, entries)
    scored = [entry for entry in entries if not entry.error]
    yield _section(
        "Quality against training time",
        "Higher is better, and further left is faster. A bar is the score's 95% interval. Models "
        "that were not trained here are left out.",
        charts.quality_against_time(scored),
    )
    yield _section(
        "Counting senses",
        "On a curve, a word's neighbours are clustered, and each cluster counts as a sense, as in "
        "FIRE's paper. The radius says how far apart two neighbours of one cluster may be; the "
        "summary takes 0.4. Potential fields count the senses that they found in the corpus, with "
        "no radius, so theirs is a level line. A model adds something only above the dashed line, "
        "which goes by a word's frequency alone.",
        charts.sense_curves(scored),
    )
    yield from (_neighbors(word, scored) for word in conditions.words)
    for protocol, explanation in _PROTOCOLS.items():
        yield f"<h2>All scores by the protocol <code>{protocol}</code></h2>"
        yield f"<p>{explanation} Below a score stand its 95% interval, and the pairs covered.</p>"
        yield _table(tables.details(scored, protocol))
    metrics = dict.fromkeys(key[3] for key in columns.all_keys(scored) if "@" not in key[3])
    yield _glossary("What the metrics mean", {name: METRICS[name] for name in metrics})
    yield "</html>\n"


def _records(entries: Sequence[Entry]) -> Iterator[dict[str, Any]]:
    """Yield the CSV's rows. Seeds and swept settings get columns only if those flags were given."""
    sweep = dict.fromkeys(name for entry in entries for name in entry.swept)
    marks = dict.fromkeys(name for entry in entries for name in entry.told_apart_by)
    has_seeds = any(entry.results_by_seed for entry in entries)
    for entry in entries:
        costs = {name: getattr(entry, name) for name in _COSTS}
        swept = {f"swept_{name}": entry.swept.get(name) for name in sweep}
        swept |= {f"call_{name}": entry.told_apart_by.get(name) for name in marks}
        seeds = " ".join(map(str, entry.seeds))
        for result in entry.results:
            lowest, highest = entry.spread(key_of(result)) or (None, None)
            spread = {"seeds": seeds, "lowest_score": lowest, "highest_score": highest}
            record = {"model": entry.name, **vars(result), **costs, **swept}
            yield record | spread if has_seeds else record


def write(contest: Contest, entries: Sequence[Entry]) -> Location:
    """Write the report of this call's rows and of earlier ones. Return where the page is."""
    conditions = contest.conditions
    owned.claim(contest.out, REPORT_FILES)
    entries = with_earlier(contest.out, conditions.dataset.fingerprint, entries)
    drawn = [panel.word for entry in entries for panel in entry.panels]
    conditions = replace(conditions, words=list(dict.fromkeys([*conditions.words, *drawn])))
    page, json_file, csv_file, sheet = (contest.out / name for name in REPORT_FILES)
    models = list(map(asdict, entries))
    stored.put_json(json_file, {"dataset": conditions.dataset.info(), "models": models})
    csv_file.write(as_csv(list(_records(entries))).encode())
    sheet.write(_png(charts.neighbor_sheet(conditions.words, entries), 90))
    page.write("\n".join(_page(conditions, entries)).encode())
    return page
