"""Scores for any classifier, from plain arrays of class indices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from keras_treenlp.reports.calibration import Calibration


def share(part: float, whole: float) -> float | None:
    """A fraction, or None where there is nothing to count."""
    return float(part / whole) if whole else None


class ClassScores:
    """A confusion matrix and the figures that follow from it. One with nothing to count is None.

    Args:
        classes: The name of each class.
        targets: The true class of each example, as an index into `classes`.
        predicted: The predicted class of each example.
        confidences: The probability of each prediction, if it is known.

    Attributes:
        confusion: Counts, `[true class, predicted class]`.
        support: How many examples each class has.
        count: How many examples there are.
        correct: For each example, whether it was classified right.
        calibration: How well the `confidences` foretold that, or None without them.
    """

    def __init__(
        self,
        classes: Sequence[str],
        targets: ArrayLike,
        predicted: ArrayLike,
        confidences: ArrayLike | None = None,
    ) -> None:
        cells = np.asarray(targets, np.int64), np.asarray(predicted, np.int64)
        self.classes = list(classes)
        self.confusion = np.zeros((len(classes), len(classes)), np.int64)
        np.add.at(self.confusion, cells, 1)
        self.support = self.confusion.sum(axis=1)
        self.count = int(self.support.sum())
        self.correct = cells[0] == cells[1]
        self.calibration = None if confidences is None else Calibration(confidences, self.correct)

    @property
    def accuracy(self) -> float | None:
        return share(self.confusion.trace(), self.count)

    @property
    def recall(self) -> dict[str, float | None]:
        recalls = map(share, self.confusion.diagonal(), self.support)
        return dict(zip(self.classes, recalls, strict=True))

    @property
    def macro_f1(self) -> float | None:
        """The mean F1 of the classes that occur as a target or as a prediction."""
        occurrences = self.support + self.confusion.sum(axis=0)
        seen = occurrences > 0
        return share((2 * self.confusion.diagonal()[seen] / occurrences[seen]).sum(), seen.sum())

    @property
    def majority_class(self) -> str | None:
        """The most frequent class among the targets; the first of them in a tie."""
        return self.classes[self.support.argmax()] if self.count else None

    @property
    def majority_baseline(self) -> float | None:
        """The accuracy of always answering `majority_class`."""
        return share(self.support.max(), self.count)

    def to_dict(self, prefix: str = "") -> dict[str, Any]:
        """The figures as plain values, with `prefix` before each key."""
        figures = {
            "accuracy": self.accuracy,
            "macro_f1": self.macro_f1,
            "majority_baseline": self.majority_baseline,
            "majority_class": self.majority_class,
            "recall": self.recall,
            "confusion": self.confusion.tolist(),
            **(self.calibration.to_dict() if self.calibration else {}),
        }
        return {prefix + key: value for key, value in figures.items()}
