"""The contract of the layers that see a node's words and not its structure."""

import abc

import keras
import tensorflow as tf

from keras_treenlp.engine.forest import Forest, check


class Baseline(keras.layers.Layer, abc.ABC):
    """Gives each node features from the words at and beneath it.

    A subclass makes its weights in `build(input_shape)`, where `input_shape[-1]` is the width of
    a word vector, and sets `width` there to that of its features.
    """

    width: int
    counts_words = False
    """Whether a softmax on it is linear in word counts, and so has no use for `units`."""

    @abc.abstractmethod
    def encode(self, forest: Forest, words: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        """Gives (nodes, width). A node that has a word finds it in its one of `rows` of `words`."""


def subtree_sums(parents: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """The sum of the rows of `values` at and beneath each node, in log(depth) rounds.

    After round k, a node's sum covers the 2**k generations from itself down.
    """

    def unfinished(rounds: tf.Tensor, ancestors: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
        return (rounds < 32) & tf.reduce_any(ancestors >= 0)

    def double(rounds: tf.Tensor, ancestors: tf.Tensor, sums: tf.Tensor) -> tuple[tf.Tensor, ...]:
        below = tf.math.unsorted_segment_sum(sums, ancestors, tf.size(parents))
        higher = tf.gather(tf.concat([[-1], ancestors], axis=0), ancestors + 1)
        higher = tf.ensure_shape(higher, parents.shape)
        return rounds + 1, higher, tf.ensure_shape(sums + below, values.shape)

    rounds, _, sums = tf.while_loop(unfinished, double, (0, parents, values), parallel_iterations=1)
    with tf.control_dependencies([check(rounds < 32, "The parents of a tree form a cycle.")]):
        return tf.identity(sums)
