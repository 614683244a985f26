"""How far a model's answer for a row is from the row's label, for each task."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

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


def _log_ratio(probability: float, other: float) -> float:
    return float(np.log10(probability / max(other, _LEAST_PROBABILITY)))


DOUBTS: dict[str, Callable[[Any, str, np.ndarray], Doubt]] = {"classify": _of_class}
"""By task. Each takes a predictor, a row's label, and the predictor's answer for the row."""
