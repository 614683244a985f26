import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_treenlp as tn
from tests.custom_cells import KerasLayersCell


def batch(parents, vectors=None, has_token=None):
    parents = tf.ragged.constant(parents, tf.int32, ragged_rank=1)
    size = int(tf.size(parents.values))
    vectors = np.ones((size, 1)) if vectors is None else np.reshape(vectors, (size, -1))
    return {
        "parents": parents,
        "vectors": parents.with_values(tf.constant(vectors, tf.float32)),
        "has_token": parents.with_values(tf.constant(has_token or [True] * size)),
    }


@pytest.fixture(params=["native", "tensorflow"])
def engine(request):
    """It matters in a traced call for training; any other call runs on TensorFlow."""
    return request.param


def linear_encoder(left=2.0, right=-1.0, **options):
    encoder = tn.layers.TreeEncoder(tn.cells.TreeRNNCell(1, activation="linear"), **options)
    encoder.build({"vectors": (None, None, 1)})
    encoder.cell.kernel.assign([[left], [right]])
    return encoder


def test_nodes_may_come_in_word_order():
    outputs = linear_encoder()(batch([[1, -1, 1]], [1, 10, 100]))
    # ((1 10) 100): the head's own word stands between its children.
    assert outputs.to_list() == [[[1], [2 * (2 * 1 - 10) - 100], [100]]]


def test_vectors_of_wordless_nodes_are_not_read():
    inputs = batch([[-1, 0, 0]], [np.nan, np.nan, 3], [False, False, True])
    assert linear_encoder()(inputs).to_list() == [[[-3], [0], [3]]]


@pytest.mark.parametrize(
    ("parents", "cause"),
    [
        ([[-1, 2, 1]], "cycle"),
        ([[-1, 1]], "cycle"),
        ([[-1, 2], [-1, 0]], "out of range"),
        ([[-1, -1]], "exactly one"),
        ([[-1], []], "exactly one"),
    ],
)
def test_a_bad_tree_is_named(parents, cause):
    with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
        linear_encoder()(batch(parents))


def test_a_cycle_is_named_in_a_graph_too(engine):
    with pytest.raises(tf.errors.InvalidArgumentError, match="cycle"):
        tf.function(linear_encoder(engine=engine))(batch([[-1, 2, 1]]), training=True)


def test_padded_input_gives_the_same_outputs():
    inputs, encoder = batch([[-1, 0, 0], [-1]]), linear_encoder()
    padded = {key: value.to_tensor() for key, value in inputs.items()}
    assert encoder(padded).to_list() == encoder(inputs).to_list()


def test_deep_and_wide_trees_under_a_tape_outside_the_graph(engine):
    size = 10_000
    inputs = batch([[-1, *range(size - 1)], [-1] + [0] * (size - 1)])
    encoder = linear_encoder(1.0, 1.0, roots_only=True, engine=engine)
    with tf.GradientTape() as tape:
        tape.watch(inputs["vectors"].values)
        roots = tf.function(encoder)(inputs, training=True)
    assert roots.numpy().tolist() == [[size], [size]]
    gradient = tf.convert_to_tensor(tape.gradient(roots, inputs["vectors"].values))
    np.testing.assert_array_equal(gradient, np.ones((2 * size, 1)))


def test_composition_dropout_keeps_the_mean_and_its_mask_in_the_gradient(engine):
    inputs = batch([[-1, 0, 0]] * 2000, has_token=[False, True, True] * 2000)
    encoder = linear_encoder(1.0, 1.0, dropout=0.5, roots_only=True, engine=engine)

    @tf.function
    def run(inputs):
        with tf.GradientTape() as tape:
            roots = encoder(inputs, training=True)
        return roots, tape.gradient(roots, encoder.cell.kernel)

    roots, gradient = run(inputs)
    assert set(np.unique(roots)) == {0, 2, 4}
    assert np.mean(roots) == pytest.approx(2, abs=0.15)
    assert np.sum(gradient) == np.sum(roots)
    assert set(np.unique(encoder(inputs))) == {2}


def test_dropout_inside_a_cell_draws_anew_in_every_call(engine):
    encoder = tn.layers.TreeEncoder(KerasLayersCell(16, rate=0.5), engine=engine)
    inputs = batch([[-1, 0, 0]] * 2, has_token=[False, True, True] * 2)
    run = tf.function(lambda: encoder(inputs, training=True).values)
    first, second = run().numpy(), run().numpy()
    assert not np.allclose(first[0], second[0])
    assert not np.allclose(first[0], first[3])


def test_a_wrong_state_names_the_cell():
    class NoTupleCell(tn.cells.Cell):
        def leaf(self, inputs):
            return (inputs,)

        def compose(self, children, **_):
            return children[0][0]

    with pytest.raises(ValueError, match=r"NoTupleCell.compose` must return a tuple"):
        tn.layers.TreeEncoder(NoTupleCell())(batch([[-1, 0, 0]]))


def test_stacked_encoders_in_a_functional_model_fit_and_reload(tmp_path):
    keras.utils.set_random_seed(0)
    trees = tn.toy_treebank(100)
    data = tn.to_dataset(trees, 25, classes=list("01234"))
    dtypes = {"parents": "int32", "tokens": "string", "positions": "int32", "categories": "string"}
    inputs = {key: keras.Input((None,), dtype=dtypes[key], ragged=True, name=key) for key in dtypes}
    words = sorted({word for tree in trees for word in tree.tokens()})
    nodes = tn.layers.TreeEmbedding(words, 8)(inputs)
    lower = tn.layers.TreeEncoder(KerasLayersCell(8))(nodes)
    upper = tn.layers.TreeEncoder(tn.cells.ChildSumLSTMCell(8))({**nodes, "vectors": lower})
    model = keras.Model(inputs, tn.layers.PerNode(keras.layers.Dense(5, "softmax"))(upper))
    model.compile(
        tn.training.Adagrad(0.2), tn.training.NodeLoss(), metrics=[tn.training.NodeAccuracy()]
    )
    history = model.fit(data, epochs=4, verbose=0, shuffle=False).history
    assert history["loss"][-1] < 0.8 * history["loss"][0]

    model.save(tmp_path / "model.keras")
    loaded = keras.models.load_model(tmp_path / "model.keras")
    first, _ = next(iter(data))
    np.testing.assert_array_equal(loaded(first).values, model(first).values)
