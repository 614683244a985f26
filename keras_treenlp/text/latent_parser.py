"""The parser of Choi et al. (2018), which learns where to merge from a model's labels alone."""

from functools import partial
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.cells.cell import Cell, State
from keras_treenlp.compat.keras_internals import as_within_a_call
from keras_treenlp.engine.forest import indices_of, read_forest, rows_of_values
from keras_treenlp.engine.programs import require_float32
from keras_treenlp.layers.embedding import TreeEmbedding
from keras_treenlp.layers.encoder import Offsets
from keras_treenlp.layers.encoding import OWN_WORDS, OwnWords
from keras_treenlp.presets import LATENT
from keras_treenlp.stored.record import Description
from keras_treenlp.text.best_first import merge_best_first, overwrite
from keras_treenlp.text.flat_greedy_parser import (
    CHILD_SIDES,
    SCORE,
    SIDES,
    VECTOR,
    FlatLatentParser,
)
from keras_treenlp.text.learnt_parser import LearntParser, describe_function
from keras_treenlp.text.parser import Words, trees_in_order
from keras_treenlp.text.straight_through import Sample, straight_through_offsets


@keras.saving.register_keras_serializable("keras_treenlp")
class LatentParser(LearntParser):
    """Composes each pair of neighbours with `cell`, and merges the one with the best `query·h`.

    Here the parts of a state lie side by side in one row, with the output `h` first.

    Args:
        embedding, cell: Those of the model that it learns in. The cell is binary.
    """

    longest_sentence = FlatLatentParser.longest_sentence

    def __init__(self, embedding: TreeEmbedding, cell: Cell, **kwargs: Any) -> None:
        super().__init__(**{"dtype": cell.dtype_policy, **kwargs})
        self.embedding = embedding
        self.cell = cell
        if not cell.built:
            cell.build((None, embedding.embedding_dim))
        trial = cell.leaf(tf.zeros([1, embedding.embedding_dim], self.variable_dtype))
        cell.compose((trial, trial))  # This builds any layers in the cell.
        self._shapes = tuple(part.shape[1:] for part in trial)
        self.query = self.add_weight(
            name="query",
            shape=(self._shapes[0][0], 1),
            initializer=keras.initializers.RandomNormal(stddev=0.01),
        )
        self.seed_generator = keras.random.SeedGenerator()
        self.built = True

    def _parts(self, rows: tf.Tensor) -> State:
        parts = tf.split(rows, [shape.num_elements() for shape in self._shapes], axis=1)
        return tuple(map(tf.reshape, parts, [[-1, *shape] for shape in self._shapes]))

    def _rows(self, state: State) -> tf.Tensor:
        shapes = [[-1, shape.num_elements()] for shape in self._shapes]
        return tf.concat([*map(tf.reshape, state, shapes)], axis=1)

    def _leaves(self, vectors: tf.Tensor) -> tf.Tensor:
        with as_within_a_call(training=False):
            return self._rows(self.cell.leaf(vectors))

    def _compose(self, left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
        with as_within_a_call(training=False):
            return self._rows(self.cell.compose((self._parts(left), self._parts(right))))

    def _score(self, merged: tf.Tensor) -> tf.Tensor:
        outputs = merged[:, : self.query.shape[0]]
        return tf.cast(tf.matmul(outputs, self.query), self.variable_dtype)

    def _merge_all(
        self, leaves: tf.Tensor, splits: tf.Tensor, noise: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives the order of the gaps, and the state of the node that each has made."""
        count = tf.shape(leaves)[0]

        def composed(table: tf.Tensor, left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
            return self._compose(tf.gather(table, left), tf.gather(table, right))

        def merge(table: tf.Tensor, first: tf.Tensor, gaps: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
            rows, merged = tf.concat([first, count + gaps], 0), composed(table, first, gaps + 1)
            return overwrite(table, rows, tf.concat([merged, merged], 0))

        def score(table: tf.Tensor, left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
            return self._score(composed(table, left, right))

        # A row for the phrase that begins at each word, then one for each gap.
        table = tf.stop_gradient(tf.concat([leaves, leaves], 0))
        order, table = merge_best_first(splits, table, merge, score, self.variable_dtype, noise)
        return order, tf.stop_gradient(table[count:])

    def gap_order(self, tokens: tf.Tensor, sentence_splits: tf.Tensor) -> tf.Tensor:
        vectors, rows = self.embedding.distinct_words(tokens, training=False)
        return self._merge_all(tf.gather(self._leaves(vectors), rows), sentence_splits)[0]

    def draw_noise(self, steps: tf.Tensor, words: tf.Tensor) -> tf.Tensor:
        """Gumbel noise. With it, each pair is merged with the probability `softmax(scores)`."""
        draws = keras.random.uniform(
            (steps, words), 1e-20, dtype=self.variable_dtype, seed=self.seed_generator
        )
        return -tf.math.log(-tf.math.log(draws))

    def sample(self, words: Words) -> dict[str, Any]:
        """As `call`, for training: it draws the merges, and adds `OWN_WORDS` for the gradient.

        A score's gradient reaches the cell and the words of its pair, but no phrase below it.
        """
        splits = self.sentence_splits(words)
        vectors, rows = self.embedding.distinct_words(words["tokens"].values, training=True)
        leaves, count = tf.gather(self._leaves(vectors), rows), tf.size(rows)
        noise = self.draw_noise(tf.reduce_max(splits[1:] - splits[:-1]), count)
        order, made = self._merge_all(leaves, splits, noise)
        trees = trees_in_order(words, splits, order)

        starts = tf.cast(words["tokens"].row_starts(), tf.int32)
        last = trees["last"].values + tf.gather(starts, trees["last"].value_rowids())
        is_leaf = trees["positions"].values >= 0
        # An inner node's gap follows its left child, which is the next node.
        places = tf.where(is_leaf, last, count + tf.roll(last, -1, 0))
        born = tf.gather(tf.concat([0 * order, order], 0), places)
        parents = read_forest(trees, "tokens").parents
        offsets = straight_through_offsets(
            Sample(parents, last, born, order, noise, rows_of_values(splits)),
            tf.gather(tf.concat([leaves, made], 0), places),
            self._compose,
            self._score,
        )
        of_words = tf.gather(offsets, indices_of(is_leaf))
        both = Offsets(self._parts(of_words), self._parts(offsets))
        return {**trees, OWN_WORDS: OwnWords(tf.gather(vectors, rows), last, both)}

    def describe(self) -> Description:
        require_float32(self, "parser")
        own = [*self.cell.weights, self.query]
        weights = {f"parser weight {place}": weight for place, weight in enumerate(own)}

        traced = partial(describe_function, weights=weights)

        vector = {VECTOR: self.embedding.embedding_dim}
        pair = dict.fromkeys(CHILD_SIDES, sum(shape.num_elements() for shape in self._shapes))
        return {
            "kind": LATENT,
            "reads_escapes": self.reads_escapes,
            "embedding": self.embedding.describe(),
            "contexts": [],
            # A phrase shows its state to either side.
            "start": traced(lambda vectors: (self._leaves(vectors),) * 2, vector, SIDES),
            "merge": traced(lambda *sides: (self._compose(*sides),) * 2, pair, SIDES),
            "score": traced(lambda *sides: self._score(self._compose(*sides)), pair, [SCORE]),
        }

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "embedding": keras.saving.serialize_keras_object(self.embedding),
            "cell": keras.saving.serialize_keras_object(self.cell),
        }
