"""`fit` beside Keras's callbacks and arguments."""

import warnings

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import keras_treenlp as tn
from keras_treenlp.data.batch_order import BatchOrder
from keras_treenlp.training.averaging import WeightAverage
from keras_treenlp.training.optimizers import unwrapped

TREES = tn.toy_treebank(20)
SETTINGS = {"embedding_dim": 4, "seed": 0, "batch_size": 8, "average_steps": 5}


def bag(compile_with=None, **settings):
    """The quickest model for TensorFlow to trace."""
    model = tn.BaselineClassifier.from_trees(TREES, "bag", **SETTINGS | settings)
    model.compile(**compile_with or {})
    return model


def native(compile_with=None, **settings):
    model = tn.TreeClassifier.from_trees(TREES, "rnn", units=4, **SETTINGS | settings)
    model.compile(engine="native", **compile_with or {})
    return model


def on_tensorflow(compile_with=None, **settings):
    model = native(compile_with, **settings)
    model.use_engine("tensorflow")
    return model


@pytest.fixture(params=[bag, native, pytest.param(on_tensorflow, marks=pytest.mark.slow)])
def make(request):
    return request.param


def flat(model):
    return np.concatenate([np.ravel(weight) for weight in model.get_weights()])


def at_epoch_end(work):
    return keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: work(epoch))


class Crash(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        if epoch == 2:
            raise KeyboardInterrupt


def test_fit_takes_the_batches_of_the_batch_order(monkeypatch):
    model, seen = bag({"run_eagerly": True}), []
    train_step = model.train_step
    model.train_step = lambda batch: seen.append(batch[2][:, :1].values) or train_step(batch)
    monkeypatch.setattr(type(model), "_shuffle_seed", lambda *_: 7)
    model.fit(TREES, sample_weight=range(20), initial_epoch=1, epochs=3, verbose=0)
    order = BatchOrder(np.array([len(tree.nodes()) for tree in TREES]), 8, seed=7)
    assert [len(batch) for batch in seen] == [8, 8, 4] * 2
    assert_array_equal(np.concatenate(seen), [*order.of_epoch(1)[0], *order.of_epoch(2)[0]])


def test_a_callbacks_change_to_the_averaged_weights_lasts(make):
    model = make()
    bias = model.output_layer.bias
    edit = at_epoch_end(lambda epoch: epoch or bias.assign([9.0, *bias.numpy()[1:]]))
    model.fit(TREES, epochs=2, callbacks=[edit], verbose=0)
    assert bias.numpy()[0] > 8


def test_the_entries_that_were_not_changed_go_on_from_their_trained_values():
    weight = keras.Variable([0.0, 0.0])
    average = WeightAverage([weight], steps=5)
    average.before_step([weight.value])
    weight.assign([10.0, 10.0])
    average.swap(averages_in=True)
    assert_allclose(weight, [9, 9])
    weight.assign([3.0, weight.numpy()[1]])
    average.swap(averages_in=False)
    assert_array_equal(weight, [3, 10])
    assert_allclose(average.averages[0], [3, 9])


@pytest.mark.parametrize("source", ["list", "stream", "dataset"])
def test_a_restored_backup_trains_as_an_unbroken_run(make, tmp_path, source):
    tn.write_trees(TREES, tmp_path / "trees.txt")
    # On these, each epoch is worse than the last, so the recipe's callbacks have state to keep.
    dev = [tree.with_labels("0" for _ in tree.nodes()) for tree in TREES]

    def fit(*callbacks):
        model = make(dropout=0.3, schedule="plateau", monitor="loss", patience=3)
        data = {
            "list": TREES,
            "stream": tn.TreeStream(tmp_path / "trees.txt"),
            "dataset": tn.to_dataset(TREES, 8, shuffle=True, seed=1),
        }[source]
        shrink = at_epoch_end(
            lambda _: model.output_layer.bias.assign(-4.0 * np.eye(5)[0] * (_ + 1))
        )
        history = model.fit(
            data, validation_data=dev, epochs=6, callbacks=[shrink, *callbacks], verbose=0
        )
        return flat(model), history.history["loss"]

    with pytest.raises(KeyboardInterrupt):
        fit(keras.callbacks.BackupAndRestore(tmp_path / "backup"), Crash())
    weights, losses = fit(keras.callbacks.BackupAndRestore(tmp_path / "backup"))
    unbroken_weights, unbroken_losses = fit()
    assert len(unbroken_losses) == 4
    assert losses == unbroken_losses[2:]
    assert_array_equal(weights, unbroken_weights)


def test_an_interrupted_model_resumes_itself_and_its_backup_loads_as_weights(tmp_path):
    model, unbroken, other = bag(), bag(), bag()
    with pytest.raises(KeyboardInterrupt):
        backup = keras.callbacks.BackupAndRestore(tmp_path / "backup")
        model.fit(TREES, epochs=3, callbacks=[backup, Crash()], verbose=0)
    other.optimizer.build(other.trainable_weights)
    other.load_weights(tmp_path / "backup/latest.weights.h5")
    assert flat(other).tolist() != flat(unbroken).tolist()
    model.fit(TREES, epochs=3, callbacks=[backup], verbose=0)
    unbroken.fit(TREES, epochs=3, verbose=0)
    assert_array_equal(flat(model), flat(unbroken))


def test_validation_takes_its_weights(make):
    model, weights = make(), np.linspace(0, 3, 20)

    def check(scored, **arguments):
        (found,) = model.fit(TREES, epochs=1, verbose=0, **arguments).history["val_loss"]
        expected = model.evaluate(TREES[scored], sample_weight=weights[scored], verbose=0)[0]
        assert found == pytest.approx(expected)

    check(slice(15, None), sample_weight=weights, validation_split=0.25)
    check(slice(None), validation_data=(TREES, None, weights))
    with pytest.raises(tn.InputError, match="needs 20 entries"):
        model.fit(TREES, sample_weight=weights[:15], validation_split=0.25)


def test_validation_takes_texts_with_labels_and_weights_or_a_tuple_of_examples():
    model = bag(parser="balanced")

    def loss(dev):
        return model.fit(TREES, validation_data=dev, epochs=1, verbose=0).history["val_loss"][0]

    assert loss((["good film", "bad film"], ["3", "1"], [0.0, 0.0])) == pytest.approx(0, abs=1e-3)
    assert loss(tuple(TREES[:3])) == pytest.approx(model.evaluate(TREES[:3], verbose=0)[0])


def test_schedules_and_adagrads_reset_apply_under_mixed_float16():
    keras.config.set_dtype_policy("mixed_float16")
    try:
        model = bag(schedule="halving", learning_rate=0.04, reset_adagrad=True)
    finally:
        keras.config.set_dtype_policy("float32")
    inner, resets = unwrapped(model.optimizer), []
    assert inner is not model.optimizer
    inner.reset_accumulators = lambda: resets.append(True)
    model.fit(TREES, epochs=3, verbose=0)
    assert float(model.optimizer.learning_rate) == pytest.approx(0.01)
    assert len(resets) == 2


@pytest.mark.parametrize("source", ["list", "stream"])
def test_steps_per_execution_changes_no_result(make, tmp_path, source):
    tn.write_trees(TREES, tmp_path / "trees.txt")
    data, found = TREES if source == "list" else tn.TreeStream(tmp_path / "trees.txt"), []
    for steps in (1, 2):  # An epoch has three.
        model = make({"steps_per_execution": steps})
        history = model.fit(data, validation_data=TREES, epochs=3, verbose=0).history
        found.append((flat(model).tolist(), history, int(model.optimizer.iterations)))
    assert found[0] == found[1]


@pytest.mark.parametrize("optimizer", [None, "adam"])
def test_a_model_saved_before_fit_loads_without_a_warning(tmp_path, optimizer):
    bag({"optimizer": optimizer}).save(tmp_path / "model.keras")
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        assert tn.load_model(tmp_path / "model.keras").compiled


@pytest.mark.parametrize("policy", ["float32", "mixed_float16"])
def test_a_loaded_optimizer_has_the_state_that_it_was_saved_with(tmp_path, policy):
    keras.config.set_dtype_policy(policy)
    try:
        model = bag({"optimizer": "adam"})
    finally:
        keras.config.set_dtype_policy("float32")
    model.optimizer.build(model.trainable_variables)
    for variable in model.optimizer.variables:
        variable.assign(np.full(variable.shape, 3))
    model.save(tmp_path / "model.keras")
    loaded = tn.load_model(tmp_path / "model.keras").optimizer.variables
    assert len(loaded) == len(model.optimizer.variables)
    assert all((variable.numpy() == 3).all() for variable in loaded)
