"""The baselines that read each node's words in order."""

import abc
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from keras_treenlp.cells.cell import Shape
from keras_treenlp.engine.forest import Forest, check, indices_of, subtree_sums
from keras_treenlp.layers.baseline import Baseline
from keras_treenlp.trees.texts import MAX_TOKENS

MAX_WORDS, MAX_READS = MAX_TOKENS, 25_000_000
"""In one tree. A word is read once for each node above it, so a chain costs the square.

The tree of any text is within both.
"""
WORDS_AT_ONCE = 16_384
"""Padding included. This bounds the memory of a reader. A longer phrase is read alone."""


class Phrases(NamedTuple):
    """A node's words are those of `word_nodes[start : start + length]`, in some order."""

    word_nodes: tf.Tensor
    starts: tf.Tensor
    lengths: tf.Tensor


def find_phrases(forest: Forest) -> Phrases:
    has_word = tf.cast(forest.has_token, tf.int32)
    totals = subtree_sums(forest.parents, tf.stack([tf.ones_like(has_word), has_word], axis=1))
    sizes, lengths = tf.unstack(totals, axis=1)
    nodes = tf.range(tf.size(sizes))
    parent_ends = tf.gather(nodes + sizes, tf.maximum(forest.parents, 0))
    nested = (forest.parents < 0) | ((forest.parents < nodes) & (nodes + sizes <= parent_ends))
    reads = subtree_sums(forest.parents, tf.cast(lengths, tf.int64))
    checks = [
        check(tf.reduce_all(nested), "The nodes must be in pre-order, as `to_dataset` gives them."),
        check(tf.reduce_all(lengths <= MAX_WORDS), f"A tree has more than {MAX_WORDS} words."),
        check(tf.reduce_all(reads <= MAX_READS), "A tree is too deep for its number of words."),
    ]
    with tf.control_dependencies(checks):
        starts = tf.cumsum(has_word, exclusive=True)
        return Phrases(indices_of(forest.has_token), starts, tf.identity(lengths))


class PhraseReader(Baseline):
    """Base of the baselines that take a phrase as a sequence."""

    @abc.abstractmethod
    def summarize(self, vectors: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        """From (phrases, length, dim), with zeros where `mask` is false, to (phrases, width)."""

    def read(self, words: tf.Tensor, rows: tf.RaggedTensor) -> tf.Tensor:
        """Gives (phrases, width) for phrases listed as `rows` of `words`."""
        padded = (rows + 1).to_tensor()
        padded = tf.pad(padded, [[0, 0], [0, tf.maximum(1 - tf.shape(padded)[1], 0)]])
        return self._read_padded(tf.pad(words, [[1, 0], [0, 0]]), padded)

    def _read_padded(self, table: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        """Row 0 of `table` is zeros, for padding. A phrase without words reads as one such row."""
        mask = (rows > 0) | tf.equal(tf.range(tf.shape(rows)[1]), 0)
        return self.summarize(tf.gather(table, rows), mask)

    def encode(self, forest: Forest, words: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        """Takes the nodes in buckets of like length, from the longest to the shortest."""
        phrases = find_phrases(forest)
        count = tf.size(phrases.lengths)
        lengths, order = tf.math.top_k(phrases.lengths, count)
        starts = tf.gather(phrases.starts, order)
        # Entry 0 of these three is padding, which sorts after every word.
        table = tf.pad(words, [[1, 0], [0, 0]])
        word_rows = tf.concat([[0], tf.gather(rows, phrases.word_nodes) + 1], axis=0)
        places = tf.concat([[tf.int32.max], tf.gather(forest.positions, phrases.word_nodes)], 0)
        # For a bucket that starts at each node, where phrases get a quarter shorter.
        stops = tf.searchsorted(-lengths, -(lengths - lengths // 4), side="right")

        def read_bucket(first: tf.Tensor, done: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            longest = tf.maximum(lengths[first], 1)
            stop = tf.minimum(stops[first], first + tf.maximum(WORDS_AT_ONCE // longest, 1))
            steps = tf.range(longest)
            entries = tf.where(
                steps < lengths[first:stop, None], starts[first:stop, None] + steps + 1, 0
            )
            _, in_word_order = tf.math.top_k(-tf.gather(places, entries), longest)
            entries = tf.gather(entries, in_word_order, batch_dims=1)
            features = self._read_padded(table, tf.gather(word_rows, entries))
            return stop, done.write(done.size(), features)

        empty = tf.TensorArray(
            words.dtype, 0, dynamic_size=True, element_shape=[None, self.width], infer_shape=False
        )
        _, done = tf.while_loop(
            lambda first, _: first < count, read_bucket, (0, empty), parallel_iterations=1
        )
        features = tf.gather(done.concat(), tf.math.invert_permutation(order))
        return tf.ensure_shape(features, [None, self.width])


@keras.saving.register_keras_serializable("keras_treenlp")
class Convolutional(PhraseReader):
    """`units` filters over `filter_width` words, each at its largest along the phrase."""

    def __init__(
        self,
        units: int,
        filter_width: int = 3,
        activation: str | Callable[[tf.Tensor], tf.Tensor] = "relu",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.width = units
        self.filters = keras.layers.Conv1D(
            units,
            filter_width,
            padding="same",
            activation=activation,
            dtype=self.dtype_policy,
            name="filters",
        )

    def build(self, input_shape: Shape) -> None:
        self.filters.build((None, None, input_shape[-1]))

    def summarize(self, vectors: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        responses = self.filters(vectors)
        return tf.reduce_max(tf.where(mask[:, :, None], responses, responses.dtype.min), axis=1)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "units": self.width,
            "filter_width": self.filters.kernel_size[0],
            "activation": keras.activations.serialize(self.filters.activation),
        }


@keras.saving.register_keras_serializable("keras_treenlp")
class Recurrent(PhraseReader):
    """The last states of two LSTMs of `units` each, one reading forwards and one backwards."""

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.width = 2 * units
        self.lstms = keras.layers.Bidirectional(
            keras.layers.LSTM(units, dtype=self.dtype_policy), dtype=self.dtype_policy, name="lstms"
        )
        # They obey a mask, but Keras 3.16 marks them as not doing so and warns at each trace.
        for layer in (self.lstms, self.lstms.forward_layer, self.lstms.backward_layer):
            layer.supports_masking = True

    def build(self, input_shape: Shape) -> None:
        self.lstms.build((None, None, input_shape[-1]))

    def summarize(self, vectors: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        return self.lstms(vectors, mask=mask)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}
