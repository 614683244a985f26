"""How a step gets its batch and runs: planned ahead, traced once, on one device or several."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.engine.executors import has_accelerator, inlined, on_half_the_cores
from keras_treenlp.layers import TreeEmbedding
from keras_treenlp.layers.encoding import plan_batch
from keras_treenlp.training import replicas
from keras_treenlp.training.averaging import WeightAverage
from keras_treenlp.training.batch_functions import for_any_batch, on_iterator, once_read
from keras_treenlp.training.optimizers import RowOptimizer, merge_repeated_rows

# On a CPU, XLA wins where a step has so little arithmetic that the dispatch of ops is its cost.
_XLA_MOST_WEIGHTS, _XLA_LARGEST_BATCH = 20_000, 64
_FEWEST_STEPS = 40  # Fewer repay neither compiling nor planning ahead.


class SteppingModel(keras.Model):
    """Replaces the parts of Keras's loop that are slow or wrong on ragged batches."""

    embedding: TreeEmbedding
    encoder: Any = None
    """The `TreeEncoder`, in a model that has one."""
    average: WeightAverage | None = None
    """The running average of the weights, once `fit` has begun one."""
    predict_function: Any
    _jit_compile: bool | None
    _jit_asked: bool | str = "auto"

    def compile(self, *args: Any, **kwargs: Any) -> None:
        jit_compile = kwargs.pop("jit_compile", "auto")
        if self.encoder is None or kwargs.get("run_eagerly"):
            super().compile(*args, jit_compile=jit_compile, **kwargs)
            self._jit_asked = False
            return
        super().compile(*args, jit_compile=False, **kwargs)
        self._jit_asked = self._compile_config.config["jit_compile"] = jit_compile
        self._jit_compile = has_accelerator() if jit_compile == "auto" else bool(jit_compile)

    def batch_loss(self, data: Any, training: bool) -> tuple[tf.Tensor, Any]:
        """Gives the loss of one of `labelled_batches`, penalties included, and the predictions."""
        inputs, targets, weights = keras.utils.unpack_x_y_sample_weight(data)
        predictions = self(self.with_plan(inputs), training=training)
        loss = self.compute_loss(inputs, targets, predictions, weights, training)
        if replicas.count_replicas() > 1:
            self._clear_losses()  # Replicas take turns, and the next would find these.
        return replicas.own_loss(loss, replicas.count_rows(targets)), predictions

    def train_step(self, data: Any) -> dict[str, tf.Tensor]:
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

    def test_step(self, data: Any) -> dict[str, tf.Tensor]:
        return self._logs(data, *self.batch_loss(data, training=False))

    def _logs(self, data: Any, loss: tf.Tensor, predictions: Any) -> dict[str, tf.Tensor]:
        inputs, targets, weights = keras.utils.unpack_x_y_sample_weight(data)
        self._loss_tracker.update_state(loss, sample_weight=replicas.count_rows(targets))
        return self.compute_metrics(inputs, targets, predictions, weights)

    def planned(self, batches: tf.data.Dataset, compiled: bool) -> tf.data.Dataset:
        """Schedules the next batches while a step runs."""
        if self.encoder is None:
            return batches.prefetch(2)
        planner = inlined(partial(plan_batch, self.embedding, self.encoder))

        @tf.autograph.experimental.do_not_convert
        def plan(inputs: Any, *rest: Any) -> tuple[Any, ...]:
            if isinstance(inputs, dict):
                inputs = inputs | planner(inputs, compiled)
            return inputs, *rest

        return batches.map(plan, synchronous=True).prefetch(2)

    def training_steps(
        self, batches: tf.data.Dataset, batch_size: int | None, epochs: range | None
    ) -> tuple[Any, int | None]:
        """Gives the data and the `steps_per_epoch` for Keras's `fit`.

        Args:
            batches: One pass.
            batch_size: None where it is not known.
            epochs: Those to run. With None, Keras goes through `batches` in its own way.
        """
        steps = int(batches.cardinality())
        compiled = bool(self._jit_compile) or self._xla_is_faster(steps, batch_size)
        is_short = epochs is not None and 0 <= steps * len(epochs) < _FEWEST_STEPS

        def finish(parts: tf.data.Dataset) -> tf.data.Dataset:
            return parts.prefetch(2) if is_short else self.planned(parts, compiled)

        batches, steps_per_epoch = self.in_one_pass(batches, epochs)
        return self._distributed(batches, finish), steps_per_epoch

    def in_one_pass(
        self, batches: tf.data.Dataset, epochs: range | None
    ) -> tuple[tf.data.Dataset, int | None]:
        """Joins the epochs, as each new iterator would optimize the graph of `planned` again."""
        steps = int(batches.cardinality())
        if epochs is None or steps <= 0 or self.steps_per_execution > 1:
            return batches, None
        # With the orders of the earlier epochs used up, a resumed run equals a whole one.
        return batches.repeat().skip(steps * epochs.start), steps

    def evaluation_steps(self, batches: tf.data.Dataset) -> Any:
        """What to give to Keras's `evaluate`."""
        return self._distributed(batches, lambda parts: parts.prefetch(2))

    def _distributed(
        self, batches: tf.data.Dataset, finish: Callable[[tf.data.Dataset], tf.data.Dataset]
    ) -> Any:
        if self.distribute_strategy.num_replicas_in_sync == 1:
            return finish(batches)
        return replicas.distribute(batches, self.distribute_strategy, finish)

    def with_plan(self, inputs: Any) -> Any:
        """Asks for XLA, if that is wanted and the batch has not been planned ahead."""
        if (
            not (self._jit_compile and self.encoder and isinstance(inputs, dict))
            or "plan" in inputs
        ):
            return inputs
        return inputs | plan_batch(self.embedding, self.encoder, inputs, compiled=True)

    def _xla_is_faster(self, steps: int, batch_size: int | None) -> bool:
        if self.encoder is None or self._jit_asked != "auto" or batch_size is None:
            return False
        cell = self.encoder.cell
        return (
            cell.arity == 2
            and cell.count_params() <= _XLA_MOST_WEIGHTS
            and not cell.reserve_word_columns()  # Those are weights too.
            and batch_size <= _XLA_LARGEST_BATCH
            and not 0 <= steps < _FEWEST_STEPS
            and self.distribute_strategy.num_replicas_in_sync == 1
            and self.encoder.can_compile()
        )

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        """The model is built already, and Keras's way fails on ragged batches."""

    def _make_function(self, step_function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Reads the batch inside the graph. Keras would trace twice, and unpack it in Python."""
        compiled, self._jit_compile = self._jit_compile, False  # Only the traversal is.
        stock = super()._make_function(step_function)
        self._jit_compile = compiled
        strategy = self.distribute_strategy
        if strategy.num_replicas_in_sync > 1:
            return self._on_replicas(step_function)
        if self.run_eagerly or self.steps_per_execution > 1:
            return stock

        def step(batch: Any) -> Any:
            plan = batch[0].get("plan") if isinstance(batch[0], dict) else None
            has_lanes = self.encoder and not (self._jit_compile or (plan and plan.tiling))
            work = partial(step_function, batch)
            return on_half_the_cores(work) if has_lanes else work()

        traced = on_iterator(step)
        return lambda source: (traced if isinstance(source, tf.data.Iterator) else stock)(source)

    def _on_replicas(self, step_function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        strategy = self.distribute_strategy

        def step(iterator: Any) -> Any:
            with strategy.scope():
                logs = once_read(next(iterator), lambda b: strategy.run(step_function, (b,)))
                results = self.get_metrics_result()  # Out here, they count all replicas.
            return {name: results[name] for name in logs}

        traced = step if self.run_eagerly else tf.function(step, autograph=False)

        def steps(iterator: Any) -> Any:
            logs = traced(iterator)
            for _ in range(self.steps_per_execution - 1):
                logs = traced(iterator)
            return logs

        return steps

    def make_predict_function(self, force: bool = False) -> None:
        """Traces once for all batch shapes, where Keras would first try the exact one."""
        if self.predict_function is not None and not force:
            return

        def predict_step(batch: Any) -> Any:
            inputs = keras.utils.unpack_x_y_sample_weight(batch)[0]
            return self.predict_step((self.with_plan(inputs),))

        step = self.predict_step if self.run_eagerly else for_any_batch(predict_step)
        self.predict_function = lambda batches: keras.tree.map_structure(
            lambda *parts: tf.concat(parts, axis=0), *map(step, batches)
        )

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        """Runs on one device, whatever the strategy."""
        strategy = self._distribute_strategy
        self.__dict__["_distribute_strategy"] = strategy and tf.distribute.OneDeviceStrategy(
            strategy.extended.worker_devices[0]
        )
        try:
            return super().predict(x, *args, **kwargs)
        finally:
            self.__dict__["_distribute_strategy"] = strategy
