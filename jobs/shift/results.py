"""The results of a comparison, as files and for a terminal."""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from rich.table import Table
from rich.text import Text

from fire_dist.change.peers import ERROR_RATE
from fire_dist.change.shift import Shift
from fire_dist.errors import UserError
from fire_dist.storage import owned
from fire_dist.storage.location import Location
from fire_dist.storage.table_files import table_as_csv
from jobs import display

log = logging.getLogger(f"fire_dist.{__name__}")

Report = dict[str, Any]

RANKING, REPORT, PAGE, _TIMELINES = "changes.csv", "changes.json", "report.html", "timelines.csv"
_TABLES = {RANKING: "changes", "new-words.csv": "new_words", "vanished-words.csv": "vanished_words"}
FILES = (*_TABLES, _TIMELINES, REPORT, PAGE)
_DETAILED = 50  # the first words get their whole history on the page, whatever --top is
_TIMELINE_FORMATS = ("pdf", "svg")


class Choice(NamedTuple):
    """What the results show."""

    top: int
    words: Sequence[str]  # that this call named
    earlier: Sequence[str]  # that any call named: the page and the timelines keep them
    format: str  # of the fields' pictures
    with_examples: bool


def _spelled(found: Shift, words: Sequence[str]) -> list[str]:
    """Return the words as the model spells them. One that it lacks must not cost the report."""
    known = []
    for word in words:
        try:
            known.append(found.spelled(word))
            found[word]
        except UserError as error:
            log.warning("%s", error)
    return known


def _explained(found: Shift, word: str, with_examples: bool) -> Report:
    change = found[word]
    sense_words = found.model.senses(change.sense)[0].words if change.sense else []
    sides = {
        name: {
            "shares": usage.shares,
            "words": usage.words,
            "examples": usage.examples if with_examples else [],
        }
        for name, usage in zip(("old", "new"), found.usage(word), strict=True)
    }
    return vars(change) | {"sense_words": sense_words} | sides


def _draw(location: Location, found: Shift, stems: dict[str, str], format: str) -> None:
    """Write each word's field in a `format`, and its timeline. Earlier calls' pictures stay."""
    from fire_dist.viz import plot  # matplotlib is slow to import

    fields = {word: f"pictures/{stem}.{format}" for word, stem in stems.items()}
    timelines = [
        f"timelines/{stem}.{each}" for stem in stems.values() for each in _TIMELINE_FORMATS
    ]
    owned.claim(location, [*fields.values(), *timelines])
    for word, stem in display.with_bar(iter(stems.items()), len(stems), "draw"):
        (location / fields[word]).write(plot.to_bytes(found.figure(word), format))
        timeline = found.timeline_figure(word)
        for each in _TIMELINE_FORMATS:
            (location / f"timelines/{stem}.{each}").write(plot.to_bytes(timeline, each))


def write(location: Location, found: Shift, choice: Choice) -> Report:
    """Write the tables and the page, and draw the chosen words."""
    from fire_dist.change.report.page import as_html
    from fire_dist.viz import plot

    top, words, earlier, format, with_examples = choice
    ranks = {change.word: rank for rank, change in enumerate(found.changes, 1)}
    chosen = [change.word for change in found.changes[:top]] + _spelled(found, words)
    stems = {
        word: f"{ranks.get(word, 0):05d}-{plot.file_name(word).removesuffix('.png')}"
        for word in chosen
    }
    entries = [
        {"rank": ranks[word]}
        | _explained(found, word, with_examples)
        | {"picture": f"pictures/{stem}.{format}"}
        for word, stem in stems.items()
        if word in ranks
    ]
    counts = {"compared": len(found.changes), "significant": len(found.significant)}
    report = counts | {"error_rate": ERROR_RATE, "periods": found.periods, "words": entries}

    detailed = dict.fromkeys(chosen)
    for word in earlier:
        with suppress(UserError):
            detailed[found.spelled(word)] = None
    texts = {name: table_as_csv(found.table(which)) for name, which in _TABLES.items()}
    texts[_TIMELINES] = table_as_csv(found.timeline_table(*detailed))
    texts[REPORT] = json.dumps(report, indent=1)
    texts[PAGE] = as_html(
        found, [*detailed, *(c.word for c in found.changes[top:_DETAILED])], with_examples
    )
    owned.put(location, {name: text.encode() for name, text in texts.items()})
    _draw(location, found, stems, format)
    return report


def _what_moved(entry: Report) -> str:
    if entry["kind"].startswith("sense"):
        verb = "grew" if entry["new_share"] > entry["old_share"] else "shrank"
        shares = f"from {entry['old_share']:.0%} to {entry['new_share']:.0%}"
        label = entry["sense_label"] or ", ".join(entry["sense_words"][:3])
        return f"{entry['sense']} ({label}) {verb} {shares}"
    gained = [word for word in entry["new"]["words"] if word not in entry["old"]["words"]]
    return f"now nearer to {', '.join(gained[:3])}" if gained and entry["is_significant"] else ""


def as_table(report: Report) -> Table:
    header = "rank", "word", "score", "p", "kind", "turn", "uses", "what moved"
    table = Table(*header, box=None, pad_edge=False)
    for entry in report["words"]:
        score = f"{entry['score']:.2f} ±{entry['high'] - entry['score']:.2f}"
        uses = f"{entry['old_count']:,} -> {entry['new_count']:,}"
        cells = str(entry["rank"]), entry["word"], score, f"{entry['p_value']:.3f}"
        told = entry["kind"], entry["turn"], uses, _what_moved(entry)
        table.add_row(*map(Text, cells + told), style=None if entry["is_significant"] else "dim")
    return table
