"""Orders the inner nodes of a forest into levels that can each be computed at once.

A level holds inner nodes of one depth, and the deepest comes first. All inner children of a level
then lie in the level before it, so a loop over levels needs no table of earlier states. Each child
fills one *slot*; slots are grouped by parent, in the order of the inner nodes. The trees are dealt
into *lanes*, whose loops can run side by side.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import tensorflow as tf

from keras_treenlp.engine.binarize import binarize
from keras_treenlp.engine.executors import is_inlined
from keras_treenlp.engine.forest import Forest, count_children, follow, indices_of, inverse

# What a level costs apart from its nodes, in nodes.
_LEVEL_COST = 10


class Lane(NamedTuple):
    """Some whole trees, by levels. Nodes are named by their index in the original forest."""

    inner: tf.Tensor
    """(inner,) the node that each inner node takes its word and category from."""
    destinations: tf.Tensor
    """(inner,) the slot that each inner node fills, counted within the next level."""
    slots: tf.Tensor
    """(slots,) the node that the child in each slot takes its category from."""
    slot_leaves: tf.Tensor
    """(slots,) index into the distinct leaves, or -1 for an inner child."""
    slot_parents: tf.Tensor
    """(slots,) the parent's row within its level."""
    level_nodes: tf.Tensor
    """(levels,) inner nodes per level. There is always a level, if only an empty one."""
    level_slots: tf.Tensor
    """(levels,) slots per level."""


class Schedule(NamedTuple):
    leaf_keys: tf.Tensor
    """The key of each distinct leaf."""
    lanes: tuple[Lane, ...]
    rows: tf.Tensor
    """Each original node's state, in the distinct leaves followed by each lane's inner nodes."""


def make_schedule(
    forest: Forest, keys: tf.Tensor, arity: int | None, lanes: int, in_order: bool
) -> Schedule:
    """Orders a forest for a cell of `arity`.

    Args:
        forest: The trees.
        keys: (nodes,) leaves that have the same one are computed once.
        arity: With 2, the forest is binarized.
        lanes: 1 or 2.
        in_order: Make a leaf for each number up to the highest key, in that order.
    """
    if is_inlined():
        return _schedule(forest, keys, arity, lanes, in_order)
    return _shared_trace(keys.dtype, arity, lanes, in_order)(forest, keys)


@cache
def _shared_trace(dtype: tf.DType, *options: Any) -> Callable[..., Schedule]:
    """Tracing these ops anew would be a good part of the wait for each model's first batch."""
    numbers = tf.TensorSpec([None], tf.int32)
    specs = [Forest(numbers, tf.TensorSpec([None], tf.bool), numbers), tf.TensorSpec([None], dtype)]
    return tf.function(
        lambda forest, keys: _schedule(forest, keys, *options), specs, autograph=False
    )


def _schedule(
    forest: Forest, keys: tf.Tensor, arity: int | None, lanes: int, in_order: bool
) -> Schedule:
    binary = binarize(forest) if arity == 2 else None
    parents = forest.parents if binary is None else binary.parents
    size = tf.size(parents)

    def origins(nodes: tf.Tensor) -> tf.Tensor:
        return nodes if binary is None else tf.gather(binary.origins, nodes)

    counts = count_children(parents)
    is_leaf = tf.equal(counts, 0)
    leaves, inner = indices_of(is_leaf), indices_of(~is_leaf)
    leaf_rows = tf.gather(keys, origins(leaves))
    if in_order:
        leaf_keys = tf.range(tf.maximum(tf.reduce_max(leaf_rows) + 1, 0))
    else:
        leaf_keys, leaf_rows = tf.unique(leaf_rows)

    levels, lane_levels = _levels(parents, inner, lanes)
    levels, order = _sort(levels)
    inner = tf.gather(inner, order)
    all_levels = tf.reduce_sum(lane_levels)
    level_nodes = tf.math.unsorted_segment_sum(tf.ones_like(levels), levels, all_levels)
    level_slots = tf.math.unsorted_segment_sum(tf.gather(counts, inner), levels, all_levels)
    ranks = inverse(inner, size)
    own_leaf = tf.math.unsorted_segment_sum(leaf_rows + 1, leaves, size) - 1

    children = indices_of(parents >= 0)
    owners = tf.gather(ranks, tf.gather(parents, children))
    if binary is None:
        order = _sort(owners)[1]
    else:
        order = tf.math.invert_permutation(2 * owners + tf.gather(binary.is_right, children))
    slots, owners = tf.gather(children, order), tf.gather(owners, order)

    first_node = tf.gather(tf.cumsum(level_nodes, exclusive=True), levels)
    next_first_slot = tf.gather(tf.cumsum(level_slots), levels)
    whole = Lane(
        inner=origins(inner),
        destinations=tf.gather(inverse(slots, size), inner) - next_first_slot,
        slots=origins(slots),
        slot_leaves=tf.gather(own_leaf, slots),
        slot_parents=owners - tf.gather(first_node, owners),
        level_nodes=level_nodes,
        level_slots=level_slots,
    )
    rows = tf.where(is_leaf, own_leaf, tf.size(leaf_keys) + ranks)
    if binary is not None:
        rows = tf.gather(rows, binary.stand_ins)
    return Schedule(leaf_keys, _cut(whole, lane_levels, lanes), rows)


def _levels(parents: tf.Tensor, inner: tf.Tensor, lanes: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Gives each inner node's level, counted through all lanes, and the levels per lane."""
    # Among themselves, the inner nodes are half as many. A root's -1 reads the -1 in front.
    numbers = tf.pad(inverse(inner, tf.size(parents)), [[1, 0]], constant_values=-1)
    parents = tf.gather(numbers, tf.gather(parents, inner) + 1)
    roots, depths = follow(parents)
    lane = _deal(parents, roots, depths) if lanes > 1 else tf.zeros_like(inner)
    lane_levels = tf.maximum(tf.math.unsorted_segment_max(depths, lane, lanes), 0) + 1
    return tf.gather(tf.cumsum(lane_levels), lane) - 1 - depths, lane_levels


def _deal(parents: tf.Tensor, roots: tf.Tensor, depths: tf.Tensor) -> tf.Tensor:
    """Gives each inner node one of two lanes of equal cost. The deep trees share their levels."""
    size, trees = tf.size(parents), indices_of(parents < 0)
    heights = tf.maximum(tf.gather(tf.math.unsorted_segment_max(depths, roots, size), trees), 0)
    heights, order = tf.math.top_k(heights, tf.size(trees))
    trees = tf.gather(trees, order)
    work = tf.gather(tf.math.unsorted_segment_sum(tf.ones_like(roots), roots, size), trees)
    lead = 2 * tf.cumsum(work) - work - tf.size(roots) + _LEVEL_COST * (heights[:1] - heights)
    lanes = tf.math.unsorted_segment_sum(tf.cast(lead > 0, tf.int32), trees, size)
    return tf.gather(lanes, roots)


def _sort(keys: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """A stable ascending sort: the sorted keys, and where each came from."""
    negated, order = tf.math.top_k(-keys, tf.size(keys))
    return -negated, order


def _cut(whole: Lane, lane_levels: tf.Tensor, lanes: int) -> tuple[Lane, ...]:
    def totals(per_level: tf.Tensor) -> tf.Tensor:
        return tf.stack([tf.reduce_sum(p) for p in tf.split(per_level, lane_levels, num=lanes)])

    nodes, slots = totals(whole.level_nodes), totals(whole.level_slots)
    sizes = Lane(nodes, nodes, slots, slots, slots, lane_levels, lane_levels)
    parts = [tf.split(array, size, num=lanes) for array, size in zip(whole, sizes, strict=True)]
    return tuple(Lane(*arrays) for arrays in zip(*parts, strict=True))
