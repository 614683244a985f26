"""Gives small ops to few threads, without changing a setting of the process."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import tensorflow as tf
from tensorflow.python.eager import context

_EXECUTOR = "SINGLE_THREADED_EXECUTOR"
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
        with tf.experimental.function_executor_type(_EXECUTOR):
            return function(*arguments)

    return run


def calls_function(op: tf.Operation) -> bool:
    return any(value.HasField("func") or value.list.func for value in op.node_def.attr.values())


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
