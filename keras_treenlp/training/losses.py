"""Losses over the labelled nodes of a ragged batch."""

from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.engine.forest import rows_of_values
from keras_treenlp.training.replicas import count_replicas


def weights_per_node(labels: tf.RaggedTensor, sample_weight: Any, dtype: Any) -> tf.Tensor:
    """Flat weights, 0 where the label is -1 or NaN. `sample_weight` is per tree, node, or None."""
    values = labels.values
    weights = tf.cast(
        values >= 0 if values.shape.rank != 2 else ~tf.math.is_nan(values[:, 0]), dtype
    )
    if sample_weight is None:
        return weights
    if isinstance(sample_weight, tf.RaggedTensor):
        return weights * tf.cast(sample_weight.values, dtype)
    per_tree = tf.reshape(tf.cast(sample_weight, dtype), [-1])
    return weights * tf.gather(per_tree, rows_of_values(labels.row_splits))


def as_rows(targets: tf.RaggedTensor, outputs: tf.RaggedTensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Both as (nodes, width), with zeros for the targets of nodes that have no label."""
    true = tf.where(tf.math.is_nan(targets.values), tf.zeros([], targets.dtype), targets.values)
    return true, outputs.values if outputs.values.shape.rank == 2 else outputs.values[:, None]


def labels_for(scorer: Any, labels: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
    """Class indices, or one-hot rows for a loss or metric that takes those.

    It says so in an attribute `takes_one_hot`. Keras's own have none, so their names must tell.
    """
    name = getattr(scorer, "__name__", type(scorer).__name__).lower()
    by_name = "sparse" not in name and ("categorical" in name or name in ("f1score", "fbetascore"))
    if getattr(scorer, "takes_one_hot", by_name):
        return tf.one_hot(labels, scores.shape[-1], dtype=scores.dtype)
    return labels


@keras.saving.register_keras_serializable("keras_treenlp")
class NodeLoss(keras.losses.Loss):
    """A Keras loss, summed over the labelled nodes and divided by the number of trees.

    A mean over nodes would make a tree's share of the gradient depend on the rest of its batch.
    Labels are ragged `[tree, (node)]` class indices, with -1 for none.

    Args:
        loss: A sparse or a categorical loss, by name, function or object.
    """

    def __init__(self, loss: Any = "sparse_categorical_crossentropy", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.loss = keras.losses.get(loss)

    def __call__(
        self, y_true: tf.RaggedTensor, y_pred: tf.RaggedTensor, sample_weight: Any = None
    ) -> tf.Tensor:
        losses = self._of_nodes(getattr(self.loss, "call", self.loss), y_true, y_pred)
        total = tf.reduce_sum(losses * weights_per_node(y_true, sample_weight, losses.dtype))
        # As every Keras loss, it expects gradients to be summed over the replicas.
        return total / tf.cast(y_true.nrows() * count_replicas(), total.dtype)

    def _of_nodes(self, loss: Any, y_true: tf.RaggedTensor, y_pred: tf.RaggedTensor) -> tf.Tensor:
        labels = labels_for(self.loss, tf.maximum(y_true.values, 0), y_pred.values)
        return loss(labels, y_pred.values)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "loss": keras.losses.serialize(self.loss)}


@keras.saving.register_keras_serializable("keras_treenlp")
class RowLoss(NodeLoss):
    """As `NodeLoss`, for targets `[tree, (node), width]` with NaN for none. It sums over a row.

    Args:
        loss: One that takes the mean over a row, as those of Keras do.
        unit: Targets and predictions are divided by it first.
    """

    def __init__(self, loss: Any, unit: float = 1.0, **kwargs: Any) -> None:
        super().__init__(loss, **kwargs)
        self.unit = unit

    def _of_nodes(self, loss: Any, y_true: tf.RaggedTensor, y_pred: tf.RaggedTensor) -> tf.Tensor:
        true, predicted = as_rows(y_true, y_pred)
        if self.unit != 1:  # A division would hide a sigmoid's logits from the loss.
            true, predicted = true / self.unit, predicted / self.unit
        return loss(true, predicted) * true.shape[1]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "unit": self.unit}
