"""One rule for each TensorFlow op that the native engine knows."""

import itertools
import math
import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_treenlp.engine.lowering import (
    Known,
    Lowered,
    Lowering,
    Meaning,
    Parents,
    Rule,
    checked,
    read_sizes,
)
from keras_treenlp.native import functions as fn
from keras_treenlp.native.building import Unsupported, Value
from keras_treenlp.native.program import CHILD, NODE

RULES: dict[str, Rule] = {}
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805
_MOST_PICKS = 256  # Picking single entries writes an operation for each.

_POINTWISE: dict[str, Callable[..., Value]] = {
    "Add": lambda a, b: a + b,
    "AddV2": lambda a, b: a + b,
    "BiasAdd": lambda a, b: a + b,
    "AddN": lambda first, *others: sum(others, first),
    "Sub": lambda a, b: a - b,
    "Mul": lambda a, b: a * b,
    "RealDiv": lambda a, b: a / b,
    "DivNoNan": lambda a, b: b.apply("equal", 0).select(0.0, a / b.select(b, 1.0)),
    "Neg": lambda x: -x,
    "Square": lambda x: x * x,
    "SquaredDifference": lambda a, b: (a - b) * (a - b),
    "Pow": fn.power,
    "Reciprocal": lambda x: 1 / x,
    "Rsqrt": lambda x: 1 / x.apply("sqrt"),
    "Log1p": lambda x: x.apply("log1p"),
    "Erfc": lambda x: 1 - x.apply("erf"),
    "Ceil": lambda x: -(-x).apply("floor"),
    "IsFinite": lambda x: (x - x).apply("equal", 0),
    "IsNan": lambda x: 1 - x.apply("equal", x),
    "Abs": fn.absolute,
    "Sign": fn.sign,
    "Maximum": fn.maximum,
    "Minimum": fn.minimum,
    "Relu": lambda x: (x <= 0).select(0.0, x),
    "Relu6": lambda x: (x <= 0).select(0.0, (x >= 6).select(6.0, x)),
    "Elu": fn.elu,
    "Selu": lambda x: _SELU_SCALE * fn.elu(x, _SELU_ALPHA),
    "Softplus": fn.softplus,
    "Softsign": lambda x: x / (1 + fn.absolute(x)),
    "Less": lambda a, b: a < b,
    "LessEqual": lambda a, b: a <= b,
    "Greater": lambda a, b: a > b,
    "GreaterEqual": lambda a, b: a >= b,
    "Equal": lambda a, b: a.apply("equal", b),
    "NotEqual": lambda a, b: 1 - a.apply("equal", b),
    "LogicalAnd": lambda a, b: a * b,
    "LogicalOr": lambda a, b: a + b > 0,
    "LogicalNot": lambda x: 1 - x,
    "Select": lambda condition, a, b: condition.select(a, b),
    "SelectV2": lambda condition, a, b: condition.select(a, b),
    "StopGradient": fn.stop_gradient,
    "ZerosLike": lambda x: x.builder.fill(0, x.rows, x.shape),
    "OnesLike": lambda x: x.builder.fill(1, x.rows, x.shape),
}
_NAMESAKES = ("Exp", "Expm1", "Log", "Sqrt", "Tanh", "Sigmoid", "Erf", "Sin", "Cos", "Floor")


def rule(*types: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(types, function))
        return function

    return register


def _common_axis(inputs: Sequence[Lowered]) -> int | None:
    """The axis of the rows, once `inputs` are broadcast against each other."""
    rank = max(len(each.value.shape) for each in inputs)
    sizes = [[1] * (rank - len(each.value.shape)) + list(each.value.shape) for each in inputs]
    axes = {x.axis + rank - len(x.value.shape) for x in inputs if x.axis is not None}
    if not axes:
        return None
    axis = min(axes)
    lines = {
        size[axis] for size, x in zip(sizes, inputs, strict=True) if x.value.rows or size[axis] > 1
    }
    if len(axes) > 1 or len(lines) > 1:
        raise Unsupported("it combines the rows of different nodes")
    return axis


def _own_axis(x: Lowered, axis: Any, op: tf.Operation) -> int:
    """`axis` from 0. It must lie within a row."""
    if int(axis) % len(x.value.shape) == x.axis:
        raise Unsupported(f"its {op.type} runs across the nodes of a batch")
    return int(axis) % len(x.value.shape)


@rule(*_POINTWISE, *_NAMESAKES)
def _pointwise(lowering: Lowering, op: tf.Operation) -> Meaning:
    meanings = [lowering.meaning(tensor) for tensor in op.inputs]
    if isinstance(meanings[0], Parents) and op.type in ("Less", "Add", "AddV2"):
        return _wrapping_parents(lowering, op)
    is_never = isinstance(meanings[0], Known) and not any(map(np.any, meanings[0]))
    if op.type == "SelectV2" and is_never and isinstance(meanings[2], Parents):
        return meanings[2]
    if op.type == "BiasAdd" and op.get_attr("data_format") != b"NHWC":
        raise Unsupported("it adds a bias to an axis that is not the last")
    inputs = [lowering.data(tensor) for tensor in op.inputs]
    if op.type == "Select" and inputs[0].value.shape != inputs[1].value.shape:
        raise Unsupported("its Select picks whole rows")
    axis, values = _common_axis(inputs), [each.value for each in inputs]
    value = (
        values[0].apply(op.type.lower()) if op.type in _NAMESAKES else _POINTWISE[op.type](*values)
    )
    bounds = [each.bound for each in inputs]
    bound = {"Mul": math.prod(bounds), "Square": bounds[0] ** 2}.get(op.type, sum(bounds))
    if op.type in ("Pow", "SquaredDifference"):
        bound = math.inf
    return checked(Lowered(value, axis, 1 if op.outputs[0].dtype.is_bool else bound), op.outputs[0])


def _wrapping_parents(lowering: Lowering, op: tf.Operation) -> Meaning:
    """`keras.ops.take` moves negative indices up, and parents are never negative."""
    if op.type == "Less" and not lowering.static(op.inputs[1]).any():
        return Known(np.array(False), np.array(False))
    if all(user.type == "SelectV2" for user in op.outputs[0].consumers()):
        return Known(np.array(0), np.array(1))  # Nothing can compute with this.
    raise Unsupported("it computes with `children.parents`")


@rule("Identity", "EnsureShape", "Snapshot")
def _unchanged(lowering: Lowering, op: tf.Operation) -> Meaning:
    return lowering.meaning(op.inputs[0])


@rule("IdentityN")
def _custom_gradient(lowering: Lowering, op: tf.Operation) -> Meaning:
    # TensorFlow's swish, `x * sigmoid(beta * x)`, has one that only saves memory.
    if len(op.inputs) != 3 or not _is_swish(*op.inputs):
        raise Unsupported("it has a custom gradient")
    return lowering.meaning(op.inputs[0])


def _is_swish(result: tf.Tensor, x: tf.Tensor, beta: tf.Tensor) -> bool:
    def is_product(tensor: tf.Tensor, *factors: tf.Tensor) -> bool:
        names = [each.name for each in tensor.op.inputs]
        return tensor.op.type == "Mul" and names == [each.name for each in factors]

    if result.op.type != "Mul" or (gate := result.op.inputs[1]).op.type != "Sigmoid":
        return False
    return is_product(result, x, gate) and is_product(gate.op.inputs[0], beta, x)


@rule("Cast")
def _cast(lowering: Lowering, op: tf.Operation) -> Meaning:
    source, target = op.inputs[0].dtype, op.outputs[0].dtype
    if source.is_integer and target.is_integer:
        return lowering.meaning(op.inputs[0])
    x = lowering.data(op.inputs[0])
    if target.is_bool:
        return Lowered(1 - x.value.apply("equal", 0), x.axis)
    if source.is_floating and target.is_integer:
        raise Unsupported("it turns floats into integers")
    return x


@rule("LeakyRelu")
def _leaky_relu(lowering: Lowering, op: tf.Operation) -> Meaning:
    x, axis, _ = lowering.data(op.inputs[0])
    return Lowered((x > 0).select(x, op.get_attr("alpha") * x), axis)


@rule("Softmax", "LogSoftmax")
def _softmax(lowering: Lowering, op: tf.Operation) -> Meaning:
    x = lowering.data(op.inputs[0])
    _own_axis(x, -1, op)
    return Lowered((fn.softmax if op.type == "Softmax" else fn.log_softmax)(x.value), x.axis)


@rule("Shape", "Size")
def _shape(lowering: Lowering, op: tf.Operation) -> Meaning:
    x, dtype = lowering.meaning(op.inputs[0]), op.outputs[0].dtype.as_numpy_dtype
    if isinstance(x, Parents):
        x = Lowered(lowering.builder.fill(0, CHILD, (1,)), 0)
    sizes = x.sizes() if isinstance(x, Lowered) else [each.shape for each in x]
    return Known(
        *(np.array(each if op.type == "Shape" else np.prod(each), dtype) for each in sizes)
    )


@rule("Fill", "BroadcastTo")
def _fill(lowering: Lowering, op: tf.Operation) -> Meaning:
    tensor, sizes = op.inputs[:: -1 if op.type == "Fill" else 1]
    shape, rows, axis = read_sizes(lowering.known(sizes))
    if rows is None and isinstance(known := lowering.meaning(tensor), Known):
        return Known(*(np.broadcast_to(each, shape) for each in known))
    x = lowering.data(tensor)
    _common_axis([x, Lowered(lowering.builder.fill(0, rows, shape), axis)])
    return Lowered(x.value.repeat(rows).broadcast(shape), axis, x.bound)


@rule("Tile")
def _tile(lowering: Lowering, op: tf.Operation) -> Meaning:
    x = lowering.data(op.inputs[0])
    counts, rows, axis = read_sizes(lowering.known(op.inputs[1]))
    if (rows and (x.value.rows or x.value.shape[axis or 0] > 1)) or (
        x.axis is not None and counts[x.axis] > 1
    ):
        raise Unsupported("its Tile runs across the nodes of a batch")
    pairs = list(zip(counts, x.value.shape, strict=True))
    spaced = x.value.repeat(rows or x.value.rows).reshape(
        [n for _, size in pairs for n in (1, size)]
    )
    tiled = spaced.broadcast(list(itertools.chain(*pairs))).reshape([a * b for a, b in pairs])
    return Lowered(tiled, axis if rows else x.axis, x.bound)


def _reshaped(x: Lowered, sizes: Known) -> Lowered:
    shape, rows, axis = read_sizes(sizes)
    if rows != x.value.rows or math.prod(shape[: axis or 0]) != math.prod(
        x.value.shape[: x.axis or 0]
    ):
        raise Unsupported("it reshapes across the nodes of a batch")
    return Lowered(x.value.reshape(shape), axis, x.bound)


@rule("Reshape")
def _reshape(lowering: Lowering, op: tf.Operation) -> Meaning:
    x, filled = lowering.data(op.inputs[0]), []
    for old, new in zip(x.sizes(), lowering.known(op.inputs[1]), strict=True):
        filled.append(np.where(new < 0, old.prod() // max(abs(new.prod()), 1), new))
    return _reshaped(x, Known(*filled))


@rule("ExpandDims")
def _expand_dims(lowering: Lowering, op: tf.Operation) -> Meaning:
    return _expanded(lowering.data(op.inputs[0]), lowering.static(op.inputs[1]).item())


def _expanded(x: Lowered, axis: int) -> Lowered:
    axis %= len(x.value.shape) + 1
    return _reshaped(x, Known(*(np.insert(sizes, axis, 1) for sizes in x.sizes())))


def _without(x: Lowered, axes: Sequence[int]) -> Lowered:
    return _reshaped(x, Known(*(np.delete(sizes, list(axes)) for sizes in x.sizes())))


@rule("Squeeze")
def _squeeze(lowering: Lowering, op: tf.Operation) -> Meaning:
    x = lowering.data(op.inputs[0])
    return _without(x, op.get_attr("squeeze_dims") or np.flatnonzero(x.sizes().first == 1).tolist())


@rule("Transpose")
def _transpose(lowering: Lowering, op: tf.Operation) -> Meaning:
    x = lowering.data(op.inputs[0])
    order = (lowering.static(op.inputs[1]) % len(x.value.shape)).tolist()
    return Lowered(
        x.value.transpose(order), None if x.axis is None else order.index(x.axis), x.bound
    )


def _joined(parts: Sequence[Lowered], axis: Any, op: tf.Operation) -> Lowered:
    axes = {_own_axis(part, axis, op) for part in parts}
    value = parts[0].value.builder.concat([part.value for part in parts], axes.pop())
    row_axes = {part.axis for part in parts}
    if len(row_axes) > 1:
        raise Unsupported("it combines the rows of different nodes")
    return Lowered(value, row_axes.pop(), max(part.bound for part in parts))


@rule("ConcatV2")
def _concat(lowering: Lowering, op: tf.Operation) -> Meaning:
    return _joined(list(map(lowering.data, op.inputs[:-1])), lowering.static(op.inputs[-1]), op)


@rule("Pack")
def _stack(lowering: Lowering, op: tf.Operation) -> Meaning:
    axis = op.get_attr("axis")
    return _joined([_expanded(lowering.data(tensor), axis) for tensor in op.inputs], axis, op)


@rule("Pad")
def _pad(lowering: Lowering, op: tf.Operation) -> Meaning:
    x = lowering.data(op.inputs[0])
    for axis, widths in enumerate(lowering.static(op.inputs[1]).tolist()):
        parts = [x]
        for place, width in zip((0, 2), widths, strict=True):
            if width:
                shape = (*x.value.shape[:axis], width, *x.value.shape[axis + 1 :])
                parts.insert(place, x._replace(value=lowering.builder.fill(0, x.value.rows, shape)))
        x = _joined(parts, axis, op) if any(widths) else x
    return x


def _picked(x: Lowered, axis: Any, picks: Sequence[int], op: tf.Operation) -> Lowered:
    axis = _own_axis(x, axis, op)
    if not picks or not 0 <= min(picks) <= max(picks) < x.value.shape[axis]:
        raise Unsupported(f"its {op.type} picks nothing, or something outside the tensor")
    if list(picks) == list(range(picks[0], picks[-1] + 1)):
        return x._replace(value=x.value.slice(axis, picks[0], picks[-1] + 1))
    if len(picks) > _MOST_PICKS:
        raise Unsupported(f"its {op.type} picks more than {_MOST_PICKS} entries that lie apart")
    return _joined([x._replace(value=x.value.slice(axis, i, i + 1)) for i in picks], axis, op)


@rule("Split", "SplitV")
def _split(lowering: Lowering, op: tf.Operation) -> Sequence[Meaning]:
    axis_first = op.type == "Split"
    x, axis = (
        lowering.data(op.inputs[axis_first]),
        lowering.static(op.inputs[0 if axis_first else 2]),
    )
    whole, count = x.value.shape[_own_axis(x, axis, op)], len(op.outputs)
    sizes = np.full(count, whole // count) if axis_first else lowering.static(op.inputs[1])
    ends = np.where(sizes < 0, whole - sizes.sum() - 1, sizes).cumsum().tolist()
    return [_picked(x, axis, range(*span), op) for span in itertools.pairwise([0, *ends])]


@rule("Unpack")
def _unstack(lowering: Lowering, op: tf.Operation) -> Sequence[Meaning]:
    x, axis = lowering.data(op.inputs[0]), op.get_attr("axis")
    return [_without(_picked(x, axis, [i], op), [axis]) for i in range(len(op.outputs))]


@rule("ReverseV2")
def _reverse(lowering: Lowering, op: tf.Operation) -> Meaning:
    x = lowering.data(op.inputs[0])
    for axis in lowering.static(op.inputs[1]):
        x = _picked(x, axis, range(x.value.shape[axis])[::-1], op)
    return x


@rule("Slice")
def _slice(lowering: Lowering, op: tf.Operation) -> Meaning:
    x, starts = lowering.data(op.inputs[0]), lowering.static(op.inputs[1]).tolist()
    whole, asked = x.sizes(), lowering.known(op.inputs[2])
    for axis, start in enumerate(starts):
        sizes = [
            a[axis] if a[axis] >= 0 else w[axis] - start for a, w in zip(asked, whole, strict=True)
        ]
        if sizes != [w[axis] for w in whole]:
            x = _picked(x, axis, range(start, start + sizes[0]), op)
    return x


@rule("StridedSlice")
def _strided_slice(lowering: Lowering, op: tf.Operation) -> Meaning:
    x, axis = lowering.data(op.inputs[0]), 0
    bounds = list(zip(*(lowering.static(tensor).tolist() for tensor in op.inputs[1:]), strict=True))
    names = ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
    masks = {name: op.get_attr(f"{name}_mask") for name in names}
    for place, (start, stop, step) in enumerate(bounds):
        has = {name: mask >> place & 1 for name, mask in masks.items()}
        if has["ellipsis"]:
            later = len(bounds) - place - 1 - (masks["new_axis"] >> place + 1).bit_count()
            axis = len(x.value.shape) - later
        elif has["new_axis"]:
            x, axis = _expanded(x, axis), axis + 1
        elif has["shrink_axis"]:
            x = _without(_picked(x, axis, [start % x.value.shape[axis]], op), [axis])
        else:
            if not (has["begin"] and has["end"] and step == 1):
                span = slice(None if has["begin"] else start, None if has["end"] else stop, step)
                x = _picked(x, axis, range(x.value.shape[axis])[span], op)
            axis += 1
    return x


@rule("Sum", "Mean", "Max", "Min")
def _reduce(lowering: Lowering, op: tf.Operation) -> Meaning:
    x = lowering.data(op.inputs[0])
    axes = sorted({_own_axis(x, axis, op) for axis in np.ravel(lowering.static(op.inputs[1]))})
    count = math.prod(x.value.shape[axis] for axis in axes)
    if op.type == "Mean" and op.outputs[0].dtype.is_integer:
        raise Unsupported("it takes the mean of integers")
    if op.type in ("Sum", "Mean"):
        value = x.value.reduce("sum", axes) * (1 if op.type == "Sum" else 1 / count)
    else:
        value = x.value.reduce("max", axes) if op.type == "Max" else -(-x.value).reduce("max", axes)
    result = checked(Lowered(value, x.axis, x.bound * count), op.outputs[0])
    return result if op.get_attr("keep_dims") else _without(result, axes)


@rule("MatMul", "BatchMatMulV2", "BatchMatMulV3")
def _matmul(lowering: Lowering, op: tf.Operation) -> Meaning:
    names = ("transpose_a", "transpose_b") if op.type == "MatMul" else ("adj_x", "adj_y")
    left, right = (
        axes[:: -1 if op.get_attr(n) else 1] for axes, n in zip(("ij", "jk"), names, strict=True)
    )
    return _contracted(lowering, op, f"...{left},...{right}->...ik")


@rule("Einsum")
def _einsum(lowering: Lowering, op: tf.Operation) -> Meaning:
    return _contracted(lowering, op, op.get_attr("equation").decode())


def _contracted(lowering: Lowering, op: tf.Operation, equation: str) -> Lowered:
    inputs = [lowering.data(tensor) for tensor in op.inputs]
    terms, out = equation.split("->")
    spare = "".join(letter for letter in string.ascii_letters if letter not in equation)
    letters, most = [], 0
    for term, x in zip(terms.split(","), inputs, strict=True):
        count = len(x.value.shape) - len(term.replace("...", ""))
        letters.append(term.replace("...", spare[:count][::-1]))
        most = max(most, count)
    out = out.replace("...", spare[:most][::-1])
    of_rows = {axes[x.axis] for axes, x in zip(letters, inputs, strict=True) if x.axis is not None}
    if len(of_rows) > 1 or not of_rows <= set(out):
        raise Unsupported(f"its {op.type} runs across the nodes of a batch")
    if (
        any(len(set(axes)) < len(axes) for axes in (*letters, out))
        or not op.outputs[0].dtype.is_floating
    ):
        raise Unsupported(f"its {op.type} reads a diagonal, or integers")
    if len(inputs) == 1:
        inputs, letters = [*inputs, Lowered(lowering.builder.fill(1), None)], [*letters, ""]
    value = fn.einsum(inputs[0].value, letters[0], inputs[1].value, letters[1], out)
    return Lowered(value, out.index(of_rows.pop()) if of_rows else None)


@rule("GatherV2")
def _gather(lowering: Lowering, op: tf.Operation) -> Meaning:
    table, indices = lowering.data(op.inputs[0]), lowering.meaning(op.inputs[1])
    axis = lowering.static(op.inputs[2]).item() % len(table.value.shape)
    if op.get_attr("batch_dims"):
        raise Unsupported("it gathers with `batch_dims`")
    if isinstance(indices, Known):
        picks = lowering.static(op.inputs[1])
        picked = _picked(table, axis, picks.ravel().tolist(), op)
        sizes = [
            np.array([*each[:axis], *picks.shape, *each[axis + 1 :]], int) for each in table.sizes()
        ]
        return _reshaped(picked, Known(*sizes))
    if isinstance(indices, Parents):
        _check_one_line_per(NODE, table._replace(axis=table.axis if axis == 0 else None), op)
        return table._replace(value=table.value.spread())
    if table.value.rows or axis or not indices.value.rows or indices.value.op.size > _MOST_PICKS:
        raise Unsupported("it gathers from something other than the first axis of a weight")
    flat = indices.value.reshape([indices.value.op.size])
    entries = [table.value.gather(flat.slice(0, i, i + 1)) for i in range(flat.shape[0])]
    value = lowering.builder.concat([entry.reshape([entry.op.size]) for entry in entries], 0)
    return Lowered(
        value.reshape(indices.value.shape + table.value.shape[1:]), indices.axis, table.bound
    )


def _check_one_line_per(rows: str, x: Lowered, op: tf.Operation) -> None:
    if (x.value.rows, x.axis, x.value.shape[:1]) != (rows, 0, (1,)):
        raise Unsupported(f"its {op.type} by `children.parents` does not get a row per {rows}")


@rule(
    *(f"{kind}Segment{name}" for kind in ("", "Unsorted") for name in ("Sum", "Mean", "Max", "Min"))
)
def _segments(lowering: Lowering, op: tf.Operation) -> Meaning:
    if not isinstance(lowering.meaning(op.inputs[1]), Parents):
        raise Unsupported(f"its {op.type} is not by `children.parents`")
    if len(op.inputs) > 2 and read_sizes(lowering.known(op.inputs[2])) != ((1,), NODE, 0):
        raise Unsupported(f"its {op.type} does not have a segment per node")
    x = lowering.data(op.inputs[0])
    _check_one_line_per(CHILD, x, op)
    if op.type.endswith(("Max", "Min")):
        sign = 1 if op.type.endswith("Max") else -1
        return x._replace(value=sign * (sign * x.value).over_children("children_max"))
    value = x.value.over_children("children_sum")
    if op.type.endswith("Mean"):
        value /= lowering.builder.fill(1, CHILD, (1,)).over_children("children_sum")
    return checked(Lowered(value, 0, math.inf), op.outputs[0])


@rule("LowerBound", "UpperBound")
def _search_sorted(lowering: Lowering, op: tf.Operation) -> Meaning:
    keys, wanted = (lowering.data(tensor) for tensor in op.inputs)
    if keys.value.rows or keys.value.shape[0] != 1:
        raise Unsupported("it searches in something other than one sorted list")
    column, line = (
        wanted.value.reshape((*wanted.value.shape, 1)),
        keys.value.reshape(keys.value.shape[1:]),
    )
    before = line < column if op.type == "LowerBound" else line <= column
    return Lowered(
        before.reduce("sum", [-1]).reshape(wanted.value.shape), wanted.axis, line.shape[0]
    )


@rule("OneHot")
def _one_hot(lowering: Lowering, op: tf.Operation) -> Meaning:
    ids, axis = lowering.data(op.inputs[0]), op.get_attr("axis")
    depth, on, off = (lowering.static(tensor).item() for tensor in op.inputs[1:])
    ids = _expanded(ids, axis)
    sizes = [1] * len(ids.value.shape)
    sizes[axis] = depth
    is_on = ids.value.apply("equal", lowering.builder.constant(np.arange(depth).reshape(sizes)))
    return Lowered(is_on.select(on, off), ids.axis, max(abs(on), abs(off)))


@rule(
    "StatelessRandomUniformV2", "RandomUniform", "StatelessRandomNormalV2", "RandomStandardNormal"
)
def _random(lowering: Lowering, op: tf.Operation) -> Meaning:
    shape, rows, axis = read_sizes(lowering.known(op.inputs[0]))
    if rows is None:
        raise Unsupported("all nodes of a level share one of its random draws")
    if op.type.startswith("Stateless") and not _has_changing_seed(op):
        raise Unsupported("it draws random numbers from a fixed seed")
    builder, key = lowering.builder, lowering.key_of(rows)
    first = builder.uniform(key, shape, len(builder.ops))
    if "Uniform" in op.type:
        return Lowered(first, axis)
    angle = 2 * math.pi * builder.uniform(key, shape, len(builder.ops))  # Box and Muller's way
    return Lowered((-2 * (1 - first).apply("log")).apply("sqrt") * angle.apply("cos"), axis)


def _has_changing_seed(op: tf.Operation) -> bool:
    waiting = [op.inputs[1].op]
    while waiting:
        if (source := waiting.pop()).op_def.is_stateful or source.type == "Placeholder":
            return True
        waiting += [tensor.op for tensor in source.inputs]
    return False
