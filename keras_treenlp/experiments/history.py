"""The files of a run's history, and its curves."""

from pathlib import Path

from keras_treenlp.experiments.outcome import Outcome
from keras_treenlp.files import PathLike, replacing


def history_files(model_file: Path) -> tuple[Path, Path]:
    """The table and the plot that belong to a model."""
    return model_file.with_suffix(".history.csv"), model_file.with_suffix(".history.png")


def plot_history(outcome: Outcome, path: PathLike) -> None:
    """Draws a panel per metric, with the curves of training and dev, and marks the kept epoch."""
    from matplotlib.figure import Figure  # Late, for its memory.

    curves = {name: [row[name] for row in outcome.history] for name in outcome.history[0]}
    metrics = list(outcome.dev_scores)
    figure = Figure((3.8 * len(metrics), 3.4), dpi=120, layout="constrained")
    panels = figure.subplots(1, len(metrics), squeeze=False)[0]
    for panel, metric in zip(panels, metrics, strict=True):
        if metric in curves:  # Training does not parse, so it has no bracket F1.
            panel.plot(curves["epoch"], curves[metric], "C0.-", label="training")
        panel.plot(curves["epoch"], curves[f"val_{metric}"], "C1.-", label="dev")
        kept = f"kept: epoch {outcome.best_epoch}, by {outcome.monitor.replace('_', ' ')}"
        panel.axvline(outcome.best_epoch, color="gray", linestyle=":", label=kept)
        panel.set(title=metric.replace("_", " ").capitalize(), xlabel="Epoch")
        panel.locator_params("x", integer=True, min_n_ticks=1)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(axis="y", alpha=0.3)
    fullest = max(panels, key=lambda panel: len(panel.lines))
    figure.legend(
        *fullest.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    with replacing(path) as scratch:
        figure.savefig(scratch)
