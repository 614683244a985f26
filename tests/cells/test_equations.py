"""Each cell against its equation, written out in NumPy."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy.special import expit as sigmoid

from keras_treenlp import cells
from keras_treenlp.cells.cell import CELLS


def built(cell, width=1, **weights):
    cell.build((None, width))
    for name, value in weights.items():
        getattr(cell, name).assign(np.array(value, "float32"))
    return cell


def state(*values):
    return tuple(tf.constant(value, tf.float32, (1, np.size(value))) for value in values)


def test_rnn_weights_left_and_right_separately():
    cell = built(cells.TreeRNNCell(1), kernel=[[2], [-1]], bias=[0.1])
    assert_allclose(cell.compose((state(0.5), state(0.3))), [[[np.tanh(0.8)]]], rtol=1e-5)


def test_rntn_has_one_slice_per_unit():
    slices = np.random.default_rng(0).normal(size=(2, 4, 4))
    kernel = np.arange(8).reshape(4, 2) / 10
    cell = built(cells.RNTNCell(2), 2, tensor=slices.swapaxes(0, 1), kernel=kernel, bias=[0.1, 0])
    both = np.array([0.1, -0.2, 0.3, 0.4])
    expected = np.tanh([both @ v @ both for v in slices] + both @ kernel + [0.1, 0])
    assert_allclose(cell.compose((state(both[:2]), state(both[2:])))[0], [expected], rtol=1e-5)


def test_tree_lstm_forgets_each_child_by_its_own_gate():
    cell = built(
        cells.TreeLSTMCell(1),
        kernel=[[1, 2, 3, 4, 5], [-1, 0, 1, -2, 0]],
        leaf_kernel=[[1, 2, 3]],
    )
    o, i, f_left, f_right, u = -0.1, 0.2, 0.5 + 1, 0 + 1, 0.5  # forget biases start at 1
    c = sigmoid(i) * np.tanh(u) + sigmoid(f_left) * 0.7 + sigmoid(f_right) * -0.4
    found = cell.compose((state(0.1, 0.7), state(0.2, -0.4)))
    assert_allclose(np.ravel(found), [sigmoid(o) * np.tanh(c), c], rtol=1e-5)

    c = sigmoid(1) * np.tanh(1.5)
    assert_allclose(np.ravel(cell.leaf(*state(0.5))), [sigmoid(0.5) * np.tanh(c), c], rtol=1e-5)


def test_child_sum_lstm_lets_the_word_into_every_gate():
    cell = built(
        cells.ChildSumLSTMCell(1, forget_bias=0),
        input_kernel=[[1, 2, 3, 4]],
        kernel=[[-1, 1, 2]],
        forget_kernel=[[5]],
    )
    h, memory, x = np.array([0.1, 0.2, -0.6]), np.array([0.7, -0.4, 0.2]), 0.25
    states = tuple(tf.constant(part[:, None], tf.float32) for part in (h, memory))
    found = cell.compose(cells.Children(states, tf.constant([0, 0, 0])), inputs=state(x)[0])
    o, i, u = x - h.sum(), 2 * x + h.sum(), 3 * x + 2 * h.sum()
    c = sigmoid(i) * np.tanh(u) + sigmoid(4 * x + 5 * h) @ memory
    assert_allclose(np.ravel(found), [sigmoid(o) * np.tanh(c), c], rtol=1e-5)


@pytest.mark.parametrize(("activation", "gain"), [("tanh", 1), ("sigmoid", 4)])
def test_glorot_is_four_times_wider_for_sigmoid_units(activation, gain):
    cell = built(cells.TreeRNNCell(50, activation, "glorot"), 50)
    assert np.abs(cell.kernel).max() == pytest.approx(gain * np.sqrt(6 / 150), rel=0.02)
    assert not cell.bias.numpy().any()


def test_identity_start_takes_about_the_mean_and_relu_starts_awake():
    cell = built(cells.TreeRNNCell(50, "relu"), 50)
    assert_allclose(cell.kernel, np.tile(np.eye(50), (2, 1)) / 2, atol=0.021)
    assert_allclose(cell.bias, 0.01)


def test_a_subclass_gets_a_name_but_cannot_take_ours():
    class GatedSUMCell(cells.TreeRNNCell):
        pass

    class ImpostorCell(cells.TreeRNNCell, name="rnn"):
        pass

    assert CELLS.pop("gated_sum") is GatedSUMCell
    assert CELLS["rnn"] is cells.TreeRNNCell
