"""The baselines that ignore the order of words."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.cells.cell import Shape
from keras_treenlp.engine.forest import Forest, subtree_sums
from keras_treenlp.layers.baseline import Baseline
from keras_treenlp.layers.upper_layers import upper_layers


@keras.saving.register_keras_serializable("keras_treenlp")
class BagOfWords(Baseline):
    """The sum of the word vectors, so that an output layer is linear in the word counts."""

    counts_words = True

    def build(self, input_shape: Shape) -> None:
        self.width = input_shape[-1] or 0

    def encode(self, forest: Forest, words: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        return _word_sums(forest, words, rows)


@keras.saving.register_keras_serializable("keras_treenlp")
class Feedforward(Baseline):
    """`g(mean of the word vectors @ kernel + bias)`, with `units` outputs and `activation` g.

    With more `hidden_layers`, each further one is as wide, and reads the one below.
    """

    def __init__(
        self,
        units: int,
        activation: str | Callable[[tf.Tensor], tf.Tensor] = "relu",
        hidden_layers: int = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.width = units
        self.hidden = keras.layers.Dense(units, activation, dtype=self.dtype_policy, name="hidden")
        self.upper_layers = upper_layers(self.hidden, hidden_layers)

    @property
    def dense_layers(self) -> list[keras.layers.Dense]:
        return [self.hidden, *self.upper_layers]

    def build(self, input_shape: Shape) -> None:
        self.hidden.build(input_shape)

    def encode(self, forest: Forest, words: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        features = word_means(forest, words, rows)
        for layer in self.dense_layers:
            features = layer(features)
        return features

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "units": self.width,
            "activation": keras.activations.serialize(self.hidden.activation),
            "hidden_layers": len(self.dense_layers),
        }


def word_means(forest: Forest, words: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    counts = subtree_sums(forest.parents, tf.cast(forest.has_token, tf.int32))
    return _word_sums(forest, words, rows) / tf.cast(tf.maximum(counts, 1), words.dtype)[:, None]


def _word_sums(forest: Forest, words: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    own = tf.gather(tf.pad(words, [[1, 0], [0, 0]]), tf.where(forest.has_token, rows + 1, 0))
    return subtree_sums(forest.parents, own)
