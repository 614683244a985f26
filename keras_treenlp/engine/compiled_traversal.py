"""The traversal that XLA compiles: a loop over tiles, which updates one table in place."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import tensorflow as tf
from tensorflow.compiler.tf2xla.python.xla import dynamic_update_slice

from keras_treenlp.cells.cell import State
from keras_treenlp.engine.step import Column, Step, Tensors, owned_by_graph, weights_for
from keras_treenlp.engine.tiling import Tiling, padded
from keras_treenlp.engine.traced_step import TracedStep, Values, bind

_xla = partial(tf.function, jit_compile=True, autograph=False)


class NotCompiledWarning(UserWarning):
    """XLA cannot run a cell, so the plain traversal does."""


class _Tile(NamedTuple):
    """Padding repeats real rows, so the cell meets no value that it would not meet anyway."""

    nodes: tf.Tensor
    is_real: tf.Tensor
    slots: tf.Tensor
    parents: tf.Tensor
    sources: tf.Tensor


def compose_tiles(
    step: Step, tiling: Tiling, leaves: State, columns: Mapping[str, Column]
) -> tf.Tensor | None:
    """Gives the outputs of the table's rows, or None if XLA cannot run this cell."""
    traced = step.trace()
    if reason := obstacle(step, traced):
        warnings.warn(
            f"`{type(step.cell).__name__}.compose` {reason}, so it runs without XLA.",
            NotCompiledWarning,
            stacklevel=2,
        )
        return None
    loops = _Loops(traced, step.cell.arity, step.per_node)
    rows = {True: tf.size(tiling.ends), False: tf.size(tiling.sources)}
    arrays = [padded(part, rows[True]) for part in leaves]
    arrays += [padded(values, rows[per_node]) for values, per_node in columns.values()]

    @tf.custom_gradient
    def run(*sources: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], Tensors]]:
        # The gradient below covers all of this, so a tape has nothing to follow in here.
        weights = [tf.stop_gradient(tensor) for tensor in sources[: len(traced.weights)]]
        given = [tf.stop_gradient(array) for array in arrays]
        tables = loops.forward(tiling, weights, given)
        filled = [*tables, *given[len(tables) :]]

        def backward(gradient: tf.Tensor) -> Tensors:
            return loops.backward(tiling, weights, filled, tf.convert_to_tensor(gradient))

        return tables[0], owned_by_graph(backward)

    return run(*weights_for(traced, step.cell), *(a for a in arrays if a.dtype.is_floating))


def obstacle(step: Step, traced: TracedStep) -> str | None:
    """What keeps XLA from running a cell, if anything."""
    parts = len(traced.arguments) - len(step.per_node)
    if not traced.is_supported:
        return "has control flow, or state that is not in floats"
    if traced.effects:
        return "draws random numbers"  # The backward loop would draw others.

    def trial(*values: tf.Tensor) -> Tensors:
        known = bind(given, values)
        wanted = traced.results + traced.argument_gradients + traced.level_gradients
        return traced.run(wanted, known, segments=tf.constant(2))

    given = [*traced.weights, *traced.arguments, *traced.result_gradients]
    rows = [0] * len(traced.weights) + [4] * parts
    rows += [2 if per_node else 4 for per_node in step.per_node.values()] + [2] * parts
    specs = [
        tf.TensorSpec([count, *tensor.shape[1:]] if count else tensor.shape, tensor.dtype)
        for tensor, count in zip(given, rows, strict=True)
    ]
    try:
        with tf.init_scope():  # Lowering alone finds the faults, and is quick.
            _xla(trial).experimental_get_compiler_ir(*specs)("hlo_serialized")
    except (ValueError, tf.errors.OpError):
        return "has an op that XLA lacks"
    return None


class _Loops:
    """The two compiled functions. Their `arrays` are the tables of a state, then the columns."""

    def __init__(self, traced: TracedStep, arity: int | None, per_node: dict[str, bool]) -> None:
        self.traced = traced
        self.arity = arity
        self.per_node = per_node
        self.parts = len(traced.arguments) - len(per_node)
        self.forward = _xla(self._forward)
        self.backward = _xla(self._backward)

    def _tile(self, tiling: Tiling, start: tf.Tensor, end: tf.Tensor) -> _Tile:
        nodes, offsets = tf.minimum(start + tiling.tile_nodes, end - 1), tiling.tile_slots
        if self.arity == 2:
            parents = offsets // 2
            slots = 2 * tf.minimum(start + parents, end - 1) + offsets % 2
        else:
            first, last = (tf.gather(tiling.first_slots, node) for node in (start, end))
            slots = tf.minimum(first + offsets, last - 1)
            spare = tf.minimum(end - start + first + offsets - last, tf.size(nodes) - 1)
            owners = tf.gather(tiling.owners, slots) - start
            parents = tf.where(first + offsets < last, owners, spare)
        is_real = tiling.tile_nodes < end - start
        return _Tile(nodes, is_real, slots, parents, tf.gather(tiling.sources, slots))

    def _rows_read(self, tile: _Tile) -> Tensors:
        """For each of `arrays`."""
        of_columns = [tile.nodes if per_node else tile.slots for per_node in self.per_node.values()]
        return [tile.sources] * self.parts + of_columns

    def _arguments(self, tile: _Tile, arrays: Tensors) -> Values:
        values = list(map(tf.gather, arrays, self._rows_read(tile)))
        if "parents" in self.per_node:
            values[self.parts + list(self.per_node).index("parents")] = tile.parents
        return bind(self.traced.arguments, values)

    def _constants(self, weights: Tensors) -> Values:
        traced = self.traced
        return bind(traced.constants, traced.run(traced.constants, bind(traced.weights, weights)))

    def _forward(self, tiling: Tiling, weights: Tensors, arrays: Tensors) -> Tensors:
        constants, columns = self._constants(weights), arrays[self.parts :]
        leaves, inner = tf.unstack(tiling.counts, 2)

        def body(start: tf.Tensor, tables: Tensors) -> tuple[tf.Tensor, Tensors]:
            end = tf.gather(tiling.ends, start)
            tile = self._tile(tiling, start, end)
            known = constants | self._arguments(tile, [*tables, *columns])
            state = self.traced.run(self.traced.results, known, segments=tf.size(tile.nodes))
            # Later tiles overwrite the padding.
            return end, [_write(t, leaves + start, s) for t, s in zip(tables, state, strict=True)]

        return tf.while_loop(lambda start, _: start < inner, body, (0, arrays[: self.parts]))[1]

    def _backward(
        self, tiling: Tiling, weights: Tensors, arrays: Tensors, output_gradient: tf.Tensor
    ) -> Tensors:
        """Computes each tile again, which costs less than keeping what it held."""
        traced, constants = self.traced, self._constants(weights)
        constants |= traced.run_transposes(constants)
        leaves, inner = tf.unstack(tiling.counts, 2)
        floats = [index for index, array in enumerate(arrays) if array.dtype.is_floating]

        def body(end: tf.Tensor, totals: Tensors, sums: Tensors) -> tuple[object, ...]:
            start = tf.gather(tiling.starts, end - 1)
            tile = self._tile(tiling, start, end)
            above = [
                _masked(tile.is_real, tf.gather(total, leaves + tile.nodes))
                for total in totals[: self.parts]
            ]
            known = constants | self._arguments(tile, arrays) | bind(traced.result_gradients, above)
            wanted = traced.argument_gradients + traced.level_gradients
            found = traced.run(wanted, known, segments=tf.size(tile.nodes))
            rows = self._rows_read(tile)
            totals = [
                tf.tensor_scatter_nd_add(total, rows[index][:, None], gradient)
                for total, index, gradient in zip(totals, floats, found, strict=False)
            ]
            terms = zip(sums, found[len(floats) :], strict=True)
            return start, totals, [tf.ensure_shape(s + term, s.shape) for s, term in terms]

        totals = [output_gradient, *(tf.zeros_like(arrays[index]) for index in floats[1:])]
        sums = [tf.zeros_like(constants[tensor.name]) for tensor in traced.entering]
        _, totals, sums = tf.while_loop(lambda end, *_: end > 0, body, (inner, totals, sums))
        return [
            *traced.run_weight_gradients(constants | bind(traced.level_gradients, sums)),
            *totals,
        ]


def _write(table: tf.Tensor, row: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    corner = tf.stack([row, *[0] * (table.shape.rank - 1)])
    return tf.ensure_shape(dynamic_update_slice(table, rows, corner), table.shape)


def _masked(mask: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    mask = tf.reshape(mask, [-1, *[1] * (rows.shape.rank - 1)])
    return tf.where(mask, rows, tf.zeros([], rows.dtype))
