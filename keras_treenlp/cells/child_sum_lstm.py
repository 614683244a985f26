"""The Child-Sum Tree-LSTM of Tai et al. (2015)."""

import tensorflow as tf

from keras_treenlp.cells.cell import Categories, Children, Shape, State
from keras_treenlp.cells.gated import GatedCell
from keras_treenlp.cells.parts import add_category_bias, affine, gate_bias, with_category_bias


class ChildSumLSTMCell(GatedCell):
    """An LSTM over any number of children, in any order. See `GatedCell` for the arguments.

    ```text
    o, i, u, f = x @ input_kernel + bias        (x is the node's own word, or zero)
    o, i, u   += sum(h_k) @ kernel              (k runs over the children)
    c = sigmoid(i) * tanh(u) + sum(sigmoid(f + h_k @ forget_kernel) * c_k)
    h = sigmoid(o) * tanh(c)
    ```
    """

    arity = None

    def build(self, input_shape: Shape) -> None:
        units = self.units
        self.input_kernel = self.add_weight(
            name="input_kernel", shape=(input_shape[-1], 4 * units), initializer=self.glorot
        )
        self.kernel = self.add_weight(
            name="kernel", shape=(units, 3 * units), initializer=self.glorot
        )
        self.forget_kernel = self.add_weight(
            name="forget_kernel", shape=(units, units), initializer=self.glorot
        )
        self.bias = self.add_weight(
            name="bias", shape=(4 * units,), initializer=gate_bias(units, 0, 0, 0, self.forget_bias)
        )
        self.category_bias = add_category_bias(self, 4 * units)

    def leaf(self, inputs: tf.Tensor) -> State:
        gates = affine(inputs, self.input_kernel, self.bias)
        o, i, u, _ = tf.split(gates, 4, axis=1)
        return self.gate(o, i, u)

    def compose(
        self,
        children: Children,
        inputs: tf.Tensor | None = None,
        categories: Categories | None = None,
        training: bool = False,
    ) -> State:
        child_h, child_c = children.states  # (children, units) each
        own = affine(inputs, self.input_kernel, self.bias)  # (nodes, 4 * units)
        own = with_category_bias(own, self.category_bias, categories)
        gates, f = tf.split(own, [3 * self.units, self.units], axis=1)
        o, i, u = tf.split(gates + tf.matmul(children.sum(child_h), self.kernel), 3, axis=1)
        forget = tf.sigmoid(children.spread(f) + tf.matmul(child_h, self.forget_kernel))
        return self.gate(o, i, u, children.sum(forget * child_c))
