"""Gives small ops to few threads, without changing a setting of the process."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TypeVar

import tensorflow as tf
from tensorflow.python.eager import context

from keras_treenlp.cores import half_the_cores

_EXECUTOR = "SINGLE_THREADED_EXECUTOR"
_THREADS = "TF_NUM_INTRAOP_THREADS"
_Result = TypeVar("_Result")


def has_accelerator() -> bool:
    return any(device.device_type != "CPU" for device in tf.config.get_visible_devices())


def inlined(work: Callable[..., _Result]) -> Callable[..., _Result]:
    """`work`, run op after op, and traced once for each kind of argument. It has no gradient.

    TensorFlow's usual executor spends longer on scheduling a small op than the op takes, and more
    still in a loop. This one cannot span devices, so it serves only machines without a GPU.

    `work` may hold loops, but no `tf.cond` and no call of a function: those would wait for
    another thread of the pool, and with few threads, wait for ever.
    """
    if has_accelerator():
        return work
    function = tf.function(work, autograph=False, experimental_attributes={"_noinline": True})

    def run(*arguments: object) -> _Result:
        with op_after_op():
            return function(*arguments)

    return run


def op_after_op() -> AbstractContextManager[None]:
    """Functions called in this scope run on the caller's thread."""
    return tf.experimental.function_executor_type(_EXECUTOR)


def calls_function(op: tf.Operation) -> bool:
    return any(value.HasField("func") or value.list.func for value in op.node_def.attr.values())


def calls_only_xla(graph: tf.Graph) -> bool:
    """Whether the work lies in compiled calls on the CPU, around which `op_after_op` is safe."""
    calls = [op.node_def.attr for op in graph.get_operations() if calls_function(op)]
    compiled = ("_XlaMustCompile" in call and call["_XlaMustCompile"].b for call in calls)
    return bool(calls) and all(compiled) and not has_accelerator()


def without_onednn(
    work: Callable[[], list[tf.Tensor]], likes: Sequence[tf.Tensor]
) -> list[tf.Tensor]:
    """Gives `work()`, shaped as `likes`, from a loop of one round: oneDNN stays out of loops."""
    if not is_inlined():
        return work()
    _, found = tf.while_loop(
        lambda is_done, _: tf.logical_not(is_done),
        lambda *_: (True, work()),
        (False, [tf.zeros([], like.dtype) for like in likes]),
        shape_invariants=(tf.TensorShape([]), [tf.TensorShape(None)] * len(likes)),
    )
    return [tf.ensure_shape(value, like.shape) for value, like in zip(found, likes, strict=True)]


def is_inlined() -> bool:
    """Whether the caller is being traced for `inlined`."""
    return context.context().function_call_options.executor_type == _EXECUTOR


def on_half_the_cores(work: Callable[[], _Result]) -> _Result:
    """Gives the scalars of `work()`, each op of which takes at most half of the cores.

    Two lanes run side by side, and by default each would hand every op to all the cores. This
    does for one call what TensorFlow's setting does for a process, unless that is set. It also
    keeps oneDNN out, which would ignore the limit and compile a kernel for each new shape.
    """
    is_set = tf.config.threading.get_intra_op_parallelism_threads() or os.getenv(_THREADS)
    if is_set or has_accelerator() or not tf.inside_function():
        return work()
    results = []

    def flat(unused: tf.Tensor) -> list[tf.Tensor]:
        results.append(work())
        return tf.nest.flatten(results[-1])

    function = tf.function(flat, autograph=False).get_concrete_function(tf.TensorSpec([]))
    found = tf.raw_ops.MapDefun(
        arguments=[tf.zeros([1])],
        captured_inputs=function.captured_inputs,
        output_types=[tensor.dtype for tensor in function.outputs],
        output_shapes=[tensor.shape for tensor in function.outputs],
        f=function,
        max_intra_op_parallelism=half_the_cores(),
    )
    return tf.nest.pack_sequence_as(results[-1], [tensor[0] for tensor in found])
