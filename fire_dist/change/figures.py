"""Figures of one word's history."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fire_dist.change.usage import Usage
from fire_dist.query.model import Model
from fire_dist.query.sense import Sense
from fire_dist.viz.side_by_side import Side, side_by_side

# Okabe and Ito's, which the colour-blind can tell apart.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#888888")
_MOST_TICKS = 12


def sides_of(usages: Sequence[Usage]) -> list[Side]:
    return [
        Side(f"{each.name}: {each.count:,} uses", each.row, each.words, list(each.shares.values()))
        for each in usages
    ]


def fields_figure(model: Model, word: str, usages: Sequence[Usage]) -> Figure:
    return side_by_side(model, word, sides_of(usages))


def _draw_shares(
    axes: Axes, senses: list[Sense], timeline: Sequence[Usage], is_ordered: bool
) -> None:
    xs, marks = np.arange(len(timeline)), []
    for index, sense in enumerate(senses):
        shares = np.array([100 * each.shares.get(sense.id, np.nan) for each in timeline])
        lows, highs = (
            100 * np.array([each.intervals.get(sense.id, [np.nan] * 2) for each in timeline]).T
        )
        color, shifted = COLORS[index % len(COLORS)], xs + 0.4 * (index / (len(senses) - 1) - 0.5)
        if is_ordered:
            marks += axes.plot(xs, shares, "o-", color=color, markersize=3)
            axes.fill_between(xs, lows, highs, color=color, alpha=0.15, linewidth=0)
        else:
            marks += axes.plot(shifted, shares, "o", color=color, markersize=3)
            axes.vlines(shifted, lows, highs, color=color, alpha=0.5)
    names = [f"{sense.id}: {sense.label}".removesuffix(": ") for sense in senses]
    legend = axes.legend(marks, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.set(ylim=(-2, 102), ylabel="share of uses, %", yticks=[0, 50, 100], xticks=[])


def timeline_figure(model: Model, word: str, timeline: Sequence[Usage], is_ordered: bool) -> Figure:
    """Draw the senses' shares with their 95% intervals, if there are several, and the frequency."""
    senses = model.senses(word)
    drawing = Figure((9, 4.8))
    drawing.suptitle(word, size=14, parse_math=False)
    has_shares = len(senses) > 1
    rates = drawing.add_axes((0.1, 0.2, 0.55, 0.2) if has_shares else (0.1, 0.2, 0.85, 0.7))
    rates.bar(range(len(timeline)), [each.per_million for each in timeline], color="#999999")
    step = -(-len(timeline) // (_MOST_TICKS if is_ordered else 4 * _MOST_TICKS))
    names = [f"{each.name:.20}" for each in timeline[::step]]
    rates.set_xticks(
        range(0, len(timeline), step), names, rotation=40, ha="right", size=8, parse_math=False
    )
    rates.set_ylabel("per million")
    if has_shares:
        shares = drawing.add_axes((0.1, 0.43, 0.55, 0.47), xlim=rates.get_xlim())
        _draw_shares(shares, senses, timeline, is_ordered)
    return drawing
