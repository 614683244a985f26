"""Draws the README's chart from the tables in results.md: `python docs/chart.py`."""

import re
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

FOLDER = Path(__file__).parent
COLOURS = ["#1f77b4", "#8c8c8c", "#c9c9c9"]
Bars = dict[str, dict[str, float]]


def table_under(heading: str) -> list[list[str]]:
    """The cells of the first table after a heading, without its header and its ranges."""
    section = (FOLDER / "results.md").read_text(encoding="utf-8").split(f"# {heading}\n")[1]
    table = next(part for part in section.split("\n\n") if part.startswith("|"))
    rows = re.sub(r"\(.*?\)", "", table).splitlines()[2:]
    return [[cell.strip(" `") for cell in row.split("|")[1:-1]] for row in rows]


def speeds() -> Bars:
    """Relative to the best library, at the usual batch size."""
    return {
        cell: {
            "keras_treenlp": float(to_library),
            "PyTorch, hand-tuned": float(to_library) / float(to_tuned),
            "best library": 1.0,
        }
        for cell, batch, _, to_library, to_tuned in table_under("Training")
        if batch == "25"
    }


def accuracies() -> Bars:
    return {
        texts: {"keras_treenlp": float(ours), "TF-IDF": float(tfidf), "MiniLM": float(minilm)}
        for texts, _, ours, tfidf, minilm, *_ in table_under("On your own texts")
    }


def draw(axes: Axes, groups: Bars, title: str, label: str) -> None:
    places = np.arange(len(groups))
    for rank, name in enumerate(next(iter(groups.values()))):
        values = [group[name] for group in groups.values()]
        bars = axes.bar(places + 0.28 * (rank - 1), values, 0.26, label=name, color=COLOURS[rank])
        axes.bar_label(bars, fmt=label, fontsize=9)
    axes.set_xticks(places, ["\n".join(name.rsplit(" ", 1)) for name in groups])
    axes.set_yticks([])
    axes.margins(y=0.3)
    axes.spines[["left", "top", "right"]].set_visible(False)
    axes.set_title(title, loc="left", fontweight="bold")
    axes.legend(loc="upper left", ncols=3, frameon=False, fontsize=9, columnspacing=1)


if __name__ == "__main__":
    figure = Figure((10, 3), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[9, 10])
    draw(left, speeds(), "Training speed on 2 CPU cores", "{:.1f}\u00d7")
    draw(right, accuracies(), "Accuracy with no options, in %", "{:.0f}")
    figure.savefig(FOLDER / "comparison.png", dpi=100)
