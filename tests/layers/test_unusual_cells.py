"""Cells that the derived backward pass must hand back to TensorFlow, or refuse."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_treenlp.cells import Cell
from keras_treenlp.layers import TreeEncoder

INPUTS = {
    "parents": tf.ragged.constant([[-1, 0, 0, 2, 2]]),
    "has_token": tf.ragged.constant([[False, True, False, True, True]]),
    "vectors": tf.ragged.constant(np.random.default_rng(0).normal(size=(1, 5, 4)), "float32", 1),
}


class Unusual(Cell):
    def __init__(self, equation, counts=False):
        super().__init__(4)
        self.equation, self.counts = equation, counts

    def build(self, input_shape):
        self.kernel = self.add_weight((4, 4))

    def leaf(self, inputs):
        return (inputs, *[tf.ones_like(inputs, tf.int32)] * self.counts)

    def compose(self, children, **_):
        left, right = children
        counts = [left[1] + right[1]] if self.counts else []
        return (self.equation(self, tf.matmul(left[0], self.kernel), right[0], *counts), *counts)


def correlation(cell, left, right):
    return tf.signal.irfft(tf.math.conj(tf.signal.rfft(left)) * tf.signal.rfft(right))


def mean(cell, left, right, count):
    return (left + right) / tf.cast(count, tf.float32)


def step_of(cell):
    encoder = TreeEncoder(cell, engine="tensorflow")

    def step(training):
        with tf.GradientTape() as tape:
            total = tf.reduce_sum(encoder(INPUTS, training=training).values ** 2)
        return total, tape.gradient(total, cell.kernel.value)

    return tf.function(step, autograph=False)


@pytest.mark.parametrize("equation", [correlation, mean])
def test_complex_numbers_and_integer_states_get_true_gradients(equation):
    step = step_of(Unusual(equation, counts=equation is mean))
    np.testing.assert_allclose(step(True)[1], step(False)[1], rtol=1e-4, atol=1e-5)


def test_the_global_seed_moves_on():
    step = step_of(Unusual(lambda cell, left, right: keras.random.dropout(left + right, 0.5)))
    assert len({float(step(True)[0]) for _ in range(5)}) > 1


def test_a_loss_in_compose_is_refused():
    def penalized(cell, left, right):
        cell.add_loss(tf.reduce_sum(left))
        return left + right

    with pytest.raises(ValueError, match="adds a loss"):
        step_of(Unusual(penalized))(True)


def test_vectors_of_ragged_width_are_refused():
    with pytest.raises(ValueError, match="ragged_rank=1"):
        TreeEncoder(Unusual(mean)).build({"vectors": (1, None, None)})
