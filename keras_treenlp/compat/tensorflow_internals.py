"""The private names of TensorFlow."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import tensorflow as tf


def run_after(op: tf.Operation, earlier: tf.Operation) -> None:
    """Adds a control dependency to an op that is in the graph already."""
    op._add_control_input(earlier)


def bind_arguments(trace: Any, tensors: Sequence[tf.Tensor]) -> Callable[[], Any]:
    """A call of a concrete function on flat arguments, which are not checked again."""
    return partial(trace._call_flat, tensors, trace.captured_inputs)


def set_cardinality(dataset: tf.distribute.DistributedDataset, steps: int) -> None:
    dataset._cardinality = steps
