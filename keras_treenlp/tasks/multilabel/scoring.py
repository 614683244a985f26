"""Precision, recall and F1 of sets of labels."""

from collections.abc import Sequence

import numpy as np

from keras_treenlp.trees.label_sets import split_labels


def members(cells: Sequence[str], classes: Sequence[str]) -> np.ndarray:
    """Gives (cells, classes): whether each cell holds each label."""
    sets = {cell: np.isin(classes, split_labels(cell)) for cell in set(cells)}
    return np.array([sets[cell] for cell in cells])


class SetScores:
    """From (rows, labels) arrays of truth values. A ratio of 0 to 0 is 0.

    Attributes:
        macro_f1: The mean over the labels that occur or are predicted.
        micro_f1: Of all decisions together.
    """

    def __init__(self, true: np.ndarray, chosen: np.ndarray) -> None:
        right, self.support, self.predicted = (
            each.sum(0) for each in (true & chosen, true, chosen)
        )
        self.precision, self.recall = right / self.predicted.clip(1), right / self.support.clip(1)
        occurrences = self.support + self.predicted
        self.f1 = 2 * right / occurrences.clip(1)
        self.macro_f1 = float(self.f1.sum() / max(np.count_nonzero(occurrences), 1))
        self.micro_f1 = float(2 * right.sum() / max(occurrences.sum(), 1))
        self.exact_accuracy = float((true == chosen).all(axis=1).mean())
