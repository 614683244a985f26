import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from numpy.testing import assert_allclose

import keras_treenlp as tn
from keras_treenlp.layers import PerNode, TopDown, TreeEmbedding, TreeEncoder
from tests.strategies import any_trees, forests

UNITS = 3
SPECS = {
    "parents": tf.RaggedTensorSpec([None, None], tf.int32),
    "positions": tf.RaggedTensorSpec([None, None], tf.int32),
    "has_token": tf.RaggedTensorSpec([None, None], tf.bool),
    "vectors": tf.RaggedTensorSpec([None, None, UNITS], tf.float64, ragged_rank=1),
}


@pytest.fixture(scope="module")
def layer():
    layer, generator = TopDown(dtype="float64"), np.random.default_rng(0)
    layer.build((None, None, UNITS))
    layer.set_weights([generator.normal(0, 0.5, weight.shape) for weight in layer.weights])
    return layer


@pytest.fixture(scope="module")
def traced(layer):
    return tf.function(lambda inputs: with_gradients(layer, inputs), [SPECS], autograph=False)


def with_gradients(layer, inputs):
    """The outputs, then the gradients of the sum of their sines."""
    with tf.GradientTape() as tape:
        tape.watch(vectors := inputs["vectors"].values)
        outputs = layer(inputs, training=True).values
        loss = tf.reduce_sum(tf.sin(outputs))
    gradients = tape.gradient(loss, [vectors, *(weight.value for weight in layer.weights)])
    return [outputs, *map(tf.convert_to_tensor, gradients)]


def batch(parents, places):
    """`places` has each node's word position, or None."""
    layout = tf.ragged.constant(parents, tf.int32)
    flat = [place for tree in places for place in tree]
    return {
        "parents": layout,
        "positions": layout.with_values([place or 0 for place in flat]),
        "has_token": layout.with_values([place is not None for place in flat]),
        "vectors": layout.with_values(np.random.default_rng(1).normal(size=(len(flat), UNITS))),
    }


def shuffled(tree):
    """Its parents and places, with the nodes in another order than pre-order."""
    order = np.random.default_rng(2).permutation(len(tree.nodes())).tolist()
    parents, places = tree.parents(), {node: at for at, node in enumerate(tree.token_nodes())}
    moved = [order.index(parents[node]) if node else -1 for node in order]
    return moved, [places.get(node) for node in order]


def by_recursion(parents, places, vectors, input_kernel, kernel, bias):
    def first_word(node):
        own = np.inf if places[node] is None else places[node]
        return min([own, *(first_word(k) for k, parent in enumerate(parents) if parent == node)])

    def place(node):
        return first_word(node) if places[node] is None else places[node]

    def vector(node):
        if (parent := parents[node]) < 0:
            return vectors[node]
        own = np.append(vectors[node], 1 if place(node) > place(parent) else -1)
        gate, update = np.split(own @ input_kernel + vector(parent) @ kernel + bias, 2)
        return vectors[node] + np.tanh(update) / (1 + np.exp(-gate))

    return [vector(node) for node in range(len(parents))]


@given(forests(any_trees()))
def test_outputs_match_plain_recursion_and_gradients_its_differences(layer, traced, trees):
    parents, places = zip(*map(shuffled, trees), strict=True)
    inputs = batch(parents, places)

    def expected(vectors, *weights):
        rows = np.split(vectors, inputs["parents"].row_splits[1:-1])
        each_tree = zip(parents, places, rows, strict=True)
        return np.concatenate([by_recursion(*tree, *weights) for tree in each_tree])

    arrays = [inputs["vectors"].values.numpy(), *layer.get_weights()]
    outputs, *gradients = traced(inputs)
    assert_allclose(outputs, expected(*arrays), atol=1e-12)
    for at, gradient in enumerate(gradients):
        step = np.random.default_rng(at).normal(0, 1e-6, gradient.shape)
        high, low = (
            np.sin(expected(*arrays[:at], arrays[at] + sign * step, *arrays[at + 1 :])).sum()
            for sign in (1, -1)
        )
        assert_allclose(np.sum(gradient * step), (high - low) / 2, atol=1e-12)


@pytest.mark.parametrize("parents", [[[-1], [-1]], [[2, 2, -1, 0, 0], [-1], [-1, 0, 1]]])
def test_an_eager_call_gives_the_same(layer, traced, parents):
    inputs = batch(parents, [range(len(tree)) for tree in parents])
    for eager, in_graph in zip(with_gradients(layer, inputs), traced(inputs), strict=True):
        assert_allclose(eager, in_graph, atol=1e-12)


@pytest.mark.parametrize("parents", [range(-1, 2999), [-1] + [0] * 2999], ids=["deep", "wide"])
def test_extreme_shapes(layer, traced, parents):
    inputs = batch([list(parents)], [range(3000)])
    outputs, *gradients = traced(inputs)
    (input_kernel, kernel, bias), own = layer.get_weights(), inputs["vectors"].values.numpy()[1:]
    above = outputs.numpy()[parents[1:]]
    gate, update = np.hsplit(own @ input_kernel[:-1] + input_kernel[-1] + above @ kernel + bias, 2)
    assert_allclose(outputs[1:], own + np.tanh(update) / (1 + np.exp(-gate)), atol=1e-12)
    assert all(np.isfinite(gradient).all() for gradient in gradients)


def test_bad_input_is_refused(layer):
    with pytest.raises(tf.errors.InvalidArgumentError, match="cycle"):
        layer(batch([[-1, 2, 1]], [range(3)]))
    with pytest.raises(ValueError, match="output of another TreeEncoder"):
        layer(batch([[-1]], [[0]])["vectors"])


def test_it_trains_between_two_encoders_in_a_functional_model_and_is_saved(tmp_path):
    keras.utils.set_random_seed(0)
    trees = tn.toy_treebank(8)
    dtypes = {"parents": "int32", "tokens": "string", "positions": "int32", "categories": "string"}
    inputs = {key: keras.Input((None,), dtype=dtypes[key], ragged=True, name=key) for key in dtypes}
    nodes = TreeEmbedding(sorted({word for tree in trees for word in tree.tokens()}), 3)(inputs)
    nodes = (top_down := TopDown())(TreeEncoder(tn.cells.TreeRNNCell(3))(nodes))
    nodes = TreeEncoder(tn.cells.TreeRNNCell(3))(nodes)
    model = keras.Model(inputs, PerNode(keras.layers.Dense(5, "softmax"))(nodes))
    model.compile(tn.training.SGD(), tn.training.NodeLoss())
    data = tn.to_dataset(trees, classes=list("01234"))
    model.fit(data, shuffle=False, verbose=0)
    assert all(weight.any() for weight in top_down.get_weights())
    model.save(tmp_path / "model.keras")
    ((inputs, _),) = data
    loaded = keras.models.load_model(tmp_path / "model.keras")
    assert_allclose(loaded(inputs).values, model(inputs).values, rtol=1e-6)
