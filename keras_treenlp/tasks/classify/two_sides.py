"""Scores a model of graded classes on data that has only two labels, such as 0 and 1."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from keras_treenlp.errors import InputError, shorten
from keras_treenlp.reports.predictions import finite
from keras_treenlp.reports.report import Report
from keras_treenlp.runtime.loading import as_predictor
from keras_treenlp.runtime.predictor import Predictor
from keras_treenlp.tasks.classify.report import tree_report
from keras_treenlp.tasks.classify.scoring import score_trees
from keras_treenlp.trees import Tree
from keras_treenlp.trees.grouping import node_batches
from keras_treenlp.trees.labels import are_numbers, class_sides, count_labels, sort_classes

_USUAL_SIDES = ({"0", "1"}, {"1", "2"})
_AS_SIDES = "pass --binary (in Python, binary=True)"


def two_sides_report(model: Any, trees: Sequence[Tree], subject: str) -> Report:
    """The first of the two labels, by number or by alphabet, stands for the low classes."""
    if len(labels := sort_classes(count_labels(trees))) != 2:
        raise InputError(
            "--binary is for data with two labels, one for each side. Leave it out, or pass "
            f"--ignore-label with the others. Found: {shorten(', '.join(labels))}"
        )
    predictor = as_predictor(model)
    sides = np.zeros((len(predictor.classes), 2))
    for column, side in zip(
        predictor.columns.values(), class_sides([*predictor.columns]), strict=True
    ):
        if side is not None:
            sides[column, side] = 1

    def of_sides(batch: Sequence[Tree]) -> np.ndarray:
        sums = finite(np.concatenate(predictor.predict_nodes(batch))) @ sides + np.finfo(float).tiny
        return sums / sums.sum(axis=1, keepdims=True)

    batches = ((batch, of_sides(batch)) for batch in node_batches(trees))
    scores = score_trees(batches, labels, {labels[0]: 0, labels[1]: 1})
    return tree_report(scores, f"{subject}, with {labels[0]} as low and {labels[1]} as high")


def advice_for_unknown_labels(model: Predictor, trees: Iterable[Tree]) -> str:
    if are_numbers(model.columns) and len(count_labels(trees)) == 2:
        return f" If the two labels stand for the model's low and high classes, {_AS_SIDES}."
    return ""


def check_not_two_sides(model: Any, trees: Iterable[Tree]) -> None:
    """To a model of five grades, 0 and 1 are both bad. Most data means them as bad and good."""
    if (labels := set(count_labels(trees))) not in _USUAL_SIDES:
        return
    model = as_predictor(model)
    if len(model.columns) < 3 or not are_numbers(model.columns):
        return
    sides = dict(zip(model.columns, class_sides(list(model.columns)), strict=True))
    if {sides[label] for label in labels} == {0, 1}:
        return
    low, high = sorted(labels)
    problem = (
        f"The data has only the labels {low} and {high}, and the model has {len(model.columns)} "
        f"classes. If {low} means low and {high} high, {_AS_SIDES}. If they are two of the "
        "model's own classes, pass --no-binary."
    )
    # Without names to show it, the classes may be topics and no grades.
    if not {"negative", "positive"} <= set(model.class_names):
        warnings.warn(problem, stacklevel=2)
        return
    raise InputError(problem)
