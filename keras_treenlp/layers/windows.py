"""Each word with its neighbours."""

import tensorflow as tf

from keras_treenlp.engine.forest import rows_of_values


def window_rows(sentences: tf.RaggedTensor, window: int) -> tf.Tensor:
    """Gives (words, window): 1 + the value of each word's neighbours, 0 outside its sentence."""
    reach, rows = window // 2, sentences.values + 1
    # With `reach` zeros before each sentence and after the last, no window meets another's.
    places = tf.range(tf.size(rows)) + reach * (rows_of_values(sentences.row_splits) + 1)
    size = tf.size(rows) + reach * tf.size(sentences.row_splits)
    spaced = tf.math.unsorted_segment_sum(rows, places, size)
    found = tf.gather(spaced, places[:, None] + tf.range(-reach, reach + 1))
    return tf.ensure_shape(found, [None, window])


def window_vectors(vectors: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """The `vectors` of `window_rows`, side by side, with zeros for no word."""
    windows = tf.gather(tf.pad(vectors, [[1, 0], [0, 0]]), rows)
    return tf.reshape(windows, [-1, rows.shape[1] * vectors.shape[1]])
