"""Metrics over the labelled nodes of ragged batches.

Labels are `[tree, (node)]` class indices with -1 for none, predictions are
`[tree, (node), class]`, and each tree's first node is its root.
"""

from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.compat.keras_internals import direction_of, function_of, logits_of, set_direction
from keras_treenlp.training.losses import labels_for, weights_per_node


class TreeMetric(keras.metrics.Metric):
    """Base of the metrics that take ragged batches."""

    roots_only = False
    only_ranks = True

    def __init__(self, dtype: Any = None, name: str | None = None) -> None:
        super().__init__(dtype=dtype, name=name)
        set_direction(self, "up")

    def update_state(
        self, y_true: tf.RaggedTensor, y_pred: tf.RaggedTensor, sample_weight: Any = None
    ) -> None:
        weights = weights_per_node(y_true, sample_weight, self.dtype)
        scores = y_pred.values
        if self.only_ranks:  # The loss reads the logits too, so a step then needs no softmax.
            scores = logits_of(scores)
        nodes = [tf.maximum(tf.cast(y_true.values, tf.int32), 0), scores, weights]
        if self.roots_only:
            nodes = [tf.gather(array, y_true.row_starts()) for array in nodes]
        self._count(*nodes)

    def _count(self, labels: tf.Tensor, scores: tf.Tensor, weights: tf.Tensor) -> None:
        raise NotImplementedError


class _Accuracy(TreeMetric):
    def __init__(self, name: str, dtype: Any = None) -> None:
        super().__init__(name=name, dtype=dtype)
        # float32 would stop counting at 16 million nodes.
        self.counts = self.add_variable((2,), "zeros", dtype="float64", name="counts")

    def _count(self, labels: tf.Tensor, scores: tf.Tensor, weights: tf.Tensor) -> None:
        right = tf.cast(tf.equal(labels, tf.argmax(scores, 1, tf.int32)), weights.dtype)
        counts = tf.stack([tf.reduce_sum(weights * right), tf.reduce_sum(weights)])
        self.counts.value.assign_add(tf.cast(counts, tf.float64))

    def result(self) -> tf.Tensor:
        return tf.math.divide_no_nan(*tf.unstack(tf.convert_to_tensor(self.counts)))


@keras.saving.register_keras_serializable("keras_treenlp")
class NodeAccuracy(_Accuracy):
    """The share of labelled nodes that are classified right."""

    def __init__(self, name: str = "node_accuracy", dtype: Any = None) -> None:
        super().__init__(name, dtype)


@keras.saving.register_keras_serializable("keras_treenlp")
class RootAccuracy(_Accuracy):
    """The share of labelled roots that are classified right."""

    roots_only = True

    def __init__(self, name: str = "root_accuracy", dtype: Any = None) -> None:
        super().__init__(name, dtype)


@keras.saving.register_keras_serializable("keras_treenlp")
class MacroF1(TreeMetric):
    """The mean F1 of the classes that occur as a label or as a prediction."""

    def __init__(
        self, num_classes: int, roots_only: bool = False, name: str | None = None, dtype: Any = None
    ) -> None:
        super().__init__(name=name or f"{'root' if roots_only else 'node'}_macro_f1", dtype=dtype)
        self.num_classes = num_classes
        self.roots_only = roots_only
        self.counts = self.add_variable((3, num_classes), "zeros", dtype="float64", name="counts")

    def _count(self, labels: tf.Tensor, scores: tf.Tensor, weights: tf.Tensor) -> None:
        predicted = tf.argmax(scores, 1, tf.int32)
        right = tf.where(tf.equal(labels, predicted), labels, -1)
        counts = [
            tf.math.unsorted_segment_sum(weights, classes, self.num_classes)
            for classes in (right, labels, predicted)
        ]
        self.counts.value.assign_add(tf.cast(tf.stack(counts), tf.float64))

    def result(self) -> tf.Tensor:
        return mean_f1(tf.convert_to_tensor(self.counts))

    def get_config(self) -> dict[str, Any]:
        own = {"num_classes": self.num_classes, "roots_only": self.roots_only}
        return {**super().get_config(), **own}


def mean_f1(counts: tf.Tensor) -> tf.Tensor:
    """From (3, classes) counts: the right predictions, the labels, and all predictions."""
    right, labelled, predicted = tf.unstack(counts)
    scores = tf.math.divide_no_nan(2 * right, labelled + predicted)
    occurring = tf.math.count_nonzero(labelled + predicted, dtype=tf.float64)
    return tf.math.divide_no_nan(tf.reduce_sum(scores), occurring)


class StockMetric(keras.metrics.Metric):
    """Stands for a metric of Keras, which is given as an object, a function or a name."""

    def __init__(self, metric: Any) -> None:
        name, metric = metric if isinstance(metric, str) else None, keras.metrics.get(metric)
        if not isinstance(metric, keras.metrics.Metric):
            metric = keras.metrics.MeanMetricWrapper(metric, name=name or metric.__name__)
        super().__init__(name=metric.name)
        self.metric = metric
        set_direction(self, direction_of(metric))

    def result(self) -> Any:
        return self.metric.result()

    def reset_state(self) -> None:
        self.metric.reset_state()

    def get_config(self) -> dict[str, Any]:
        return {"metric": keras.metrics.serialize(self.metric)}


@keras.saving.register_keras_serializable("keras_treenlp")
class OverNodes(StockMetric, TreeMetric):
    """Feeds a stock metric the labelled nodes, as if each were an example."""

    only_ranks = False

    def __init__(self, metric: Any) -> None:
        if metric in ("accuracy", "acc"):
            metric = keras.metrics.SparseCategoricalAccuracy(name=metric)
        super().__init__(keras.metrics.get(metric))

    def _count(self, labels: tf.Tensor, scores: tf.Tensor, weights: tf.Tensor) -> None:
        labels = labels_for(function_of(self.metric), labels, scores)
        self.metric.update_state(labels, scores, sample_weight=weights)
