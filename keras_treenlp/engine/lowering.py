"""Reads a traced TensorFlow graph as the operations of a native program.

Rows are the only size that a trace leaves open. To follow them through shapes, each shape is worked
out for two made-up batches: a size that differs between the two counts rows.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_treenlp.native.building import Builder, Unsupported, Value
from keras_treenlp.native.program import CHILD, HEAD, LEAF, NODE

ROW_COUNTS = {LEAF: (2, 3), NODE: (2, 5), CHILD: (5, 7), HEAD: (3, 11)}
"""In the two batches. No pair is a multiple of another."""
EXACT_INTEGERS = 2**24
"""Below this, a float32 holds every integer."""


class Known(NamedTuple):
    """A tensor that depends on no data: its values in the two batches."""

    first: np.ndarray
    second: np.ndarray


class Lowered(NamedTuple):
    """A tensor as a value of the same rank.

    Attributes:
        axis: The tensor's axis that runs over the rows, or None for a shared value. There the
            value's size is mostly 1, and is more where several lines belong to each row.
        bound: For integers, a size that none of them passes.
    """

    value: Value
    axis: int | None
    bound: float = 1.0

    def sizes(self) -> Known:
        """The tensor's shape."""
        shapes = np.array([self.value.shape] * 2, np.int64).reshape(2, -1)
        if self.value.rows:
            shapes[:, self.axis] *= ROW_COUNTS[self.value.rows]
        return Known(*shapes)


class Parents:
    """Stands for `Children.parents`, which only segment ops and gathers may read."""


Meaning = Known | Lowered | Parents
Rule = Callable[["Lowering", tf.Operation], Meaning | Sequence[Meaning]]


class Lowering:
    """Gives tensors their meaning, on demand: ops that no result needs are never looked at.

    Args:
        builder: Takes the operations.
        rules: For each type of op, how to find the meaning of its outputs.
        given: The meanings of the graph's inputs, by their names.
        key_of: Gives the value that makes the random draws of each kind of row its own.
    """

    def __init__(
        self,
        builder: Builder,
        rules: Mapping[str, Rule],
        given: Mapping[str, Meaning],
        key_of: Callable[[str], Value],
    ) -> None:
        self.builder, self.key_of, self._rules, self._found = builder, key_of, rules, dict(given)

    def meaning(self, tensor: tf.Tensor) -> Meaning:
        if tensor.name not in self._found:
            found = self._of_op(tensor.op)
            results = [found] if isinstance(found, Meaning) else found
            self._found |= {t.name: r for t, r in zip(tensor.op.outputs, results, strict=False)}
        if tensor.name not in self._found:
            raise Unsupported(f"it uses a further result of the op {tensor.op.type}")
        return self._found[tensor.name]

    def _of_op(self, op: tf.Operation) -> Meaning | Sequence[Meaning]:
        if op.type == "Const":
            array = tf.make_ndarray(op.get_attr("value"))
            return Known(array, array)
        if op.type in ("Placeholder", "ReadVariableOp", "ResourceGather"):
            raise Unsupported("it reads a tensor or a variable that is not a weight of its own")
        if op.type not in ("Fill", "BroadcastTo") and _is_pure(op):
            inputs = [self.meaning(tensor) for tensor in op.inputs]
            known = [each for each in inputs if isinstance(each, Known)]
            if len(known) == len(inputs):
                return _folded(op, known)
        if op.type not in self._rules:
            raise Unsupported(f"it uses the op {op.type}")
        for tensor in op.outputs:
            if tensor.dtype not in (tf.float32, tf.int32, tf.int64, tf.bool):
                raise Unsupported(f"it computes in {tensor.dtype.name}")
        return self._rules[op.type](self, op)

    def data(self, tensor: tf.Tensor) -> Lowered:
        found = self.meaning(tensor)
        if isinstance(found, Lowered):
            return found
        array = self.static(tensor)
        bound = float(np.abs(array.astype(float)).max(initial=0))
        return checked(Lowered(self.builder.constant(array), None, bound), tensor)

    def static(self, tensor: tf.Tensor) -> Any:
        """The NumPy value of a tensor that must be the same for all batches."""
        first, second = self.known(tensor)
        if not np.array_equal(first, second, equal_nan=first.dtype.kind == "f"):
            raise Unsupported("it computes with the number of nodes in the batch")
        return first

    def known(self, tensor: tf.Tensor) -> Known:
        found = self.meaning(tensor)
        if isinstance(found, Parents):
            raise Unsupported("it computes with `children.parents`")
        if not isinstance(found, Known):
            raise Unsupported(f"a shape or an axis depends on data, through {tensor.op.type}")
        return found


def checked(lowered: Lowered, tensor: tf.Tensor) -> Lowered:
    if tensor.dtype.is_integer and lowered.bound > EXACT_INTEGERS:
        raise Unsupported(f"it has integers that may pass {EXACT_INTEGERS:,}")
    return lowered


def read_sizes(sizes: Known) -> tuple[tuple[int, ...], str | None, int | None]:
    """From a tensor's shape, its shape per row, its kind of rows, and the axis of those."""
    first, second = (np.ravel(each).tolist() for each in sizes)
    axes = [axis for axis in range(len(first)) if first[axis] != second[axis]]
    if not axes:
        return tuple(first), None, None
    for rows, counts in ROW_COUNTS.items():
        axis, per_row = axes[0], first[axes[0]] // counts[0]
        if len(axes) == 1 and (first[axis], second[axis]) == tuple(per_row * n for n in counts):
            return (*first[:axis], per_row, *first[axis + 1 :]), rows, axis
    raise Unsupported("it has a tensor that mixes the rows of different nodes")


def _is_pure(op: tf.Operation) -> bool:
    has_function = any(attribute.type in ("func", "list(func)") for attribute in op.op_def.attr)
    return not (op.op_def.is_stateful or has_function or op.type.startswith("StatelessRandom"))


def _folded(op: tf.Operation, inputs: Sequence[Known]) -> list[Known]:
    """Lets TensorFlow run an op on constants."""
    function, inferred = getattr(tf.raw_ops, op.type), set()
    for each in op.op_def.input_arg:
        inferred |= {each.type_attr, each.number_attr, each.type_list_attr}
    attributes = {a.name: op.get_attr(a.name) for a in op.op_def.attr if a.name not in inferred}
    if op.type == "Squeeze":
        attributes = {"axis": attributes["squeeze_dims"]}

    def run(arrays: list[np.ndarray]) -> list[np.ndarray]:
        waiting, arguments = list(arrays), {}
        names = inspect.signature(function).parameters  # Some differ from those in the graph.
        for name, argument in zip(names, op.op_def.input_arg, strict=False):
            count = op.get_attr(argument.number_attr) if argument.number_attr else None
            arguments[name] = waiting[0] if count is None else waiting[:count]
            waiting = waiting[count or 1 :]
        results = function(**arguments, **attributes)
        return [np.asarray(result) for result in tf.nest.flatten(results)]

    try:
        with tf.init_scope(), tf.device("CPU"):
            first = run([each.first for each in inputs])
            is_fixed = all(each.first is each.second for each in inputs)
            second = first if is_fixed else run([each.second for each in inputs])
    except (TypeError, tf.errors.OpError) as error:
        raise Unsupported(f"it uses the op {op.type}") from error
    return list(map(Known, first, second))
