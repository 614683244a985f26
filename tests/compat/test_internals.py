"""Each private name still does what the package relies on. A failure names what to mend."""

import inspect

import grpc
import h5py
import keras
import keras_tuner
import numpy as np
import pytest
import tensorflow as tf
from keras_tuner.engine.trial import Trial

from keras_treenlp.compat import keras_internals, tensorflow_internals, tuner_internals

X, Y = np.ones((2, 1), "float32"), np.zeros((2, 1), "float32")


def linear(kind=keras.Model):
    class Linear(kind):
        def __init__(self):
            super().__init__()
            self.scale = self.add_weight(shape=(), initializer="ones")
            self.inner = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
            self.built = True

        def call(self, inputs):
            self.add_loss(self.scale * 2)
            return self.inner(inputs)

    model = Linear()
    model.compile("sgd", "mse", run_eagerly=True)
    return model


def test_inner_layers_and_own_weights_are_found():
    model = linear()
    found = keras_internals.layers_of(model)
    assert found[0] is model and {model.inner, *model.inner.layers} <= set(found)
    assert [id(w) for w in keras_internals.own_trainable_weights(model)] == [id(model.scale)]


def test_a_layer_can_take_a_list_of_strings():
    class Count(keras.Layer):
        def call(self, inputs):
            return tf.constant(inputs.count("a"))

    with pytest.raises(ValueError):
        Count()(["a", "b"])
    keras_internals.accept_any_input(layer := Count())
    assert layer(["a", "b"]) == 1


def test_training_is_inherited_as_within_a_call():
    dropout = keras.layers.Dropout(0.5)
    with keras_internals.as_within_a_call(training=True):
        assert 1 not in dropout(X).numpy()
        assert 1 not in dropout(X).numpy()
    np.testing.assert_array_equal(dropout(X), X)


def test_the_arguments_of_a_subclass_are_recorded():
    class Base(keras.Layer):
        @keras_internals.records_arguments
        def get_config(self):
            return super().get_config()

    class Scaled(Base):
        def __init__(self, rate):
            super().__init__()

    assert Scaled(3).get_config()["rate"] == 3


def test_a_softmax_remembers_its_logits():
    logits = tf.constant([[1.0, 2.0]])
    assert keras_internals.logits_of(keras.activations.softmax(logits)) is logits


def test_a_metric_tells_its_function_and_its_direction():
    function = keras.metrics.categorical_accuracy
    assert keras_internals.function_of(keras.metrics.MeanMetricWrapper(function)) is function
    assert keras_internals.direction_of(keras.metrics.CategoricalAccuracy()) == "up"


@pytest.mark.parametrize("better", ["up", "down"])
def test_early_stopping_follows_the_direction(better):
    model, metric = linear(), keras.metrics.MeanAbsoluteError(name="score")
    keras_internals.set_direction(metric, better)
    model.compile("sgd", "mse", metrics=[metric], run_eagerly=True)
    stop = keras.callbacks.EarlyStopping("score")
    model.fit(X, Y, callbacks=[stop], verbose=0)
    assert bool(stop.monitor_op(2, 1)) == (better == "up")


def test_losses_are_forgotten_and_tracked():
    model = linear()
    model(X)
    assert len(model.losses) == 1
    keras_internals.forget_losses(model)
    assert not model.losses
    keras_internals.track_loss(model, 1.0, 3)
    keras_internals.track_loss(model, 5.0, 1)
    assert model.get_metrics_result()["loss"] == 2


def test_jit_compile_and_the_strategy_can_be_set():
    model, strategy = linear(), tf.distribute.OneDeviceStrategy("CPU:0")
    keras_internals.set_jit_compile(model, True)
    assert model.jit_compile
    assert keras_internals.replace_strategy(model, strategy) is None
    assert model.distribute_strategy is strategy


def test_keras_tells_whether_it_allows_xla(monkeypatch):
    assert keras_internals.allows_xla()
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    monkeypatch.setattr("platform.processor", lambda: "arm")
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: [kind])
    assert not keras_internals.allows_xla()


def test_evaluate_can_tell_that_fit_calls_it():
    model, seen = linear(), []
    model.evaluate = lambda **keywords: seen.append(keywords) or {}
    model.fit(X, Y, validation_data=(X, Y), verbose=0)
    assert [*map(keras_internals.is_called_by_fit, [*seen, {}])] == [True, False]


def test_a_prebuilt_model_is_not_built_from_a_batch():
    assert "self._maybe_symbolic_build(" in inspect.getsource(keras.Model.fit)
    assert "self._maybe_symbolic_build(" in inspect.getsource(keras.Model.evaluate)
    model = linear(keras_internals.PrebuiltModel)
    assert np.isfinite(model.fit(X, Y, verbose=0).history["loss"]).all()


@pytest.mark.parametrize(("stopped", "expected"), [(False, -2), (True, -1)])
def test_gradients_are_not_summed_a_second_time(monkeypatch, stopped, expected):
    def sum_of_two(self, operation, values, options=None):
        return [2 * value for value in values]

    monkeypatch.setattr(type(tf.distribute.get_replica_context()), "all_reduce", sum_of_two)
    weight, optimizer = keras.Variable(0.0), keras.optimizers.SGD(1.0)
    if stopped:
        keras_internals.stop_summing_gradients(optimizer)
    optimizer.apply([tf.constant(1.0)], [weight])
    assert float(weight) == expected


def test_an_optimizer_that_sums_in_an_unknown_way_is_refused():
    with pytest.raises(RuntimeError, match="summed twice"):
        keras_internals.stop_summing_gradients(object())


def test_an_optimizer_finds_its_variables_and_clips_in_its_own_way():
    class Marking(keras_internals.ExtensibleOptimizer):
        def clip(self, gradients):
            return [10 * gradient for gradient in super().clip(gradients)]

        def update_step(self, gradient, variable, learning_rate):
            self.assign(variable, gradient + self.index_of(variable))

    weights = [keras.Variable(0.0), keras.Variable(0.0)]
    Marking(1.0, clipvalue=2).apply([tf.constant(5.0)] * 2, weights)
    assert [*map(float, weights)] == [20, 21]


def test_an_op_can_be_made_to_wait():
    with tf.Graph().as_default():
        first, second = tf.no_op(), tf.no_op()
    tensorflow_internals.run_after(second, first)
    assert second.control_inputs == [first]


def test_a_bound_trace_gives_structured_results():
    weight = tf.Variable(2.0)
    trace = tf.function(lambda x: {"y": x * weight}, autograph=False).get_concrete_function(
        tf.TensorSpec([])
    )
    assert tensorflow_internals.bind_arguments(trace, [tf.constant(3.0)])() == {"y": 6}


def test_a_distributed_dataset_can_be_told_its_steps():
    strategy = tf.distribute.MirroredStrategy(["CPU:0"])
    dataset = strategy.distribute_datasets_from_function(lambda _: tf.data.Dataset.range(6))
    tensorflow_internals.set_cardinality(dataset, 3)
    assert dataset.cardinality == 3


class Oracle(tuner_internals.FilelessOracle, tuner_internals.BayesianOracle):
    """Chooses among four sizes. It has no folder, so an attempt to write a file would raise."""

    def __init__(self, scores):
        space = keras_tuner.HyperParameters()
        space.Int("size", 0, 3)
        super().__init__("loss", 9, num_initial_points=2, hyperparameters=space, seed=1)
        self.verbose = 0
        for size, score in enumerate(scores):
            trial = Trial(space.copy(), str(size), "COMPLETED")
            trial.hyperparameters.values, trial.score = {"size": size}, score
            self.add_trial(trial)


def test_an_oracle_takes_an_infinite_score_and_repeats_no_trial():
    assert Oracle([1.0, 5.0, np.inf]).create_trial("a").hyperparameters.values == {"size": 3}


def test_an_oracle_retries_a_trial_unless_that_is_cancelled():
    oracle = Oracle([1.0, 2.0])
    oracle.retry("0")
    oracle.retry("1")
    oracle.cancel_retry("0")
    assert oracle.create_trial("a").trial_id == "1"
    assert oracle.create_trial("b").trial_id == "2"


def test_a_chief_is_known_by_its_variables_and_can_be_served(monkeypatch):
    assert not tuner_internals.has_chief_oracle()
    for name, value in {"ORACLE_IP": "127.0.0.1", "ORACLE_PORT": "0", "TUNER_ID": "chief"}.items():
        monkeypatch.setenv(f"KERASTUNER_{name}", value)
    assert tuner_internals.has_chief_oracle() and tuner_internals.is_chief_oracle()
    assert not tuner_internals.add_oracle_service(Oracle([]), grpc.server(None)).stop_triggered


def test_each_variable_is_saved_under_its_path(tmp_path):
    (model := linear()).save_weights(tmp_path / "m.weights.h5")
    paths = keras_internals.saved_paths(model)
    with h5py.File(tmp_path / "m.weights.h5") as file:
        for weight in model.weights:
            np.testing.assert_array_equal(file[paths[id(weight)]][()], weight.numpy(), strict=True)
