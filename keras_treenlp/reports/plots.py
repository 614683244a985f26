"""Plots, most as SVG to set into a page. Lightness and position carry the meaning, never hue."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib.style
import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from keras_treenlp.drawing.text import printable
from keras_treenlp.files import PathLike, replacing
from keras_treenlp.reports.calibration import ConfidenceBand
from keras_treenlp.reports.classification import ClassScores

_MAX_CLASSES_WITH_NUMBERS = 12
_MAX_NAME_LENGTH = 20
_MOST_DOTS = 2000
_STYLE = {
    "svg.fonttype": "none",  # Text stays text, which can be searched and copied.
    "svg.hashsalt": "treenlp",  # The same figures give the same file.
    "text.parse_math": False,
    "font.size": 9,
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@contextmanager
def _own_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, in whichever font has the characters.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


@_own_style()
def confusion_plot(scores: ClassScores, max_classes: int) -> str:
    """Each true class's share of predictions, for the `max_classes` most frequent."""
    shown = np.sort(np.argsort(-scores.support, kind="stable")[:max_classes])
    support = scores.support[shown]
    shares = scores.confusion[np.ix_(shown, shown)] / np.maximum(support, 1)[:, None]
    names = [_tick_name(scores.classes[index]) for index in shown]
    longest, with_numbers = max(map(len, names)), len(shown) <= _MAX_CLASSES_WITH_NUMBERS
    side = max(2, len(shown) * (0.45 if with_numbers else 0.16)) + 0.08 * longest
    figure = Figure(figsize=(side + 1.4, side + 0.6))
    axes = figure.subplots()
    # Without numbers in the cells, small shares need more ink to show.
    shading = PowerNorm(1 if with_numbers else 0.5, vmin=0, vmax=1)
    image = axes.imshow(shares, cmap="Blues", norm=shading, interpolation="none")
    axes.set_xticks(range(len(names)), names, rotation=0 if with_numbers and longest < 5 else 90)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Predicted", ylabel="Label")
    scale = figure.colorbar(image, format=PercentFormatter(1), shrink=min(0.8, 3 / side))
    scale.set_label("Share of the row")
    if with_numbers:
        for (row, column), value in np.ndenumerate(shares):
            text = f"{value:.0%}" if support[row] else "-"
            colour = "white" if value > 0.65 else "black"
            axes.text(column, row, text, color=colour, ha="center", va="center")
    return _svg(figure)


@_own_style()
def accuracy_plot(names: Sequence[str], accuracies: Sequence[float], axis_title: str) -> str:
    """A bar for each name."""
    figure = Figure(figsize=(max(3, 1 + 0.5 * len(names)), 3.2))
    axes = figure.subplots()
    bars = axes.bar(range(len(names)), accuracies, width=0.7, color="#2a6aa8")
    axes.bar_label(bars, [f"{accuracy:.0%}" for accuracy in accuracies], padding=2)
    axes.set_xticks(range(len(names)), [*map(_tick_name, names)])
    axes.set(xlabel=axis_title, ylabel="Accuracy", ylim=(0, 1.08))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _svg(figure)


@_own_style()
def calibration_plot(bands: Sequence[ConfidenceBand]) -> str:
    """Accuracy against confidence. A dot's area shows how many answers its band has."""
    figure = Figure(figsize=(3.9, 3.9))
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="#888888", linestyle="--", linewidth=1)
    _, _, examples, confidences, accuracies = map(np.array, zip(*bands, strict=True))
    axes.plot(confidences, accuracies, color="#2a6aa8", linewidth=1)
    areas = 8 + 140 * examples / examples.max()
    axes.scatter(confidences, accuracies, areas, color="#2a6aa8", zorder=3, clip_on=False)
    axes.text(0.03, 0.97, "Too modest", color="#555555", va="top")
    axes.text(0.97, 0.03, "Too sure", color="#555555", ha="right")
    axes.set(xlabel="Confidence (a larger dot is more answers)", ylabel="Right")
    axes.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return _svg(figure)


@_own_style()
def score_plot(
    true: np.ndarray, predicted: np.ndarray, means: Sequence[tuple[float, float]]
) -> str:
    """A dot for each of up to `_MOST_DOTS` texts, and a line through the `means` of some bands."""
    figure = Figure(figsize=(4.2, 4))
    axes, step = figure.subplots(), -(-len(true) // _MOST_DOTS)
    axes.scatter(predicted[::step], true[::step], s=9, color="#2a6aa8", alpha=0.3, linewidths=0)
    middle = float(predicted.mean())
    axes.axline((middle, middle), slope=1, color="gray", linestyle=":", label="no error")
    axes.plot(*zip(*means, strict=True), "o-", color="black", markersize=4, label="mean of a row")
    axes.set(xlabel="Predicted", ylabel="True")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return _svg(figure)


@_own_style()
def save_phrase_map(query: str, phrases: Sequence[str], points: np.ndarray, path: PathLike) -> None:
    """`points` has the query's place, then the phrases'. Numbers lead to a list, as texts clash."""
    figure = Figure(figsize=(10, max(4.5, 0.19 * len(phrases) + 1)))
    axes, key = figure.subplots(1, 2, width_ratios=[3, 2])
    axes.scatter(*points[1:].T, s=150, facecolor="#dce8f5", edgecolor="#2a6aa8", alpha=0.8)
    axes.scatter(*points[0], s=220, marker="*", color="black", zorder=4)
    for rank, point in enumerate(points[1:], 1):
        axes.text(*point, str(rank), ha="center", va="center", fontsize=7)
    axes.set(xlabel="First principal component", ylabel="Second", xticks=[], yticks=[])
    axes.set_aspect("equal", "datalim")
    axes.margins(0.08)
    lines = [f"{rank}. {_tick_name(text, 56)}" for rank, text in enumerate(phrases, 1)]
    listing = "\n".join([f"★ {_tick_name(query, 56)}", "", *lines])
    key.text(0, 1, listing, va="top", linespacing=1.35)
    key.set_axis_off()
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=120, bbox_inches="tight")


def _tick_name(name: str, longest: int = _MAX_NAME_LENGTH) -> str:
    name, half = printable(name), longest // 2
    return name if len(name) <= longest else f"{name[:half]}…{name[1 - half :]}"


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(text, format="svg", metadata=no_metadata, bbox_inches="tight")
    return "<svg" + text.getvalue().partition("<svg")[2]
