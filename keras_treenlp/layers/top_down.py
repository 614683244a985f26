"""The layer that tells each node what surrounds it."""

from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.cells.cell import Shape
from keras_treenlp.cells.parts import affine
from keras_treenlp.engine.descent import descend
from keras_treenlp.engine.forest import Forest, read_forest, word_places
from keras_treenlp.layers.encoder import on_trees, with_trees
from keras_treenlp.layers.padding import without_padding


@keras.saving.register_keras_serializable("keras_treenlp")
class TopDown(keras.layers.Layer):
    """Adds to each node's vector what surrounds it, from the root down, on trees of any arity.

    ```text
    g, u = [h, later] @ input_kernel + v_parent @ kernel + bias
    v = h + sigmoid(g) * tanh(u)                                 (at a root, v = h)
    ```

    `later` is 1 if the node's word comes after its parent's, and else -1. For a node without a
    word, the first word beneath it counts. The weights start at zero, so a new layer changes
    nothing.

    The input is the output of a `TreeEncoder`, or a dict as that layer takes, with each node's
    `h` in `vectors`. The output has the same shape, `[tree, (node), units]`.

    Example:
        phrases = tn.layers.TreeEncoder(tn.cells.ChildSumLSTMCell(50))(nodes)
        in_context = tn.layers.TopDown()(phrases)
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False  # XLA would compile again for every batch.

    def build(self, input_shape: Mapping[str, Shape] | Shape) -> None:
        shape = input_shape.get("vectors") if isinstance(input_shape, Mapping) else input_shape
        if shape is None or (units := shape[-1]) is None:
            raise ValueError(f"The input needs `vectors` of a fixed width. Received: {input_shape}")
        self.input_kernel = self.add_weight(
            name="input_kernel", shape=(units + 1, 2 * units), initializer="zeros"
        )
        self.kernel = self.add_weight(name="kernel", shape=(units, 2 * units), initializer="zeros")
        self.bias = self.add_weight(name="bias", shape=(2 * units,), initializer="zeros")

    def call(
        self, inputs: Mapping[str, tf.RaggedTensor] | tf.RaggedTensor, training: bool = False
    ) -> tf.RaggedTensor:
        inputs = without_padding(inputs if isinstance(inputs, Mapping) else with_trees(inputs))
        forest = read_forest(inputs, "vectors", "has_token")
        vectors = tf.cast(inputs["vectors"].flat_values, self.compute_dtype)
        return on_trees(self.spread(forest, vectors, bool(training)), inputs)

    def spread(self, forest: Forest, vectors: tf.Tensor, training: bool) -> tf.Tensor:
        """As `call`, for the (nodes, units) of a batch laid end to end."""
        later = tf.cast(tf.where(_comes_later(forest), 1, -1), vectors.dtype)
        own = tf.concat([vectors, later[:, None]], axis=1)
        gates = affine(own, self.input_kernel, self.bias)
        return descend(forest.parents, vectors, gates, tf.convert_to_tensor(self.kernel), training)

    def compute_output_spec(self, inputs: Any, training: bool = False) -> keras.KerasTensor:
        batch, *_, units = (inputs["vectors"] if isinstance(inputs, Mapping) else inputs).shape
        return keras.KerasTensor((batch, None, units), self.compute_dtype, ragged=True)


def _comes_later(forest: Forest) -> tf.Tensor:
    places = word_places(forest)
    return places > tf.gather(places, tf.maximum(forest.parents, 0))
