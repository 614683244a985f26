"""`fit`, `evaluate` and `predict` in native code, held to the TensorFlow engine."""

import random

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_treenlp as tn
from tests.native.cases import CELLS, assert_same_state, random_trees, twins

TREES = random_trees(40, random.Random(0))


def fit_both(native, stock, *arguments, **options):
    assert str(native.engine) == "native: the whole step"
    options = {"epochs": 2, "batch_size": 16, "verbose": 0} | options
    found, expected = (model.fit(*arguments, **options).history for model in (native, stock))
    assert list(found) == list(expected)
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-4, err_msg=name)
    assert_same_state(native, stock)


@pytest.mark.parametrize("cell", CELLS)
def test_every_cell_trains_and_predicts_as_on_tensorflow(cell):
    native, stock = twins(TREES, cell)
    fit_both(native, stock, TREES, validation_data=TREES[:9])
    found, expected = (model.predict(TREES, batch_size=7, verbose=0) for model in (native, stock))
    assert found.row_splits.numpy().tolist() == expected.row_splits.numpy().tolist()
    np.testing.assert_allclose(found.values, expected.values, atol=1e-4)
    np.testing.assert_allclose(native.embed(TREES, batch_size=7), stock.embed(TREES), atol=1e-4)


def frozen_words(models):
    for model in models:
        model.embedding.trainable = False
        model.compile(engine=model.engine)


OPTIONS = {
    "adam, clipped by norm": {"optimizer": "adam", "learning_rate": 0.01, "clip_norm": 0.5},
    "rmsprop, clipped by value": {"optimizer": "rmsprop", "clip_value": 0.05, "l1": 0.01},
    "sgd, on a schedule": {"optimizer": "sgd", "schedule": "inverse_time", "decay_start": 2},
    "sparsity and halving": {"sparsity": 0.05, "schedule": "halving", "average_steps": 0},
    "rules of the head": {
        "binary": True,
        "inherit_weight": 0.7,
        "class_weight": "balanced",
        "monitor": "root_macro_f1",
        "word_l2": 0.05,
    },
}


@pytest.mark.parametrize("name", OPTIONS)
def test_a_recipe_trains_as_on_tensorflow(name):
    weights = np.random.default_rng(0).uniform(0, 2, len(TREES))
    native, stock = twins(TREES, **OPTIONS[name])
    fit_both(native, stock, TREES, sample_weight=weights, validation_split=0.2)


def test_a_dataset_a_norm_per_weight_and_a_stock_accuracy():
    def options():
        return {"optimizer": tn.training.Adagrad(clipnorm=0.1), "metrics": ["accuracy"]}

    batches = tn.to_dataset(TREES, 16, sample_weight=np.linspace(0, 2, len(TREES)))
    native, stock = twins(TREES, compile_with=options)
    fit_both(native, stock, batches, batch_size=None, class_weight={"1": 3.0})
    assert native.evaluate(batches, verbose=0) == pytest.approx(
        stock.evaluate(batches, verbose=0), 1e-4
    )
    found, expected = (model.predict(batches, verbose=0).values for model in (native, stock))
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(
    "numbers", ["0.25 -1.5 0.00006103515625 0.000000059604644775390625 2", "0.1 0.2 0.3 0.4 0.5"]
)
def test_fixed_vectors_in_half_or_full_precision(tmp_path, numbers):
    (file := tmp_path / "vectors.txt").write_text(f"word1 {numbers}\nword2 1 0 -1 0 1\n")
    native, stock = twins(TREES, "child_sum_lstm", vectors=file, tune_vectors=False)
    assert native.embedding.fixed.half == numbers.startswith("0.25")
    fit_both(native, stock, TREES, steps_per_epoch=1)


def test_frozen_words_stay():
    native, stock = models = twins(TREES)
    frozen_words(models)
    before = native.embedding.words.numpy()
    fit_both(native, stock, TREES)
    np.testing.assert_array_equal(native.embedding.words.numpy(), before)


def test_a_model_that_is_frozen_whole_keeps_its_loss():
    model, _ = twins(TREES, compile_with=lambda: {"optimizer": tn.training.SGD()})
    model.trainable = False
    first, second = model.fit(TREES, epochs=2, verbose=0).history["loss"]
    assert first == pytest.approx(second)


class Meddling(keras.callbacks.Callback):
    """Does after each batch what would move a variable, or share its memory."""

    def on_train_begin(self, logs=None):
        self.snapshots, self.bias = [], tf.fill(self.model.output_layer.bias.shape, 0.25)
        words = self.model.embedding.words.value

        def shrink():
            words.assign(0.9 * words)

        self.shrink = tf.function(shrink)

    def on_train_batch_end(self, batch, logs=None):
        self.snapshots.append(self.model.encoder.cell.kernel.value.read_value())
        self.model.output_layer.bias.assign(self.bias)
        self.model.optimizer.learning_rate = 0.05 / len(self.snapshots)
        self.shrink()


def test_a_callback_may_read_and_change_variables_after_every_batch():
    callbacks = Meddling(), Meddling()
    native, stock = models = twins(TREES, average_steps=0)
    for model, callback in zip(models, callbacks, strict=True):
        model.fit(TREES, batch_size=8, epochs=1, verbose=0, callbacks=[callback])
    assert_same_state(native, stock)
    np.testing.assert_allclose(callbacks[0].snapshots, callbacks[1].snapshots, atol=1e-5)
    np.testing.assert_array_equal(callbacks[0].bias, 0.25)


def test_a_step_that_a_callback_makes_anew_is_refused_with_the_remedy():
    model, _ = twins(TREES)
    remake = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_, **__: model.make_train_function(force=True)
    )
    with pytest.raises(tn.InputError, match='engine="tensorflow"'):
        model.fit(TREES, epochs=1, verbose=0, callbacks=[remake])
    model.make_train_function(force=True)


def test_an_empty_dataset_gets_no_loss_of_zero():
    with pytest.raises(tn.InputError, match="empty"):
        twins(TREES)[0].evaluate(tn.to_dataset(TREES).take(0), verbose=0)


@pytest.mark.parametrize(
    "kind", ["dropout", "embedding_dropout", "composition_dropout", "word_dropout"]
)
def test_each_kind_of_dropout_costs_as_much_as_on_tensorflow(kind):
    """With a rate of 0 nothing is learnt, so each epoch's loss is a draw of the same thing."""

    def options():
        return {"optimizer": tn.training.SGD(0.0)}

    rates = {"dropout": 0, kind: 9.0 if kind == "word_dropout" else 0.5, "average_steps": 0}
    losses = []
    for model in twins(TREES, compile_with=options, word_init_scale=2.0, **rates):
        model.output_layer.kernel.assign(3 * model.output_layer.kernel)
        losses.append(model.fit(TREES, batch_size=5, epochs=25, verbose=0).history["loss"])
    (ours, theirs), spreads = np.mean(losses, axis=1), np.std(losses, axis=1)
    assert abs(ours - theirs) < 4 * np.hypot(*spreads) / 5
    assert 0.5 < spreads[0] / spreads[1] < 2
