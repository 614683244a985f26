"""Cells as users might write them. Each leans on another part of the contract."""

import keras
import tensorflow as tf

from keras_treenlp.cells import Cell


class MatrixStateCell(Cell):
    """Each node has a vector and a matrix, and each child's matrix acts on the other's vector."""

    def build(self, input_shape):
        units = self.units
        self.to_vector = self.add_weight((input_shape[-1], units), name="to_vector")
        self.to_matrix = self.add_weight((input_shape[-1], units, units), name="to_matrix")
        self.kernel = self.add_weight((2 * units, units), name="kernel")
        self.mixer = self.add_weight((units, 2 * units), name="mixer")

    def leaf(self, inputs):
        return tf.matmul(inputs, self.to_vector), tf.einsum("nd,dij->nij", inputs, self.to_matrix)

    def compose(self, children, **_):
        (left, left_matrix), (right, right_matrix) = children
        moved = [tf.linalg.matvec(right_matrix, left), tf.linalg.matvec(left_matrix, right)]
        matrix = tf.matmul(self.mixer, tf.concat([left_matrix, right_matrix], axis=1))
        return tf.tanh(tf.matmul(tf.concat(moved, 1), self.kernel)), tf.tanh(matrix)


class CategoryReadingCell(Cell):
    """Any arity: a child's category scales it, and the node's own category shifts the sum."""

    arity = None
    needs_categories = True

    def build(self, input_shape):
        self.kernel = self.add_weight((input_shape[-1], self.units), name="kernel")
        self.table = self.add_weight((self.num_categories, self.units), name="table")

    def leaf(self, inputs):
        return (tf.tanh(tf.matmul(inputs, self.kernel)),)

    def compose(self, children, inputs=None, categories=None, training=False):
        scaled = children.states[0] * keras.ops.take(self.table, categories.children, axis=0)
        own = tf.matmul(inputs, self.kernel) - tf.gather(self.table.value, categories.own)
        return (tf.tanh(children.sum(scaled) + own),)


class KerasLayersCell(Cell):
    """Made of stock layers, with its own arguments and without `build` or `get_config`."""

    def __init__(self, size, rate=0.0, **kwargs):
        super().__init__(**kwargs)
        self.from_word = keras.layers.Dense(size, "tanh", dtype=self.dtype_policy)
        self.from_children = keras.layers.Dense(size, "tanh", dtype=self.dtype_policy)
        self.norm = keras.layers.LayerNormalization(dtype=self.dtype_policy)
        self.drop = keras.layers.Dropout(rate, dtype=self.dtype_policy)

    def leaf(self, inputs):
        return (self.from_word(inputs),)

    def compose(self, children, inputs=None, categories=None, training=False):
        (left,), (right,) = children
        both = self.drop(keras.ops.concatenate([left, right], axis=-1), training=training)
        return (self.from_children(both) + self.from_children(self.norm(both * both)) / 4,)


class BranchingCell(Cell):
    """Holds control flow, which only TensorFlow's own gradient of the loop can handle."""

    def build(self, input_shape):
        self.to_state = self.add_weight((input_shape[-1], self.units), name="to_state")
        self.kernel = self.add_weight((self.units, self.units), name="kernel")

    def leaf(self, inputs):
        return (tf.matmul(inputs, self.to_state),)

    def compose(self, children, **_):
        (left,), (right,) = children
        left = tf.cond(tf.size(left) >= 0, lambda: 2 * left, lambda: left)
        return (tf.tanh(tf.matmul(left - right, self.kernel)),)
