"""Models that learn from text alone. `tn.pretrain` makes them, and `init=` starts from them."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.data.dataset import as_batch, words_in
from keras_treenlp.data.vectors import write_vectors
from keras_treenlp.data.vocabulary import all_vectors
from keras_treenlp.engine.forest import count_children, indices_of, read_forest
from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.layers import TreeEmbedding, TreeEncoder
from keras_treenlp.layers.windows import window_rows, window_vectors
from keras_treenlp.models.base import Inputs, TaskModel
from keras_treenlp.models.heads import NoLabelsHead
from keras_treenlp.text.parser import Parser
from keras_treenlp.training.recipe import RecipeLike
from keras_treenlp.trees import Tree

_TREES_FOR_BIAS = 200
_FLOOR = 0.01  # Directions with less than this share of the mean spread are not blown up further.


@keras.saving.register_keras_serializable("keras_treenlp")
class WordModel(TaskModel):
    """Word vectors alone. A subclass's `call` gives the loss of a batch, summed over its trees."""

    task_name = "pretrain"
    config_layers: tuple[str, ...] = ("embedding", "parser")
    reads_streams = True

    def __init__(
        self,
        embedding: TreeEmbedding,
        recipe: RecipeLike,
        parser: Parser | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(recipe, **kwargs)
        self.parser = parser
        self.embedding = embedding
        remedy = "This model predicts no labels, and its objective is its loss."
        self.head = NoLabelsHead(self.recipe, self.variable_dtype, remedy)
        self.built = True

    def save_vectors(self, path: PathLike) -> None:
        """Writes the words in word2vec's text format."""
        found = all_vectors(self.embedding, self.recipe.embedding_dim)
        write_vectors(path, found.words, found.matrix)

    def call(self, inputs: Inputs, training: bool = False) -> tf.Tensor:
        raise InputError("These vectors come from counting, and have no loss to train on.")

    def predict(self, *args: Any, **kwargs: Any) -> Any:
        raise InputError("This model has learnt no labels. Use `embed`, or train with `init=`.")

    def export(self, filepath: PathLike, *args: Any, **kwargs: Any) -> None:
        raise InputError("This model has learnt no labels. Train with `init=`, and export that.")

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None,
        training: bool = True,
    ) -> tf.Tensor:  # fmt: skip
        return self.with_penalties(y_pred / tf.cast(y.nrows(), y_pred.dtype))


@keras.saving.register_keras_serializable("keras_treenlp")
class WindowRanker(WordModel):
    """A window of words must outscore, by 1, itself with another word in the middle.

    That is the objective of Collobert and Weston (2008). The other words are those of the batch,
    shuffled, so that being frequent is no sign of being right.
    """

    own_layers = ("hidden_layer", "scorer")

    def __init__(self, embedding: TreeEmbedding, recipe: RecipeLike, **kwargs: Any) -> None:
        super().__init__(embedding, recipe, **kwargs)
        units, dtype = self.recipe.hidden_units, self.dtype_policy
        self.hidden_layer = keras.layers.Dense(units, "tanh", dtype=dtype, name="hidden")
        self.hidden_layer.build((None, self.recipe.window * embedding.embedding_dim))
        self.scorer = keras.layers.Dense(1, use_bias=False, dtype=self.variable_dtype)
        self.scorer.build((None, units))
        self.seed_generator = keras.random.SeedGenerator()
        self.finish()

    def call(self, inputs: Inputs, training: bool = False) -> tf.Tensor:
        words = words_in(inputs)
        vectors, rows = self.embedding.distinct_words(words.values, bool(training))
        true = window_rows(words.with_values(rows), self.recipe.window)
        others = keras.random.shuffle(rows + 1, seed=self.seed_generator)
        is_middle = tf.range(self.recipe.window) == self.recipe.window // 2
        corrupted = tf.ensure_shape(tf.where(is_middle, others[:, None], true), true.shape)
        right, wrong = (
            self.scorer(self.hidden_layer(window_vectors(vectors, each)))
            for each in (true, corrupted)
        )
        return tf.reduce_sum(tf.nn.relu(1 - right + wrong))


@keras.saving.register_keras_serializable("keras_treenlp")
class PhraseEncoder(WordModel):
    """Words and a cell, to which `tn.distil` has taught a sentence encoder's vectors."""

    config_layers = ("embedding", "parser", "encoder")

    def __init__(
        self, embedding: TreeEmbedding, encoder: TreeEncoder, recipe: RecipeLike, **kwargs: Any
    ) -> None:
        super().__init__(embedding, recipe, **kwargs)
        self.encoder = encoder
        self.backbone.build()
        self.finish()

    def call(self, inputs: Inputs, training: bool = False) -> tf.Tensor:
        raise InputError("This model has no loss without its teacher. Pass it as `init`.")


@keras.saving.register_keras_serializable("keras_treenlp")
class TreeAutoencoder(WordModel):
    """A parent must rebuild its children, as in Socher et al. (2011).

    One half of the decoder gives the left child and one the right; of more children, each half
    serves half. The loss is the squared distance to the child's vector, whitened over the batch,
    at length 1, and held fixed. So vectors that shrink, or that fall onto a line, make no target
    easier, and leave less to rebuild from.
    """

    config_layers = ("embedding", "parser", "encoder")
    own_layers = ("decoder",)

    def __init__(
        self, embedding: TreeEmbedding, encoder: TreeEncoder, recipe: RecipeLike, **kwargs: Any
    ) -> None:
        super().__init__(embedding, recipe, **kwargs)
        self.encoder = encoder
        units = self.backbone.build()
        self.decoder = keras.layers.Dense(2 * units, dtype=self.variable_dtype, name="decoder")
        self.decoder.build((None, units))
        self.finish()

    def start_bias(self, trees: Iterable[Tree]) -> None:
        """Sets the decoder's bias to the mean target of the first trees."""
        inputs = as_batch(islice(trees, _TREES_FOR_BIAS))
        _, sides, targets = self._edges(inputs, False)
        self.decoder.bias.assign(tf.reshape(tf.math.unsorted_segment_mean(targets, sides, 2), [-1]))

    def call(self, inputs: Inputs, training: bool = False) -> tf.Tensor:
        (parents, rows), sides, targets = self._edges(inputs, bool(training))
        halves = tf.reshape(self.decoder(parents), [-1, targets.shape[1]])
        return tf.reduce_sum(tf.square(tf.gather(halves, 2 * rows + sides) - targets))

    def _edges(self, inputs: Inputs, training: bool) -> tuple[Any, tf.Tensor, tf.Tensor]:
        """The parents' vectors with each child's row there, the child's side, and its target."""
        nodes = self.backbone.node_vectors(inputs, training)
        nodes = tf.cast(nodes, self.variable_dtype)
        parents = read_forest(inputs, "tokens").parents
        children = indices_of(parents >= 0)
        children = tf.gather(children, tf.argsort(tf.gather(parents, children), stable=True))
        owners, counts = tf.gather(parents, children), count_children(parents)
        ranks = tf.range(tf.size(owners)) - tf.gather(tf.cumsum(counts, exclusive=True), owners)
        inner, rows = tf.unique(owners)
        targets = _whitened(tf.stop_gradient(tf.gather(nodes, children)))
        return (tf.gather(nodes, inner), rows), 2 * ranks // tf.gather(counts, owners), targets


def _whitened(vectors: tf.Tensor) -> tf.Tensor:
    """Rows of length 1, in which every direction that the batch varies in weighs about the same."""
    centred = vectors - tf.reduce_mean(vectors, axis=0)
    spreads, axes = tf.linalg.eigh(tf.matmul(centred, centred, transpose_a=True))
    scales = tf.math.rsqrt(tf.abs(spreads) + _FLOOR * tf.reduce_mean(spreads) + 1e-20)
    return tf.math.l2_normalize(centred @ tf.matmul(axes * scales, axes, transpose_b=True), axis=1)
