import random

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_treenlp as tn
from keras_treenlp.checks.differences import Objective
from keras_treenlp.engine import native_traversal, traversal
from tests.checks import planted

TREES = tn.toy_treebank(30)


def failed(result):
    return {finding.name.rpartition("/")[2] for finding in result.failures}


def compare(function, values):
    variable = tf.Variable(values, dtype=tf.float64)
    objective = Objective(lambda: tf.reduce_sum(function(variable)), keras.Layer(), {"x": variable})
    return objective.compare(np.random.default_rng(0))


def test_a_model_with_kinks_dropout_and_penalties_passes_and_is_left_alone():
    model = tn.TreeClassifier.from_trees(
        TREES, "rntn", units=4, embedding_dim=3, activation="relu", l1=0.01, sparsity=0.1,
        dropout=0.3, composition_dropout=0.3, word_dropout=1.0, class_weight="balanced",
    )  # fmt: skip
    model.compile(loss=keras.losses.SparseCategoricalCrossentropy())
    before, state = [variable.numpy() for variable in model.variables], random.getstate()
    result = tn.check_gradients(model, TREES)
    assert [finding.passed for finding in result.findings] == [True] * (
        len(model.trainable_weights) + 1
    )
    for old, variable in zip(before, model.variables, strict=True):
        np.testing.assert_array_equal(old, variable.numpy())
    assert (keras.config.floatx(), keras.config.dtype_policy().name) == ("float32", "float32")
    assert random.getstate() == state


def test_a_wrong_slope_is_caught_although_the_model_starts_where_it_is_right():
    model = tn.TreeClassifier.from_trees(TREES, planted.WrongSlope(3), word_init_scale=1e-3)
    result = tn.check_gradients(model)
    assert not result
    assert result["output/kernel"].passed and result["output/bias"].passed
    assert result["embedding/words"].value > 1e-3


def test_a_missing_gradient_is_caught_in_a_table_whose_rows_are_nearly_all_unused():
    rare = [tn.Tree("2", token=f"w{number}") for number in range(5000)]
    model = tn.TreeClassifier.from_trees(TREES + rare, planted.CutOffWords(3), embedding_dim=3)
    assert failed(tn.check_gradients(model, TREES)) == {"words"}


def test_the_backward_pass_that_is_checked_is_that_of_training(monkeypatch):
    backward = traversal._backward

    def slightly_wrong(*arguments):
        return [None if part is None else 1.001 * part for part in backward(*arguments)]

    monkeypatch.setattr(traversal, "_backward", slightly_wrong)
    assert failed(tn.check_gradients(planted.Sound(3))) >= {"kernel", "vectors"}


def test_native_gradients_are_checked_where_a_model_trains_on_them(monkeypatch):
    backward = native_traversal._Calls.backward

    def slightly_wrong(*arguments):
        return [np.float32(1.01) * part for part in backward(*arguments)]

    monkeypatch.setattr(native_traversal._Calls, "backward", slightly_wrong)
    model = tn.TreeClassifier.from_trees(TREES, "rnn", units=3, embedding_dim=3)
    (failure,) = tn.check_gradients(model).failures
    assert failure.name == "native code"
    assert "/kernel" in failure.text and "outputs" not in failure.text
    model.compile(engine="tensorflow")
    assert tn.check_gradients(model)


def test_unseeded_dropout_is_named_as_the_cause():
    result = tn.check_gradients(tn.layers.TreeEncoder(planted.UnseededNoise(3)))
    assert not result
    assert "SeedGenerator" in result.advice[0]


def test_a_functional_model_passes_on_trees():
    inputs = {"tokens": keras.Input((None,), dtype="string", ragged=True, name="tokens")}
    vectors = tn.layers.TreeEmbedding(["the", "was"], 3)(inputs)["vectors"]
    model = keras.Model(inputs, tn.layers.PerNode(keras.layers.Dense(2, "tanh"))(vectors))
    assert [finding.passed for finding in tn.check_gradients(model, TREES).findings] == [True] * 3


def test_a_stock_layer_needs_its_input():
    assert tn.check_gradients(keras.layers.Dense(2, "relu"), np.ones((3, 4)))["input"].passed
    with pytest.raises(tn.InputError, match="batch of input"):
        tn.check_gradients(keras.layers.Dense(2))


@pytest.mark.parametrize(
    "function", [tf.nn.relu, tf.abs, lambda x: tf.sin(3000 * x), lambda x: 1e3 + 1e-4 * x]
)
def test_kinks_sharp_bends_and_tiny_slopes_raise_no_alarm(function):
    (finding,) = compare(function, [3e-5, -2e-5, 4e-6, 0.5])
    assert finding.passed


def test_a_tiny_gradient_that_is_wrong_still_fails():
    (finding,) = compare(lambda x: 1e-6 * (x + tf.stop_gradient(x)), [0.5, 1.0])
    assert finding.passed is False


@pytest.mark.parametrize("function", [lambda x: 0 * x, tf.math.log, lambda x: tf.sqrt(0 * x)])
def test_a_loss_that_shows_nothing_does_not_pass(function):
    assert compare(function, [-1.0, 1.0])[-1].passed is False
