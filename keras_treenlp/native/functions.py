"""Functions that are made of a program's few operations. Their gradients follow from those."""

import math
from collections.abc import Sequence

from keras_treenlp.native.building import Operand, Value


def stop_gradient(x: Value) -> Value:
    return x.apply("stop_gradient")


def maximum(x: Value, y: Operand) -> Value:
    """At a tie the gradient goes to `x`. A NaN on either side is passed on."""
    larger = (x < y).select(y, x)
    return y.apply("equal", y).select(larger, y) if isinstance(y, Value) else larger


def minimum(x: Value, y: Operand) -> Value:
    return -maximum(-x, -y)


def sign(x: Value) -> Value:
    return (x > 0) - (x < 0)


def absolute(x: Value) -> Value:
    return x * sign(x)


def power(x: Value, exponent: Value) -> Value:
    """Squares and cubes are products, which are much faster."""
    if exponent.op.size == 1 and exponent.rows is None and len(exponent.shape) <= len(x.shape):
        if exponent.number == 2:
            return x * x
        if exponent.number == 3:
            return x * x * x
    return x.apply("power", exponent)


def softplus(x: Value) -> Value:
    # Written so that the slope at 0 is one half, whichever branch takes it.
    below = (x < 0).select(x, -x)
    return (x < 0).select(0.0, x) + below.apply("exp").apply("log1p")


def elu(x: Value, alpha: float = 1.0) -> Value:
    return (x < 0).select(alpha * (x < 0).select(x, 0.0).apply("expm1"), x)


def log_softmax(x: Value) -> Value:
    shifted = x - stop_gradient(x.reduce("max", [-1]))
    return shifted - shifted.apply("exp").reduce("sum", [-1]).apply("log")


def softmax(x: Value) -> Value:
    powers = (x - stop_gradient(x.reduce("max", [-1]))).apply("exp")
    return powers / powers.reduce("sum", [-1])


def dropout(x: Value, rate: float, key: Value, stream: int) -> Value:
    if not rate:
        return x
    return x * (x.builder.uniform(key, x.shape, stream) < rate).select(0.0, 1 / (1 - rate))


def einsum(x: Value, x_axes: str, y: Value, y_axes: str, out: str) -> Value:
    """As in NumPy, within each row. No operand may have a letter twice."""
    if x.rows is None and y.rows is not None:
        x, x_axes, y, y_axes = y, y_axes, x, x_axes
    sizes = dict.fromkeys(x_axes + y_axes, 1)
    for letter, size in zip(x_axes + y_axes, x.shape + y.shape, strict=True):
        sizes[letter] = max(sizes[letter], size)
    # An axis of size 1 is as good as none, and that settles broadcasting.
    x, x_axes = _without_ones(x, x_axes)
    y, y_axes = _without_ones(y, y_axes)

    def count(letters: Sequence[str]) -> int:
        return math.prod(sizes[letter] for letter in letters)

    inner = [letter for letter in x_axes if letter in y_axes]
    order = [letter for letter in x_axes + y_axes if letter not in inner]
    if x.rows and not y.rows and inner and set(order) <= set(out) and set(out).isdisjoint(inner):
        own = [letter for letter in order if letter in x_axes]
        new = [letter for letter in order if letter in y_axes]
        left = arranged(x, x_axes, own + inner).reshape((count(own), count(inner)))
        if list(y_axes) == new + inner:
            product = left.matmul(y.reshape((count(new), count(inner))), transposed=True)
        else:
            right = arranged(y, y_axes, inner + new).reshape((count(inner), count(new)))
            product = left.matmul(right)
    else:
        # Vectors run along the last axis, so the largest array should keep its order.
        largest = max(x_axes, y_axes, out, key=count)
        order = [letter for letter in sizes if letter not in largest] + list(largest)
        product = arranged(x, x_axes, order) * arranged(y, y_axes, order)
        product = product.reduce("sum", [i for i, letter in enumerate(order) if letter not in out])
        order = [letter for letter in order if letter in out]
    return arranged(product.reshape([sizes[letter] for letter in order]), order, out)


def arranged(x: Value, axes: Sequence[str], order: Sequence[str]) -> Value:
    """`x` with its axes in `order`, and size 1 for the letters that it lacks."""
    sizes = dict(zip(axes, x.shape, strict=True))
    moved = x.transpose([axes.index(letter) for letter in order if letter in sizes])
    return moved.reshape([sizes.get(letter, 1) for letter in order])


def _without_ones(x: Value, axes: str) -> tuple[Value, str]:
    kept = {letter: size for letter, size in zip(axes, x.shape, strict=True) if size != 1}
    return x.reshape(list(kept.values())), "".join(kept)
