"""Each TensorFlow op that is compiled, with its gradient; and some that must not be."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import activations, ops

import keras_treenlp as tn
from keras_treenlp.native.building import Unsupported
from tests.layers.test_against_reference import CATEGORY_IDS, MIXED, batch_of
from tests.native.cases import Recursion, built_encoder

WIDTH = 6
ACTIVATIONS = [
    *("relu", "relu6", "leaky_relu", "elu", "selu", "celu", "gelu", "silu", "mish", "softplus"),
    *("softsign", "hard_sigmoid", "hard_silu", "hard_tanh", "exponential", "log_sigmoid"),
    *("log_softmax", "softmax", "glu", "tanh_shrink", "squareplus"),
]
# Each takes (rows, 6) and a (6, 6) weight.
GROUPS = {
    "activations": [lambda x, w, name=name: activations.get(name)(3 * x) for name in ACTIVATIONS],
    "arithmetic": [
        lambda x, w: ops.abs(x) ** 1.5 + x**2 - x**3 + 2**x,
        lambda x, w: x[:, :1] ** tf.constant([2.0, 2.0]),
        lambda x, w: ops.log(x * x + 0.1) + ops.log1p(x * x) + ops.expm1(x),
        lambda x, w: ops.sqrt(x * x + 1) * ops.rsqrt(ops.exp(x)) + ops.reciprocal(x * x + 1),
        lambda x, w: ops.sin(x) * ops.cos(w[0]) + ops.erf(x) + tf.math.erfc(x),
        lambda x, w: ops.maximum(x, w[1]) - ops.minimum(x, 0.2) + ops.clip(x, -0.5, 0.5),
        lambda x, w: x * (ops.floor(x) + ops.ceil(x) + ops.sign(x)),
        lambda x, w: tf.math.divide_no_nan(x, tf.nn.relu(x[:, ::-1])) * 1e-3,
        lambda x, w: tf.add_n([x, -x * w[2], tf.math.squared_difference(x, w[3])]),
        lambda x, w: tf.where(
            (x > 0) & ~(x >= 1) | (x <= -1), x, tf.zeros_like(x) + tf.ones_like(x)
        ),
        lambda x, w: x * tf.cast(tf.not_equal(tf.sign(x), 1), x.dtype),
        lambda x, w: tf.math.l2_normalize(x, 1) + ops.norm(x + 3, axis=1, keepdims=True),
        lambda x, w: tf.clip_by_norm(x, 2.0, axes=[1]) @ w / tf.norm(w),
        lambda x, w: ops.var(x, axis=1) + ops.min(x, axis=1) + ops.logsumexp(x, axis=1),
        lambda x, w: activations.gelu(x, approximate=True),
    ],
    "shapes": [
        lambda x, w: tf.transpose(tf.reshape(x, (-1, 2, 3)), (0, 2, 1)),
        lambda x, w: tf.reshape(tf.reshape(x, (-1, 3)) @ w[:3], (tf.shape(x)[0], -1)),
        lambda x, w: tf.transpose(w @ tf.transpose(x)),
        lambda x, w: tf.reshape(x, (-1, 2, 3))[..., None, 1:][:, -1],
        lambda x, w: tf.tile(x, (1, 2)) * tf.pad(x, [(0, 0), (4, 2)]),
        lambda x, w: x + tf.tile(w[:1], (tf.shape(x)[0], 1)) + tf.zeros((tf.shape(x)[0], 1)),
        lambda x, w: tf.broadcast_to(w[0], tf.shape(x)) * tf.reverse(x, [1]),
        lambda x, w: tf.split(x, [1, -1, 2], axis=1)[1] * tf.slice(x, [0, 2], [-1, 3]),
        lambda x, w: tf.squeeze(tf.stack(tf.unstack(x, axis=1)[::2], 1)[:, None], 1),
        lambda x, w: tf.gather(x, [[5, 0], [0, 2]], axis=1),
        lambda x, w: ops.softmax(ops.stack([x, x @ w]), axis=0)[1],
        lambda x, w: tf.einsum("ij,njk->nik", w[:2, :3], tf.reshape(x, (-1, 3, 2))),
        lambda x, w: tf.einsum("nij->nj", tf.matmul(x[:, :, None], x[:, None, :])),
        lambda x, w: tf.tensordot(x, tf.reshape(w, (6, 2, 3)), 1),
    ],
}


class LeafCell(tn.cells.Cell):
    """A leaf's output is the results of `functions`, side by side."""

    def __init__(self, functions, **kwargs):
        super().__init__(**kwargs)
        self.functions = functions

    def build(self, input_shape):
        self.kernel = self.add_weight((WIDTH, WIDTH))

    def leaf(self, inputs):
        results = [each(inputs, tf.convert_to_tensor(self.kernel)) for each in self.functions]
        flat = [tf.reshape(x, (-1, x.shape[1:].num_elements() or 12)) for x in results]
        return (tf.concat(flat, 1),)

    def compose(self, children, **_):
        return (children[0][0] - children[1][0],)


@pytest.mark.parametrize("group", GROUPS)
def test_ops_match_tensorflow(group):
    encoder = built_encoder(LeafCell(GROUPS[group]), WIDTH)
    Recursion(encoder, WIDTH).check([tn.Tree(token="word")] * 9)


class SegmentCell(tn.cells.Cell):
    """Attention over the children, and the other ops on children and on categories."""

    arity = None

    def build(self, input_shape):
        self.query = self.add_weight((WIDTH, 1))
        self.table = self.add_weight((self.num_categories, WIDTH))

    def leaf(self, inputs):
        return (inputs,)

    def compose(self, children, inputs, categories, training=False):
        (states,), parents, count = children.states, children.parents, tf.shape(inputs)[0]
        scores = states @ self.query
        shares = tf.exp(scores - children.spread(tf.math.segment_max(scores, parents)))
        shares /= ops.take(ops.segment_sum(shares, parents, count), parents, axis=0)
        own = tf.one_hot(categories.own, self.num_categories) @ self.table
        lowest = tf.math.segment_min(
            states + tf.nn.embedding_lookup(1 * self.table, categories.children), parents
        )
        return (children.sum(shares * states) + tf.tanh(own + inputs * lowest),)


def test_ops_on_children_match_tensorflow():
    Recursion(built_encoder(SegmentCell(), WIDTH, len(CATEGORY_IDS)), WIDTH).check(MIXED)


def test_a_sum_of_hundreds_of_terms_compiles():
    outputs, gradient, _ = run_leaves(lambda x, w: tf.add_n([x] * 400), np.ones((2, WIDTH), "f"))
    np.testing.assert_array_equal([outputs, gradient], 400)


def run_leaves(function, vectors):
    recursion = Recursion(built_encoder(LeafCell([function]), WIDTH), WIDTH)
    batch = batch_of([tn.Tree(token="word")] * len(vectors), False)
    return recursion.natively(batch, vectors, np.ones((len(vectors), recursion.encoder.units), "f"))


def test_functions_are_exact_over_the_whole_range_and_pass_nan_on():
    sizes = np.geomspace(1e-30, 1e30, 297)
    x = np.float32([*sizes, *-sizes, 0, 88, -87, np.inf, -np.inf, np.nan]).reshape(-1, WIDTH)
    functions = tf.exp, tf.math.expm1, tf.math.log, tf.tanh, tf.sigmoid, tf.nn.relu
    found = run_leaves(lambda x, w: tf.concat([each(x) for each in functions], 1), x)[0]
    with np.errstate(all="ignore"):
        x = x.astype(float)
        expected = np.exp(x), np.expm1(x), np.log(x), np.tanh(x), 1 / (1 + np.exp(-x)), x.clip(0)
        np.testing.assert_allclose(found, np.hstack(expected).astype("f"), rtol=2e-6, atol=1e-37)


def test_small_results_of_log1p_and_softplus_keep_their_digits():
    sizes = np.geomspace(1e-30, 80, 148)
    x = np.float32([*sizes, *-sizes, 0, -1, np.inf, np.nan]).reshape(-1, WIDTH)
    found = run_leaves(lambda x, w: tf.concat([tf.math.log1p(x), tf.nn.softplus(x)], 1), x)[0]
    with np.errstate(all="ignore"):
        expected = np.log1p(x.astype(float)), np.logaddexp(x.astype(float), 0)
    np.testing.assert_allclose(found, np.hstack(expected), rtol=2e-6)


def test_a_gradient_of_zero_stays_zero_where_a_slope_is_infinite():
    def guarded(x, w):
        squashed = x * ops.norm(x, axis=1, keepdims=True)
        return squashed + tf.where(x > 0, tf.sqrt(x) + tf.math.rsqrt(x) + ops.reciprocal(x), x)

    np.testing.assert_array_equal(run_leaves(guarded, np.zeros((2, WIDTH), "f"))[1], 1)


@pytest.mark.parametrize("training", [True, False])
def test_a_layer_that_is_not_given_training_inherits_it(training):
    dropout = keras.layers.Dropout(0.5)
    program = built_encoder(LeafCell([lambda x, w: dropout(x)]), WIDTH).program(False, training)
    assert program.is_random() == training


def test_random_draws_have_their_distribution_and_the_gradient_sees_the_same():
    def noisy(x, w):
        shape = tf.shape(x)
        return tf.concat([x * tf.random.uniform(shape), x * tf.random.normal(shape)], 1)

    outputs, gradient, _ = run_leaves(noisy, np.ones((2000, WIDTH), "f"))
    uniform, normal = np.hsplit(outputs.numpy(), 2)
    moments = [uniform.mean(), uniform.var(), normal.mean(), normal.var()]
    np.testing.assert_allclose(moments, [1 / 2, 1 / 12, 0, 1], atol=0.03)
    assert np.abs(np.corrcoef(outputs, rowvar=False) - np.eye(2 * WIDTH)).max() < 0.1
    np.testing.assert_allclose(gradient, uniform + normal, atol=1e-5)


@tf.custom_gradient
def reversed_gradient(x):
    return tf.identity(x), lambda gradient: -gradient


@tf.custom_gradient
def straight_through_gate(x, gate):
    return x * tf.sigmoid(gate), lambda gradient: (gradient, gradient)


OUTSIDE = tf.Variable(2.0)
METRIC = keras.metrics.Sum()


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x, w: x - tf.reduce_mean(x, axis=0), "across the nodes"),
        (lambda x, w: x / tf.cast(tf.shape(x)[0], x.dtype), "number of nodes"),
        (lambda x, w: tf.matmul(x, x, transpose_b=True) @ x, "across the nodes"),
        (lambda x, w: x[::-1], "across the nodes"),
        (lambda x, w: tf.reshape(tf.transpose(x), (-1, WIDTH)), "across the nodes"),
        (lambda x, w: tf.compat.v1.where(x[:, 0] > 0, x, -x), "whole rows"),
        (lambda x, w: tf.math.lgamma(x), "the op Lgamma"),
        (lambda x, w: reversed_gradient(x), "custom gradient"),
        (lambda x, w: straight_through_gate(x, x @ w), "custom gradient"),
        (lambda x, w: (METRIC.update_state(x), x)[1], "changes a variable"),
        (lambda x, w: x * OUTSIDE, "not a weight of its own"),
        (lambda x, w: tf.cast(tf.cast(x, tf.float64), tf.float32), "float64"),
        (lambda x, w: x * keras.random.uniform((WIDTH,), seed=1), "share one of its random draws"),
        (lambda x, w: (tf.debugging.assert_less(x, 9.0), x)[1], "the op All"),
        (lambda x, w: (tf.print("here"), x)[1], "prints"),
    ],
)
def test_what_cannot_be_compiled_is_named(function, reason):
    with pytest.raises(Unsupported, match=f"`LeafCell.leaf` cannot be compiled: .*{reason}"):
        built_encoder(LeafCell([function]), WIDTH).program(has_categories=False, training=True)
