"""The private names of TensorFlow."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import tensorflow as tf
from tensorflow.python.distribute import distribute_lib
from tensorflow.python.saved_model import save_context


def run_after(op: tf.Operation, earlier: tf.Operation) -> None:
    """Adds a control dependency to an op that is in the graph already."""
    op._add_control_input(earlier)


def bind_arguments(trace: Any, tensors: Sequence[tf.Tensor]) -> Callable[[], Any]:
    """A call of a concrete function on flat arguments, which are not checked again."""
    return partial(trace._call_flat, tensors, trace.captured_inputs)


def set_cardinality(dataset: tf.distribute.DistributedDataset, steps: int) -> None:
    dataset._cardinality = steps


def is_being_saved() -> bool:
    """Whether the caller is being traced for a SavedModel."""
    return save_context.in_save_context()


def is_default_strategy(strategy: tf.distribute.Strategy) -> bool:
    return strategy is distribute_lib._get_default_strategy()
