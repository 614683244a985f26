"""The Tree RNN."""

import tensorflow as tf

from keras_treenlp.cells.cell import Categories, State
from keras_treenlp.cells.parts import affine, with_category_bias
from keras_treenlp.cells.plain import PlainCell


class TreeRNNCell(PlainCell, name="rnn"):
    """Composes two children: `p = f([left; right] @ kernel + bias)`. See `PlainCell`."""

    def compose(
        self,
        children: tuple[State, State],
        inputs: tf.Tensor | None = None,
        categories: Categories | None = None,
        training: bool = False,
    ) -> State:
        (left,), (right,) = children  # (nodes, units) each
        total = affine(tf.concat([left, right], axis=1), self.kernel, self.bias)
        return (self.activation(with_category_bias(total, self.category_bias, categories)),)
