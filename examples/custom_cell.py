"""A new cell. Try it: treenlp check DATA --import custom_cell.py --model gated_mix"""

import tensorflow as tf

import keras_treenlp as tn


class GatedMixCell(tn.cells.Cell):
    def build(self, input_shape):
        self.leaf_kernel = self.add_weight((input_shape[-1], self.units), name="leaf_kernel")
        self.kernel = self.add_weight((2 * self.units, 2 * self.units), name="kernel")

    def leaf(self, inputs):
        return (tf.tanh(inputs @ self.leaf_kernel),)

    def compose(self, children, **_):
        (left,), (right,) = children  # (nodes, units) each
        gate, update = tf.split(tf.concat([left, right], axis=1) @ self.kernel, 2, axis=1)
        return (tf.sigmoid(gate) * tf.tanh(update) + tf.sigmoid(-gate) * (left + right) / 2,)
