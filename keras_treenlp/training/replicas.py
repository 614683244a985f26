"""Training under `tf.distribute`, with the same steps as on one device."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.compat.keras_internals import stop_summing_gradients
from keras_treenlp.compat.tensorflow_internals import set_cardinality
from keras_treenlp.training.optimizers import Gradient, unwrapped


def count_rows(batch: Any) -> tf.Tensor:
    first = tf.nest.flatten(batch)[0]
    return first.nrows(tf.int32) if isinstance(first, tf.RaggedTensor) else tf.shape(first)[0]


def count_replicas() -> int:
    return tf.distribute.get_strategy().num_replicas_in_sync


def agree_on(seed: int, strategy: tf.distribute.Strategy) -> int:
    """Every worker must draw the same order of batches."""
    if strategy.num_replicas_in_sync == 1:
        return seed
    seeds = strategy.run(tf.function(lambda: tf.constant(seed, tf.int64), autograph=False))
    return int(strategy.reduce("SUM", seeds, axis=None)) // strategy.num_replicas_in_sync


def distribute(
    batches: tf.data.Dataset,
    strategy: tf.distribute.Strategy,
    finish: Callable[[tf.data.Dataset], tf.data.Dataset],
) -> tf.distribute.DistributedDataset:
    """Gives each replica a slice of each batch, which may be empty, passed through `finish`."""

    def of_worker(context: tf.distribute.InputContext) -> tf.data.Dataset:
        replicas = context.num_replicas_in_sync
        local = replicas // context.num_input_pipelines
        own = tf.data.Dataset.range(local * context.input_pipeline_id, replicas).take(local)

        @tf.autograph.experimental.do_not_convert
        def slices(*batch: Any) -> tf.data.Dataset:
            return own.map(
                tf.autograph.experimental.do_not_convert(
                    lambda replica: _slice(batch, tf.cast(replica, tf.int32), replicas)
                )
            )

        return finish(batches.flat_map(slices))

    distributed = strategy.distribute_datasets_from_function(of_worker)
    set_cardinality(distributed, int(batches.cardinality()))  # It would count slices, not steps.
    return distributed


def _slice(batch: Any, replica: tf.Tensor, replicas: int) -> Any:
    examples = count_rows(batch[1])
    start, end = ((examples * edge + replicas - 1) // replicas for edge in (replica, replica + 1))

    def of(array: Any) -> Any:
        rows_each = count_rows(array) // examples  # A pair has two trees.
        return array[start * rows_each : end * rows_each]

    return tf.nest.map_structure(of, batch)


def own_loss(loss: tf.Tensor, examples: tf.Tensor) -> tf.Tensor:
    """Undoes Keras's division by the replicas, which holds only if their slices are equal."""
    if count_replicas() == 1:
        return loss
    return tf.where(examples > 0, loss * count_replicas(), tf.zeros_like(loss))


def share_of_batch(loss: tf.Tensor, examples: tf.Tensor) -> tf.Tensor:
    """Weighs `own_loss` so that the sum over the replicas is the loss of the whole batch."""
    if count_replicas() == 1:
        return loss
    examples = tf.cast(examples, loss.dtype)
    return loss * examples / tf.distribute.get_replica_context().all_reduce("SUM", examples)


def sum_over_replicas(
    gradients: Sequence[Gradient | None], optimizer: keras.optimizers.Optimizer
) -> list[Gradient | None]:
    """Takes this over from `optimizer`, which would sum after clipping and leave rows unmerged."""
    if count_replicas() == 1:
        return list(gradients)
    stop_summing_gradients(unwrapped(optimizer))
    present = [gradient for gradient in gradients if gradient is not None]
    sums = iter(tf.distribute.get_replica_context().all_reduce("SUM", present))
    return [None if gradient is None else next(sums) for gradient in gradients]


def once(work: Callable[[Any], None], value: Any) -> None:
    """Calls `work` once per worker, with a `value` that all replicas agree on."""
    if count_replicas() == 1:
        work(value)
        return
    tf.distribute.get_replica_context().merge_call(
        lambda strategy, values: work(strategy.experimental_local_results(values)[0]), (value,)
    )
