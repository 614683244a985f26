"""Metrics of pair models and taggers, over all batches rather than as a mean of batches."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.compat.keras_internals import set_direction
from keras_treenlp.data.spans import true_and_predicted_spans
from keras_treenlp.training.metrics import TreeMetric


@keras.saving.register_keras_serializable("keras_treenlp")
class Pearson(keras.metrics.Metric):
    """Pearson's r between true and predicted scores; 0 if either is constant."""

    def __init__(self, name: str = "pearson", dtype: Any = None) -> None:
        super().__init__(name=name, dtype=dtype)
        set_direction(self, "up")
        self.moments = self.add_variable((3, 3), "zeros", dtype="float64", name="moments")

    def update_state(self, y_true: tf.Tensor, y_pred: tf.Tensor, sample_weight: Any = None) -> None:
        x, y = (tf.cast(tf.reshape(scores, [-1]), tf.float64) for scores in (y_true, y_pred))
        terms = weighted = tf.stack([tf.ones_like(x), x, y])
        if sample_weight is not None:
            weighted *= tf.cast(tf.reshape(sample_weight, [-1]), tf.float64)
        self.moments.value.assign_add(tf.matmul(weighted, terms, transpose_b=True))

    def result(self) -> tf.Tensor:
        means = tf.math.divide_no_nan(self.moments.value, self.moments.value[0, 0])
        covariance = means[1:, 1:] - means[1:, :1] * means[:1, 1:]
        spread = tf.sqrt(tf.maximum(covariance[0, 0] * covariance[1, 1], 0))
        return tf.math.divide_no_nan(covariance[0, 1], spread)


@keras.saving.register_keras_serializable("keras_treenlp")
class Perplexity(keras.metrics.Metric):
    """`exp(-mean(y_pred))`, for the ragged log-probabilities of the words of some texts."""

    def __init__(self, name: str = "perplexity", dtype: Any = None) -> None:
        super().__init__(name=name, dtype=dtype)
        set_direction(self, "down")
        self.sums = self.add_variable((2,), "zeros", dtype="float64", name="sums")

    def update_state(self, y_true: Any, y_pred: tf.RaggedTensor, sample_weight: Any = None) -> None:
        scores = tf.cast(y_pred.values, tf.float64)
        self.sums.value.assign_add(tf.reduce_sum([scores, tf.ones_like(scores)], axis=1))

    def result(self) -> tf.Tensor:
        return tf.exp(-tf.math.divide_no_nan(self.sums.value[0], self.sums.value[1]))


@keras.saving.register_keras_serializable("keras_treenlp")
class SpanF1(TreeMetric):
    """The F1 of spans whose ends and kind are both right. It takes no weights.

    Args:
        tags: The tag of each class. The index after the last stands for any other tag.
    """

    def __init__(self, tags: Sequence[str], name: str = "span_f1", dtype: Any = None) -> None:
        super().__init__(name=name, dtype=dtype)
        self.tags = list(tags)
        self.counts = self.add_variable((2,), "zeros", dtype="float64", name="counts")

    def update_state(
        self, y_true: tf.RaggedTensor, y_pred: tf.RaggedTensor, sample_weight: Any = None
    ) -> None:
        arrays = [y_true.values, tf.argmax(y_pred.values, 1), y_true.row_splits]
        counts = tf.numpy_function(self._count_spans, arrays, tf.float64, stateful=False)
        self.counts.value.assign_add(tf.reshape(counts, [2]))

    def _count_spans(self, true: np.ndarray, guessed: np.ndarray, splits: np.ndarray) -> np.ndarray:
        names: list[Any] = [*self.tags, "I-(unseen)", None]
        counts = np.zeros(2)
        for start, stop in pairwise(splits):
            tags = ([names[index] for index in ids[start:stop]] for ids in (true, guessed))
            wanted, found = true_and_predicted_spans(*tags)
            counts += 2 * len(wanted & found), len(wanted) + len(found)
        return counts

    def result(self) -> tf.Tensor:
        return tf.math.divide_no_nan(*tf.unstack(tf.convert_to_tensor(self.counts)))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "tags": list(self.tags)}
