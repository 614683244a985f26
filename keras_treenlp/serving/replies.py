"""Makes the reply to a request inside the graph."""

from collections.abc import Mapping, Sequence

import tensorflow as tf

from keras_treenlp.engine.forest import check, indices_of
from keras_treenlp.runtime.server.limits import MAX_NODES, MAX_ROWS
from keras_treenlp.serving.ordering import Trees
from keras_treenlp.serving.signatures import Tensors

_MOST_PADDED_NODES = MAX_ROWS * MAX_NODES


def reply(errors: tf.Tensor, outputs: Mapping[str, tf.Tensor | tf.RaggedTensor]) -> Tensors:
    """Pads, and blanks the rows that have an error."""
    is_good = tf.equal(errors, "")
    tensors = {"error": errors}
    for key, value in outputs.items():
        dense = _padded(value) if isinstance(value, tf.RaggedTensor) else value
        dense = tf.cast(dense, tf.float32) if dense.dtype.is_floating else dense
        mask = tf.reshape(is_good, [-1, *[1] * (dense.shape.rank - 1)])
        tensors[key] = tf.where(mask, dense, tf.zeros([], dense.dtype))
    return tensors


def _padded(rows: tf.RaggedTensor) -> tf.Tensor:
    """One document among many short texts would make all rows as long as its own."""
    message = (
        f"With its padding, the reply would have over {_MOST_PADDED_NODES:,} nodes. "
        "Send smaller batches, or rows of more equal sizes."
    )
    fits = rows.nrows() * tf.reduce_max(rows.row_lengths()) <= _MOST_PADDED_NODES
    with tf.control_dependencies([check(fits, message)]):
        return rows.to_tensor()


def root_rows(trees: Trees, nodes: tf.Tensor) -> tf.Tensor:
    """From a row per node to a row per tree."""
    return tf.gather(nodes, indices_of(trees["parents"].values < 0))


def best_names(probabilities: tf.Tensor, names: Sequence[str]) -> tf.Tensor:
    return tf.gather(tf.constant(list(names)), tf.argmax(probabilities, axis=1))


def phrase_outputs(probabilities: tf.RaggedTensor, classes: Sequence[str]) -> Tensors:
    """From `[tree, (node), class]`."""
    return {
        "phrase_labels": probabilities.with_values(best_names(probabilities.values, classes)),
        "phrase_probabilities": probabilities,
        "length": tf.cast(probabilities.row_lengths(), tf.int32),
    }
