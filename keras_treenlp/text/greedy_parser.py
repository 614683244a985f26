"""The Tree RNN parser of Socher et al. (2011): merge the best pair of neighbours, and repeat."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from keras_treenlp.cells.cell import Cell, Children, Shape, State
from keras_treenlp.cells.parts import affine
from keras_treenlp.compat.keras_internals import layers_of
from keras_treenlp.engine.forest import (
    Forest,
    check,
    count_children,
    follow,
    indices_of,
    rows_of_values,
)
from keras_treenlp.engine.programs import require_float32
from keras_treenlp.layers.embedding import TreeEmbedding
from keras_treenlp.layers.encoder import TreeEncoder
from keras_treenlp.layers.lookup import as_tensor
from keras_treenlp.layers.spelling import with_spelling
from keras_treenlp.stored.record import Description
from keras_treenlp.text.best_first import merge_best_first, overwrite
from keras_treenlp.text.bilstm import Context
from keras_treenlp.text.flat_greedy_parser import (
    CHILD_SIDES,
    EDGES,
    GREEDY,
    SCORE,
    SIDES,
    VECTOR,
    familiarity_of,
)
from keras_treenlp.text.learnt_parser import LearntParser, describe_function


class _MergeCell(Cell):
    """`p = tanh(left @ left_kernel + right @ right_kernel + inputs)`, for exactly two children."""

    arity = None

    def build(self, input_shape: Shape) -> None:
        self.kernel = self.add_weight(name="kernel", shape=(2 * self.units, self.units))

    def leaf(self, inputs: tf.Tensor) -> State:
        return (tf.tanh(inputs),)

    def compose(self, children: Children, inputs: Any = None, *_: Any, **__: Any) -> State:
        both = tf.reshape(children.states[0], [-1, 2 * self.units])
        return (tf.tanh(tf.matmul(both, self.kernel) + inputs),)


class _WordTerms(NamedTuple):
    """What each word adds, before the tanh, in each role. All are (words, units)."""

    leaf: tf.Tensor
    first_of_left: tf.Tensor
    last_of_left: tf.Tensor
    first_of_right: tf.Tensor
    last_of_right: tf.Tensor

    def of_phrases(self, first: tf.Tensor, last: tf.Tensor) -> list[tf.Tensor]:
        """The last four roles, for the phrases with these first and last words."""
        return [*map(tf.gather, self[1:], (first, last, first, last))]

    def of_left(self, first: tf.Tensor, last: tf.Tensor) -> tf.Tensor:
        return tf.gather(self.first_of_left, first) + tf.gather(self.last_of_left, last)

    def of_right(self, first: tf.Tensor, last: tf.Tensor) -> tf.Tensor:
        return tf.gather(self.first_of_right, first) + tf.gather(self.last_of_right, last)


class GoldMerges(NamedTuple):
    """Every pair of neighbouring phrases in gold trees: what a parser that is right may meet."""

    scores: tf.Tensor
    is_right: tf.Tensor
    """Whether the two are siblings."""
    lefts: tf.Tensor
    """The node on the left of each pair."""
    phrases: tf.Tensor
    """(nodes, units): the vector of every gold node."""
    first: tf.Tensor
    last: tf.Tensor
    """Each node's first and last word, counted through the batch."""


@keras.saving.register_keras_serializable("keras_treenlp")
class GreedyParser(LearntParser):
    """`p = tanh(W [left; right] + E [a; b; c; d] + bias)` and `score = V·p`.

    `a` and `b` are the first and the last word of the left phrase, and `c` and `d` those of the
    right one. A word is its vector and its spelling, read in context by a BiLSTM if there is one.
    The arguments after `spelling` are as in a `Recipe`.
    """

    def __init__(
        self,
        embedding: TreeEmbedding,
        spelling: TreeEmbedding | None,
        units: int,
        context_units: int,
        context_layers: int,
        dropout: float,
        suffix_length: int,
        capitals: bool,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.embedding = embedding
        self.spelling = spelling
        self.units = units
        self.context_units = context_units
        self.dropout = dropout
        self.suffix_length = suffix_length
        self.capitals = capitals
        width = embedding.embedding_dim + (spelling.embedding_dim if spelling else 0)
        self.contexts = []
        for _ in range(context_layers):
            self.contexts.append(Context(context_units, dropout, dtype=self.dtype_policy))
            self.contexts[-1].build((None, width))
            width = 2 * context_units
        self.encoder = TreeEncoder(_MergeCell(units, dtype=self.dtype_policy), name="encoder")
        self.encoder.build({"vectors": (None, units)})
        roles = len(_WordTerms._fields)
        self.word_kernel = self.add_weight(name="word_kernel", shape=(width, roles * units))
        self.bias = self.add_weight(name="bias", shape=(roles * units,), initializer="zeros")
        self.score_kernel = self.add_weight(name="score_kernel", shape=(units, 1))
        for layer in layers_of(self)[1:]:
            layer.trainable = self.trainable  # Keras passes on only later changes.
        self.built = True

    def familiarity(self, words: list[str]) -> float:
        ids = self.embedding.look_up_words(as_tensor(words))
        return familiarity_of(ids.numpy(), self.embedding.word_counts.numpy())

    def _word_terms(self, tokens: tf.Tensor, splits: tf.Tensor, training: bool) -> _WordTerms:
        words, rows = tf.unique(tokens)
        vectors = tf.gather(*self.embedding.distinct_words(words, training))
        features = self.spelling, self.suffix_length, self.capitals
        vectors = tf.gather(with_spelling(vectors, words, *features, training), rows)
        for context in self.contexts:
            vectors = context.read(vectors, splits, training)
        return self._terms(vectors)

    def _terms(self, vectors: tf.Tensor) -> _WordTerms:
        terms = affine(vectors, self.word_kernel, self.bias)
        return _WordTerms(*tf.split(terms, len(_WordTerms._fields), axis=1))

    def _sides(self, phrases: tf.Tensor, *edges: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """What each phrase adds to its parent as the left child, and as the right one."""
        left_kernel, right_kernel = tf.split(tf.convert_to_tensor(self.encoder.cell.kernel), 2)
        return (
            tf.matmul(phrases, left_kernel) + (edges[0] + edges[1]),
            tf.matmul(phrases, right_kernel) + (edges[2] + edges[3]),
        )

    def _word_sides(self, terms: _WordTerms) -> tuple[tf.Tensor, tf.Tensor]:
        return self._sides(tf.tanh(terms.leaf), *terms[1:])

    def _merged_sides(
        self, left: tf.Tensor, right: tf.Tensor, *edges: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        return self._sides(tf.tanh(left + right), *edges)

    def _score(self, left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
        """(pairs, 1), from the sides that two neighbours turn to each other."""
        return tf.cast(tf.matmul(tf.tanh(left + right), self.score_kernel), self.variable_dtype)

    def describe(self) -> Description:
        if type(self) is not GreedyParser:
            return super().describe()
        require_float32(self, "parser")
        own = self.word_kernel, self.bias, self.encoder.cell.kernel, self.score_kernel
        weights = {weight.name: weight for weight in own}

        def start(vectors: tf.Tensor) -> tuple[tf.Tensor, ...]:
            terms = self._terms(vectors)
            return *self._word_sides(terms), *terms[1:]

        def traced(function: Any, inputs: Any, width: int, outputs: Any) -> Description:
            return describe_function(function, dict.fromkeys(inputs, width), outputs, weights)

        return {
            "kind": GREEDY,
            "reads_escapes": self.reads_escapes,
            "embedding": self.embedding.describe(),
            "spelling": self.spelling and self.spelling.describe(),
            "suffix_length": int(self.suffix_length),
            "capitals": bool(self.capitals),
            "contexts": [context.describe() for context in self.contexts],
            "start": traced(start, [VECTOR], self.word_kernel.shape[0], SIDES + EDGES),
            "merge": traced(self._merged_sides, CHILD_SIDES + EDGES, self.units, SIDES),
            "score": traced(self._score, CHILD_SIDES, self.units, [SCORE]),
        }

    def gap_order(self, tokens: tf.Tensor, sentence_splits: tf.Tensor) -> tf.Tensor:
        terms = self._word_terms(tokens, sentence_splits, training=False)

        def merge(sides: Any, first: tf.Tensor, gaps: tf.Tensor, last: tf.Tensor) -> Any:
            children = map(tf.gather, sides, (first, gaps + 1))
            merged = self._merged_sides(*children, *terms.of_phrases(first, last))
            return tuple(map(overwrite, sides, (first, first), merged))

        def score(sides: Any, *phrases: tf.Tensor) -> tf.Tensor:
            return self._score(*map(tf.gather, sides, phrases))

        sides = self._word_sides(terms)
        return merge_best_first(sentence_splits, sides, merge, score, self.variable_dtype)[0]

    def gold_merges(self, forest: Forest, tokens: tf.Tensor, training: bool) -> GoldMerges:
        """Scores the merges of binary trees in pre-order, all at once."""
        parents, is_leaf = forest.parents, forest.has_token
        nodes, size = tf.range(tf.size(parents)), tf.size(parents)
        binary = tf.reduce_all(tf.equal(count_children(parents), tf.where(is_leaf, 0, 2)))
        with tf.control_dependencies([check(binary, "Pass a parser trees from `tn.binarize`.")]):
            leaves = indices_of(is_leaf)
        first = tf.cumsum(tf.cast(is_leaf, tf.int32), exclusive=True)
        right_child = tf.maximum(tf.math.unsorted_segment_max(nodes, parents, size), -1)
        last_leaf = follow(right_child)[0]
        last = tf.gather(first, last_leaf)
        splits = tf.concat([tf.gather(first, indices_of(parents < 0)), [tf.size(leaves)]], axis=0)
        terms = self._word_terms(tf.gather(tokens, leaves), splits, training)

        inner = indices_of(~is_leaf)
        middle = tf.gather(last, inner + 1)
        edges = terms.of_left(tf.gather(first, inner), middle)
        edges += terms.of_right(middle + 1, tf.gather(last, inner))
        rows = tf.math.invert_permutation(tf.concat([leaves, inner], axis=0))
        every_node = Forest(parents, nodes >= 0, nodes)
        inputs = tf.concat([terms.leaf, edges], axis=0)
        phrases = self.encoder.encode(every_node, inputs, rows, None, training)

        # In pre-order, the nodes that start at a word lie between the leaf before and its own.
        follows = tf.gather(tf.pad(parents, [[0, 1]], constant_values=-1), last_leaf + 1) >= 0
        lefts = indices_of(follows)
        next_leaf = tf.gather(leaves, tf.gather(last, lefts) + 1)
        pairs = tf.ragged.range(tf.gather(last_leaf, lefts) + 1, next_leaf + 1)
        lefts, rights = tf.gather(lefts, rows_of_values(pairs.row_splits)), pairs.values
        as_left, as_right = self._sides(phrases, *terms.of_phrases(first, last))
        scores = tf.reshape(
            self._score(tf.gather(as_left, lefts), tf.gather(as_right, rights)), [-1]
        )
        is_right = tf.equal(tf.gather(parents, lefts), tf.gather(parents, rights))
        return GoldMerges(scores, is_right, lefts, phrases, first, last)

    def get_config(self) -> dict[str, Any]:
        names = ("units", "context_units", "dropout", "suffix_length", "capitals")
        return {
            **super().get_config(),
            **{name: getattr(self, name) for name in names},
            "context_layers": len(self.contexts),
            "embedding": keras.saving.serialize_keras_object(self.embedding),
            "spelling": keras.saving.serialize_keras_object(self.spelling),
        }
