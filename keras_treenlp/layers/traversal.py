"""The loops over the levels of a lane."""

import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import tensorflow as tf

from keras_treenlp.cells.cell import Categories, Cell, Children, State
from keras_treenlp.layers.schedule import Lane
from keras_treenlp.layers.traced_step import TracedStep, Values, bind

Tensors = list[tf.Tensor]


class _Column(NamedTuple):
    """An array that every level reads a part of."""

    values: tf.Tensor
    sizes: tf.Tensor

    def split(self) -> tf.TensorArray:
        return _level_array(self.values, tf.size(self.sizes)).split(self.values, self.sizes)


def compose_levels(
    cell: Cell,
    lanes: list[Lane],
    leaves: State,
    inputs: Callable[[tf.Tensor], tf.Tensor],
    categories: tf.Tensor | None,
    training: bool,
    draw_mask: Callable[[tf.Tensor], tf.Tensor] | None = None,
    keep_rate: float = 1.0,
) -> Tensors:
    """Gives the outputs of each lane's inner nodes.

    Args:
        cell: Built.
        lanes: From `make_schedule`.
        leaves: The states of the distinct leaves.
        inputs: Gives the word vectors of original nodes.
        categories: One id per original node.
        training: Passed to the cell. It also selects the backward pass of `TracedStep`.
        draw_mask: For dropout, says which units of so many children's outputs are kept.
        keep_rate: The share that it keeps.
    """

    def columns_of(lane: Lane) -> dict[str, _Column]:
        columns = {}
        if cell.arity is None:
            columns["inputs"] = _Column(inputs(lane.inner), lane.level_nodes)
            columns["parents"] = _Column(lane.slot_parents, lane.level_slots)
        if categories is not None:
            columns["own"] = _Column(tf.gather(categories, lane.inner), lane.level_nodes)
            columns["children"] = _Column(tf.gather(categories, lane.slots), lane.level_slots)
        if draw_mask is not None:
            columns["keep"] = _Column(draw_mask(tf.size(lane.slots)), lane.level_slots)
        return columns

    named_columns = [columns_of(lane) for lane in lanes]
    columns = [list(named.values()) for named in named_columns]

    def step(arguments: Tensors) -> Tensors:
        named = dict(zip(named_columns[0], arguments[len(leaves) :], strict=True))
        outputs, *others = arguments[: len(leaves)]
        if "keep" in named:
            outputs *= tf.cast(named["keep"], outputs.dtype) / keep_rate
        return _compose(cell, (outputs, *others), named, training)

    run = partial(_with_autodiff, step, leaves)
    if training and tf.inside_function():
        arguments = [*leaves, *(column.values for column in columns[0])]
        specs = [tf.TensorSpec(_any_rows(tensor), tensor.dtype) for tensor in arguments]
        traced = TracedStep(step, specs, cell)
        if traced.is_supported:
            run = partial(_with_own_gradient, traced, cell, leaves)
    return list(map(run, lanes, columns))


def _with_autodiff(
    step: Callable[[Tensors], Tensors], leaves: State, lane: Lane, columns: list[_Column]
) -> tf.Tensor:
    # Gathered before the loop, or each level's gradient would be as large as all the leaves.
    rows = tf.maximum(lane.slot_leaves, 0)
    slots = [_Column(tf.gather(part, rows), lane.level_slots).split() for part in leaves]
    outputs, _ = _forward(
        lambda arguments: (step(arguments), []),
        lambda level: [part.read(level) for part in slots],
        lane,
        leaves,
        columns,
    )
    return outputs


def _compose(cell: Cell, slots: State, named: dict[str, tf.Tensor], training: bool) -> Tensors:
    children: Children | tuple[State, ...]
    categories = Categories(named["own"], named["children"]) if "own" in named else None
    if cell.arity == 2:
        sides = [tf.unstack(tf.reshape(part, [-1, 2, *part.shape[1:]]), axis=1) for part in slots]
        children = tuple(zip(*sides, strict=True))
        if categories is not None:
            categories = Categories(categories.own, tf.reshape(categories.children, [-1, 2]))
    else:
        children = Children(slots, named["parents"])
    state = cell.compose(
        children, inputs=named.get("inputs"), categories=categories, training=training
    )
    expected = [_any_rows(part) for part in slots]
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


def _any_rows(tensor: tf.Tensor) -> tf.TensorShape:
    return tf.TensorShape([None]).concatenate(tensor.shape[1:])


def _level_array(like: tf.Tensor, levels: tf.Tensor, by_rows: bool = True) -> tf.TensorArray:
    shape = _any_rows(like) if by_rows else like.shape
    return tf.TensorArray(like.dtype, levels, element_shape=shape, infer_shape=False)


def _concat(array: tf.TensorArray, like: tf.Tensor) -> tf.Tensor:
    return tf.ensure_shape(array.concat(), _any_rows(like))


def _arrivals(lane: Lane, destinations: tf.Tensor) -> tf.TensorArray:
    """For each level, the slots that the inner nodes of the level before it fill."""
    sizes = tf.concat([[0], lane.level_nodes], axis=0)
    return _Column(destinations, sizes).split()


def _forward(
    step: Callable[[Tensors], tuple[Tensors, Tensors]],
    read_leaves: Callable[[tf.Tensor], Tensors],
    lane: Lane,
    leaves: Sequence[tf.Tensor],
    columns: Sequence[_Column],
    to_save: Sequence[tf.Tensor] = (),
) -> tuple[tf.Tensor, list[tf.TensorArray]]:
    """Gives the outputs, and by level what `step` returns beside the state."""
    levels = tf.size(lane.level_nodes)
    arrivals = _arrivals(lane, lane.destinations[:, None])
    parts = [column.split() for column in columns]

    def body(
        level: tf.Tensor, below: Tensors, outputs: tf.TensorArray, saved: list[tf.TensorArray]
    ) -> tuple[object, ...]:
        places = arrivals.read(level)
        slots = [
            tf.tensor_scatter_nd_update(from_leaves, places, from_below)
            for from_leaves, from_below in zip(read_leaves(level), below, strict=True)
        ]
        state, values = step(slots + [part.read(level) for part in parts])
        saved = [array.write(level, value) for array, value in zip(saved, values, strict=True)]
        return level + 1, state, outputs.write(level, state[0]), saved

    shapes = [_any_rows(part) for part in leaves]
    _, _, outputs, saved = tf.while_loop(
        lambda level, *_: level < levels,
        body,
        (
            0,
            [tf.zeros([0, *part.shape[1:]], part.dtype) for part in leaves],
            _level_array(leaves[0], levels),
            [_level_array(tensor, levels, by_rows=False) for tensor in to_save],
        ),
        shape_invariants=(tf.TensorShape([]), shapes, None, [None] * len(to_save)),
        parallel_iterations=1,
    )
    return _concat(outputs, leaves[0]), saved


def _with_own_gradient(
    traced: TracedStep, cell: Cell, leaves: State, lane: Lane, columns: list[_Column]
) -> tf.Tensor:
    @tf.custom_gradient
    def run(*sources: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], Tensors]]:
        # The gradient below covers all of this, so a tape has nothing to follow in here.
        weights = [tf.stop_gradient(tensor) for tensor in sources[: len(traced.weights)]]
        tables = [tf.stop_gradient(tensor) for tensor in leaves]
        parts = [_Column(tf.stop_gradient(values), sizes) for values, sizes in columns]
        constants = traced.run(traced.constants, bind(traced.weights, weights))
        known = bind(traced.constants, constants)
        rows = _Column(tf.maximum(lane.slot_leaves, 0), lane.level_slots).split()

        def read_leaves(level: tf.Tensor) -> Tensors:
            indices = rows.read(level)
            return [tf.gather(table, indices) for table in tables]

        def step(arguments: Tensors) -> tuple[Tensors, Tensors]:
            given = known | bind(traced.arguments, arguments)
            values = traced.run(traced.results + traced.saved, given, traced.effects)
            return values[: len(leaves)], values[len(leaves) :]

        outputs, saved = _forward(step, read_leaves, lane, tables, parts, traced.saved)
        return outputs, _owned_by_graph(partial(_backward, traced, lane, tables, known, saved))

    weights = [tf.convert_to_tensor(weight.value) for weight in cell.weights]
    weights = [tf.cast(w, like.dtype) for w, like in zip(weights, traced.weights, strict=True)]
    return run(*weights, *leaves, *(c.values for c in columns if c.values.dtype.is_floating))


def _owned_by_graph(backward: Callable[[tf.Tensor], Tensors]) -> Callable[[tf.Tensor], Tensors]:
    """TensorFlow keeps a custom gradient for ever, and this one would keep its whole graph."""
    graph = tf.compat.v1.get_default_graph()
    graph.tree_gradients = [*getattr(graph, "tree_gradients", []), backward]
    weak = weakref.proxy(backward)
    return lambda gradient: weak(gradient)


def _backward(
    traced: TracedStep,
    lane: Lane,
    leaves: Tensors,
    constants: Values,
    saved: list[tf.TensorArray],
    output_gradient: tf.Tensor,
) -> Tensors:
    """Gives the gradients of the weights, of the leaves, and of the inner nodes' inputs."""
    levels = tf.size(lane.level_nodes)
    arrivals = _arrivals(lane, lane.destinations)
    from_outputs = _Column(tf.convert_to_tensor(output_gradient), lane.level_nodes).split()
    arrays = {tensor.name: array for tensor, array in zip(traced.saved, saved, strict=True)}
    to_keep = traced.argument_gradients + [t for t in traced.stacked if t.name not in arrays]

    def body(
        level: tf.Tensor, above: Tensors, kept: list[tf.TensorArray], sums: Tensors
    ) -> tuple[object, ...]:
        gradients = [above[0] + from_outputs.read(level), *above[1:]]
        known = constants | bind(traced.result_gradients, gradients)
        known |= bind(traced.saved, [array.read(level) for array in saved])
        values = traced.run(to_keep + traced.summed, known)
        places = arrivals.read(level)
        return (
            level - 1,
            [tf.gather(slots, places) for slots in values[: len(leaves)]],
            [array.write(level, value) for array, value in zip(kept, values, strict=False)],
            [total + value for total, value in zip(sums, values[len(to_keep) :], strict=True)],
        )

    roots = lane.level_nodes[-1]
    _, _, kept, sums = tf.while_loop(
        lambda level, *_: level >= 0,
        body,
        (
            levels - 1,
            [tf.zeros([roots, *part.shape[1:]], part.dtype) for part in leaves],
            [_level_array(tensor, levels, by_rows=False) for tensor in to_keep],
            [tf.zeros([], term.dtype) for term in traced.summed],
        ),
        shape_invariants=(
            tf.TensorShape([]),
            [_any_rows(part) for part in leaves],
            [None] * len(to_keep),
            [tf.TensorShape(None)] * len(traced.summed),
        ),
        parallel_iterations=1,
    )
    arrays |= {tensor.name: array for tensor, array in zip(to_keep, kept, strict=True)}
    known = constants | bind(
        traced.summed, map(tf.ensure_shape, sums, (t.shape for t in traced.summed))
    )
    known |= {tensor.name: _concat(arrays[tensor.name], tensor) for tensor in traced.stacked}
    found = iter(traced.run([g for g in traced.weight_gradients if g is not None], known))
    floats = [argument for argument in traced.arguments if argument.dtype.is_floating]
    by_argument = [_concat(array, like) for array, like in zip(kept, floats, strict=False)]
    return [
        *(None if gradient is None else next(found) for gradient in traced.weight_gradients),
        *(
            tf.math.unsorted_segment_sum(slots, lane.slot_leaves, tf.shape(part)[0])
            for slots, part in zip(by_argument, leaves, strict=False)
        ),
        *by_argument[len(leaves) :],
    ]
