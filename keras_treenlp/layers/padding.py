"""Lets the layers take padded batches, which are all that Keras gives a model that it exports."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf


def without_padding(inputs: Mapping[str, Any]) -> Mapping[str, tf.RaggedTensor]:
    """Makes the dense `[tree, node, ...]` tensors among the columns of a batch of trees ragged."""
    dense = [key for key, column in inputs.items() if isinstance(column, tf.Tensor)]
    if not dense or "parents" not in inputs or not {"tokens", "has_token"} & inputs.keys():
        return inputs
    ragged = [column for column in inputs.values() if isinstance(column, tf.RaggedTensor)]
    lengths = ragged[0].row_lengths() if ragged else _lengths(inputs)
    return {**inputs, **{key: tf.RaggedTensor.from_tensor(inputs[key], lengths) for key in dense}}


def _lengths(inputs: Mapping[str, tf.Tensor]) -> tf.Tensor:
    """Padding comes last, has no word and no child, and has the parent 0 or a second -1."""
    parents = tf.cast(inputs["parents"], tf.int32)
    if "has_token" in inputs:
        has_token = tf.cast(inputs["has_token"], tf.bool)
    else:
        has_token = tf.not_equal(inputs["tokens"], "")
    is_root = tf.equal(parents, -1)
    is_first_root = is_root & tf.equal(tf.cumsum(tf.cast(is_root, tf.int32), axis=1), 1)
    is_node = has_token | is_first_root | ~(is_root | tf.equal(parents, 0))
    width = tf.shape(parents)[1]
    last_node = tf.reduce_max(tf.where(is_node, tf.range(width), 0), axis=1)
    last_parent = tf.reduce_max(parents, axis=1)
    return tf.cast(tf.minimum(tf.maximum(last_node, last_parent) + 1, width), tf.int64)
