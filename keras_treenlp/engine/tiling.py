"""Cuts a schedule into tiles, for XLA, which compiles anew for every shape.

A tile is a run of inner nodes within one level, padded to a fixed size. The sizes of a tile and of
the table of states come from a few buckets. The number of tiles is no shape, but a loop's length.
"""

from typing import NamedTuple

import tensorflow as tf

from keras_treenlp.engine.forest import rows_of_values
from keras_treenlp.engine.schedule import Schedule

_CAPACITIES = [2 * 4**power for power in range(4, 15)]
# Nodes in a tile, and the mean nodes in a level from which the next size takes over.
_TILE_SIZES, _TILE_STEPS = [8, 32, 128, 512, 2048], [6, 72, 400, 2000]
_SLOTS_PER_NODE = 4  # for a cell of any arity


class Tiling(NamedTuple):
    """The states lie in one table: the distinct leaves, the inner nodes, then padding."""

    counts: tf.Tensor
    """(2,) distinct leaves and inner nodes."""
    tile_nodes: tf.Tensor
    """0, 1, ... up to the nodes in a tile."""
    tile_slots: tf.Tensor
    """The same for its slots."""
    ends: tf.Tensor
    """(capacity,) where a tile that starts at this inner node ends."""
    starts: tf.Tensor
    """(capacity,) where one that ends with it starts."""
    sources: tf.Tensor
    """(2 * capacity,) each slot's row in the table."""
    first_slots: tf.Tensor
    """(capacity,) for any arity: each inner node's first slot, then the number of slots."""
    owners: tf.Tensor
    """(2 * capacity,) for any arity: each slot's inner node."""


def make_tiling(schedule: Schedule, arity: int | None) -> Tiling:
    """For a schedule of one lane."""
    (lane,) = schedule.lanes
    leaves, inner, slots = map(tf.size, (schedule.leaf_keys, lane.inner, lane.slots))
    nodes, depth = tf.range(inner), tf.size(lane.level_nodes)
    node_splits = tf.pad(tf.cumsum(lane.level_nodes), [[1, 0]])
    slot_splits = tf.pad(tf.cumsum(lane.level_slots), [[1, 0]])
    levels = rows_of_values(node_splits)
    size = tf.reduce_max(tf.where(inner // depth >= [0, *_TILE_STEPS], _TILE_SIZES, 0))
    starts, ends = tf.gather(node_splits, levels), tf.gather(node_splits, levels + 1)
    owners = first_slots = tf.zeros([0], tf.int32)
    if arity == 2:
        room = 2 * size
        starts, ends = tf.maximum(starts, nodes + 1 - size), tf.minimum(ends, nodes + size)
    else:
        owners = lane.slot_parents + tf.gather(node_splits, rows_of_values(slot_splits))
        children = tf.math.unsorted_segment_sum(tf.ones_like(owners), owners, inner)
        first_slots = tf.pad(tf.cumsum(children), [[1, 0]])
        widest = tf.maximum(tf.reduce_max(children), 0)
        room = _SLOTS_PER_NODE * size
        room = tf.where(widest + size <= room, room, _capacity(widest + size))
        # One node of a tile is always padding, and takes the slots that are left over. Each
        # padding node needs a slot, since a cell may count on every parent having a child.
        first, last = first_slots[1:] - (room - size), first_slots[:-1] + (room - size)
        starts = tf.reduce_max([starts, nodes + 2 - size, tf.searchsorted(first_slots, first)], 0)
        fitting = tf.searchsorted(first_slots, last, side="right") - 1
        ends = tf.reduce_min([ends, nodes + size - 1, fitting], 0)
    filled = lane.destinations + tf.gather(slot_splits, levels + 1)
    filled = tf.where(levels + 1 < depth, filled, -1)  # Roots fill no slot.
    from_inner = tf.math.unsorted_segment_sum(leaves + nodes, filled, slots)
    sources = tf.where(lane.slot_leaves >= 0, lane.slot_leaves, from_inner)
    capacity = _capacity(tf.maximum(leaves + inner + size, (slots + 1) // 2))
    return Tiling(
        counts=tf.stack([leaves, inner]),
        tile_nodes=tf.range(size),
        tile_slots=tf.range(room),
        ends=padded(ends, capacity),
        starts=padded(starts, capacity),
        sources=padded(sources, 2 * capacity),
        first_slots=first_slots if arity == 2 else padded(first_slots, capacity),
        owners=owners if arity == 2 else padded(owners, 2 * capacity),
    )


def padded(array: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    paddings = [[0, rows - tf.shape(array)[0]], *[[0, 0]] * (array.shape.rank - 1)]
    return tf.ensure_shape(tf.pad(array, paddings), [None, *array.shape[1:]])


def _capacity(needed: tf.Tensor) -> tf.Tensor:
    return tf.reduce_min(tf.where(needed <= _CAPACITIES, _CAPACITIES, _CAPACITIES[-1]))
