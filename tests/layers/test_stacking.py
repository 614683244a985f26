import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_treenlp as tn
from keras_treenlp.layers import PerNode, TreeEmbedding, TreeEncoder

DTYPES = {"parents": "int32", "tokens": "string", "positions": "int32", "categories": "string"}


class Digits(tn.cells.Cell):
    """`10 * left + right`."""

    def leaf(self, inputs):
        return (inputs,)

    def compose(self, children, **_):
        (left,), (right,) = children
        return (10 * left + right,)


def test_the_second_encoder_reads_every_node_after_its_children():
    nodes = {
        "parents": tf.ragged.constant([[-1, 0, 0]]),
        "vectors": tf.ragged.constant([[[0.0], [1.0], [2.0]]], ragged_rank=1),
        "has_token": tf.ragged.constant([[False, True, True]]),
    }
    first = TreeEncoder(Digits())(nodes)
    assert first.to_list() == [[[12], [1], [2]]]
    for inputs in (first, {**nodes, "vectors": first}, PerNode(keras.layers.Identity())(first)):
        assert TreeEncoder(Digits())(inputs).to_list() == [[[10 * 12 + 12], [1], [2]]]


def test_a_tree_with_a_word_on_every_node_keeps_their_order():
    nodes = {
        "parents": tf.ragged.constant([[-1, 0]]),
        "vectors": tf.ragged.constant([[[1.0], [2.0]]], ragged_rank=1),
        "has_token": tf.ragged.constant([[True, True]]),
    }
    assert TreeEncoder(Digits())(TreeEncoder(Digits())(nodes)).to_list() == [[[122], [2]]]


def test_vectors_without_their_trees_are_refused():
    with pytest.raises(ValueError, match="output of another TreeEncoder"):
        TreeEncoder(Digits())(tf.ragged.constant([[[1.0]]], ragged_rank=1))


@pytest.mark.parametrize("engine", ["native", "tensorflow"])
def test_a_stack_trains_in_a_functional_model_and_is_saved(tmp_path, engine):
    trees = tn.toy_treebank(8)
    inputs = {key: keras.Input((None,), dtype=DTYPES[key], ragged=True, name=key) for key in DTYPES}
    nodes = TreeEmbedding(sorted({word for tree in trees for word in tree.tokens()}), 3)(inputs)
    first = TreeEncoder(tn.cells.TreeRNNCell(3), engine=engine)
    phrases = TreeEncoder(tn.cells.ChildSumLSTMCell(4), engine=engine)(first(nodes))
    model = keras.Model(inputs, PerNode(keras.layers.Dense(5, "softmax"))(phrases))
    model.compile(tn.training.SGD(), tn.training.NodeLoss())
    data, before = tn.to_dataset(trees, classes=list("01234")), first.get_weights()
    model.fit(data, shuffle=False, verbose=0)
    assert all((old != new).any() for old, new in zip(before, first.get_weights(), strict=True))
    model.save(tmp_path / "stack.keras")
    ((batch, _),) = data
    loaded = keras.models.load_model(tmp_path / "stack.keras")
    np.testing.assert_allclose(loaded(batch).values, model(batch).values, rtol=1e-6)
