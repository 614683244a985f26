"""What the linear models of a head are fitted to: a class, a set of labels or a score per row."""

import abc
from collections.abc import Sequence

import numpy as np
from scipy import sparse, special

from keras_treenlp.training.linear import Fit, fit_svm, mix


class Problem(abc.ABC):
    """Holds the true answers of some rows, which are in random order.

    Attributes:
        width: How many logits a row has.
    """

    width: int

    @abc.abstractmethod
    def targets(self, truth: np.ndarray) -> np.ndarray:
        """(rows, width): how far each answer is from the usual one, on the scale of an SVM's."""

    @abc.abstractmethod
    def fit_sparse(self, features: sparse.csr_array) -> Fit:
        """A model of all the rows, for many features."""

    @abc.abstractmethod
    def mix(self, answers: np.ndarray, usual: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        """The shares and the bias, from (models, rows, width) answers for the first rows."""


class OneClass(Problem):
    """The truth is a column for each row. With `is_balanced`, each class weighs the same in all."""

    def __init__(self, columns: np.ndarray, classes: int, is_balanced: bool) -> None:
        self.width, self._columns, self._is_balanced = classes, columns, is_balanced
        self._frequencies = np.bincount(columns, minlength=classes) / len(columns)

    def targets(self, truth: np.ndarray) -> np.ndarray:
        return 2 * ((truth[:, None] == range(self.width)) - self._frequencies)

    def fit_sparse(self, features: sparse.csr_array) -> Fit:
        return fit_svm(features, self._columns, self.width)

    def mix(self, answers: np.ndarray, usual: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        columns = self._columns[: answers.shape[1]]
        counts = self._frequencies + 1 / len(self._columns)
        class_weights = counts.mean() / counts if self._is_balanced else np.ones_like(counts)
        row_weights, truth = class_weights[columns], (np.arange(len(columns)), columns)

        def loss(logits: np.ndarray) -> tuple[float, np.ndarray]:
            logs = special.log_softmax(logits, axis=1)
            errors = np.exp(logs)
            errors[truth] -= 1
            return -row_weights @ logs[truth], errors * row_weights[:, None]

        shares, bias = mix(answers, loss, usual, np.log(counts * class_weights))
        return shares, bias - bias.mean()
