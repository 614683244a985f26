"""The plain traversal: loops over the levels of each lane."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import tensorflow as tf

from keras_treenlp.cells.cell import Cell, State
from keras_treenlp.compat.tensorflow_internals import is_being_saved
from keras_treenlp.engine.executors import inlined
from keras_treenlp.engine.schedule import Lane
from keras_treenlp.engine.step import Column, Step, Tensors, any_rows, owned_by_graph, weights_for
from keras_treenlp.engine.traced_step import TracedStep, Values, bind


class _Column(NamedTuple):
    """An array, and how many of its rows each level reads."""

    values: tf.Tensor
    sizes: tf.Tensor

    def split(self) -> tf.TensorArray:
        return level_array(self.values, tf.size(self.sizes)).split(self.values, self.sizes)


def compose_levels(
    step: Step, lanes: Sequence[Lane], leaves: State, columns: Sequence[Mapping[str, Column]]
) -> tf.Tensor:
    """Gives the outputs of the distinct leaves, followed by those of each lane's inner nodes."""
    run = partial(_with_autodiff, step, leaves)
    # A SavedModel cannot hold the derived gradient.
    is_derived = step.training and tf.inside_function() and not is_being_saved()
    if is_derived and (traced := step.trace()).is_supported:
        run = partial(_with_own_gradient, traced, step.cell, leaves)

    def of_lane(lane: Lane, named: Mapping[str, Column]) -> tf.Tensor:
        sizes = {True: lane.level_nodes, False: lane.level_slots}
        return run(lane, [_Column(values, sizes[per_node]) for values, per_node in named.values()])

    return tf.concat([leaves[0], *map(of_lane, lanes, columns)], axis=0)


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


def level_array(like: tf.Tensor, levels: tf.Tensor, by_rows: bool = True) -> tf.TensorArray:
    shape = any_rows(like) if by_rows else like.shape
    return tf.TensorArray(like.dtype, levels, element_shape=shape, infer_shape=False)


def _concat(array: tf.TensorArray, like: tf.Tensor) -> tf.Tensor:
    return tf.ensure_shape(array.concat(), any_rows(like))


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
) -> tuple[tf.Tensor, Tensors]:
    """Gives the outputs, and the flows of arrays of what `step` returns beside the state."""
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

    shapes = [any_rows(part) for part in leaves]
    _, _, outputs, saved = tf.while_loop(
        lambda level, *_: level < levels,
        body,
        (
            0,
            [tf.zeros([0, *part.shape[1:]], part.dtype) for part in leaves],
            level_array(leaves[0], levels),
            [level_array(tensor, levels, by_rows=False) for tensor in to_save],
        ),
        shape_invariants=(tf.TensorShape([]), shapes, None, [None] * len(to_save)),
        parallel_iterations=1,
    )
    return _concat(outputs, leaves[0]), [array.flow for array in saved]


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

        def step(arguments: Tensors) -> tuple[Tensors, Tensors]:
            given = known | bind(traced.arguments, arguments)
            values = traced.run(traced.results + traced.saved, given, traced.effects)
            return values[: len(leaves)], values[len(leaves) :]

        def forward() -> tuple[tf.Tensor, Tensors]:
            rows = _Column(tf.maximum(lane.slot_leaves, 0), lane.level_slots).split()

            def read_leaves(level: tf.Tensor) -> Tensors:
                indices = rows.read(level)
                return [tf.gather(table, indices) for table in tables]

            return _forward(step, read_leaves, lane, tables, parts, traced.saved)

        def backward(gradient: tf.Tensor) -> Tensors:
            return inlined(lambda: _backward(traced, lane, tables, known, saved, gradient))()

        outputs, saved = inlined(forward)()
        return outputs, owned_by_graph(backward)

    weights = weights_for(traced, cell)
    return run(*weights, *leaves, *(c.values for c in columns if c.values.dtype.is_floating))


def _backward(
    traced: TracedStep,
    lane: Lane,
    leaves: Tensors,
    constants: Values,
    flows: Tensors,
    output_gradient: tf.Tensor,
) -> Tensors:
    """Gives the gradients of the weights, of the leaves, and of the inner nodes' inputs."""
    levels = tf.size(lane.level_nodes)
    arrivals = _arrivals(lane, lane.destinations)
    from_outputs = _Column(tf.convert_to_tensor(output_gradient), lane.level_nodes).split()
    constants = constants | traced.run_transposes(constants)
    saved = [
        tf.TensorArray(like.dtype, flow=flow, infer_shape=False)
        for like, flow in zip(traced.saved, flows, strict=True)
    ]
    arrays = {tensor.name: array for tensor, array in zip(traced.saved, saved, strict=True)}
    to_keep = traced.argument_gradients + [t for t in traced.stacked if t.name not in arrays]

    def body(
        level: tf.Tensor, above: Tensors, kept: list[tf.TensorArray], sums: Tensors
    ) -> tuple[object, ...]:
        gradients = [above[0] + from_outputs.read(level), *above[1:]]
        known = constants | bind(traced.result_gradients, gradients)
        known |= bind(traced.saved, [array.read(level) for array in saved])
        for tensor in traced.saved:
            known[tensor.name].set_shape(tensor.shape)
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
            [level_array(tensor, levels, by_rows=False) for tensor in to_keep],
            [tf.zeros([], term.dtype) for term in traced.summed],
        ),
        shape_invariants=(
            tf.TensorShape([]),
            [any_rows(part) for part in leaves],
            [None] * len(to_keep),
            [tf.TensorShape(None)] * len(traced.summed),
        ),
        parallel_iterations=1,
    )
    arrays |= {tensor.name: array for tensor, array in zip(to_keep, kept, strict=True)}
    known = bind(traced.summed, map(tf.ensure_shape, sums, (t.shape for t in traced.summed)))
    known |= {tensor.name: _concat(arrays[tensor.name], tensor) for tensor in traced.stacked}
    floats = [argument for argument in traced.arguments if argument.dtype.is_floating]
    by_argument = [_concat(array, like) for array, like in zip(kept, floats, strict=False)]
    return [
        *traced.run_weight_gradients(constants | known),
        *(
            tf.math.unsorted_segment_sum(slots, lane.slot_leaves, tf.shape(part)[0])
            for slots, part in zip(by_argument, leaves, strict=False)
        ),
        *by_argument[len(leaves) :],
    ]
