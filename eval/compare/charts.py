"""The comparison's pictures."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eval.compare.contest import Entry
from fire_dist.viz.plot import label_points

_COLUMNS = 3
_LABELS = 18


def _draw_curves(axes: Axes, entries: Sequence[Entry], metric: str) -> None:
    control = None
    for index, entry in enumerate(entries):
        results = [r for r in entry.results if r.task == "senses" and r.protocol == "paper"]
        if curve := [result for result in results if result.metric.startswith(f"{metric}@")]:
            radii = [float(result.metric.partition("@")[2]) for result in curve]
            scores = np.array([result.score for result in curve], float)
            axes.plot(radii, scores, ".-", label=entry.name, color=colormaps["tab20"](index % 20))
        by_metric = {result.metric: result.score for result in results}
        control = control or by_metric.get(f"{metric}_of_frequency")
    if control:
        axes.axhline(control, color="#222", linestyle="--", label="word frequency alone")
    axes.set(xlabel="DBSCAN's eps", ylabel=f"{metric}, %")


def sense_curves(entries: Sequence[Entry]) -> Figure:
    """How well each model counts senses, over DBSCAN's radius."""
    figure = Figure((13, 5), layout="constrained")
    left, right = figure.subplots(1, 2)
    _draw_curves(left, entries, "accuracy")
    _draw_curves(right, entries, "pearson")
    lines, names = right.get_legend_handles_labels()
    legend = figure.legend(lines, names, loc="outside right upper", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _draw_neighbors(axes: Axes, entry: Entry) -> None:
    words = [word for word, _ in entry.neighbors]
    places = np.array([[*place, 0][:2] for _, place in entry.neighbors])  # FIRE's D need not be 2
    axes.scatter(places[:, 0], places[:, 1], s=5, color="#9db7cf")
    axes.set_title(entry.name, parse_math=False)
    axes.set(xticks=[], yticks=[], xlim=axes.get_xlim(), ylim=axes.get_ylim())
    # The nearest, and some from further out.
    labelled = np.unique(np.geomspace(1, len(places), _LABELS).astype(int) - 1)
    labels = [words[index] for index in labelled]
    label_points(axes, places[labelled], labels, ["#222"] * len(labels), 4.3)


def neighbor_panels(entries: Sequence[Entry]) -> Figure:
    """A panel for each model, with the neighbours of the chosen word."""
    rows = math.ceil(len(entries) / _COLUMNS)
    figure = Figure((14, 4.6 * rows), layout="constrained")
    for number, entry in enumerate(entries, 1):
        _draw_neighbors(figure.add_subplot(rows, _COLUMNS, number), entry)
    return figure
