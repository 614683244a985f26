"""Steps that are traced once for batches of every shape."""

import weakref
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_treenlp.compat.tensorflow_internals import bind_arguments, run_after


def for_any_batch(step: Callable[[Any], Any]) -> Callable[[Any], Any]:
    function = tf.function(step, autograph=False)
    traces: dict[str, Callable[[Any], Any]] = {}

    def spec_of(value: Any) -> tf.TypeSpec:
        if isinstance(value, tf.RaggedTensor):
            rank, splits = value.ragged_rank, value.row_splits.dtype
            shape = [None] * (rank + 1) + value.shape[rank + 1 :]
            return tf.RaggedTensorSpec(shape, value.dtype, rank, splits)
        return tf.TensorSpec([None, *value.shape[1:]], value.dtype)

    def run(batch: Any) -> Any:
        specs = tf.nest.map_structure(spec_of, batch)
        if (key := repr(specs)) not in traces:
            traces[key] = function.get_concrete_function(specs)
        return traces[key](batch)

    return run


def once_read(batch: Any, step: Callable[[Any], Any]) -> Any:
    """`step(batch)`. At the end of the data, no counter or seed may move on without a batch."""
    if not tf.inside_function():
        return step(batch)
    graph = tf.compat.v1.get_default_graph()
    start = len(graph.get_operations())
    result = step(batch)
    for op in graph.get_operations()[start:]:
        if op.op_def.is_stateful:
            run_after(op, tf.nest.flatten(batch, expand_composites=True)[0].op)
    return result


def on_iterator(step: Callable[[Any], Any]) -> Callable[[tf.data.Iterator], Any]:
    """Runs `step` on the next batch. Matching the argument at each call would take 0.3 ms."""
    function = tf.function(lambda iterator: once_read(next(iterator), step), autograph=False)
    bound: weakref.WeakKeyDictionary[tf.data.Iterator, Any] = weakref.WeakKeyDictionary()

    def run(iterator: tf.data.Iterator) -> Any:
        if iterator not in bound:
            trace = function.get_concrete_function(iterator)
            bound[iterator] = bind_arguments(
                trace, tf.nest.flatten(iterator, expand_composites=True)
            )
        return bound[iterator]()

    return run
