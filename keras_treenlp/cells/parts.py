"""Pieces that several cells are made of."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.cells.cell import Categories, Cell


def affine(inputs: tf.Tensor, kernel: keras.Variable, bias: keras.Variable) -> tf.Tensor:
    """`inputs @ kernel + bias`.

    The shape check keeps the two ops apart. Fused, oneDNN would compile a new kernel for each
    number of rows, at about a millisecond each.
    """
    return tf.ensure_shape(tf.matmul(inputs, kernel), [None, kernel.shape[1]]) + bias


def add_category_bias(cell: Cell, width: int) -> keras.Variable | None:
    """A learnt offset of the pre-activations for each category, if there are categories."""
    if not cell.num_categories:
        return None
    return cell.add_weight(
        name="category_bias", shape=(cell.num_categories, width), initializer="zeros"
    )


def with_category_bias(
    total: tf.Tensor, table: keras.Variable | None, categories: Categories | None
) -> tf.Tensor:
    if table is None or categories is None:
        return total
    return total + tf.gather(tf.convert_to_tensor(table), categories.own)


def gate_bias(units: int, *values: float) -> Callable[..., tf.Tensor]:
    """An initializer that gives each block of `units` columns its own value."""

    def initialize(shape: Any, dtype: Any = None) -> tf.Tensor:
        return tf.repeat(tf.constant(values, dtype), units)

    return initialize
