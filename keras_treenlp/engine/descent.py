"""The walk from the roots down, a level of equal depth at a time. `TopDown` gives its equation."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

from keras_treenlp.compat.tensorflow_internals import is_being_saved
from keras_treenlp.engine.executors import inlined
from keras_treenlp.engine.forest import follow
from keras_treenlp.engine.step import Tensors, any_rows, owned_by_graph
from keras_treenlp.engine.traversal import level_array


class _Levels(NamedTuple):
    """The nodes beneath the roots, by depth. There is always a level, if only an empty one."""

    sizes: tf.Tensor
    """(levels,) nodes per level."""
    sizes_above: tf.Tensor
    """(levels,) nodes in the level above each, of which the first is the roots."""
    parent_rows: tf.Tensor
    """(nodes,) the parent's row within its level."""
    parents: tf.Tensor
    """(nodes,) the parent's row in the roots followed by these nodes."""


def descend(
    parents: tf.Tensor, vectors: tf.Tensor, gates: tf.Tensor, kernel: tf.Tensor, training: bool
) -> tf.Tensor:
    """Gives `v = vectors + change(gates + v[parents] @ kernel)`, and `vectors` at the roots."""
    _, depths = follow(parents)
    order = tf.argsort(depths, stable=True)
    ranks = tf.math.invert_permutation(order)
    count = tf.maximum(tf.reduce_max(depths), 1) + 1
    sizes = tf.math.unsorted_segment_sum(tf.ones_like(depths), depths, count)
    roots, others = order[: sizes[0]], order[sizes[0] :]
    above = tf.gather(parents, others)
    rows = ranks - tf.gather(tf.cumsum(sizes, exclusive=True), depths)
    levels = _Levels(sizes[1:], sizes[:-1], tf.gather(rows, above), tf.gather(ranks, above))

    # A SavedModel cannot hold a gradient of our own.
    has_own_gradient = training and tf.inside_function() and not is_being_saved()
    walk = _with_own_gradient if has_own_gradient else _forward
    top, own = tf.gather(vectors, roots), tf.gather(vectors, others)
    totals = walk(levels, top, own, tf.gather(gates, others), kernel)
    return tf.gather(tf.concat([top, own + _change(totals)], axis=0), ranks)


def _change(totals: tf.Tensor) -> tf.Tensor:
    gate, update = tf.split(totals, 2, axis=1)
    return tf.sigmoid(gate) * tf.tanh(update)


def _slopes(totals: tf.Tensor) -> tf.Tensor:
    """The derivative of `_change` by each of `totals`."""
    gate, update = tf.split(totals, 2, axis=1)
    gate, update = tf.sigmoid(gate), tf.tanh(update)
    return tf.concat([gate * (1 - gate) * update, gate * (1 - update**2)], axis=1)


def _forward(
    levels: _Levels, top: tf.Tensor, own: tf.Tensor, gates: tf.Tensor, kernel: tf.Tensor
) -> tf.Tensor:
    """Gives the argument of `_change` for each node of `levels`."""

    def step(_: tf.Tensor, above: tf.Tensor, parts: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
        level_gates, level_own, rows = parts
        totals = level_gates + tf.gather(tf.matmul(above, kernel), rows)
        return level_own + _change(totals), totals

    return _scan(step, top, [gates, own, levels.parent_rows], levels.sizes, upwards=False)


def _with_own_gradient(levels: _Levels, *arguments: tf.Tensor) -> tf.Tensor:
    """In TensorFlow's gradient of the loop, each level would cost as much as there are levels."""

    @tf.custom_gradient
    def run(*sources: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], Tensors]]:
        top, own, gates, kernel = map(tf.stop_gradient, sources)
        totals = inlined(lambda: _forward(levels, top, own, gates, kernel))()

        def backward(gradient: tf.Tensor) -> Tensors:
            dense = tf.convert_to_tensor(gradient)
            return inlined(lambda: _backward(levels, top, own, kernel, totals, dense))()

        return totals, owned_by_graph(backward)

    return run(*arguments)


def _backward(
    levels: _Levels,
    top: tf.Tensor,
    own: tf.Tensor,
    kernel: tf.Tensor,
    totals: tf.Tensor,
    gradient: tf.Tensor,
) -> Tensors:
    """Gives the gradients of `top`, `own`, `gates` and `kernel`, from that of `totals`."""
    transposed = tf.transpose(kernel)

    def step(level: tf.Tensor, below: tf.Tensor, parts: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
        given, slopes, rows = parts
        of_totals = given + slopes * tf.tile(below, [1, 2])
        by_parent = tf.math.unsorted_segment_sum(of_totals, rows, levels.sizes_above[level])
        return tf.matmul(by_parent, transposed), of_totals

    deepest = tf.zeros([levels.sizes[-1], own.shape[1]], own.dtype)
    columns = [gradient, _slopes(totals), levels.parent_rows]
    of_gates = _scan(step, deepest, columns, levels.sizes, upwards=True)
    results = tf.concat([top, own + _change(totals)], axis=0)
    by_parent = tf.math.unsorted_segment_sum(of_gates, levels.parents, tf.shape(results)[0])
    of_results, roots = tf.matmul(by_parent, transposed), levels.sizes_above[0]
    of_kernel = tf.matmul(results, by_parent, transpose_a=True)
    return [of_results[:roots], of_results[roots:], of_gates, of_kernel]


def _scan(
    step: Callable[[tf.Tensor, tf.Tensor, Tensors], tuple[tf.Tensor, tf.Tensor]],
    first: tf.Tensor,
    columns: Sequence[tf.Tensor],
    sizes: tf.Tensor,
    upwards: bool,
) -> tf.Tensor:
    """`step(level, carried, rows of columns)` gives what to carry on, and the level's result.

    The results are shaped as the first column, and come back joined.
    """
    count = tf.size(sizes)
    parts = [level_array(column, count).split(column, sizes) for column in columns]

    def body(done: tf.Tensor, carried: tf.Tensor, results: tf.TensorArray) -> tuple[object, ...]:
        level = count - 1 - done if upwards else done
        carried, result = step(level, carried, [part.read(level) for part in parts])
        return done + 1, carried, results.write(level, result)

    *_, results = tf.while_loop(
        lambda done, *_: done < count,
        body,
        (0, first, level_array(columns[0], count)),
        shape_invariants=(tf.TensorShape([]), any_rows(first), None),
        parallel_iterations=1,
    )
    return tf.ensure_shape(results.concat(), any_rows(columns[0]))
