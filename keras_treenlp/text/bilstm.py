"""A bidirectional LSTM over sentences laid end to end, without padding."""

from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.cells import ChildSumLSTMCell
from keras_treenlp.cells.cell import Shape
from keras_treenlp.engine.forest import Forest, rows_of_values
from keras_treenlp.layers.encoder import TreeEncoder


class Context(keras.layers.Layer):
    """Gives each word `2 * units` numbers. On a chain of words, a Tree-LSTM is an LSTM."""

    def __init__(self, units: int, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.directions = [
            TreeEncoder(ChildSumLSTMCell(units, dtype=self.dtype_policy), name=name)
            for name in ("forward", "backward")
        ]
        self.dropout = keras.layers.Dropout(dropout, dtype=self.dtype_policy)

    def build(self, input_shape: Shape) -> None:
        for encoder in self.directions:
            encoder.build({"vectors": input_shape})

    def read(self, vectors: tf.Tensor, sentence_splits: tf.Tensor, training: bool) -> tf.Tensor:
        words = tf.range(tf.shape(vectors)[0])
        sentences = tf.pad(rows_of_values(sentence_splits), [[1, 1]], constant_values=-1)
        outputs = []
        for encoder, step in zip(self.directions, (1, -1), strict=True):
            goes_on = tf.equal(tf.gather(sentences, words + 1 + step), sentences[1:-1])
            chains = Forest(tf.where(goes_on, words + step, -1), words >= 0, words)
            outputs.append(encoder.encode(chains, vectors, words, None, training))
        return self.dropout(tf.concat(outputs, axis=1), training=training)
