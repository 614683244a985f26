"""One call of a cell's `compose`, in the flat form that both traversals use."""

import weakref
from collections.abc import Callable, Mapping
from typing import NamedTuple

import tensorflow as tf

from keras_treenlp.cells.cell import Categories, Cell, Children, State
from keras_treenlp.engine.traced_step import TracedStep

Tensors = list[tf.Tensor]


class Column(NamedTuple):
    """An array that each step reads a part of: a row per inner node, or else a row per slot."""

    values: tf.Tensor
    per_node: bool


class Step:
    """Maps the children's states, followed by the parts of the columns, to the parents' states.

    Args:
        cell: Built.
        leaves: Shows the shapes of a state.
        columns: Shows the columns. They are `inputs` and `parents` for a cell of any arity, the
            categories `own` and `children`, `keep`, a mask for dropout on the children, and
            those of `offset_name`.
        training: Passed to the cell.
        keep_rate: The share that the mask keeps.
    """

    def __init__(
        self,
        cell: Cell,
        leaves: State,
        columns: Mapping[str, Column],
        training: bool,
        keep_rate: float,
    ) -> None:
        self.cell = cell
        self.per_node = {name: column.per_node for name, column in columns.items()}
        self.training = training
        self.keep_rate = keep_rate
        arguments = [*leaves, *(column.values for column in columns.values())]
        self.specs = [tf.TensorSpec(any_rows(tensor), tensor.dtype) for tensor in arguments]

    def __call__(self, arguments: Tensors) -> Tensors:
        parts = len(arguments) - len(self.per_node)
        named = dict(zip(self.per_node, arguments[parts:], strict=True))
        outputs, *others = arguments[:parts]
        if "keep" in named:
            outputs *= tf.cast(named["keep"], outputs.dtype) / self.keep_rate
        state = _compose(self.cell, (outputs, *others), named, self.training)
        offsets = (named.get(offset_name(place)) for place in range(parts))
        return [a if b is None else a + b for a, b in zip(state, offsets, strict=True)]

    def trace(self) -> TracedStep:
        return TracedStep(self, self.specs, self.cell)


def offset_name(part: int) -> str:
    """The column that is added to this part of the parents' states."""
    return f"offset {part}"


def any_rows(tensor: tf.Tensor) -> tf.TensorShape:
    return tf.TensorShape([None]).concatenate(tensor.shape[1:])


def weights_for(traced: TracedStep, cell: Cell) -> Tensors:
    weights = [tf.convert_to_tensor(weight.value) for weight in cell.weights]
    return [tf.cast(w, like.dtype) for w, like in zip(weights, traced.weights, strict=True)]


def owned_by_graph(backward: Callable[..., Tensors]) -> Callable[..., Tensors]:
    """TensorFlow keeps a custom gradient for ever, and this one would keep its whole graph."""
    graph = tf.compat.v1.get_default_graph()
    graph.tree_gradients = [*getattr(graph, "tree_gradients", []), backward]
    weak = weakref.proxy(backward)
    return lambda gradient: weak(gradient)


def _sides(slots: tf.Tensor) -> Tensors:
    """The even rows and the odd ones."""
    if slots.shape.rank == 2:  # This way is faster, and free if the cell joins them again.
        return tf.split(tf.reshape(slots, [-1, 2 * slots.shape[1]]), 2, axis=1)
    return tf.unstack(tf.reshape(slots, [-1, 2, *slots.shape[1:]]), axis=1)


def _compose(cell: Cell, slots: State, named: dict[str, tf.Tensor], training: bool) -> Tensors:
    children: Children | tuple[State, ...]
    categories = Categories(named["own"], named["children"]) if "own" in named else None
    if cell.arity == 2:
        children = tuple(zip(*map(_sides, slots), strict=True))
        if categories is not None:
            categories = Categories(categories.own, tf.reshape(categories.children, [-1, 2]))
    else:
        children = Children(slots, named["parents"])
    state = cell.compose(
        children, inputs=named.get("inputs"), categories=categories, training=training
    )
    expected = [any_rows(part) for part in slots]
    if not (
        isinstance(state, tuple | list)
        and len(state) == len(slots)
        and all(shape.is_compatible_with(p.shape) for shape, p in zip(expected, state, strict=True))
    ):
        received = tf.nest.map_structure(lambda part: getattr(part, "shape", part), state)
        raise ValueError(
            f"`{type(cell).__name__}.compose` must return a tuple of tensors shaped as those of "
            f"`leaf`: {', '.join(map(str, expected))}. Received: {received}"
        )
    return [
        part if part.shape[1:].is_fully_defined() else tf.ensure_shape(part, shape)
        for part, shape in zip(state, expected, strict=True)
    ]
