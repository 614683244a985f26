"""The layer that turns the strings of a batch of trees into an encoder's input."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.engine.forest import indices_of
from keras_treenlp.engine.programs import require_float32
from keras_treenlp.layers.fixed_vectors import FixedVectors
from keras_treenlp.layers.lookup import Numbering, normalize_words, shorten_words
from keras_treenlp.layers.padding import without_padding
from keras_treenlp.native.building import Unsupported
from keras_treenlp.stored.record import Description
from keras_treenlp.weight_groups import WORDS, put_in_group


@keras.saving.register_keras_serializable("keras_treenlp")
class TreeEmbedding(keras.layers.Layer):
    """Looks up words and categories: from the dict of `to_dataset` to that of `TreeEncoder`.

    Each distinct word of a batch is read once, so its gradient touches only those rows and has no
    row twice. All occurrences of a word in a batch share one dropout mask.

    Args:
        vocabulary: The words whose vectors are trained: rows 1 and up of the weight `words`. Row
            0 is the vector of unknown words.
        embedding_dim: Width of a vector.
        fixed: Vectors that are not trained, for words outside `vocabulary`.
        categories: The category names, which get ids from 1. Without any, none are passed on.
        lowercase: Look words up in lower case.
        init_scale: Vectors start uniform between plus and minus this.
        dropout: The share of a vector's units to drop in training.
        word_dropout: In training, a word is taken for unknown with probability
            `word_dropout / (word_dropout + count)`, which teaches the unknown vector what rare
            words are like. Counts are in the weight `word_counts` and start at 1.
        regularizer: A penalty on the trained vectors in use, in training.
        shortens_words: Look an unknown "loooove" up as "loove", and then as "love".
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        embedding_dim: int,
        fixed: FixedVectors | None = None,
        categories: Sequence[str] = (),
        lowercase: bool = False,
        init_scale: float = 0.05,
        dropout: float = 0.0,
        word_dropout: float = 0.0,
        regularizer: Any = None,
        shortens_words: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.fixed = (
            keras.saving.deserialize_keras_object(fixed) if isinstance(fixed, dict) else fixed
        )
        self.embedding_dim = embedding_dim
        self.lowercase = lowercase
        self.shortens_words = shortens_words
        self.init_scale = init_scale
        self.dropout = dropout
        self.word_dropout = word_dropout
        self.regularizer = keras.regularizers.get(regularizer)
        self.seed_generator = keras.random.SeedGenerator()
        self.word_ids = Numbering(vocabulary)
        self.category_ids = Numbering(categories)
        # An export finds only those tables that are attributes of a layer.
        self.word_table, self.category_table = self.word_ids.table, self.category_ids.table
        self.supports_jit = False
        self.build()

    @property
    def vocabulary(self) -> list[str]:
        return list(self.word_ids.names)

    @property
    def categories(self) -> list[str]:
        return list(self.category_ids.names)

    @property
    def num_categories(self) -> int:
        """The value for `TreeEncoder`'s argument of this name."""
        return len(self.category_ids) + 1 if self.category_ids else 0

    def build(self, input_shape: Any = None) -> None:
        if self.built:
            return
        trained, fixed = len(self.word_ids) + 1, len(self.fixed.vocabulary) if self.fixed else 0
        self.words = self.add_weight(
            name="words",
            shape=(trained, self.embedding_dim),
            initializer=keras.initializers.RandomUniform(-self.init_scale, self.init_scale),
            autocast=False,  # only the rows in use are cast
        )
        self.word_counts = self.add_weight(
            name="word_counts",
            shape=(trained + fixed,),
            initializer="ones",
            trainable=False,
            autocast=False,
        )
        put_in_group(WORDS, self.words, self.word_counts)

    def call(
        self, inputs: Mapping[str, tf.RaggedTensor], training: bool = False
    ) -> dict[str, tf.RaggedTensor]:
        inputs = without_padding(inputs)
        tokens = inputs["tokens"]
        words, rows = self.distinct_words(tokens.flat_values, training)
        outputs = {key: inputs[key] for key in ("parents", "positions") if key in inputs}
        outputs["vectors"] = tokens.with_flat_values(tf.gather(words, rows))
        outputs["has_token"] = tokens.with_flat_values(tf.not_equal(tokens.flat_values, ""))
        if (categories := self.look_up_categories(inputs)) is not None:
            outputs["categories"] = tokens.with_flat_values(categories)
        return outputs

    def distinct_words(self, tokens: tf.Tensor, training: bool) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives the vectors of the distinct words among `tokens`, and each token's row there."""
        ids, rows = self.distinct_ids(tokens)
        return self.vectors_of(ids, training), rows

    def distinct_ids(self, tokens: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The part of `distinct_words` that reads no weight."""
        tokens = tf.convert_to_tensor(tokens)
        if tokens.dtype.is_integer:  # from `number_tokens`
            return tuple(tf.unique(tf.maximum(tokens, 0)))
        spellings, spelling_rows = tf.unique(tokens)
        ids, id_rows = tf.unique(self.look_up_words(spellings))
        return ids, tf.gather(id_rows, spelling_rows)

    def vectors_of(self, ids: tf.Tensor, training: bool) -> tf.Tensor:
        """Gives a vector for each of distinct `ids`."""
        rows = None
        if training and self.word_dropout:
            counts = tf.cast(tf.gather(self.word_counts.value, ids), tf.float32)
            draws = keras.random.uniform(tf.shape(ids), dtype="float32", seed=self.seed_generator)
            hidden = draws * (self.word_dropout + counts) < self.word_dropout
            ids, rows = tf.unique(tf.where(hidden, 0, ids))
        if self.fixed is None:
            vectors = self._trained_vectors(ids, training)
        else:
            first_fixed = self.words.shape[0]
            trained, fixed = indices_of(ids < first_fixed), indices_of(ids >= first_fixed)
            vectors = self._trained_vectors(tf.gather(ids, trained), training)
            others = tf.gather(self.fixed.words.value, tf.gather(ids, fixed) - first_fixed)
            vectors = tf.concat([vectors, tf.cast(others, vectors.dtype)], axis=0)
            places = tf.math.invert_permutation(tf.concat([trained, fixed], 0))
            rows = places if rows is None else tf.gather(places, rows)
        vectors = tf.cast(vectors, self.compute_dtype)
        if training and self.dropout:
            vectors = keras.random.dropout(vectors, self.dropout, seed=self.seed_generator)
        return vectors if rows is None else tf.gather(vectors, rows)

    def _trained_vectors(self, ids: tf.Tensor, training: bool) -> tf.Tensor:
        # Through `.value` the gather reads only its rows, and its gradient stays sparse.
        # `unique` shows the optimizer that it has no rows to merge.
        vectors = tf.gather(self.words.value, tf.unique(ids)[0])
        if training and self.regularizer is not None and self.words.trainable:
            penalized, replica = vectors, tf.distribute.get_replica_context()
            if replica is not None and replica.num_replicas_in_sync > 1:
                # A word is penalized once in a batch, however many replicas hold it.
                penalized = tf.gather(self.words.value, tf.unique(replica.all_gather(ids, 0))[0])
            self.add_loss(self.regularizer(penalized))
        return vectors

    def look_up_words(self, tokens: tf.Tensor) -> tf.Tensor:
        """Gives ids: 0 for an unknown word, then the trained words, then the fixed ones."""
        words = normalize_words(tokens, self.lowercase)
        ids = self._ids_of(words)
        if not self.shortens_words:
            return ids
        unknown = tf.where(tf.equal(ids, 0) & tf.not_equal(words, ""))
        first, second = map(self._ids_of, shorten_words(tf.gather_nd(words, unknown)))
        return tf.tensor_scatter_nd_update(ids, unknown, tf.where(first > 0, first, second))

    def _ids_of(self, words: tf.Tensor) -> tf.Tensor:
        ids = self.word_ids.lookup(words)
        if self.fixed is None:
            return ids
        others = self.fixed.vocabulary.lookup(words)
        return tf.where((ids > 0) | tf.equal(others, 0), ids, others + len(self.word_ids))

    def number_tokens(self, tokens: tf.Tensor) -> tf.Tensor:
        """Ids that can stand for the `tokens` of a batch: -1 is no word."""
        return tf.where(tf.equal(tokens, ""), -1, self.look_up_words(tokens))

    def look_up_categories(self, inputs: Mapping[str, tf.RaggedTensor]) -> tf.Tensor | None:
        """Gives one id per node, or None if this layer knows no categories."""
        if not self.category_ids:
            return None
        if "categories" not in inputs:
            return tf.zeros_like(inputs["parents"].flat_values, tf.int32)
        given = inputs["categories"].flat_values
        return given if given.dtype.is_integer else self.category_ids.lookup(given)

    def describe(self) -> Description:
        """What `text.lexicon.Lexicon` reads. Raises `Unsupported` with the reason, if it must."""
        if type(self) is not TreeEmbedding:
            raise Unsupported("the embedding is of a subclass")
        require_float32(self, "model")
        fixed = self.fixed and {
            "vocabulary": self.fixed.vocabulary.names,
            "words": self.fixed.words,
        }
        return {
            "vocabulary": self.word_ids.names,
            "words": self.words,
            "word_counts": self.word_counts,
            "lowercase": bool(self.lowercase),
            "shortens_words": bool(self.shortens_words),
            "categories": self.category_ids.names,
            "fixed": fixed,
        }

    def compute_output_spec(
        self, inputs: Mapping[str, Any], training: bool = False
    ) -> dict[str, keras.KerasTensor]:
        dtypes = {key: inputs[key].dtype for key in ("parents", "positions") if key in inputs}
        dtypes["has_token"] = "bool"
        if self.category_ids:
            dtypes["categories"] = "int32"
        shape = (inputs["tokens"].shape[0], None)
        vectors = keras.KerasTensor((*shape, self.embedding_dim), self.compute_dtype, ragged=True)
        specs = {key: keras.KerasTensor(shape, dtype, ragged=True) for key, dtype in dtypes.items()}
        return {**specs, "vectors": vectors}

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "vocabulary": self.vocabulary,
            "embedding_dim": self.embedding_dim,
            "fixed": keras.saving.serialize_keras_object(self.fixed),
            "categories": self.categories,
            "lowercase": self.lowercase,
            "shortens_words": self.shortens_words,
            "init_scale": self.init_scale,
            "dropout": self.dropout,
            "word_dropout": self.word_dropout,
            "regularizer": keras.regularizers.serialize(self.regularizer),
        }
