"""How a step gets its batch and runs: planned ahead, traced once, on one device or several."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.compat.keras_internals import (
    PrebuiltModel,
    allows_xla,
    forget_losses,
    layers_of,
    replace_strategy,
    set_jit_compile,
    track_loss,
)
from keras_treenlp.engine import choice
from keras_treenlp.engine.executors import has_accelerator, inlined
from keras_treenlp.engine_names import AUTO, NATIVE, TENSORFLOW, checked_engine
from keras_treenlp.errors import InputError
from keras_treenlp.layers import TreeEmbedding, TreeEncoder
from keras_treenlp.layers.encoding import plan_batch
from keras_treenlp.native.building import Unsupported
from keras_treenlp.training import replicas
from keras_treenlp.training.averaging import WeightAverage
from keras_treenlp.training.batch_functions import for_any_batch, on_iterator, once_read
from keras_treenlp.training.optimizers import RowOptimizer, merge_repeated_rows
from keras_treenlp.training.position import Position

NO_NATIVE_STEP = "native code takes the whole step only for classes, scores and sets of labels"
_FEWEST_STEPS = 40  # Fewer do not repay planning ahead.
Logs: TypeAlias = dict[str, tf.Tensor]


class SteppingModel(PrebuiltModel):
    """Replaces the parts of Keras's loop that are slow or wrong on ragged batches."""

    embedding: TreeEmbedding
    encoder: Any = None
    """The `TreeEncoder`, in a model that has one."""
    average: WeightAverage | None = None
    """The running average of the weights, once `fit` has begun one."""
    is_fitting_natively = False
    train_function: Any
    test_function: Any
    predict_function: Any
    _jit_asked: bool | str = "auto"
    _engine_asked = AUTO

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.position = Position()

    def compile(self, *args: Any, engine: str = AUTO, **kwargs: Any) -> None:
        checked_engine(engine)
        jit_compile = kwargs.pop("jit_compile", "auto")
        if self.encoder is None or kwargs.get("run_eagerly"):
            super().compile(*args, jit_compile=jit_compile, **kwargs)
            self._jit_asked = False
        else:
            super().compile(*args, jit_compile=False, **kwargs)
            self._jit_asked = jit_compile
            set_jit_compile(self, _walks_with_xla(jit_compile))
        self.use_engine(engine)

    def use_engine(self, engine: str) -> None:
        """Chooses the engine as `compile` does, and leaves all else as it is."""
        self._engine_asked = checked_engine(engine)
        self.train_function = self.test_function = self.predict_function = None
        if engine == NATIVE and (found := self.engine) != NATIVE:
            self._engine_asked = AUTO
            raise choice.refusal(found.reason)

    @property
    def engine(self) -> choice.Engine:
        """Which engine trains this model: "native" or "tensorflow". Print it to see why."""
        try:
            self.check_native_steps()
            return choice.Engine(NATIVE, "the whole step")
        except Unsupported as reason:
            why_not_all = str(reason)
        # A parser has no cell, but trains the encoders of its BiLSTM.
        chains = [each for each in layers_of(self) if getattr(each, "walks_chains", False)]
        encoder: Any = self.encoder or next((each for each in chains if each.trainable), None)
        try:
            asked = self._check_is_wanted_for(encoder)
            encoder.program(bool(self.encoder and self.embedding.num_categories), training=True)
        except Unsupported as reason:
            return choice.Engine(TENSORFLOW, str(reason))
        if asked == AUTO and not encoder.walks_chains:
            return choice.Engine(TENSORFLOW, why_not_all)
        return choice.Engine(NATIVE, f"the walk over the trees only, since {why_not_all}")

    def check_native_is_wanted(self) -> None:
        """This and the next raise `Unsupported` with the reason, or else pass."""
        self._check_is_wanted_for(self.encoder)

    def check_native_steps(self) -> None:
        raise Unsupported(NO_NATIVE_STEP)

    def _check_is_wanted_for(self, encoder: TreeEncoder | None) -> str:
        """Gives the engine that was asked for."""
        if encoder is None:
            raise Unsupported("the model has no cell")
        jit_compile = self._jit_asked is True or encoder.jit_compile
        asked = encoder.engine if self._engine_asked == AUTO else self._engine_asked
        choice.check_native_is_wanted(asked, jit_compile, self.distribute_strategy)
        if self.run_eagerly:
            raise Unsupported("`run_eagerly` is set")
        return asked

    def in_own_graph(self, step: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """`step`, traced so that it walks trees in native code where that is chosen."""

        def traced(batch: Any) -> Any:
            with choice.tracing_for(TENSORFLOW if self.jit_compile else self._engine_asked):
                return step(batch)

        return traced

    def get_compile_config(self) -> dict[str, Any]:
        config = super().get_compile_config()
        if config and self.encoder is not None:
            config["jit_compile"] = self._jit_asked
        if config and self._engine_asked == TENSORFLOW:
            config["engine"] = self._engine_asked  # "native" might not hold on another machine.
        return config

    def compile_from_config(self, config: dict[str, Any]) -> None:
        """Builds the optimizer only if the file holds its state. Keras would always, and warn."""
        self.compile(**keras.saving.deserialize_keras_object(config))
        optimizer = self.optimizer

        def load_state(store: Any) -> None:
            del optimizer.load_own_variables
            if len(store.keys()) > len(optimizer.variables):
                optimizer.build(self.trainable_variables)
            optimizer.load_own_variables(store)

        optimizer.load_own_variables = load_state

    def batch_loss(self, data: Any, training: bool) -> tuple[tf.Tensor, Any]:
        """Gives the loss of one of `labelled_batches`, penalties included, and the predictions."""
        inputs, targets, weights = keras.utils.unpack_x_y_sample_weight(data)
        predictions = self(self.with_plan(inputs), training=training)
        loss = self.compute_loss(inputs, targets, predictions, weights, training)
        if replicas.count_replicas() > 1:
            forget_losses(self)  # Replicas take turns, and the next would find these.
        return replicas.own_loss(loss, replicas.count_rows(targets)), predictions

    def train_step(self, data: Any) -> Logs:
        weights, examples = self.trainable_weights, replicas.count_rows(data[1])
        with tf.GradientTape() as tape:
            loss, predictions = self.batch_loss(data, training=True)
            scaled = self.optimizer.scale_loss(replicas.share_of_batch(loss, examples))
        gradients = tape.gradient(scaled, [weight.value for weight in weights])
        gradients = replicas.sum_over_replicas(gradients, self.optimizer)
        if not isinstance(self.optimizer, RowOptimizer):
            gradients = [merge_repeated_rows(gradient) for gradient in gradients]
        if self.average is not None:
            # Any other optimizer may move rows that have no gradient.
            lazy = isinstance(self.optimizer, RowOptimizer) and not self.optimizer.weight_decay
            replicas.once(partial(self.average.before_step, all_rows=not lazy), gradients)
        self.apply_gradients(gradients, weights)
        return self._logs(data, loss, predictions)

    def apply_gradients(self, gradients: Sequence[Any], weights: Sequence[keras.Variable]) -> None:
        self.optimizer.apply(gradients, weights)

    def test_step(self, data: Any) -> Logs:
        return self._logs(data, *self.batch_loss(data, training=False))

    def _logs(self, data: Any, loss: tf.Tensor, predictions: Any) -> Logs:
        inputs, targets, weights = keras.utils.unpack_x_y_sample_weight(data)
        track_loss(self, loss, replicas.count_rows(targets))
        return self.compute_metrics(inputs, targets, predictions, weights)

    def planned(self, batches: tf.data.Dataset) -> tf.data.Dataset:
        """Schedules the next batches while a step runs on stock ops."""
        if self.encoder is None or self.engine == NATIVE:
            return batches.prefetch(2)
        compiled = bool(self.jit_compile)
        planner = inlined(partial(plan_batch, self.embedding, self.encoder))

        @tf.autograph.experimental.do_not_convert
        def plan(inputs: Any, *rest: Any) -> tuple[Any, ...]:
            if isinstance(inputs, dict):
                inputs = inputs | planner(inputs, compiled)
            return inputs, *rest

        return batches.map(plan, synchronous=True).prefetch(2)

    def planned_for_gpu(self, batches: tf.data.Dataset) -> tf.data.Dataset:
        """Planning within a step would make it go back and forth between GPU and host."""
        return self.planned(batches) if has_accelerator() else batches

    def _for_few_steps(self, batches: tf.data.Dataset) -> tf.data.Dataset:
        return self.planned_for_gpu(batches).prefetch(2)

    def training_steps(
        self, batches: tf.data.Dataset, epochs: range | None
    ) -> tuple[Any, int | None]:
        """Gives the data and the `steps_per_epoch` for Keras's `fit`.

        Args:
            batches: One pass.
            epochs: Those to run. With None, Keras goes through `batches` in its own way.
        """
        steps = int(batches.cardinality())
        is_short = epochs is not None and 0 <= steps * len(epochs) < _FEWEST_STEPS
        finish = self._for_few_steps if is_short else self.planned
        batches, steps_per_epoch = self.in_one_pass(batches, epochs)
        return self._distributed(batches, finish), steps_per_epoch

    def in_one_pass(
        self, batches: tf.data.Dataset, epochs: range | None
    ) -> tuple[tf.data.Dataset, int | None]:
        """Joins the epochs, as each new iterator would optimize the graph of `planned` again."""
        steps = int(batches.cardinality())
        if epochs is None or steps <= 0:
            return batches, None
        position = self.position  # TensorFlow keeps the function below, which must hold no model.

        @tf.autograph.experimental.do_not_convert
        def from_first_epoch(_: tf.Tensor) -> tf.data.Dataset:
            first = tf.numpy_function(lambda: np.int64(position.epoch), [], tf.int64)
            # With the orders of the earlier epochs used up, a resumed run equals a whole one.
            return batches.repeat(epochs.stop).skip(steps * tf.ensure_shape(first, []))

        return tf.data.Dataset.range(1).flat_map(from_first_epoch), steps

    def evaluation_steps(self, batches: tf.data.Dataset) -> Any:
        """What to give to Keras's `evaluate`."""
        return self._distributed(batches, self._for_few_steps)

    def _distributed(
        self, batches: tf.data.Dataset, finish: Callable[[tf.data.Dataset], tf.data.Dataset]
    ) -> Any:
        if self.distribute_strategy.num_replicas_in_sync == 1:
            return finish(batches)
        return replicas.distribute(batches, self.distribute_strategy, finish)

    def with_plan(self, inputs: Any) -> Any:
        """Asks for XLA, if that is wanted and the batch has not been planned ahead."""
        if not (self.encoder and isinstance(inputs, dict) and self.jit_compile) or "plan" in inputs:
            return inputs
        return inputs | plan_batch(self.embedding, self.encoder, inputs, compiled=True)

    def make_train_function(self, force: bool = False) -> None:
        if self.train_function is None or force:
            if self.is_fitting_natively:
                raise InputError(
                    "The native engine cannot make its step anew within `fit`. Make the change "
                    'between two calls of `fit`, or compile with engine="tensorflow".'
                )
            self.train_function = self.in_executions(
                self._on_next_batch(self.train_step), self.position
            )

    def make_test_function(self, force: bool = False) -> None:
        if self.test_function is None or force:
            self.test_function = self.in_executions(self._on_next_batch(self.test_step), Position())

    def in_executions(
        self, step: Callable[[Any], Logs], position: Position
    ) -> Callable[[Any], Logs]:
        """Takes `steps_per_execution` steps at each call, or as many as the epoch has left."""

        def execute(source: Any) -> Logs:
            logs, steps = step(source), self.steps_per_execution
            if position.steps is not None:
                steps = min(steps, position.steps - position.step)
            with suppress(StopIteration, tf.errors.OutOfRangeError):
                for _ in range(steps - 1):
                    logs = step(source)
            return logs

        return execute

    def _on_next_batch(self, step_function: Callable[[Any], Logs]) -> Callable[[Any], Logs]:
        """Reads the batch inside the graph. Keras would trace twice, and unpack it in Python."""
        strategy, step_function = self.distribute_strategy, self.in_own_graph(step_function)

        def on_replicas(batch: Any) -> Logs:
            return strategy.run(step_function, (batch,))

        def on_next_of_replicas(iterator: Any) -> Logs:
            with strategy.scope():
                logs = once_read(next(iterator), on_replicas)
                results = self.get_metrics_result()  # Out here, they count all replicas.
            return {name: results[name] for name in logs}

        if strategy.num_replicas_in_sync > 1:
            if self.run_eagerly:
                return on_next_of_replicas
            return tf.function(on_next_of_replicas, autograph=False)
        if self.run_eagerly:
            return lambda source: on_replicas(next(source))
        in_graph = on_iterator(step_function)
        on_batch = tf.function(on_replicas, autograph=False, reduce_retracing=True)
        return lambda source: (
            in_graph(source) if isinstance(source, tf.data.Iterator) else on_batch(next(source))
        )

    def make_predict_function(self, force: bool = False) -> None:
        """Traces once for all batch shapes, where Keras would first try the exact one."""
        if self.predict_function is not None and not force:
            return

        def predict_step(batch: Any) -> Any:
            inputs = keras.utils.unpack_x_y_sample_weight(batch)[0]
            return self.predict_step((self.with_plan(inputs),))

        step = (
            self.predict_step
            if self.run_eagerly
            else for_any_batch(self.in_own_graph(predict_step))
        )
        self.predict_function = lambda batches: keras.tree.map_structure(
            lambda *parts: tf.concat(parts, axis=0), *map(step, batches)
        )

    def predict(self, x: tf.data.Dataset, *args: Any, **kwargs: Any) -> Any:
        """Runs on one device, whatever the strategy."""
        strategy = replace_strategy(self, None)
        try:
            if strategy is not None:
                device = strategy.extended.worker_devices[0]
                replace_strategy(self, tf.distribute.OneDeviceStrategy(device))
            return super().predict(self.planned_for_gpu(x), *args, **kwargs)
        finally:
            replace_strategy(self, strategy)


def _walks_with_xla(asked: bool | str) -> bool:
    if asked == "auto":
        return has_accelerator() and allows_xla()
    if asked and not allows_xla():
        warnings.warn(
            "XLA stays off under `enable_op_determinism()` and on a Mac's GPU, as in Keras.",
            stacklevel=3,
        )
        return False
    return bool(asked)
