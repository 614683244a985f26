"""Scores a model of label sets, and lays out the report."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from keras_treenlp.errors import counted
from keras_treenlp.reports.class_sections import percent
from keras_treenlp.reports.report import Report, Section
from keras_treenlp.runtime.loading import as_predictor
from keras_treenlp.tasks.multilabel.scoring import SetScores, members
from keras_treenlp.tasks.phrases.records import labels_and_answers
from keras_treenlp.trees import Tree

_TITLES = {"macro_f1": "Macro F1", "micro_f1": "Micro F1", "exact_accuracy": "Whole set right"}
_NOTE = (
    "Macro F1 is the mean over the labels that occur or are predicted, so a rare one counts as "
    "much as a common one. Micro F1 counts all decisions together."
)


def label_set_report(model: Any, trees: Iterable[Tree], subject: str) -> Report:
    predictor = as_predictor(model)
    cells, probabilities, is_root = labels_and_answers(predictor, trees)
    true, chosen = members(cells, predictor.classes), probabilities >= predictor.thresholds
    roots = SetScores(true[is_root], chosen[is_root])
    groups = (
        {"Texts": roots}
        if is_root.all()
        else {"Texts": roots, "All nodes": SetScores(true, chosen)}
    )
    totals = {
        group: {name: getattr(each, name) for name in _TITLES} for group, each in groups.items()
    }
    per_label = {
        label: {
            "count": int(roots.support[at]),
            "predicted": int(roots.predicted[at]),
            "threshold": float(str(predictor.thresholds[at])),
            **{name: float(getattr(roots, name)[at]) for name in ("precision", "recall", "f1")},
        }
        for at, label in enumerate(predictor.classes)
    }
    rows = [
        [title, *(percent(each[name]) for each in totals.values())]
        for name, title in _TITLES.items()
    ]
    count = int(is_root.sum())
    figures = {"trees": count, "classes": predictor.classes, **totals["Texts"]}
    return Report(
        f"{subject}: {counted(count, 'text')}",
        figures | {"nodes": totals.get("All nodes"), "labels": per_label},
        [Section("Summary", ["", *totals], rows, [_NOTE]), _label_section(per_label)],
        _f1_of_each(true[is_root], chosen[is_root]),
    )


def _f1_of_each(true: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """A text that has no label and gets none is right."""
    sizes = true.sum(axis=1) + chosen.sum(axis=1)
    return np.where(sizes, 2 * (true & chosen).sum(axis=1) / sizes.clip(1), 1.0)


def _label_section(per_label: dict[str, dict[str, Any]]) -> Section:
    rows = [
        [
            label,
            f"{each['count']:,}",
            f"{each['predicted']:,}",
            *(percent(each[name]) for name in ("threshold", "precision", "recall", "f1")),
        ]
        for label, each in sorted(per_label.items(), key=lambda item: -item[1]["count"])
    ]
    header = ["Label", "Texts", "Predicted", "Threshold", "Precision", "Recall", "F1"]
    note = "A label is predicted when its probability reaches its threshold."
    return Section("By label", header, rows, [note])
