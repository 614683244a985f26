"""The binary Tree-LSTM of Tai et al. (2015)."""

import tensorflow as tf

from keras_treenlp.cells.cell import Categories, Shape, State
from keras_treenlp.cells.gated import GatedCell
from keras_treenlp.cells.parts import add_category_bias, affine, gate_bias, with_category_bias


class TreeLSTMCell(GatedCell):
    """An LSTM with two children and a forget gate for each. See `GatedCell` for the arguments.

    ```text
    o, i, f_left, f_right, u = [h_left; h_right] @ kernel + bias
    c = sigmoid(i) * tanh(u) + sigmoid(f_left) * c_left + sigmoid(f_right) * c_right
    h = sigmoid(o) * tanh(c)
    ```

    A leaf has `o, i, u = x @ leaf_kernel + leaf_bias` and nothing to forget.
    """

    def build(self, input_shape: Shape) -> None:
        units = self.units
        self.leaf_kernel = self.add_weight(
            name="leaf_kernel", shape=(input_shape[-1], 3 * units), initializer=self.glorot
        )
        self.leaf_bias = self.add_weight(name="leaf_bias", shape=(3 * units,), initializer="zeros")
        self.kernel = self.add_weight(
            name="kernel", shape=(2 * units, 5 * units), initializer=self.glorot
        )
        self.bias = self.add_weight(
            name="bias",
            shape=(5 * units,),
            initializer=gate_bias(units, 0, 0, self.forget_bias, self.forget_bias, 0),
        )
        self.category_bias = add_category_bias(self, 5 * units)

    def leaf(self, inputs: tf.Tensor) -> State:
        gates = affine(inputs, self.leaf_kernel, self.leaf_bias)
        return self.gate(*tf.split(gates, 3, axis=1))

    def compose(
        self,
        children: tuple[State, State],
        inputs: tf.Tensor | None = None,
        categories: Categories | None = None,
        training: bool = False,
    ) -> State:
        (h_left, c_left), (h_right, c_right) = children  # (nodes, units) each
        gates = affine(tf.concat([h_left, h_right], axis=1), self.kernel, self.bias)
        gates = with_category_bias(gates, self.category_bias, categories)
        o, i, f_left, f_right, u = tf.split(gates, 5, axis=1)
        return self.gate(o, i, u, tf.sigmoid(f_left) * c_left + tf.sigmoid(f_right) * c_right)
