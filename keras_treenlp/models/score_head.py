"""A score for every node."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.errors import InputError, shorten
from keras_treenlp.models.heads import Batch
from keras_treenlp.models.row_head import RowHead
from keras_treenlp.native.building import Value
from keras_treenlp.training.linear_problems import Problem, Scores
from keras_treenlp.training.losses import RowLoss
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.training.root_metrics import OverRoots
from keras_treenlp.training.task_metrics import Pearson
from keras_treenlp.trees import Tree
from keras_treenlp.trees.labels import check_score
from keras_treenlp.trees.transforms import with_root_label

_MOST_COUNTS = 1000


class NodeScoreHead(RowHead):
    """Gives `low + (high - low) * sigmoid(slope * logit + offset)`, from the training scores.

    A logit of 0 gives their mean, and near it a logit of 1 adds their standard deviation. The loss
    is measured in that deviation too, so no setting depends on the unit of the scores.

    Attributes:
        counts: How often each score occurred. Of very many, neighbours are counted together.
    """

    monitors = ("pearson", "mae", "mse", "loss")
    labels, width, shape = None, 1, ()
    default_loss = staticmethod(keras.losses.mean_squared_error)

    @classmethod
    def for_labels(cls, counts: Mapping[str, int], recipe: Recipe, dtype: str) -> Self:
        return cls(counts, recipe, dtype)

    def __init__(self, counts: Mapping[str, int], recipe: Recipe, dtype: str) -> None:
        super().__init__(recipe, dtype)
        self.check_known(counts)
        if len({np.float32(label) for label in counts}) < 2:
            found = f"only the score {shorten(min(counts))}" if counts else "no scores"
            raise InputError(f"The training data has {found}, and the task needs two that differ.")
        self.counts = dict(counts) if len(counts) <= _MOST_COUNTS else _coarse(counts)
        scores, weights = np.array([*map(float, self.counts)]), [*self.counts.values()]
        self.low, self.high = float(scores.min()), float(scores.max())
        self.mean = float(np.average(scores, weights=weights))
        self.deviation = math.sqrt(np.average((scores - self.mean) ** 2, weights=weights))
        below, above = self.mean - self.low, self.high - self.mean
        self._slope = self.deviation * (below + above) / (below * above)
        self._offset = math.log(below / above)

    def output_layer(self) -> keras.layers.Dense:
        return keras.layers.Dense(1, dtype=self.dtype, name="output")

    def activate(self, logits: tf.Tensor) -> tf.Tensor:
        share = tf.sigmoid(logits[:, 0] * self._slope + self._offset)
        return share * (self.high - self.low) + self.low

    def activate_natively(self, logits: Value) -> Value:
        share = (logits * self._slope + self._offset).apply("sigmoid")
        return share * (self.high - self.low) + self.low

    def native_losses(self, logits: Value, targets: Value) -> Value:
        errors = (self.activate_natively(logits) - targets) / self.deviation
        return errors * errors

    def row_loss(self, loss: Any) -> RowLoss:
        return RowLoss(loss, self.deviation, dtype=self.dtype)

    def answers(self, outputs: Batch) -> tf.Tensor:
        return getattr(outputs, "values", outputs)

    def check_known(self, labels: Iterable[str]) -> None:
        for label in labels:
            check_score(label)

    def numbers(self, labels: Sequence[str]) -> np.ndarray:
        return np.array([label or "nan" for label in labels], np.float32)[:, None]

    def read_labels(self, labels: tf.Tensor) -> tf.Tensor:
        return tf.strings.to_number(tf.where(tf.equal(labels, ""), "nan", labels))

    def own_metrics(self) -> list[keras.metrics.Metric]:
        errors = keras.metrics.MeanAbsoluteError("mae"), keras.metrics.MeanSquaredError("mse")
        return [OverRoots(metric) for metric in (Pearson(), *errors)]

    def problem(self, truth: np.ndarray) -> Problem:
        return Scores(truth, self.mean, self.deviation, self._slope, self._offset)

    def answers_like(self, other: object) -> bool:
        return isinstance(other, NodeScoreHead)

    def to_rehearse(self, rows: Sequence[Tree]) -> Sequence[Tree]:
        """Each has the mean of the low, of the middle or of the high scores."""
        scores = self.numbers([row.label or "" for row in rows])[:, 0]
        bands = np.digitize((scores - self.mean) / self.deviation, [-0.4, 0.4])
        means = {band: str(scores[bands == band].mean()) for band in set(bands.tolist())}
        return [with_root_label(row, means[band]) for row, band in zip(rows, bands, strict=True)]


def _coarse(counts: Mapping[str, int]) -> dict[str, int]:
    """Keeps the lowest, the highest and the mean, and nearly the deviation."""
    scores = np.sort(np.repeat([*map(float, counts)], [*counts.values()]))
    found: Counter[str] = Counter()
    for group in (scores[:1], *np.array_split(scores[1:-1], _MOST_COUNTS - 2), scores[-1:]):
        found[str(group.mean())] += len(group)
    return dict(found)
