"""Traces a cell, and writes it into a native program."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.cells.cell import Categories, Cell, Children
from keras_treenlp.compat.keras_internals import as_within_a_call
from keras_treenlp.engine.executors import calls_function
from keras_treenlp.engine.lowering import Known, Lowered, Lowering, Meaning, Parents
from keras_treenlp.engine.lowering_rules import RULES
from keras_treenlp.engine.stand_ins import StandIns
from keras_treenlp.native import functions, ports
from keras_treenlp.native.building import Builder, Unsupported, Value
from keras_treenlp.native.program import CHILD, LEAF, NODE, Program, Shape

CATEGORY_VECTORS = "category vectors"
# Streams of random draws. A cell's own count up from 0, and word dropout has -1.
_VECTOR_STREAM, _CHILD_STREAM = -2, -3


class Encoding(NamedTuple):
    """What surrounds a cell.

    Attributes:
        width: Of a word vector.
        has_categories: Whether the cell is told the categories.
        num_categories: If above 0, each category adds a vector to the input of a leaf.
        training: Passed to the cell, and inherited by its layers.
        vector_dropout, child_dropout: The shares to drop of word vectors and children's outputs.
    """

    width: int
    has_categories: bool
    num_categories: int
    training: bool
    vector_dropout: float = 0.0
    child_dropout: float = 0.0


def weight_name(place: int) -> str:
    """What a program calls `cell.weights[place]`."""
    return f"cell weight {place}"


def require_float32(layer: keras.Layer, noun: str) -> None:
    if layer.dtype_policy.name != "float32":
        raise Unsupported(f"the {noun} computes in {layer.compute_dtype}")


def encoder_program(cell: Cell, encoding: Encoding) -> Program:
    """The states of leaves and inner nodes. Raises `Unsupported` with the reason, if it must."""
    require_float32(cell, "cell")
    builder = Builder()
    vectors = _vectors(builder, LEAF, encoding)
    if encoding.has_categories and encoding.num_categories:
        table = builder.weight(CATEGORY_VECTORS, (encoding.num_categories, encoding.width))
        vectors += table.gather(builder.input("leaf/category", LEAF, (1,)))
    with as_within_a_call(encoding.training):
        leaves = _lower_cell(cell, "leaf", cell.leaf, [Lowered(vectors, 0)], builder, LEAF)
        arguments, compose = _compose_call(builder, cell, leaves, encoding)
        nodes = _lower_cell(cell, "compose", compose, arguments, builder, NODE)
    if [part.shape for part in nodes] != [part.shape for part in leaves]:
        raise Unsupported("the states of the cell's `leaf` and `compose` differ in shape")
    outputs = {ports.state(LEAF, part): value for part, value in enumerate(leaves)}
    return builder.program(outputs | {ports.state(NODE, part): v for part, v in enumerate(nodes)})


def _vectors(builder: Builder, rows: str, encoding: Encoding) -> Value:
    """All uses of a word in a batch share one mask."""
    vectors = builder.input(f"{rows}/vector", rows, (1, encoding.width))
    word = builder.input(f"{rows}/word", rows, (1,))
    return functions.dropout(vectors, encoding.vector_dropout, word, _VECTOR_STREAM)


def _compose_call(
    builder: Builder, cell: Cell, leaves: Sequence[Value], encoding: Encoding
) -> tuple[Any, Callable[[Any], Any]]:
    """Gives the arguments of `compose` as meanings, and a function that takes them as tensors."""
    is_binary = cell.arity == 2
    rows = NODE if is_binary else CHILD

    def states(place: str, stream: int) -> list[Lowered]:
        parts = [builder.input(ports.state(place, i), rows, x.shape) for i, x in enumerate(leaves)]
        parts[0] = functions.dropout(parts[0], encoding.child_dropout, _key(builder, rows), stream)
        return [Lowered(part, 0) for part in parts]

    arguments: dict[str, Any] = {}
    if is_binary:
        arguments |= {side: states(side, _CHILD_STREAM - i) for i, side in enumerate(ports.SIDES)}
        sides = [builder.input(f"{side}/category", NODE, (1, 1)) for side in ports.SIDES]
        below = builder.concat(sides, 1)
    else:
        arguments["states"], arguments["parents"] = states(CHILD, _CHILD_STREAM), Parents()
        arguments["inputs"] = Lowered(_vectors(builder, NODE, encoding), 0)
        below = builder.input("child/category", CHILD, (1,))
    if encoding.has_categories:
        ids = [builder.input("node/category", NODE, (1,)), below]
        arguments["categories"] = [_Ids(each, 0, encoding.num_categories or 2**24) for each in ids]

    def compose(given: dict[str, Any]) -> Any:
        categories = Categories(*given["categories"]) if "categories" in given else None
        if is_binary:
            children: Any = tuple(given["left"]), tuple(given["right"])
        else:
            children = Children(tuple(given["states"]), given["parents"])
        inputs, training = given.get("inputs"), encoding.training
        return cell.compose(children, inputs=inputs, categories=categories, training=training)

    return [arguments], compose


class _Ids(Lowered):
    """An argument that the cell gets as integers."""


def _key(builder: Builder, rows: str) -> Value:
    return builder.input("leaf/word" if rows == LEAF else f"{rows}/key", rows, (1,))


def _spec(meaning: Meaning) -> tf.TensorSpec:
    if not isinstance(meaning, Lowered):
        return tf.TensorSpec([None], tf.int32)
    dtype = tf.int32 if isinstance(meaning, _Ids) else tf.float32
    return tf.TensorSpec([None, *meaning.value.shape[1:]], dtype)


def _lower_cell(
    cell: Cell,
    method: str,
    function: Callable[..., Any],
    arguments: list[Any],
    builder: Builder,
    rows: str,
) -> list[Value]:
    weights = {weight_name(place): weight for place, weight in enumerate(cell.weights)}
    return _lower(f"{type(cell).__name__}.{method}", weights, function, arguments, builder, rows)


def lower(
    function: Callable[..., Any],
    inputs: Mapping[str, Shape],
    weights: Mapping[str, keras.Variable],
    builder: Builder | None = None,
) -> list[Value]:
    """Traces any TensorFlow equation on rows. Raises `Unsupported` with the reason, if it must.

    Args:
        function: From a tensor for each of `inputs` to one or several, all with the same rows.
        inputs: The shape of a row, such as `(units,)`, for ports such as "head/features".
        weights: All that it reads, by the names that the program is to use.
        builder: Takes the operations. By default a new one, which each result has as `builder`.
    """
    builder = builder or Builder()
    rows = ports.parse(next(iter(inputs)))[1]
    arguments = [
        Lowered(builder.input(name, rows, (1, *shape)), 0) for name, shape in inputs.items()
    ]

    def flat(*tensors: tf.Tensor) -> list[tf.Tensor]:
        return tf.nest.flatten(function(*tensors))

    name = getattr(function, "__qualname__", "an equation")
    return _lower(name, weights, flat, arguments, builder, rows)


def row_program(
    function: Callable[..., Any],
    widths: Mapping[str, int],
    outputs: Sequence[str],
    weights: Mapping[str, keras.Variable],
) -> Program:
    """As `lower`, for inputs that are vectors of these `widths`. `outputs` names the results."""
    results = lower(function, {name: (width,) for name, width in widths.items()}, weights)
    return results[0].builder.program(dict(zip(outputs, results, strict=True)))


def _lower(
    name: str,
    weights: Mapping[str, keras.Variable],
    function: Callable[..., Any],
    arguments: list[Any],
    builder: Builder,
    rows: str,
) -> list[Value]:
    """Traces `function(*arguments)`, in which meanings stand for tensors."""
    meanings = _flat(arguments)
    found: dict[str, Any] = {}

    def trace(weight_tensors: list[tf.Tensor], tensors: list[tf.Tensor]) -> None:
        mapping = list(zip(weights.values(), weight_tensors, strict=True))
        with StandIns(mapping) as scope:
            results = function(*_filled(arguments, iter(tensors)))
        has_effects = scope.losses or _changes_a_variable(scope, mapping)
        found.update(given=[*weight_tensors, *tensors], results=results, has_effects=has_effects)

    specs = [tf.TensorSpec(weight.shape, weight.dtype) for weight in weights.values()]
    with tf.init_scope():
        graph = (
            tf.function(trace, autograph=False)
            .get_concrete_function(specs, list(map(_spec, meanings)))
            .graph
        )
    given = [*(_weight(builder, *each) for each in weights.items()), *meanings]
    names: dict[str, Meaning] = {
        t.name: each for t, each in zip(found["given"], given, strict=True)
    }
    for outside, inside in graph.captures:
        if not tf.is_symbolic_tensor(outside) and outside.dtype != tf.resource:
            names[inside.name] = Known(array := outside.numpy(), array)
    try:
        lowering = Lowering(builder, RULES, names, lambda kind: _key(builder, kind))
        if found["has_effects"] or any(_has_effect(op, lowering) for op in graph.get_operations()):
            raise Unsupported("it changes a variable, adds a loss, prints or asserts")
        if any(weight.dtype != "float32" for weight in weights.values()):
            raise Unsupported("it has weights that are not float32")
        return [_state_part(lowering, result, rows) for result in found["results"]]
    except Unsupported as error:
        raise Unsupported(f"`{name}` cannot be compiled: {error}") from None
    except RecursionError:
        raise Unsupported(f"`{name}` is too long to be compiled") from None


def _weight(builder: Builder, name: str, weight: keras.Variable) -> Meaning:
    if 0 in weight.shape:
        return Known(empty := np.zeros(weight.shape, np.float32), empty)
    return Lowered(builder.weight(name, weight.shape), None)


def _changes_a_variable(
    scope: keras.StatelessScope, weights: Sequence[tuple[keras.Variable, tf.Tensor]]
) -> bool:
    """A weight, or another such as a metric's. A seed, which is two integers, does not count."""
    before = {id(weight): value for weight, value in weights}
    changed = [value for key, value in scope.state_mapping.items() if value is not before.get(key)]
    return not all(value.dtype.is_integer and value.shape == (2,) for value in changed)


def _has_effect(op: tf.Operation, lowering: Lowering) -> bool:
    if op.type == "Assert" or (op.type == "If" and "AssertGuard" in op.name):
        # Keras asserts that some tensors are not empty, which shapes alone can prove.
        holds = lowering.meaning(op.inputs[0])
        return not (isinstance(holds, Known) and np.all(holds))
    if op.op_def.is_stateful and calls_function(op):
        raise Unsupported(f"it uses the op {op.type}")
    reads_or_draws = op.type in ("ReadVariableOp", "ResourceGather") or op.type.startswith("Random")
    return op.op_def.is_stateful and not reads_or_draws


def _state_part(lowering: Lowering, result: tf.Tensor, rows: str) -> Value:
    value, axis, _ = lowering.data(result)
    if result.dtype != tf.float32 or (value.rows, axis, value.shape[:1]) != (rows, 0, (1,)):
        raise Unsupported("a part of its state is not a row of floats for each node")
    return value


def _flat(nest: Any) -> list[Meaning]:
    if isinstance(nest, Meaning):
        return [nest]
    return [
        leaf for part in (nest.values() if isinstance(nest, dict) else nest) for leaf in _flat(part)
    ]


def _filled(nest: Any, tensors: Any) -> Any:
    if isinstance(nest, Meaning):
        return next(tensors)
    if isinstance(nest, dict):
        return {name: _filled(part, tensors) for name, part in nest.items()}
    return [_filled(part, tensors) for part in nest]
