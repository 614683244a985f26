"""The contract of the layers that see a node's words and not its structure."""

import abc

import keras
import tensorflow as tf

from keras_treenlp.engine.forest import Forest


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
