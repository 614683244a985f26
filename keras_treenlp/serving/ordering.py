"""Puts the nodes of a request in the order that a model needs.

An order lists, for each new place in the flat batch, the node that goes there.
"""

from collections.abc import Mapping

import tensorflow as tf

from keras_treenlp.engine.forest import (
    indices_of,
    path_sums,
    read_forest,
    rows_of_values,
    subtree_sums,
)

Trees = Mapping[str, tf.RaggedTensor]


def _by_parent(parents: tf.Tensor, nodes: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
    """`nodes`, sorted by their parent and then by `keys`."""
    pairs = tf.cast(parents, tf.int64) * (1 << 31) + tf.cast(keys, tf.int64)
    return tf.gather(nodes, tf.math.top_k(-tf.gather(pairs, nodes), tf.size(nodes)).indices)


def siblings_by_words(parents: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """As `Tree.from_parents`: siblings follow `places`, and those without one stay put."""
    nodes = tf.range(tf.size(parents))
    worded = indices_of((places < tf.int32.max) & (parents >= 0))
    slots, movers = (_by_parent(parents, worded, keys) for keys in (nodes, places))
    return tf.tensor_scatter_nd_update(nodes, slots[:, None], movers)


def preorder(trees: Trees) -> tf.Tensor:
    parents = read_forest(trees, "tokens").parents
    nodes = tf.range(tf.size(parents))
    sizes = subtree_sums(parents, tf.ones_like(parents))
    # The roots count as siblings too.
    grouped = _by_parent(parents, nodes, nodes)
    before = tf.cumsum(tf.gather(sizes, grouped), exclusive=True)
    before = tf.gather(before, tf.math.invert_permutation(grouped))
    eldest = tf.math.unsorted_segment_min(before, parents + 1, tf.size(parents) + 1)
    steps = before - tf.gather(eldest, parents + 1) + tf.cast(parents >= 0, tf.int32)
    return tf.math.invert_permutation(path_sums(parents, steps))


def renumbered(trees: Trees, order: tf.Tensor) -> dict[str, tf.RaggedTensor]:
    """No node may leave its tree."""
    layout = trees["parents"]
    splits = tf.cast(layout.row_splits, tf.int32)
    firsts = tf.gather(splits, rows_of_values(splits))
    flat = {key: tf.gather(column.values, order) for key, column in trees.items()}
    moved = tf.gather(tf.math.invert_permutation(order), tf.maximum(flat["parents"], 0) + firsts)
    flat["parents"] = tf.where(flat["parents"] < 0, -1, moved - firsts)
    return {key: layout.with_values(values) for key, values in flat.items()}


def as_requested(trees: Trees, values: tf.Tensor) -> tf.RaggedTensor:
    """Puts a value per node back in the order that `positions` remembers."""
    layout = trees["positions"]
    splits = tf.cast(layout.row_splits, tf.int32)
    places = layout.values + tf.gather(splits, rows_of_values(splits))
    return layout.with_values(tf.gather(values, tf.math.invert_permutation(places)))
