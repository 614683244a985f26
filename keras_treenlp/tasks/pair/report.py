"""Predictions and reports for pairs of trees."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from keras_treenlp.data.pairs import Pair, PairRow, as_pairs
from keras_treenlp.errors import InputError, counted
from keras_treenlp.reports.class_sections import (
    calibration_sections,
    confusion_section,
    recall_section,
    summary_section,
)
from keras_treenlp.reports.classification import ClassScores
from keras_treenlp.reports.correlation import pearson, spearman
from keras_treenlp.reports.predictions import describe_class, finite
from keras_treenlp.reports.report import Report, Section
from keras_treenlp.runtime.loading import as_predictor
from keras_treenlp.runtime.predictor import Predictor
from keras_treenlp.trees.examples import require_pairs
from keras_treenlp.trees.grouping import node_batches
from keras_treenlp.trees.texts import text_of


def pair_size(pair: Pair) -> int:
    return len(pair.first.nodes()) + len(pair.second.nodes())


def row_size(row: PairRow) -> int:
    return pair_size(*as_pairs([row]))


def pair_records(model: Predictor, batch: Sequence[PairRow]) -> Iterator[dict[str, Any]]:
    """Yields each pair's two texts, with its `score` or its `label` and `probabilities`."""
    for pair, row in zip(batch, finite(model.predict(as_pairs(batch))), strict=True):
        texts = {"first": text_of(pair.first), "second": text_of(pair.second)}
        # Through `str`, a float32 keeps only the digits that it has.
        yield texts | (
            describe_class(row, model.classes) if row.ndim else {"score": float(str(row))}
        )


def evaluate_pairs(model: Any, pairs: Iterable[Any], subject: str = "Evaluation") -> Report:
    """Scores a `PairScorer` or a `PairClassifier` on the pairs that have a label."""
    given = require_pairs(pairs)
    if not isinstance(model, Predictor):  # A predictor's pairs were checked as they were read.
        model.usable_examples(given)
    model = as_predictor(model)
    if not (labelled := [pair for pair in given if pair.label is not None]):
        raise InputError("None of these pairs has a label.")
    labels: list[Any] = [pair.label for pair in labelled]
    outputs = (finite(model.predict(batch)) for batch in node_batches(labelled, size_of=pair_size))
    predicted = np.concatenate(list(outputs))
    title = f"{subject}: {counted(len(labels), 'pair')}"
    if predicted.ndim == 1:
        return score_report(title, np.array(labels, float), predicted.astype(float))
    targets = [model.columns[label] for label in labels]
    scores = ClassScores(model.classes, targets, predicted.argmax(axis=1), predicted.max(axis=1))
    groups = {"Pairs": scores}
    sections = [summary_section(groups), recall_section(groups)]
    sections += [confusion_section("Confusion", scores), *calibration_sections(groups)]
    return Report(
        title,
        {"pairs": scores.count, "classes": scores.classes, **scores.to_dict()},
        sections,
        scores.correct,
    )


def score_report(title: str, true: np.ndarray, predicted: np.ndarray) -> Report:
    """The correlations are None if all true or all predicted scores are equal."""
    figures = {
        "pearson": pearson(true, predicted),
        "spearman": spearman(true, predicted),
        "mse": float(np.mean((true - predicted) ** 2)),
        "baseline_mse": float(true.var()),
    }
    names = ["Pearson's r", "Spearman's rho", "Mean squared error", "Baseline's squared error"]
    rows = [
        [name, "-" if value is None else f"{value:.4f}"]
        for name, value in zip(names, figures.values(), strict=True)
    ]
    note = f"The baseline always answers the mean of the scored data, {true.mean():.4g}."
    section = Section("Summary", ["", "Pairs"], rows, [note])
    return Report(title, {"pairs": len(true), **figures}, [section], -((true - predicted) ** 2))
