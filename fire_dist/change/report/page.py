"""What the page shows, as data for its script."""

import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from fire_dist.change.figures import COLORS, sides_of
from fire_dist.change.shift import Shift
from fire_dist.change.usage import Usage
from fire_dist.text.quoting import citation
from fire_dist.viz.labels import place_labels
from fire_dist.viz.scene import color_limits
from fire_dist.viz.side_by_side import fields_of

_COARSENESS = 4
_LABELS, _LABEL_HEIGHT = 8, 0.045  # in a field; of its side
_MOST_CELLS = 1_000_000  # of the outlines, which are left out of a page that they would choke


def _rounded(values: Any) -> Any:
    return np.round(np.asarray(values, float), 3).tolist()


def _columns(found: Shift, which: str) -> dict[str, list[Any]]:
    return {
        name: _rounded(values) if values and isinstance(values[0], float) else values
        for name, values in found.table(which).to_pydict().items()
    }


def _outlines(found: Shift) -> dict[str, dict[str, Any]]:
    """Return the counts and the senses' shares, by period, of the words that are listed."""
    comparison, vocabulary = found.comparison, found.comparison.parts.vocabulary
    listed = [
        each.word
        for some in (found.new_words, found.changes, found.vanished_words)
        for each in some
    ]
    first = [each.word for each in found.changes[: _MOST_CELLS // len(found.periods)]]
    words = listed if len(listed) * len(found.periods) <= _MOST_CELLS else first
    outlines = {}
    for word, row in zip(words, vocabulary.rows(words).tolist(), strict=True):
        outlines[word] = {"counts": comparison.counts[:, row].tolist()}
        if row in comparison.sense_shares:
            shares = _rounded(comparison.sense_shares[row])
            outlines[word] |= {"labels": comparison.senses.labels(row), "shares": shares}
    return outlines


def _fields(found: Shift, word: str) -> list[dict[str, Any]]:
    """Return the two sides' fields, as shades from 0 to 99, with their words in the unit square."""
    sides = [each._replace(words=each.words[:_LABELS]) for each in sides_of(found.usage(word))]
    xs, ys, fields, all_places = fields_of(found.model, word, sides, _COARSENESS)
    low, high = color_limits(fields)
    shades = (99 * ((fields - low) / (high - low)).clip(0, 1)).astype(int)
    drawn = []
    for side, its_shades, places in zip(sides, shades, all_places, strict=True):
        inside = (places - [xs[0], ys[0]]) / [np.ptp(xs), np.ptp(ys)]
        labels = place_labels(inside, side.words, _LABEL_HEIGHT)
        points = {"places": _rounded(inside), "labels": _rounded(labels)}
        drawn.append(
            {"title": side.title, "shades": its_shades.tolist(), "words": side.words} | points
        )
    return drawn


def _quotations(usage: Usage) -> list[list[str]]:
    return [
        [
            each.left,
            each.word,
            each.right,
            each.sense,
            citation(dict.fromkeys(["file", "record"]) | each.source),
        ]
        for each in usage.quotations
    ]


def _details(found: Shift, word: str, with_examples: bool) -> dict[str, Any]:
    timeline, row = found.timeline(word), found.comparison.parts.vocabulary.row(word)
    return {
        "counts": [usage.count for usage in timeline],
        "labels": found.comparison.senses.labels(row),
        "shares": [_rounded(list(usage.shares.values())) for usage in timeline],
        "intervals": [_rounded(list(usage.intervals.values())) for usage in timeline],
        "neighbors": [usage.words[:_LABELS] for usage in timeline],
        "quotations": [_quotations(usage) if with_examples else [] for usage in timeline],
        "fields": _fields(found, word),
    }


def as_html(found: Shift, words: Sequence[str], with_examples: bool) -> str:
    """Return the page. These `words` get intervals, fields and quotations, and all an outline."""
    periods = found.comparison.periods
    data = {
        "periods": periods.names,
        "tokens": periods.tokens.tolist(),
        "isOrdered": periods.is_ordered,
        "colors": COLORS,
        "lists": {
            name: _columns(found, name) for name in ("changes", "new_words", "vanished_words")
        },
        # As pairs, since a word such as __proto__ is no safe key in JavaScript.
        "words": [
            *_outlines(found).items(),
            *((w, _details(found, w, with_examples)) for w in words),
        ],
    }
    page, style, *scripts = (
        (files(__package__) / name).read_text("utf-8")
        for name in ("page.html", "page.css", "charts.js", "page.js")
    )
    as_json = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return Template(page).substitute(style=style, script="\n".join(scripts), data=as_json)
