"""Adds the backward pass to a program, by one rule per operation."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection

import numpy as np

from keras_treenlp.native import ports
from keras_treenlp.native.building import Builder, Value
from keras_treenlp.native.program import Program
from keras_treenlp.native.sending import with_sent_products

_Rule = Callable[..., Value]


def _of_max(gradient: Value, result: Value, x: Value) -> Value:
    is_largest = x.apply("equal", result)
    return is_largest * (gradient / _unbroadcast(is_largest, result))


def _of_children_max(gradient: Value, result: Value, x: Value) -> Value:
    is_largest = x.apply("equal", result.spread())
    return is_largest * (gradient / is_largest.over_children("children_sum")).spread()


def _unbroadcast(x: Value, like: Value) -> Value:
    return x.reduce("sum", [axis for axis, size in enumerate(like.shape) if size == 1])


def _of_matrix(gradient: Value, result: Value, x: Value, matrix: Value) -> Value:
    (transposed,) = result.op.attributes
    factors = [gradient, x] if transposed else [x, gradient]
    return x.builder.add("outer", factors, None, matrix.shape)


# For each operand, its gradient from the result's gradient `g`, the result `y` and the operands.
# An operation or operand without a rule passes nothing back. As in TensorFlow, a gradient of 0
# stays 0 through the infinite slope of a root or a reciprocal, as in the norm of a row of zeros.
_RULES: dict[str, tuple[_Rule | None, ...]] = {
    "add": (lambda g, *_: g, lambda g, *_: g),
    "subtract": (lambda g, *_: g, lambda g, *_: -g),
    "multiply": (lambda g, y, a, b: g * b, lambda g, y, a, b: g * a),
    "divide": (lambda g, y, a, b: g / b, lambda g, y, a, b: g.select(-g * y / b, 0.0)),
    "power": (
        lambda g, y, a, b: g * b * a.apply("power", b - 1),
        lambda g, y, a, b: g * y * (a > 0).select(a, 1.0).apply("log"),
    ),
    "select": (None, lambda g, y, c, *_: c.select(g, 0.0), lambda g, y, c, *_: c.select(0.0, g)),
    "exp": (lambda g, y, x: g * y,),
    "expm1": (lambda g, y, x: g * (y + 1),),
    "log": (lambda g, y, x: g / x,),
    "log1p": (lambda g, y, x: g / (1 + x),),
    "sqrt": (lambda g, y, x: g.select(g * 0.5 / y, 0.0),),
    "tanh": (lambda g, y, x: g * (1 - y * y),),
    "sigmoid": (lambda g, y, x: g * y * (1 - y),),
    "erf": (lambda g, y, x: g * (2 / math.sqrt(math.pi)) * (-x * x).apply("exp"),),
    "sin": (lambda g, y, x: g * x.apply("cos"),),
    "cos": (lambda g, y, x: -g * x.apply("sin"),),
    "reshape": (lambda g, y, x: g.reshape(x.shape),),
    "transpose": (lambda g, y, x: g.transpose(np.argsort(y.op.attributes).tolist()),),
    "broadcast": (lambda g, y, x: _unbroadcast(g, x),),
    "repeat": (lambda g, y, x: g.builder.add("total", [g], None, x.shape),),
    "sum": (lambda g, y, x: g.broadcast(x.shape),),
    "max": (_of_max,),
    "matmul": (lambda g, y, x, matrix: g.matmul(matrix, not y.op.attributes[0]), _of_matrix),
    "gather": (lambda g, y, table, i: g.builder.add("scatter", [g, i], None, table.shape), None),
    "children_sum": (lambda g, y, x: g.spread(),),
    "children_max": (_of_children_max,),
    "spread": (lambda g, y, x: g.over_children("children_sum"),),
}


def with_gradients(program: Program, weights: Collection[str], of_words: bool) -> Program:
    """Adds the gradients of the loss by `weights`, by the children's states, and maybe by words."""
    program = with_sent_products(program)
    builder = Builder(program.ops)
    outputs = {name: Value(builder, place) for name, place in program.outputs}
    sources = {}
    for place, op in enumerate(program.ops):
        if op.kind in ("input", "weight") and _is_wanted(op.attributes[0], weights, of_words):
            sources[place] = op.attributes[0]
    varying = set(sources)
    for place, op in enumerate(program.ops):
        if varying.intersection(op.operands) and op.kind in (*_RULES, "slice", "concat"):
            varying.add(place)

    shares: dict[int, _Shares] = defaultdict(_Shares)
    for name, value in outputs.items():
        if name == ports.LOSS:
            shares[value.place].whole.append(builder.fill(1, value.rows, value.shape))
        elif value.rows and ports.is_passed_up(name):
            given = builder.input(ports.gradient(name), value.rows, value.shape)
            shares[value.place].whole.append(given)
    for place in sorted(varying, reverse=True):
        if place in shares:
            value = Value(builder, place)
            gradient = shares[place].total(value)
            if place in sources:
                outputs[ports.gradient(sources[place])] = gradient
            _pass_back(value, gradient, shares, varying)
    return builder.program(outputs)


def _is_wanted(name: str, weights: Collection[str], of_words: bool) -> bool:
    if name in weights or name == ports.FEATURES or ports.is_passed_up(name):
        return True
    return of_words and ports.parse(name)[2] == "vector"


class _Shares:
    """What the users of a value have passed back to it."""

    def __init__(self) -> None:
        self.whole: list[Value] = []
        self.slices: list[tuple[int, int, Value]] = []

    def total(self, value: Value) -> Value:
        """Slices that lie side by side are joined, which spares adding rows of zeros."""
        terms = list(self.whole)
        waiting = sorted(self.slices, key=lambda each: each[:2])
        while waiting:
            axis, end, parts, later = waiting[0][0], 0, [], []
            zeros = value.builder.fill(0, value.rows, value.shape)
            for own_axis, start, gradient in waiting:
                if own_axis != axis or start < end:
                    later.append((own_axis, start, gradient))
                    continue
                parts += [zeros.slice(axis, end, start), gradient] if start > end else [gradient]
                end = start + gradient.shape[axis]
            if end < value.shape[axis]:
                parts.append(zeros.slice(axis, end, value.shape[axis]))
            terms.append(value.builder.concat(parts, axis))
            waiting = later
        return sum(terms[1:], terms[0])


def _pass_back(
    value: Value, gradient: Value, shares: dict[int, _Shares], varying: set[int]
) -> None:
    op, operands = value.op, value.operands
    if op.kind == "slice":
        axis, start = op.attributes
        shares[op.operands[0]].slices.append((axis, start, gradient))
    elif op.kind == "concat":
        (axis,), start = op.attributes, 0
        for part in operands:
            shares[part.place].whole.append(gradient.slice(axis, start, start + part.shape[axis]))
            start += part.shape[axis]
    else:
        for operand, rule in zip(operands, _RULES.get(op.kind, ()), strict=False):
            if rule and operand.place in varying:
                shares[operand.place].whole.append(rule(gradient, value, *operands))
