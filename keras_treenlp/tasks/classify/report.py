"""Scores a classifier, and lays out the report."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from keras_treenlp.errors import counted
from keras_treenlp.reports.class_sections import (
    calibration_sections,
    confusion_section,
    percent,
    recall_section,
    summary_section,
)
from keras_treenlp.reports.predictions import finite
from keras_treenlp.reports.report import Report, Section
from keras_treenlp.runtime.loading import as_predictor
from keras_treenlp.tasks.classify.hard_cases import DIFFERENCE_FROM_PAPER, NEGATION_RULE, HardCase
from keras_treenlp.tasks.classify.scoring import LengthBand, TreeScores, score_trees
from keras_treenlp.trees import Tree
from keras_treenlp.trees.grouping import node_batches

_CASE_TITLES = {
    "negated_positive": "Negated positive",
    "negated_negative": "Negated negative",
    "x_but_y": "X but Y",
}


def score_model(model: Any, trees: Iterable[Tree]) -> TreeScores:
    """Scores a model on trees whose labels it knows."""
    predictor = as_predictor(model)
    batches = (
        (batch, finite(np.concatenate(predictor.predict_nodes(batch))))
        for batch in node_batches(trees)
    )
    return score_trees(batches, predictor.classes, predictor.columns)


def tree_report(scores: TreeScores, subject: str = "Evaluation") -> Report:
    """Lays out the scores under a title that begins with `subject`."""
    title = f"{subject}: {counted(scores.trees, 'tree')}"
    return Report(title, scores.to_dict(), list(_sections(scores)), scores.roots.correct)


def _sections(scores: TreeScores) -> Iterator[Section]:
    groups = {"Roots": scores.roots}
    if scores.nodes.count > scores.roots.count:  # Else only roots have labels.
        groups["All nodes"] = scores.nodes
    rows, notes = [], []
    if scores.trees_left_out:
        notes.append(
            "The model is binary, so trees whose root is in the middle class are left out: "
            f"{scores.trees_left_out:,}."
        )
    # With two classes, the binary figures would repeat the others.
    if scores.binary_roots and scores.binary_nodes and len(scores.nodes.classes) > 2:
        sides = [scores.binary_roots, scores.binary_nodes][: len(groups)]
        rows.append(["Scored as binary", *(f"{each.count:,}" for each in sides)])
        rows.append(["Binary accuracy", *(percent(each.accuracy) for each in sides)])
        notes.append(
            "Binary compares the summed probabilities of the low and the high classes. It leaves "
            "out nodes in the middle class, and trees whose root is."
        )
    yield summary_section(groups, rows, notes)
    yield recall_section(groups)
    for name, group in groups.items():
        if group.count:
            yield confusion_section(f"Confusion: {name.lower()}", group)
    yield from calibration_sections(groups)
    if scores.by_length:
        yield _length_section(scores.by_length)
    if scores.hard_cases:
        yield _hard_case_section(scores.hard_cases)


def _length_section(bands: list[LengthBand]) -> Section:
    names = [
        f"{low}+" if high is None else str(low) if low == high else f"{low}-{high}"
        for low, high, _, _ in bands
    ]
    rows = [
        [name, f"{band.nodes:,}", percent(band.accuracy)]
        for name, band in zip(names, bands, strict=True)
    ]

    def plot() -> str:
        from keras_treenlp.reports.plots import accuracy_plot  # Only a page needs matplotlib.

        return accuracy_plot(names, [band.accuracy for band in bands], "Words in the phrase")

    return Section("Accuracy by phrase length", ["Words", "Nodes", "Accuracy"], rows, plot=plot)


def _hard_case_section(cases: dict[str, HardCase]) -> Section:
    rows = [
        [_CASE_TITLES[name], f"{case.count:,}", f"{case.correct:,}", percent(case.accuracy)]
        for name, case in cases.items()
    ]
    rules = [f"{_CASE_TITLES[name]}: {case.rule}" for name, case in cases.items()]
    notes = [NEGATION_RULE, *rules, DIFFERENCE_FROM_PAPER]
    return Section("Hard cases", ["Case", "Count", "Right", "Accuracy"], rows, notes)
