"""Scores a model of scores, and lays out the report."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from keras_treenlp.errors import counted
from keras_treenlp.reports.correlation import pearson, spearman
from keras_treenlp.reports.report import Report, Section
from keras_treenlp.runtime.loading import as_predictor
from keras_treenlp.tasks.phrases.records import labels_and_answers
from keras_treenlp.trees import Tree

_TITLES = {
    "pearson": "Pearson's r",
    "spearman": "Spearman's rho",
    "mae": "Mean absolute error",
    "baseline_mae": "The same for the baseline",
    "mse": "Mean squared error",
    "baseline_mse": "The same for the baseline",
}
_BANDS, _LEAST_PER_BAND = 10, 10


def score_report(model: Any, trees: Iterable[Tree], subject: str) -> Report:
    predictor = as_predictor(model)
    labels, answers, is_root = labels_and_answers(predictor, trees)
    true, predicted = np.array(labels, float), answers.astype(float)
    groups = {"Texts": _figures(true[is_root], predicted[is_root], predictor.mean)}
    if not is_root.all():
        groups["All nodes"] = _figures(true, predicted, predictor.mean)
    rows = [
        [title, *(_shown(figures[name]) for figures in groups.values())]
        for name, title in _TITLES.items()
    ]
    note = f"The baseline always answers the mean of the training scores, {predictor.mean:.4g}."
    true, predicted = true[is_root], predicted[is_root]
    bands = _bands(true, predicted)
    return Report(
        f"{subject}: {counted(len(true), 'text')}",
        {"trees": len(true), **groups["Texts"], "nodes": groups.get("All nodes"), "bands": bands},
        [Section("Summary", ["", *groups], rows, [note]), _band_section(bands, true, predicted)],
        -((true - predicted) ** 2),
    )


def _figures(true: np.ndarray, predicted: np.ndarray, mean: float) -> dict[str, float | None]:
    return {
        "pearson": pearson(true, predicted),
        "spearman": spearman(true, predicted),
        "mae": float(np.abs(true - predicted).mean()),
        "baseline_mae": float(np.abs(true - mean).mean()),
        "mse": float(np.square(true - predicted).mean()),
        "baseline_mse": float(np.square(true - mean).mean()),
    }


def _bands(true: np.ndarray, predicted: np.ndarray) -> list[dict[str, float]]:
    count = min(max(len(true) // _LEAST_PER_BAND, 1), _BANDS)
    return [
        {
            "trees": len(band),
            "predicted": float(predicted[band].mean()),
            "true": float(true[band].mean()),
            "mae": float(np.abs(true[band] - predicted[band]).mean()),
        }
        for band in np.array_split(np.argsort(predicted, kind="stable"), count)
    ]


def _band_section(
    bands: list[dict[str, float]], true: np.ndarray, predicted: np.ndarray
) -> Section:
    def plot() -> str:
        from keras_treenlp.reports.plots import score_plot  # Only a page needs matplotlib.

        return score_plot(true, predicted, [(band["predicted"], band["true"]) for band in bands])

    rows = [
        [f"{band['trees']:,}", *(_shown(band[name]) for name in ("predicted", "true", "mae"))]
        for band in bands
    ]
    header = ["Texts", "Mean predicted", "Mean true", "Mean error"]
    note = "If the two means of a row agree, a predicted score can be taken at face value."
    return Section("From the lowest predictions to the highest", header, rows, [note], 0, plot)


def _shown(value: float | None) -> str:
    return "-" if value is None else f"{value:,.3f}"
