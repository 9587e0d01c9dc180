"""The comparison's pictures. Each is small enough to be read on a phone."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eval import clusters
from eval.compare import columns
from eval.compare.entry import Entry, Panel
from fire_dist.viz.plot import label_points
from fire_dist.viz.scene import COLORS, color

_INCHES = 4.4
_SHEET_INCHES, _SHEET_ROWS, _SHEET_COLUMNS = 3.8, 10, 12
_LABELS = 16
_QUALITY_CHARTS = 3
_NAME_CHARS = 36
_SENSE_METRICS = {"accuracy": "one sense or several: right, %", "pearson": "the count: Pearson, %"}


class Chart(NamedTuple):
    figure: Figure
    description: str


def _new_chart(title: str, taller_by: float = 0) -> tuple[Figure, Axes]:
    figure = Figure((_INCHES, _INCHES + taller_by), layout="constrained")
    axes = figure.add_subplot()
    axes.set_title(title, parse_math=False)
    return figure, axes


def _short(name: str) -> str:
    """Shorten a long name in the middle, since the end of a path says most."""
    return name if len(name) <= _NAME_CHARS else f"{name[:8]}…{name[9 - _NAME_CHARS :]}"


def _label(entry: Entry) -> str:
    """Return a model's label. Swept values get their own line, since they tell its rows apart."""
    return "\n".join(
        [_short(entry.model), *textwrap.wrap(" ".join(entry.assignments), _NAME_CHARS)]
    )


def _quality(entries: Sequence[Entry], column: columns.Score) -> Chart | None:
    """Chart one score. The labels of a sweep are too long to stand by their dots, and are keyed."""
    points, names = [], []
    is_keyed = any(entry.assignments for entry in entries)
    figure, axes = _new_chart(_short(column.title), taller_by=0.17 * len(entries) * is_keyed)
    for entry in entries:
        result = entry.by_key.get(column.key)
        if entry.training_seconds and result and result.score is not None:
            points.append((np.log10(entry.training_seconds), result.score))
            names.append(" ".join([_short(entry.model), *entry.assignments]))
            if result.low is not None and result.high is not None:
                axes.vlines(points[-1][0], result.low, result.high, "#9db7cf")
    if not points:
        return None
    logs, scores = np.array(points).T
    ticks = np.log10(np.outer(10.0 ** np.arange(-2, 8), [1, 3]).ravel())
    axes.set_xticks(ticks, [f"{10**tick:,g}" for tick in ticks])
    axes.plot(logs, scores, " ")  # invisible, but the axes' limits then include the points
    axes.margins(y=0.12)
    axes.set(xlim=(logs.min() - 0.5, logs.max() + 0.5), ylim=axes.get_ylim())
    axes.set(xlabel="seconds of training, on one core", ylabel="score, %")
    if is_keyed:
        keys = [f"{number}: {name}" for number, name in enumerate(names, 1)]
        figure.supxlabel("\n".join(keys), x=0.03, ha="left", size=8, parse_math=False)
        names = [key.partition(":")[0] for key in keys]
    label_points(axes, np.array(points), names, ["#005fa8"] * len(names), 0.8 * _INCHES)
    return Chart(figure, f"{column.title} against training time")


def quality_against_time(entries: Sequence[Entry]) -> list[Chart]:
    """Chart score against training time, for the first headline scores and the user's own pairs."""
    scores = columns.scores(entries)
    own = [column for column in scores[_QUALITY_CHARTS:] if column.key[0] == "pairs"]
    drawn = (_quality(entries, column) for column in [*scores[:_QUALITY_CHARTS], *own])
    return [chart for chart in drawn if chart]


def _draw_curves(axes: Axes, entries: Sequence[Entry], metric: str) -> None:
    control = None
    for index, entry in enumerate(entries):
        results = [r for r in entry.results if r.task == "senses" and r.protocol == "paper"]
        by_metric = {result.metric: result.score for result in results}
        shade = colormaps["tab20"](2 * index % 20 + index // 10 % 2)  # the dark ones first
        if curve := [result for result in results if result.metric.startswith(f"{metric}@")]:
            radii = [float(result.metric.partition("@")[2]) for result in curve]
            scores = np.array([result.score for result in curve], float)
            axes.plot(radii, scores, ".-", label=_label(entry), color=shade)
        control = control or by_metric.get(f"{metric}_of_frequency")
    if control:
        axes.axhline(control, color="#222", linestyle="--", label="word frequency alone")


def sense_curves(entries: Sequence[Entry]) -> Iterator[Chart]:
    """Yield charts of how well each model counts senses, as a function of DBSCAN's radius."""
    counting = [entry for entry in entries if any(r.is_curve_point for r in entry.results)]
    for metric, meaning in _SENSE_METRICS.items() if counting else ():
        figure, axes = _new_chart("WordNet-542", taller_by=0.11 * len(counting))
        _draw_curves(axes, counting, metric)
        axes.set(xlabel="radius (DBSCAN's eps)", ylabel=meaning)
        legend = figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
        for text in legend.get_texts():
            text.set_parse_math(False)
        yield Chart(figure, f"Senses on WordNet-542, {meaning}")


def _draw_panel(axes: Axes, entry: Entry, panel: Panel, inches: float) -> list[str]:
    """Draw a panel with a colour for each DBSCAN cluster, and return the labels drawn."""
    axes.set_title(", ".join(filter(None, [_label(entry), panel.reduction])), parse_math=False)
    places = np.array([[*place, 0][:2] for place in panel.places])  # FIRE's D need not be 2
    groups = clusters.groups(places)
    colors = np.array([color(group) if group >= 0 else "#999999" for group in groups])
    axes.scatter(places[:, 0], places[:, 1], s=5, c=colors, alpha=0.35, linewidths=0)
    axes.set(xticks=[], yticks=[], xlim=axes.get_xlim(), ylim=axes.get_ylim())
    # Label the nearest neighbours, the nearest one in each cluster, and some from further out.
    by_rank = np.geomspace(1, len(places), _LABELS).astype(int) - 1
    labelled = np.union1d(by_rank, np.unique(groups, return_index=True)[1][: len(COLORS)])
    labels = [panel.labels[index] for index in labelled]
    label_points(axes, places[labelled], labels, list(colors[labelled]), 0.95 * inches)
    return labels


def neighbor_panel(entry: Entry, panel: Panel) -> Chart:
    """Draw the neighbours of one word in one model."""
    figure, axes = _new_chart("")
    labels = _draw_panel(axes, entry, panel, _INCHES)
    return Chart(figure, f"The neighbours in {entry.title}: {', '.join(labels)}")


def panels_of(word: str, entries: Sequence[Entry]) -> list[tuple[Entry, Panel]]:
    """Return every model's panels for one word."""
    return [(entry, panel) for entry in entries for panel in entry.panels if panel.word == word]


def neighbor_sheet(words: Sequence[str], entries: Sequence[Entry]) -> Figure:
    """Draw the sense figure of FIRE's paper: a row for each word, with its first panels."""
    rows = [row[:_SHEET_COLUMNS] for word in words if (row := panels_of(word, entries))]
    del rows[_SHEET_ROWS:]
    shape = max(len(rows), 1), max([1, *map(len, rows)])
    figure = Figure((shape[1] * _SHEET_INCHES, shape[0] * _SHEET_INCHES), layout="constrained")
    for line, row in enumerate(rows):
        for column, (entry, panel) in enumerate(row):
            axes = figure.add_subplot(*shape, line * shape[1] + column + 1)
            _draw_panel(axes, entry, panel, _SHEET_INCHES)
            axes.set_ylabel("" if column else panel.word, size=14, parse_math=False)
    return figure
