"""Metrics over the labelled roots of ragged batches, whose targets are numbers and not classes.

Targets are `[tree, (node), width]`, with NaN where a node has no label.
"""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.compat.keras_internals import set_direction
from keras_treenlp.training.losses import as_rows, weights_per_node
from keras_treenlp.training.metrics import StockMetric, mean_f1


class RootMetric(keras.metrics.Metric):
    roots_only = True

    def update_state(
        self, y_true: tf.RaggedTensor, y_pred: tf.RaggedTensor, sample_weight: Any = None
    ) -> None:
        weights = weights_per_node(y_true, sample_weight, self.dtype)
        nodes = *as_rows(y_true, y_pred), weights
        self._count(*(tf.gather(array, y_true.row_starts()) for array in nodes))

    def _count(self, true: tf.Tensor, predicted: tf.Tensor, weights: tf.Tensor) -> None:
        raise NotImplementedError


@keras.saving.register_keras_serializable("keras_treenlp")
class OverRoots(StockMetric, RootMetric):
    """Feeds a stock metric the labelled roots."""

    def _count(self, true: tf.Tensor, predicted: tf.Tensor, weights: tf.Tensor) -> None:
        self.metric.update_state(true, predicted, sample_weight=weights)


@keras.saving.register_keras_serializable("keras_treenlp")
class LabelSetF1(RootMetric):
    """The F1 of all decisions together, or the mean F1 of the labels that occur or are predicted.

    Attributes:
        decide: From probabilities to whether each label applies. The model's head sets it.
    """

    def __init__(
        self, num_labels: int, is_macro: bool, name: str | None = None, dtype: Any = None
    ) -> None:
        super().__init__(name=name or ("macro_f1" if is_macro else "micro_f1"), dtype=dtype)
        set_direction(self, "up")
        self.num_labels, self.is_macro = num_labels, is_macro
        self.decide: Callable[[tf.Tensor], tf.Tensor] = lambda probabilities: probabilities >= 0.5
        self.counts = self.add_variable((3, num_labels), "zeros", dtype="float64", name="counts")

    def _count(self, true: tf.Tensor, predicted: tf.Tensor, weights: tf.Tensor) -> None:
        chosen = tf.cast(self.decide(predicted), true.dtype)
        rows = tf.cast(tf.stack([true * chosen, true, chosen]), tf.float64)
        self.counts.value.assign_add(tf.reduce_sum(rows * tf.cast(weights, tf.float64)[:, None], 1))

    def result(self) -> tf.Tensor:
        counts = tf.convert_to_tensor(self.counts)
        return mean_f1(counts if self.is_macro else tf.reduce_sum(counts, axis=1, keepdims=True))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "num_labels": self.num_labels, "is_macro": self.is_macro}
