"""What the linear models of a head are fitted to: a class, a set of labels or a score per row."""

import abc
from collections.abc import Sequence

import numpy as np
from scipy import sparse, special

from keras_treenlp.training.linear import Fit, fit_sparse_ridge, fit_svm, fit_svm_per_label, mix

# Each model predicts the whole score, so their shares compete. If the texts repeat their words, the
# n-grams would win all, and nothing would be known of a new word.
_LEAST_PART = 0.3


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


class ManyLabels(Problem):
    """The truth is (rows, labels), with 1 where a label applies."""

    def __init__(self, members: np.ndarray) -> None:
        self.width, self._members = members.shape[1], members
        self._frequencies = members.mean(axis=0, dtype=float)

    def targets(self, truth: np.ndarray) -> np.ndarray:
        return 2 * (truth - self._frequencies)

    def fit_sparse(self, features: sparse.csr_array) -> Fit:
        return fit_svm_per_label(features, self._members > 0)

    def mix(self, answers: np.ndarray, usual: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        members, rows = self._members[: answers.shape[1]], len(self._members)

        def loss(logits: np.ndarray) -> tuple[float, np.ndarray]:
            total = np.sum(np.logaddexp(0, logits) - logits * members)
            return total, special.expit(logits) - members

        return mix(answers, loss, usual, special.logit((self._frequencies * rows + 1) / (rows + 2)))


class Scores(Problem):
    """The truth is (rows, 1). The other arguments are those of the equation of `NodeScoreHead`."""

    width = 1

    def __init__(
        self, scores: np.ndarray, mean: float, deviation: float, slope: float, offset: float
    ) -> None:
        self._mean, self._deviation, self._slope, self._offset = mean, deviation, slope, offset
        self._targets = self.targets(scores)

    def targets(self, truth: np.ndarray) -> np.ndarray:
        return (truth.astype(float) - self._mean) / self._deviation

    def fit_sparse(self, features: sparse.csr_array) -> Fit:
        return fit_sparse_ridge(features, self._targets)

    def mix(self, answers: np.ndarray, usual: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        targets, middle = self._targets[: answers.shape[1]], special.expit(self._offset)
        span = 1 / (self._slope * middle * (1 - middle))  # from low to high, in deviations

        def loss(logits: np.ndarray) -> tuple[float, np.ndarray]:
            shares = special.expit(self._slope * logits + self._offset)
            errors = span * (shares - middle) - targets
            return np.sum(errors**2), 2 * errors * span * self._slope * shares * (1 - shares)

        return mix(answers, loss, usual, np.zeros(1), _LEAST_PART)
