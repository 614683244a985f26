"""A head whose target for a node is a row of numbers."""

import abc
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.errors import InputError
from keras_treenlp.models.class_labels import NO_LABEL, ClassWeight
from keras_treenlp.models.heads import Batch
from keras_treenlp.models.node_head import (
    ArrayNodes,
    PhraseHead,
    TensorNodes,
    check_roots_come_first,
    of_each_node,
)
from keras_treenlp.native.building import Value
from keras_treenlp.training.losses import RowLoss, weights_per_node
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.training.root_metrics import OverRoots, RootMetric


class RowHead(PhraseHead):
    """Targets are `[tree, (node), width]`, with NaN where a node has no label.

    Attributes:
        default_loss: The one that `native_losses` writes.
    """

    default_loss: Any

    def __init__(self, recipe: Recipe, dtype: str) -> None:
        super().__init__(recipe, dtype)
        self.refuse_class_weight(None if recipe.class_weight == "none" else recipe.class_weight)
        if recipe.binary:
            raise InputError(f"`binary` is for the task classify, and not for {recipe.task}.")

    @abc.abstractmethod
    def native_losses(self, logits: Value, targets: Value) -> Value:
        """The default loss of each node."""

    @abc.abstractmethod
    def read_labels(self, labels: tf.Tensor) -> tf.Tensor:
        """As `numbers`, in a graph."""

    def refuse_class_weight(self, class_weight: ClassWeight) -> None:
        if class_weight is not None:
            raise InputError(
                f"`class_weight` is for the task classify, and not for {self.recipe.task}. "
                "Leave it out."
            )

    def on_roots(self, labels: tf.Tensor, parents: tf.RaggedTensor) -> tf.RaggedTensor:
        if labels.dtype == tf.string:
            return of_each_node(tf.reshape(labels, [-1]), parents, "")
        rows = tf.reshape(tf.cast(labels, self.dtype), [-1, self.width])
        return of_each_node(rows, parents, tf.constant(np.nan, self.dtype))

    def encode(
        self, inputs: Any, labels: Batch, weights: Batch | None, class_weight: ClassWeight
    ) -> tuple[Batch, Batch | None]:
        self.refuse_class_weight(class_weight)
        with tf.control_dependencies([check_roots_come_first(inputs["parents"])]):
            rows = self.read_labels(labels.values) if labels.dtype == tf.string else labels.values
            rows = tf.reshape(tf.cast(rows, self.dtype), [-1, self.width])
        return labels.with_values(rows), weights

    def for_loss(
        self, inputs: Any, targets: Batch, weights: Batch | None, training: bool
    ) -> tuple[Batch, Batch | None]:
        rows, flat = targets.values, weights_per_node(targets, weights, self.dtype)
        places = tf.where(tf.math.is_nan(rows[:, 0]), NO_LABEL, tf.range(tf.shape(rows)[0]))
        places, flat = self.loss_terms(places, flat, TensorNodes(inputs["parents"]), training)
        rows = tf.gather(rows, tf.maximum(places, 0))
        return targets.with_values(rows), targets.with_values(flat)

    def array_terms(
        self, rows: np.ndarray, weights: np.ndarray, sizes: np.ndarray, training: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `for_loss`, in NumPy. A node without a target gets the weight 0, and zeros."""
        is_labelled = ~np.isnan(rows[:, 0])
        places = np.where(is_labelled, np.arange(len(rows)), NO_LABEL)
        places, weights = self.loss_terms(
            places, weights * is_labelled, ArrayNodes(sizes), training
        )
        rows = rows[places]
        rows[places < 0] = 0
        return rows, weights

    def loss(self, given: Any) -> Any:
        return given if isinstance(given, RowLoss) else self.row_loss(given or self.default_loss)

    def row_loss(self, loss: Any) -> RowLoss:
        return RowLoss(loss, dtype=self.dtype)

    def adapt_metric(self, metric: Any) -> keras.metrics.Metric:
        return metric if isinstance(metric, RootMetric) else OverRoots(metric)
