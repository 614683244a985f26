"""A batch of trees as one flat forest, and walks over it that take log(depth) steps."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import tensorflow as tf

_ENDLESS = 2**30  # steps


class Forest(NamedTuple):
    """Trees laid end to end. Every array has one entry per node, and indices count in the batch."""

    parents: tf.Tensor
    """-1 at a root. Siblings are ordered by their index."""
    has_token: tf.Tensor
    positions: tf.Tensor
    """Orders the words within a tree. Read only where `has_token` is set."""


def read_forest(inputs: Mapping[str, tf.RaggedTensor], *required: str) -> Forest:
    """Checks and merges a dict of `parents`, `has_token` or `tokens`, and maybe `positions`."""
    check_ragged(inputs, "parents", *required)
    with tf.control_dependencies([check_aligned(inputs, *required)]):
        parents = _merge_parents(inputs["parents"])
    positions = tf.range(tf.size(parents))
    if "positions" in inputs:
        positions = tf.cast(inputs["positions"].flat_values, tf.int32)
    if "has_token" in required:
        return Forest(parents, tf.cast(inputs["has_token"].flat_values, tf.bool), positions)
    tokens = inputs["tokens"].flat_values
    has_token = tokens >= 0 if tokens.dtype.is_integer else tf.not_equal(tokens, "")
    return Forest(parents, has_token, positions)


def check_ragged(inputs: Mapping[str, tf.RaggedTensor], *required: str) -> None:
    wrong = [key for key in required if not isinstance(inputs.get(key), tf.RaggedTensor)]
    if wrong:
        raise ValueError(f"The input needs ragged tensors {required}. Missing or dense: {wrong}")


def check_aligned(inputs: Mapping[str, tf.RaggedTensor], *keys: str) -> tf.Operation | None:
    """Those, and any positions and categories, must have the nodes of the parents."""
    splits = tf.cast(inputs["parents"].row_splits, tf.int64)
    aligned = [
        tf.reduce_all(tf.equal(tf.cast(inputs[key].row_splits, tf.int64), splits))
        for key in (*keys, "positions", "categories")
        if key in inputs
    ]
    return check(tf.reduce_all(aligned), "Inputs differ in their nodes.")


def _merge_parents(parents: tf.RaggedTensor) -> tf.Tensor:
    """Turns parents that count within each tree into parents that count in the batch."""
    local = tf.cast(parents.flat_values, tf.int32)
    splits = tf.cast(parents.row_splits, tf.int32)
    sizes = splits[1:] - splits[:-1]
    tree = rows_of_values(splits)
    is_root = tf.equal(local, -1)
    in_range = (local >= -1) & (local < tf.gather(sizes, tree))
    roots = tf.math.unsorted_segment_sum(tf.cast(is_root, tf.int32), tree, tf.size(sizes))
    checks = [
        check(tf.reduce_all(in_range), "A parent is out of range: count within the tree, from 0."),
        check(tf.reduce_all(tf.equal(roots, 1)), "Each tree needs exactly one parent of -1."),
    ]
    with tf.control_dependencies(checks):
        return tf.where(is_root, -1, local + tf.gather(splits, tree))


def rows_of_values(row_splits: tf.Tensor) -> tf.Tensor:
    """The row of each value of a ragged tensor, in fewer ops than `value_rowids` takes."""
    starts = tf.cast(row_splits, tf.int32)
    marks = tf.math.unsorted_segment_sum(tf.ones_like(starts), starts, starts[-1] + 1)
    return tf.cumsum(marks)[:-1] - 1


def check(condition: tf.Tensor, message: str) -> tf.Operation | None:
    # tf.debugging.Assert would wrap this in a conditional, which costs more than the check.
    return tf.raw_ops.Assert(condition=condition, data=[message])


def count_children(parents: tf.Tensor) -> tf.Tensor:
    return tf.math.unsorted_segment_sum(tf.ones_like(parents), parents, tf.size(parents))


def indices_of(mask: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reshape(tf.where(mask), [-1]), tf.int32)


def inverse(order: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """For each of `size` indices, its place in `order`; 0 if it has none."""
    return tf.math.unsorted_segment_sum(tf.range(tf.size(order)), order, size)


def follow(links: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Follows each node's link until one is -1. Gives the node reached and the steps taken."""
    walk = _double_pointers(links)
    ends, steps = _without_cycles(walk, walk.ends, walk.steps)
    return ends, steps


def word_places(forest: Forest) -> tf.Tensor:
    """The position of each node's word, or else of the first beneath it, or else the largest."""
    own = tf.where(forest.has_token, forest.positions, tf.int32.max)
    return tf.where(forest.has_token, own, subtree_minimum(forest.parents, own))


def subtree_minimum(parents: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """The smallest of `values` at or beneath each node."""
    return climb(parents, values)[0]


def climb(parents: tf.Tensor, values: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Gives `subtree_minimum`, and whether each node's way up runs into a cycle."""

    def lower(least: tf.Tensor, ancestors: tf.Tensor) -> tf.Tensor:
        return tf.minimum(least, tf.math.unsorted_segment_min(least, ancestors, tf.size(parents)))

    walk = _double_pointers(parents, (values,), lower)
    return walk.values[0], walk.steps >= _ENDLESS


def subtree_sums(parents: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """The sum of the rows of `values` at and beneath each node."""

    def add(sums: tf.Tensor, ancestors: tf.Tensor) -> tf.Tensor:
        return sums + tf.math.unsorted_segment_sum(sums, ancestors, tf.size(parents))

    walk = _double_pointers(parents, (values,), add)
    return _without_cycles(walk, *walk.values)[0]


def path_sums(parents: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """The sum of `values` at and above each node."""

    def add(sums: tf.Tensor, ancestors: tf.Tensor) -> tf.Tensor:
        return sums + tf.gather(tf.pad(sums, [[1, 0]]), ancestors + 1)

    walk = _double_pointers(parents, (values,), add)
    return _without_cycles(walk, *walk.values)[0]


class _Walk(NamedTuple):
    stride: tf.Tensor
    ends: tf.Tensor
    """The node `stride` links away, or the last one if that comes sooner."""
    steps: tf.Tensor
    values: tuple[tf.Tensor, ...]


def _double_pointers(
    links: tf.Tensor,
    values: tuple[tf.Tensor, ...] = (),
    fold: Callable[[tf.Tensor, tf.Tensor], tf.Tensor] = lambda value, _: value,
) -> _Walk:
    """Each round doubles the stride, so a chain 10,000 deep takes 14 rounds.

    In each, a value becomes `fold(value, nodes)`, with the nodes one stride away, or -1 for none.
    """

    def unfinished(walk: _Walk) -> tf.Tensor:
        return tf.equal(tf.reduce_max(walk.steps), tf.minimum(walk.stride, _ENDLESS - 1))

    def double(walk: _Walk) -> list[_Walk]:
        stride, ends, steps, carried = walk
        folded = tuple(
            tf.ensure_shape(fold(value, tf.where(tf.equal(steps, stride), ends, -1)), value.shape)
            for value in carried
        )
        return [_Walk(2 * stride, tf.gather(ends, ends), steps + tf.gather(steps, ends), folded)]

    is_end = links < 0
    ends = tf.where(is_end, tf.range(tf.size(links)), links)
    start = _Walk(tf.constant(1), ends, tf.cast(~is_end, tf.int32), values)
    return tf.while_loop(unfinished, double, [start], parallel_iterations=1)[0]


def _without_cycles(walk: _Walk, *results: tf.Tensor) -> tuple[tf.Tensor, ...]:
    ended = check(walk.stride < _ENDLESS, "The parents of a tree form a cycle.")
    with tf.control_dependencies([ended]):
        return tuple(map(tf.identity, results))
