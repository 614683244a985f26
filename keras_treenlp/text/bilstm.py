"""A bidirectional LSTM over sentences laid end to end, without padding."""

from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.cells import ChildSumLSTMCell
from keras_treenlp.cells.cell import Children, Shape, State
from keras_treenlp.engine.forest import Forest, rows_of_values
from keras_treenlp.engine.programs import row_program
from keras_treenlp.layers.encoder import TreeEncoder
from keras_treenlp.native.row_functions import hoisted
from keras_treenlp.stored.record import Description, describe_equations
from keras_treenlp.text.flat_greedy_parser import STATES, STATES_BEFORE, VECTOR, WAYS


class Context(keras.layers.Layer):
    """Gives each word `2 * units` numbers. On a chain of words, a Tree-LSTM is an LSTM."""

    def __init__(self, units: int, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.directions = [
            TreeEncoder(ChildSumLSTMCell(units, dtype=self.dtype_policy), name=name)
            for name in WAYS
        ]
        for encoder in self.directions:
            encoder.walks_chains = True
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

    def describe(self) -> Description:
        ways = zip(WAYS, self.directions, strict=True)
        return {way: _describe_step(encoder.cell) for way, encoder in ways}


class _OnlyChildren(Children):
    """On a chain, each node's one child lies in the node's own row."""

    def sum(self, per_child: tf.Tensor) -> tf.Tensor:
        return per_child

    def spread(self, per_parent: tf.Tensor) -> tf.Tensor:
        return per_parent


def _describe_step(cell: ChildSumLSTMCell) -> Description:
    """Serves for a first word too: this cell's `leaf` is its `compose` over a state of zeros."""

    def step(vectors: tf.Tensor, *states: tf.Tensor) -> State:
        return cell.compose(_OnlyChildren(states, None), vectors)

    weights = {weight.name: weight for weight in cell.weights}
    inputs = {VECTOR: cell.input_kernel.shape[0]} | dict.fromkeys(STATES_BEFORE, cell.units)
    parts = hoisted(row_program(step, inputs, STATES, weights), VECTOR)
    return {
        key: describe_equations(program, weights)
        for key, program in zip(("ahead", "step"), parts, strict=True)
    }
