"""What a search leaves for people to read: the best recipe, a table and a plot."""

import math
from pathlib import Path
from typing import Any

from keras_treenlp.files import replacing, write_csv, write_text
from keras_treenlp.tuning.record import Search, Trial
from keras_treenlp.tuning.space import RATE_FACTOR

BEST, TABLE, PLOT = "best.toml", "trials.csv", "settings.png"
_PANELS_ACROSS = 4


def varied_settings(search: Search) -> list[str]:
    """The settings that differ between trials, by their names in a recipe."""
    names = ["learning_rate" if name == RATE_FACTOR else name for name in search.space.varied]
    if search.request["tuner"] == "hyperband":
        names.append("epochs")
    return list(dict.fromkeys(names))


def trial_rows(search: Search) -> list[dict[str, Any]]:
    """A row for each trial that has ended, best first."""
    rows = []
    for trial in search.ranked():
        settings = search.recipe(trial).to_dict()
        outcome = {
            "trial": trial.number,
            "status": trial.status,
            search.monitor: None if trial.score is None else round(trial.score, 6),
            "best_epoch": trial.best_epoch,
            "seconds": trial.seconds,
        }
        rows.append(outcome | {name: settings[name] for name in varied_settings(search)})
    return rows


def write_results(search: Search, folder: Path) -> None:
    if rows := trial_rows(search):
        write_csv(folder / TABLE, rows)
    if best := search.best:
        heading = (
            f"# Trial {best.number}, the best of {len(rows)}: dev {search.monitor} "
            f"{best.score:.4f} in epoch {best.best_epoch}.\n"
        )
        write_text(folder / BEST, heading + search.recipe(best).to_toml())


def write_plot(search: Search, folder: Path) -> None:
    """Draws the score against each setting. Trials without a score lie along the bottom."""
    from matplotlib.figure import Figure

    if not (trials := search.ranked()):
        return
    names = varied_settings(search)
    across = min(len(names), _PANELS_ACROSS)
    down = math.ceil(len(names) / across)
    figure = Figure(figsize=(max(3.1 * across, 6), 2.3 * down + 1), layout="constrained")
    panels = figure.subplots(down, across, sharey=True, squeeze=False)
    recipes = [search.recipe(trial) for trial in trials]
    for name, panel in zip(names, panels.flat, strict=False):
        places = _lay_out(panel, search, name, [getattr(recipe, name) for recipe in recipes])
        _scatter(panel, search, list(zip(places, trials, strict=True)))
    for panel in panels.flat[len(names) :]:
        panel.set_axis_off()
    for panel in panels[:, 0]:
        panel.set_ylabel(f"dev {search.monitor}")
    figure.suptitle(f"{search.space.base['model']}: {len(trials)} trials", parse_math=False)
    handles, labels = panels[0, 0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)
    with replacing(folder / PLOT) as scratch:
        figure.savefig(scratch, dpi=100)


def _lay_out(panel: Any, search: Search, name: str, values: list[Any]) -> list[float]:
    """Sets up the horizontal axis, and gives each value's place on it."""
    panel.set_xlabel(name)
    panel.grid(axis="y", alpha=0.3)
    panel.spines[["top", "right"]].set_visible(False)
    options = search.space.varied.get(name, sorted(set(values)))
    is_rate = name == "learning_rate" and RATE_FACTOR in search.space.varied
    if is_rate or isinstance(options, dict):
        if is_rate or (isinstance(options, dict) and options["log"]):
            panel.set_xscale("log")
            wide = max(values) > 200 * min(values)
            panel.xaxis.get_major_locator().set_params(subs=(1,) if wide else (1, 3))
            panel.xaxis.set_major_formatter("{x:g}")
            panel.xaxis.set_minor_formatter("")
        return values
    labels = [f"{each:g}" if isinstance(each, float) else str(each) for each in options]
    panel.set_xticks(range(len(options)), labels, fontsize=8, parse_math=False)
    panel.set_xlim(-0.5, len(options) - 0.5)
    return [options.index(value) for value in values]


def _scatter(panel: Any, search: Search, points: list[tuple[float, Trial]]) -> None:
    best = search.best
    scored = [(place, trial) for place, trial in points if trial.score is not None]
    first = [(place, trial) for place, trial in scored if trial.number == 1]
    groups: list[tuple[str, list[tuple[float, Trial]], dict[str, Any]]] = [
        ("trial", scored, {"s": 18, "color": "tab:blue", "alpha": 0.6}),
        ("first trial", first, {"s": 90, "facecolors": "none", "edgecolors": "black"}),
        ("best", scored[:1] if best else [], {"s": 90, "marker": "*", "color": "tab:orange"}),
    ]
    for label, group, style in groups:
        if group:
            places, scores = zip(*((place, trial.score) for place, trial in group), strict=True)
            panel.scatter(places, scores, label=label, **style)
    if lost := [place for place, trial in points if trial.score is None]:
        bottom = {"transform": panel.get_xaxis_transform(), "clip_on": False}
        panel.plot(lost, [0] * len(lost), "x", color="tab:red", label="no score", **bottom)
