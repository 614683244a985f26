"""How far a model's answer for a row is from the row's label, for each task."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from keras_treenlp.trees.label_sets import join_labels, split_labels

_LEAST_PROBABILITY = 1e-12  # also that of a label that no other row has


class Doubt(NamedTuple):
    """What speaks against a label.

    Attributes:
        size: The more, the likelier the label is wrong.
        suggested: The model's answer, written as a label.
        disputed: Whether that is another answer at all.
    """

    size: float
    suggested: str
    disputed: bool


def _of_class(predictor: Any, label: str, probabilities: np.ndarray) -> Doubt:
    """By how many powers of ten the model finds its own class likelier."""
    own = probabilities[predictor.columns[label]] if label in predictor.columns else 0
    best = predictor.classes[probabilities.argmax()]
    return Doubt(_log_ratio(probabilities.max(), own), best, best != label)


def _of_score(predictor: Any, label: str, score: np.ndarray) -> Doubt:
    """The distance between the two. It is a dispute unless both lie on the same side."""
    scores = np.array([float(label), score])
    given, own = map(predictor.scale.sides_of, scores)
    return Doubt(float(abs(scores[0] - score)), f"{score:.3g}", given != own)


def _of_label_set(predictor: Any, cell: str, probabilities: np.ndarray) -> Doubt:
    """As for a class, from the label that is most surely missing or most surely wrong."""
    labels = split_labels(cell)
    is_given = np.isin(predictor.classes, labels)
    chances = np.where(is_given, probabilities, 1 - probabilities)
    least = chances.min() if is_given.sum() == len(labels) else 0
    (own,) = predictor.scale.labels_of(probabilities[None])
    return Doubt(_log_ratio(1 - least, least), join_labels(own), set(own) != set(labels))


def _log_ratio(probability: float, other: float) -> float:
    return float(np.log10(probability / max(other, _LEAST_PROBABILITY)))


DOUBTS: dict[str, Callable[[Any, str, np.ndarray], Doubt]] = {
    "classify": _of_class,
    "score": _of_score,
    "multilabel": _of_label_set,
}
"""By task. Each takes a predictor, a row's label, and the predictor's answer for the row."""
