"""The native traversal's outputs and gradients, against plain recursion on random forests."""

import random

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st
from keras import ops

from keras_treenlp import cells
from keras_treenlp.cells.cell import CELLS as KINDS
from tests import custom_cells
from tests.layers.test_against_reference import CATEGORY_IDS, MIXED, batch_of
from tests.native.cases import CELLS, Recursion, built_encoder, random_trees
from tests.strategies import any_trees, binary_trees, dependency_trees, forests

USERS = [
    custom_cells.MatrixStateCell,
    custom_cells.CategoryReadingCell,
    custom_cells.KerasLayersCell,
]


@pytest.fixture(scope="module", params=[*map(KINDS.get, CELLS), *USERS], ids=lambda k: k.__name__)
def recursion(request):
    kind = request.param
    count = 0 if kind in (cells.TreeRNNCell, custom_cells.MatrixStateCell) else len(CATEGORY_IDS)
    return Recursion(built_encoder(kind(5), 3, count), 3)


@settings(max_examples=10)
@given(trees=forests(any_trees() | binary_trees() | dependency_trees(), 3))
@example(trees=MIXED)
def test_a_cell_matches_recursion(recursion, trees):
    recursion.check(trees)


@pytest.mark.parametrize(("width", "units"), [(1, 1), (17, 9), (33, 67)])
def test_widths_that_fill_no_vector_and_more_rows_than_a_tile(width, units):
    encoder = built_encoder(cells.TreeLSTMCell(units), width)
    Recursion(encoder, width).check(random_trees(12, random.Random(units)))


class WideCell(cells.Cell):
    """Multiplies one child alone, and by a transposed matrix."""

    def build(self, input_shape):
        self.kernel = self.add_weight((self.units, self.units))

    def leaf(self, inputs):
        return (inputs,)

    def compose(self, children, **_):
        (left,), (right,) = children
        return (tf.tanh(tf.matmul(right, self.kernel, transpose_b=True) / 4 + left),)


def test_products_of_a_single_wide_child():
    Recursion(built_encoder(WideCell(64), 64), 64).check(MIXED)


def test_the_nodes_of_a_tree_may_come_in_any_order():
    recursion = Recursion(built_encoder(cells.ChildSumLSTMCell(4), 3), 3)
    batch, probe = batch_of(MIXED[:1], False), np.ones((9, 4), np.float32)
    vectors = np.random.default_rng(0).normal(size=(9, 3)).astype(np.float32)
    backwards = {key: value[:, ::-1] for key, value in batch.items()}
    parents = backwards["parents"].values
    backwards["parents"] = backwards["parents"].with_values(tf.where(parents < 0, -1, 8 - parents))
    expected = recursion.natively(batch, vectors, probe)[0]
    found = recursion.natively(backwards, vectors[::-1], probe)[0]
    np.testing.assert_allclose(found[::-1], expected, atol=1e-6)


# Each maps two (rows, units) tensors and a (units, units) weight to another such tensor.
STEPS = [
    lambda a, b, w: a + b,
    lambda a, b, w: a * b - w[0],
    lambda a, b, w: a / (2 + ops.square(b)),
    lambda a, b, w: ops.tanh(a @ w),
    lambda a, b, w: tf.matmul(a, w, transpose_b=True) * ops.sigmoid(b),
    lambda a, b, w: a @ ops.tanh(w @ ops.transpose(w)),
    lambda a, b, w: ops.softmax(a) * b,
    lambda a, b, w: a - ops.mean(b, axis=1, keepdims=True),
    lambda a, b, w: a * tf.reduce_max(ops.tanh(b + w[-1]), axis=-1, keepdims=True),
    lambda a, b, w: ops.concatenate([a, b], 1)[:, 1 : a.shape[1] + 1],
    lambda a, b, w: ops.sum(ops.stack([a, b, a * b]), axis=0) / 3,
    lambda a, b, w: ops.einsum("ni,nj,ij->nj", a, ops.tanh(b), w),
    lambda a, b, w: ops.sum(ops.transpose(ops.tanh(a[:, :, None] * b[:, None] + w), (0, 2, 1)), 2),
    lambda a, b, w: ops.where(a > 0.1, b, ops.softplus(a)),
    lambda a, b, w: a[:, ::-1] + ops.stop_gradient(b),
]


class RandomCell(cells.Cell):
    """Each step makes a value from two earlier ones. The last two are the state."""

    def __init__(self, units, steps=(), arity=2, **kwargs):
        super().__init__(units, **kwargs)
        self.steps, self.arity = steps, arity

    def build(self, input_shape):
        self.entry = self.add_weight((input_shape[-1], self.units))
        self.kernels = [self.add_weight((self.units, self.units)) for _ in range(2)]

    def run(self, values):
        for number, (kind, first, second) in enumerate(self.steps):
            kernel = ops.convert_to_tensor(self.kernels[number % 2])
            values.append(
                STEPS[kind](values[first % len(values)], values[second % len(values)], kernel)
            )
        return ops.tanh(values[-1]), ops.tanh(values[-2])

    def leaf(self, inputs):
        return self.run([inputs @ self.entry])

    def compose(self, children, inputs=None, **_):
        if self.arity == 2:
            return self.run([*children[0], *children[1]])
        own = inputs @ self.entry
        first, second = self.run([*children.states, children.spread(own)])
        return children.sum(first) / 2 + own, tf.math.segment_mean(second, children.parents)


@settings(max_examples=12)
@given(
    units=st.sampled_from([1, 2, 3, 8, 11, 19]),
    steps=st.lists(
        st.tuples(st.sampled_from(range(len(STEPS))), st.integers(-2, 9), st.integers(-2, 9)),
        min_size=2,
        max_size=7,
    ),
    arity=st.sampled_from([2, None]),
)
def test_a_random_cell_matches_recursion(units, steps, arity):
    keras.utils.set_random_seed(0)
    Recursion(built_encoder(RandomCell(units, steps, arity), 3), 3).check(MIXED)
