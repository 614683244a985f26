"""Habits of users' cells, which must mean on the native engine what they mean on TensorFlow."""

import random

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_treenlp as tn
from tests.native.cases import assert_same_state, random_trees, twins

TREES = random_trees(10, random.Random(0))
WIDTH = 5


class ScaledCell(tn.cells.Cell):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.scale = 1.0
        self.dropout = keras.layers.Dropout(0.5)

    def build(self, input_shape):
        self.kernel = self.add_weight((WIDTH, WIDTH))

    def mix(self, x):
        return tf.tanh(self.scale * x @ self.kernel)

    def leaf(self, inputs):
        return (self.mix(inputs),)

    def compose(self, children, **_):
        return (self.mix(children[0][0] - 2 * children[1][0]),)


class WordlessCell(ScaledCell):
    def leaf(self, inputs):
        return (self.mix(tf.ones_like(inputs)),)


class MonteCarloCell(ScaledCell):
    def mix(self, x):
        return self.dropout(super().mix(x), training=True)


class DecoratedCell(MonteCarloCell):
    @tf.function(autograph=False)
    def mix(self, x):
        return MonteCarloCell.mix(self, x)


def model_of(cell):
    model = tn.TreeClassifier.from_trees(TREES, cell, embedding_dim=WIDTH, seed=0)
    model.compile()
    return model


def test_an_attribute_that_is_set_after_training_counts_in_predictions():
    model = model_of(ScaledCell())
    assert model.engine == "native"
    model.fit(TREES, epochs=1, verbose=0)
    model.encoder.cell.scale = 0.0
    assert not model.embed(TREES).any()


def test_dropout_that_always_acts_draws_anew_in_each_call():
    model = model_of(MonteCarloCell())
    assert model.engine == "native"
    assert not np.array_equal(model.embed(TREES), model.embed(TREES))
    assert model.evaluate(TREES, verbose=0) != model.evaluate(TREES, verbose=0)


def test_a_tf_function_in_a_cell_keeps_its_weights_and_its_seed():
    model = model_of(cell := DecoratedCell())
    assert "PartitionedCall" in model.engine.reason
    kernel, seed = cell.kernel.numpy(), cell.dropout.seed_generator.state.numpy()
    model.fit(TREES, epochs=1, verbose=0)
    assert not np.array_equal(cell.kernel.numpy(), kernel)
    assert not np.array_equal(cell.dropout.seed_generator.state.numpy(), seed)


@pytest.mark.parametrize("optimizer", [tn.training.SGD, keras.optimizers.SGD])
def test_words_that_the_cell_ignores_still_have_their_penalty(optimizer):
    models = twins(TREES, "wordless", lambda: {"optimizer": optimizer()}, word_l2=0.1)
    for model in models:
        model.fit(TREES, batch_size=4, epochs=1, verbose=0)
    assert_same_state(*models)
