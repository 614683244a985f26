"""Builds a binary tree over each text, inside the graph.

A parser only says in which order the gaps between neighbouring words close. Sentence ends adjust
that order, and the tree follows from it.
"""

import abc
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.engine.forest import check, indices_of, rows_of_values
from keras_treenlp.layers.lookup import as_tensor
from keras_treenlp.native.bracketing import BAND
from keras_treenlp.native.building import Unsupported
from keras_treenlp.presets import BALANCED
from keras_treenlp.stored.record import Description
from keras_treenlp.text.flat_parser import FlatBalancedParser, FlatParser
from keras_treenlp.trees.texts import MAX_SENTENCE_TOKENS, MAX_TOKENS

Words = Mapping[str, tf.RaggedTensor]
_DOUBLINGS = MAX_TOKENS.bit_length()


class Parser(keras.layers.Layer, abc.ABC):
    """From the dict of `tokenize` to that of `to_dataset`, with nodes in pre-order.

    Each sentence is parsed alone, and a balanced tree joins those of a text. The output also has
    `first` and `last`: the index in its text of each node's first and last token.

    Args:
        reads_escapes: As in `tokenize`. It is false in a file from before escapes were read, so
            that its model keeps its answers.
    """

    longest_sentence = MAX_SENTENCE_TOKENS
    """A longer one is parsed in parts of this size."""

    def __init__(self, reads_escapes: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.reads_escapes = reads_escapes
        self.supports_jit = False
        self._in_graph = _InGraph(self)

    @abc.abstractmethod
    def gap_order(self, tokens: tf.Tensor, sentence_splits: tf.Tensor) -> tf.Tensor:
        """For each token, when the gap after it closes: a number up to `MAX_SENTENCE_TOKENS`."""

    def familiarity(self, words: list[str]) -> float:
        """From 0 if the parser knows nothing of these words to 1."""
        return 1.0

    def describe(self) -> Description:
        """What `stored_parsers.read_parser` reads. Raises `Unsupported`, if it must."""
        raise Unsupported(f"`{type(self).__name__}` parses only in TensorFlow")

    def flat(self) -> FlatParser:
        """The parser with its present weights, for use outside a graph."""
        return self._in_graph

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "reads_escapes": self.reads_escapes}

    def sentence_splits(self, words: Words) -> tf.Tensor:
        """Where each sentence, or each part of a long one, begins, and where the last one ends."""
        sizes = words["tokens"].row_lengths()
        fits = tf.reduce_all((sizes > 0) & (sizes <= MAX_TOKENS))
        with tf.control_dependencies([check(fits, f"A text needs 1 to {MAX_TOKENS} tokens.")]):
            opens = tf.identity(words["opens_sentence"].values)
        places = _places_in_sentence(_splits_at(opens))
        return _splits_at(tf.equal(places % self.longest_sentence, 0))

    def call(self, words: Words) -> dict[str, tf.RaggedTensor]:
        splits = self.sentence_splits(words)
        return trees_in_order(words, splits, self.gap_order(words["tokens"].values, splits))


def trees_in_order(
    words: Words, sentence_splits: tf.Tensor, order: tf.Tensor
) -> dict[str, tf.RaggedTensor]:
    """The output of a parser whose `gap_order` is `order`."""
    splits = tf.cast(words["tokens"].row_splits, tf.int32)
    texts, sentences = rows_of_values(splits), rows_of_values(sentence_splits)
    number = sentences - tf.gather(sentences, tf.gather(splits, texts)) + 1
    order = tf.where(tf.equal(_next(sentences, -1), sentences), order, BAND + _lowest_bit(number))
    order = tf.where(tf.equal(_next(texts, -1), texts), order, tf.int32.max)
    return _trees(words["tokens"].values, splits, order)


class _InGraph(FlatParser):
    """Asks TensorFlow for the order of the gaps."""

    def __init__(self, parser: Parser) -> None:
        self._parser, self.reads_escapes = parser, parser.reads_escapes
        self.longest_sentence = parser.longest_sentence
        vectors = [tf.TensorSpec([None], dtype) for dtype in (tf.string, tf.int32)]
        self._gap_order = tf.function(parser.gap_order, vectors, autograph=False)

    def gap_order(self, tokens: list[str], sentence_splits: np.ndarray) -> np.ndarray:
        return self._gap_order(as_tensor(tokens), sentence_splits.astype(np.int32)).numpy()

    def familiarity(self, words: list[str]) -> float:
        return self._parser.familiarity(words)


@keras.saving.register_keras_serializable("keras_treenlp")
class BalancedParser(Parser):
    """Pairs neighbours, round after round. It reads no word, so it suits any language."""

    def build(self, input_shape: Any = None) -> None:
        """There are no weights."""

    def describe(self) -> Description:
        if type(self) is not BalancedParser:
            return super().describe()
        return {"kind": BALANCED, "reads_escapes": self.reads_escapes}

    def flat(self) -> FlatParser:
        if type(self) is not BalancedParser:
            return super().flat()
        return FlatBalancedParser(self.reads_escapes)

    def gap_order(self, tokens: tf.Tensor, sentence_splits: tf.Tensor) -> tf.Tensor:
        return _lowest_bit(_places_in_sentence(sentence_splits) + 1)


def _splits_at(opens: tf.Tensor) -> tf.Tensor:
    return indices_of(tf.pad(opens, [[0, 1]], constant_values=True))


def _places_in_sentence(sentence_splits: tf.Tensor) -> tf.Tensor:
    """For each token, how many of its sentence come before it."""
    firsts = tf.gather(sentence_splits, rows_of_values(sentence_splits))
    return tf.range(tf.size(firsts)) - firsts


def _next(values: tf.Tensor, beyond: Any) -> tf.Tensor:
    return tf.pad(values, [[0, 1]], constant_values=beyond)[1:]


def _lowest_bit(numbers: tf.Tensor) -> tf.Tensor:
    """As an order of the gaps 1, 2, 3 and so on, this gives the tree of `tn.binarize`."""
    return tf.bitwise.bitwise_and(numbers, -numbers)


def _reach(order: tf.Tensor, limits: tf.Tensor) -> tf.Tensor:
    """For each gap, the index of the next one whose order is above its limit."""
    size = tf.size(order)
    # Level k holds the maximum of each run of 2^k gaps.
    levels = [tf.pad(order, [[0, 1]], constant_values=tf.int32.max)]
    places = tf.range(1, size + 1)
    after_run = tf.concat([places, [size]], axis=0)
    for _ in range(_DOUBLINGS - 1):
        levels.append(tf.maximum(levels[-1], tf.gather(levels[-1], after_run)))
        after_run = tf.gather(after_run, after_run)
    for level in reversed(range(_DOUBLINGS)):
        passes = tf.gather(levels[level], places) <= limits
        places = tf.where(passes, places + (1 << level), places)
    return places


def _trees(tokens: tf.Tensor, splits: tf.Tensor, order: tf.Tensor) -> dict[str, tf.RaggedTensor]:
    """Each gap inside a text makes a node. Of two gaps with one order, the left closes first."""
    size = tf.size(tokens)
    words, gaps = tf.range(size), indices_of(order < tf.int32.max)
    limits = tf.minimum(order, tf.int32.max - 1)
    lasts = _reach(order, limits - 1)
    firsts = size - tf.reverse(_reach(tf.reverse(order, [0]), tf.reverse(limits, [0])), [0])
    first = tf.concat([words, tf.gather(firsts, gaps)], axis=0)
    last = tf.concat([words, tf.gather(lasts, gaps)], axis=0)
    keys = tf.cast(first, tf.int64) * BAND - tf.cast(last - first, tf.int64)
    in_preorder = tf.math.top_k(-keys, tf.size(keys)).indices
    places = tf.math.invert_permutation(in_preorder)
    first, last = tf.gather(first, in_preorder), tf.gather(last, in_preorder)

    # A node's parent is made by the gap on either side of it that closes sooner.
    around = tf.pad(order, [[1, 0]], constant_values=tf.int32.max)
    before, after = tf.gather(around, first), tf.gather(order, last)
    parent_gap = tf.where(before <= after, first - 1, last)
    gap_places = tf.math.unsorted_segment_sum(places[size:], gaps, size)
    node_splits = 2 * splits - tf.range(tf.size(splits))
    texts = rows_of_values(node_splits)
    parents = tf.gather(gap_places, tf.maximum(parent_gap, 0)) - tf.gather(node_splits, texts)
    is_leaf, offsets = tf.equal(first, last), tf.gather(splits, texts)
    columns = {
        "parents": tf.where(tf.minimum(before, after) < tf.int32.max, parents, -1),
        "tokens": tf.where(is_leaf, tf.gather(tokens, first), ""),
        "positions": tf.where(is_leaf, first - offsets, -1),
        "first": first - offsets,
        "last": last - offsets,
    }
    row_splits = tf.cast(node_splits, tf.int64)
    return {
        key: tf.RaggedTensor.from_row_splits(values, row_splits, validate=False)
        for key, values in columns.items()
    }
