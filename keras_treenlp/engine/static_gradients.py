"""Gradients of common ops that trust static shapes.

TensorFlow must allow for an unknown number of rows being 1 and broadcasting, so it spends seven
ops on shapes for the gradient of each `+` or `*`. In a cell, rows are nodes and never broadcast.
"""

from contextlib import AbstractContextManager

import tensorflow as tf

_PREFIX = "KerasTreenlp"
Gradients = list[tf.Tensor | None]


def static_gradients() -> AbstractContextManager[None]:
    """Ops made inside this scope take the gradients below."""
    return tf.compat.v1.get_default_graph().gradient_override_map(
        {name: _PREFIX + name for name in ("AddV2", "Sub", "Mul", "ConcatV2", "Reshape")}
    )


def _only_rows_unknown(tensor: tf.Tensor) -> bool:
    return tensor.shape.rank is not None and tensor.shape[1:].is_fully_defined()


def _shaped_like(gradient: tf.Tensor, tensor: tf.Tensor) -> tf.Tensor:
    if _only_rows_unknown(tensor):
        return tf.reshape(gradient, [-1 if size is None else size for size in tensor.shape])
    return tf.reshape(gradient, tf.shape(tensor))


def _unbroadcast(gradient: tf.Tensor, operand: tf.Tensor, result: tf.Tensor) -> tf.Tensor:
    if not (_only_rows_unknown(operand) and _only_rows_unknown(result)):
        axes, _ = tf.raw_ops.BroadcastGradientArgs(s0=tf.shape(operand), s1=tf.shape(result))
        return _shaped_like(tf.reduce_sum(gradient, axes), operand)
    added = result.shape.rank - operand.shape.rank
    axes = [
        axis
        for axis, size in enumerate(result.shape)
        if axis < added or (operand.shape[axis - added] == 1 and size != 1)
    ]
    if not axes:
        return gradient
    if axes == [0] and result.shape.rank == 2 and added:
        return tf.raw_ops.BiasAddGrad(out_backprop=gradient)
    return _shaped_like(tf.reduce_sum(gradient, axes), operand)


def _to_operands(op: tf.Operation, *gradients: tf.Tensor) -> Gradients:
    return [
        _unbroadcast(tf.convert_to_tensor(gradient), operand, op.outputs[0])
        for gradient, operand in zip(gradients, op.inputs, strict=True)
    ]


@tf.RegisterGradient(_PREFIX + "AddV2")
def _add(op: tf.Operation, gradient: tf.Tensor) -> Gradients:
    return _to_operands(op, gradient, gradient)


@tf.RegisterGradient(_PREFIX + "Sub")
def _subtract(op: tf.Operation, gradient: tf.Tensor) -> Gradients:
    return _to_operands(op, gradient, -tf.convert_to_tensor(gradient))


@tf.RegisterGradient(_PREFIX + "Mul")
def _multiply(op: tf.Operation, gradient: tf.Tensor) -> Gradients:
    first, second = op.inputs
    return _to_operands(op, second * gradient, first * gradient)


@tf.RegisterGradient(_PREFIX + "ConcatV2")
def _concat(op: tf.Operation, gradient: tf.Tensor) -> Gradients:
    *parts, axis = op.inputs
    known_axis = tf.get_static_value(axis)
    sizes = [None if known_axis is None else part.shape[int(known_axis)] for part in parts]
    if None in sizes:
        sizes = tf.stack([tf.shape(part)[axis] for part in parts])
    return [*tf.split(gradient, sizes, axis, num=len(parts)), None]


@tf.RegisterGradient(_PREFIX + "Reshape")
def _reshape(op: tf.Operation, gradient: tf.Tensor) -> Gradients:
    return [_shaped_like(gradient, op.inputs[0]), None]
