"""Makes a forest binary inside the graph, by the rule of `keras_treenlp.trees.binarize`."""

from typing import NamedTuple

import tensorflow as tf

from keras_treenlp.engine.forest import (
    Forest,
    count_children,
    follow,
    indices_of,
    word_places,
)


class BinaryForest(NamedTuple):
    """Leaves, and joints of exactly two children."""

    parents: tf.Tensor
    is_right: tf.Tensor
    """1 for a right child, else 0."""
    origins: tf.Tensor
    """The original node that each node takes its word and category from."""
    stand_ins: tf.Tensor
    """For each original node, the node whose state it reports."""


def binarize(forest: Forest) -> BinaryForest:
    counts = count_children(forest.parents)
    is_binary = tf.equal(counts, 0) | (tf.equal(counts, 2) & ~forest.has_token)
    # A loop of one round or none, as `inlined` allows no `tf.cond`.
    _, binary = tf.while_loop(
        lambda is_done, _: tf.logical_not(is_done),
        lambda *_: (True, _rebuilt(forest, counts)),
        (tf.reduce_all(is_binary), _as_it_is(forest)),
        shape_invariants=(tf.TensorShape([]), BinaryForest(*[tf.TensorShape([None])] * 4)),
    )
    return BinaryForest(*(tf.ensure_shape(array, [None]) for array in binary))


def _as_it_is(forest: Forest) -> BinaryForest:
    nodes = tf.range(tf.size(forest.parents))
    last_child = tf.math.unsorted_segment_max(nodes, forest.parents, tf.size(nodes))
    is_right = tf.equal(nodes, tf.gather(last_child, tf.maximum(forest.parents, 0)))
    return BinaryForest(forest.parents, tf.cast(is_right, tf.int32), nodes, nodes)


def _rebuilt(forest: Forest, child_counts: tf.Tensor) -> BinaryForest:
    """Numbers the leaves first, then the joints. A node with k items has k - 1 joints."""
    size = tf.size(forest.parents)
    is_leaf = forest.has_token | tf.equal(child_counts, 0)
    leaf_origins = indices_of(is_leaf)
    own_leaf = tf.cumsum(tf.cast(is_leaf, tf.int32), exclusive=True)

    owners, items = _items(forest, leaf_origins)
    counts = tf.math.unsorted_segment_sum(tf.ones_like(owners), owners, size)
    first_item = tf.cumsum(counts, exclusive=True)
    first_joint = tf.size(leaf_origins) + tf.cumsum(counts - 1, exclusive=True)

    # Joint j of a node, from 1, lies between its items j - 1 and j.
    only_item = tf.gather(items, first_item)
    ends, _ = follow(tf.where(tf.equal(counts, 1), only_item, -1))
    tops = tf.where(counts > 1, first_joint + _power_of_two_below(counts) - 1, own_leaf)
    stand_ins = tf.gather(tops, ends)
    item_nodes = tf.where(
        items < 0, tf.gather(own_leaf, owners), tf.gather(stand_ins, tf.maximum(items, 0))
    )

    ranks = tf.range(tf.size(owners)) - tf.gather(first_item, owners)
    has_joint = indices_of(ranks > 0)
    joint_origins, gap = tf.gather(owners, has_joint), tf.gather(ranks, has_joint)

    def covering(start: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
        """The node over `length` neighbouring items."""
        item = tf.gather(item_nodes, tf.gather(first_item, joint_origins) + start)
        joint = tf.gather(first_joint, joint_origins) + start + _power_of_two_below(length) - 1
        return tf.where(tf.equal(length, 1), item, joint)

    reach = tf.bitwise.bitwise_and(gap, -gap)
    left = covering(gap - reach, reach)
    right = covering(gap, tf.minimum(reach, tf.gather(counts, joint_origins) - gap))

    origins = tf.concat([leaf_origins, joint_origins], axis=0)
    joints = tf.range(tf.size(leaf_origins), tf.size(origins))
    parents = tf.math.unsorted_segment_sum(
        tf.tile(joints + 1, [2]), tf.concat([left, right], axis=0), tf.size(origins)
    )
    is_right = tf.math.unsorted_segment_sum(tf.ones_like(right), right, tf.size(origins))
    return BinaryForest(parents - 1, is_right, origins, stand_ins)


def _items(forest: Forest, leaf_origins: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Lists each node's items in order, as (owner, item). An item is a child, or -1 for a leaf."""
    size = tf.size(forest.parents)
    nodes = tf.range(size)
    own_place = tf.where(forest.has_token, forest.positions, tf.int32.max)
    lies_before = word_places(forest) < tf.gather(own_place, tf.maximum(forest.parents, 0))
    last_before = tf.math.unsorted_segment_max(
        tf.where(lies_before, nodes, -1), forest.parents, size
    )
    children = indices_of(forest.parents >= 0)
    owners = tf.concat([tf.gather(forest.parents, children), leaf_origins], axis=0)
    items = tf.concat([children, -tf.ones_like(leaf_origins)], axis=0)
    word_keys = 2 * tf.maximum(tf.gather(last_before, leaf_origins), -1) + 3
    keys = tf.cast(tf.concat([2 * children + 2, word_keys], axis=0), tf.int64)
    order = tf.argsort(tf.cast(owners, tf.int64) * (2 * tf.cast(size, tf.int64) + 2) + keys)
    return tf.gather(owners, order), tf.gather(items, order)


def _power_of_two_below(numbers: tf.Tensor) -> tf.Tensor:
    smeared = numbers - 1
    for shift in (1, 2, 4, 8, 16):
        smeared = tf.bitwise.bitwise_or(smeared, tf.bitwise.right_shift(smeared, shift))
    return (smeared + 1) // 2
