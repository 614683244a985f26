"""A softmax over a vocabulary, whose cost in training does not grow with the vocabulary."""

import math
from typing import Any

import keras
import tensorflow as tf

_FREQUENT, _SAMPLED = 512, 512
_LOGITS_AT_ONCE, _FEWEST_ROWS = 2**21, 32


class WordSoftmax(keras.layers.Layer):
    """`P(word | context) = softmax([context, 1] @ words.T)`, with one more row for the end.

    `words` is the embedding's table, with the frequent words first and each word's bias in the
    last column. It is passed in, since a saved file must hold it only once.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.seed_generator = keras.random.SeedGenerator()

    def build(self, input_shape: tuple[None, int]) -> None:
        self.end = self.add_weight(
            name="end", shape=(1, input_shape[-1] + 1), initializer="zeros", autocast=False
        )

    def exact(self, contexts: tf.Tensor, targets: tf.Tensor, words: tf.Variable) -> tf.Tensor:
        """The log-probability of each of `targets`, in which `len(words)` is the end of a text.

        It takes a few contexts at a time, so that their logits never need much memory.
        """
        contexts, table = _with_ones(contexts), tf.concat([words, self.end.value], axis=0)
        rows = max(_LOGITS_AT_ONCE // table.shape[0], _FEWEST_ROWS)

        def score_part(first: tf.Tensor, done: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            logits = tf.matmul(contexts[first : first + rows], table, transpose_b=True)
            scores = _log_softmax_at(targets[first : first + rows], logits)
            return first + rows, done.write(first // rows, scores)

        parts = -(-tf.size(targets) // rows)
        empty = tf.TensorArray(table.dtype, parts, element_shape=[None], infer_shape=False)
        _, done = tf.while_loop(
            lambda first, _: first < tf.size(targets), score_part, (0, empty), parallel_iterations=1
        )
        return done.concat()

    def sampled(self, contexts: tf.Tensor, targets: tf.Tensor, words: tf.Variable) -> tf.Tensor:
        """Estimates `exact` from the target, the frequent words and a sample of the others."""
        contexts, end = _with_ones(contexts), words.shape[0]
        rivals, log_draws = self._draw_rivals(end)
        table = tf.concat([tf.gather(words, rivals), self.end.value], axis=0)
        logits = tf.matmul(contexts, table, transpose_b=True)
        # A word that is drawn once in n steps stands for n words.
        logits -= tf.cast(tf.pad(log_draws, [[0, 1]]), logits.dtype)
        is_target = tf.equal(targets[:, None], tf.concat([rivals, [end]], axis=0))
        logits = tf.where(is_target, logits.dtype.min, logits)
        own_rows = tf.gather(words, tf.minimum(targets, end - 1))
        own_rows = tf.where(tf.equal(targets, end)[:, None], self.end.value, own_rows)
        own = tf.reduce_sum(contexts * own_rows, axis=1, keepdims=True)
        return _log_softmax_at(tf.zeros_like(targets), tf.concat([own, logits], axis=1))

    def _draw_rivals(self, size: int) -> tuple[tf.Tensor, tf.Tensor]:
        """Rows below `size`, and the logarithm of how often each is expected in one draw."""
        if size <= _FREQUENT + _SAMPLED:
            return tf.range(size), tf.zeros([size])
        # Even steps along the logarithm of the rank follow Zipf's law.
        step = math.log(size / _FREQUENT) / _SAMPLED
        offset = keras.random.uniform((), dtype="float64", seed=self.seed_generator)
        places = step * (tf.range(_SAMPLED, dtype=tf.float64) + offset)
        rare = tf.minimum(tf.floor(_FREQUENT * tf.exp(places)), size - 1)
        log_draws = tf.math.log(tf.math.log1p(1 / rare) / step)
        rivals = tf.concat([tf.range(_FREQUENT), tf.cast(rare, tf.int32)], axis=0)
        return rivals, tf.pad(log_draws, [[_FREQUENT, 0]])


def _with_ones(contexts: tf.Tensor) -> tf.Tensor:
    return tf.pad(contexts, [[0, 0], [0, 1]], constant_values=1)


def _log_softmax_at(columns: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    return -tf.nn.sparse_softmax_cross_entropy_with_logits(columns, logits)
