"""A user's Functional model goes through Keras's own `export`."""

import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

import keras_treenlp as tn
from keras_treenlp.layers.fixed_vectors import FixedVectors
from keras_treenlp.layers.padding import without_padding

TREES = tn.toy_treebank(6)
WORDS = sorted({word for tree in TREES for word in tree.tokens()})
DTYPES = {"parents": "int32", "tokens": "string", "positions": "int32", "categories": "string"}
BATCH = next(iter(tn.to_dataset(TREES)))[0]
PADDED = {key: BATCH[key].to_tensor() for key in DTYPES}


def tree_inputs():
    return {key: keras.Input((None,), dtype=DTYPES[key], ragged=True, name=key) for key in DTYPES}


def ops_of(graph):
    inner = [node for function in graph.library.function for node in function.node_def]
    return {node.op for node in [*graph.node, *inner]}


def export(model, folder):
    model.export(folder, verbose=False)
    saved = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    ops = ops_of(saved.meta_graphs[0].graph_def)
    assert "MatMul" in ops and not [op for op in ops if "PyFunc" in op or "Xla" in op]
    return tf.saved_model.load(folder)


@pytest.mark.parametrize("padding", [0, -1])
def test_padding_is_told_from_nodes(padding):
    parents = [[-1], [2, 2, -1], [-1, 3, 3, 0], [-1, 0, 1], [1, -1], [-1, 0, 0, 0, 0]]
    tokens = [[""], ["a", "b", ""], ["", "a", "b", ""], ["", "a", ""], ["", ""], [*"abcde"]]
    padded = {
        "parents": tf.ragged.constant(parents).to_tensor(padding),
        "tokens": tf.ragged.constant(tokens).to_tensor(),
    }
    assert without_padding(padded)["parents"].to_list() == parents


def test_the_model_of_the_guide_exports_after_native_training(tmp_path):
    inputs = tree_inputs()
    nodes = tn.layers.TreeEmbedding(WORDS, 4, init_scale=1)(inputs)
    phrases = tn.layers.TreeEncoder(tn.cells.TreeRNNCell(4), engine="native")(nodes)
    model = keras.Model(inputs, tn.layers.PerNode(keras.layers.Dense(5, "softmax"))(phrases))
    model.compile(tn.training.Adagrad(), tn.training.NodeLoss())
    model.fit(tn.to_dataset(TREES, classes=list("01234")), shuffle=False, verbose=0)

    loaded = export(model, tmp_path)
    found, expected = loaded.serve(PADDED), model(BATCH)
    np.testing.assert_array_equal(found.row_splits, expected.row_splits)
    np.testing.assert_allclose(found.values, expected.values, atol=1e-6)


@pytest.mark.skipif(sys.platform != "linux", reason="the C library has another name")
def test_a_stack_with_dense_outputs_runs_in_the_loader_of_tf_serving(tmp_path):
    from tests.serving.c_api import Session

    inputs = tree_inputs()
    fixed = FixedVectors.from_matrix(WORDS[:3], np.eye(3, 4, dtype="float32"))
    nodes = tn.layers.TreeEmbedding(WORDS[3:], 4, fixed, ["NP"], init_scale=1)(inputs)
    # Outside of an export, a graph of this call would hold native code.
    lower = tn.layers.TreeEncoder(tn.cells.TreeLSTMCell(4), 2, engine="native")(
        nodes, training=True
    )
    roots = tn.layers.TreeEncoder(tn.cells.ChildSumLSTMCell(3), roots_only=True)(lower)
    dense = keras.layers.Lambda(lambda nodes: nodes.to_tensor(), output_shape=(None, 4))(lower)
    model = keras.Model(inputs, {"roots": roots, "nodes": dense})
    graph = tf.function(model).get_concrete_function({key: BATCH[key] for key in DTYPES}).graph
    assert "PyFuncStateless" in ops_of(graph.as_graph_def())

    export(model, tmp_path)
    found = Session(tmp_path).run("serving_default", PADDED)
    for key, expected in model(BATCH).items():
        np.testing.assert_allclose(found[key], expected, atol=1e-6)


def test_a_model_of_given_vectors_exports(tmp_path):
    inputs = {
        "parents": keras.Input((None,), dtype="int32", ragged=True, name="parents"),
        "has_token": keras.Input((None,), dtype="bool", ragged=True, name="has_token"),
        "vectors": keras.Input((None, 4), ragged=True, name="vectors"),
    }
    vectors = tn.layers.PerNode(keras.layers.Dense(3))(inputs["vectors"])
    encoder = tn.layers.TreeEncoder(tn.cells.TreeRNNCell(3), roots_only=True, jit_compile=True)
    model = keras.Model(inputs, encoder({**inputs, "vectors": vectors}))
    nodes = tn.layers.TreeEmbedding(WORDS, 4, init_scale=1)(BATCH)
    loaded = export(model, tmp_path)
    found = loaded.serve({key: nodes[key].to_tensor() for key in inputs})
    np.testing.assert_allclose(found, model({key: nodes[key] for key in inputs}), atol=1e-6)
