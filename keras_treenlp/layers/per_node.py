"""Lets a stock layer work on ragged batches."""

from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.cells.cell import Shape


@keras.saving.register_keras_serializable("keras_treenlp")
class PerNode(keras.layers.Wrapper):
    """Applies a layer such as `Dense` or `Dropout` to each node of `[tree, (node), ...]`."""

    def build(self, input_shape: Shape) -> None:
        super().build((None, *input_shape[2:]))

    def call(self, inputs: tf.RaggedTensor, training: bool = False) -> tf.RaggedTensor:
        if not isinstance(inputs, tf.RaggedTensor):  # a padded input of an exported model
            return self.call(tf.RaggedTensor.from_tensor(inputs), training).to_tensor()
        return inputs.with_values(self.layer(inputs.values, training=training))

    def compute_output_spec(self, inputs: Any, training: bool = False) -> keras.KerasTensor:
        nodes = self.layer(keras.KerasTensor((None, *inputs.shape[2:]), inputs.dtype))
        shape = (inputs.shape[0], None, *nodes.shape[1:])
        return keras.KerasTensor(shape, nodes.dtype, ragged=True)
