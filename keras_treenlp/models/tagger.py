"""A tag for each word, from a window of words around it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.data.batch_order import BatchOrder
from keras_treenlp.data.dataset import follow
from keras_treenlp.data.flat_trees import flat_weights
from keras_treenlp.data.spans import are_span_tags
from keras_treenlp.data.tagged import TaggedSentence, usable_sentences
from keras_treenlp.errors import InputError
from keras_treenlp.layers import TreeEmbedding
from keras_treenlp.layers.spelling import with_spelling
from keras_treenlp.layers.upper_layers import upper_layers
from keras_treenlp.layers.windows import window_rows, window_vectors
from keras_treenlp.models.backbone_builder import BackboneBuilder
from keras_treenlp.models.base import TaskModel
from keras_treenlp.models.class_labels import NO_LABEL, ClassLabels
from keras_treenlp.models.heads import TagHead
from keras_treenlp.models.transfer import Init, Vectors
from keras_treenlp.training.recipe import RecipeLike
from keras_treenlp.trees import Tree
from keras_treenlp.trees.examples import as_sentences


@keras.saving.register_keras_serializable("keras_treenlp")
class Tagger(TaskModel):
    """Tags each word from a window of the words around it.

    `softmax(W g(V [x_(i-k); ...; x_(i+k)]))` for word `i`, with zeros beyond the sentence.

    `x` joins a word's vector to the sum of the vectors of its endings and its pattern of capitals.
    Make one with `from_sentences`. A batch is a ragged `[sentence, (word)]` tensor of strings, and
    predictions are `[sentence, (word), class]`. A tag that training lacked counts as an error.
    """

    head: TagHead
    labels: ClassLabels
    task_name = "tag"
    predictor_kind = "words"
    config_layers = ("embedding", "spelling")
    own_layers = ("hidden_layer", "upper_layers")

    def __init__(
        self,
        embedding: TreeEmbedding,
        spelling: TreeEmbedding | None,
        label_counts: Mapping[str, int],
        recipe: RecipeLike,
        **kwargs: Any,
    ) -> None:
        super().__init__(recipe, **kwargs)
        self.labels = ClassLabels(dict(label_counts))
        self.embedding = embedding
        self.spelling = spelling
        units = self.recipe.units
        self.hidden_layer = keras.layers.Dense(
            units, self.recipe.hidden_activation, dtype=self.dtype_policy, name="hidden"
        )
        width = embedding.embedding_dim + (spelling.embedding_dim if spelling else 0)
        self.hidden_layer.build((None, self.recipe.window * width))
        self.upper_layers = upper_layers(self.hidden_layer, self.recipe.depth)
        self.add_head(TagHead(self.labels, self.recipe, self.variable_dtype))
        self.finish(units)

    @classmethod
    def from_sentences(
        cls,
        sentences: Iterable[TaggedSentence | Tree],
        *,
        vectors: Vectors = None,
        init: Init = None,
        recipe: RecipeLike = None,
        **settings: Any,
    ) -> "Tagger":
        """Makes an untrained tagger for the words and tags of `sentences`.

        The other arguments are as in `TreeClassifier.from_trees`.

        Example:
            model = tn.Tagger.from_sentences(tn.read_tagged("train.conllu"), window=5)
            model.predict([["Dogs", "bark"]])  # ragged [sentence, (word), class]
        """
        tagged = as_sentences(sentences)
        counts = Counter(tag for sentence in tagged for tag in sentence.tags if tag)
        settings |= {"task": cls.task_name}
        builder = BackboneBuilder(None, recipe, settings, vectors=vectors, init=init, body="own")
        if builder.recipe.model != "window" or builder.recipe.binary:
            raise InputError("A tagger reads words, not trees, so leave out `model` and `binary`.")
        if are_span_tags(counts):
            builder.set_default("monitor", "span_f1")
        words = [word for sentence in tagged for word in sentence.words]
        # Pretrained vectors set `embedding_dim` only below, so a source's two widths may differ.
        width = (getattr(builder.transfer.source, "spelling", None) or builder.recipe).embedding_dim
        spelling = builder.spelling(words, width)
        embedding = builder.embedding(words)
        return builder.finish(cls(embedding, spelling, counts, builder.recipe))

    @property
    def dense_layers(self) -> list[keras.layers.Dense]:
        return [self.hidden_layer, *self.upper_layers]

    @property
    def marks_spans(self) -> bool:
        """Whether the tags follow BIO, IOB1 or BIOES."""
        return self.head.marks_spans

    def tag(self, sentences: Iterable[Any]) -> list[list[str]]:
        """The likeliest tag of each word, for lists of words or trees."""
        scores, classes = self.predict(sentences, verbose=0), self.classes
        best = scores.with_values(tf.argmax(scores.values, axis=1))
        return [[classes[index] for index in row] for row in best.to_list()]

    def call(self, inputs: tf.RaggedTensor, training: bool = False) -> tf.RaggedTensor:
        _require_words(inputs)
        words, rows = tf.unique(inputs.values)
        vectors = tf.gather(*self.embedding.distinct_words(words, bool(training)))
        sizes = self.recipe.suffix_length, self.recipe.capitals
        vectors = with_spelling(vectors, words, self.spelling, *sizes, bool(training))
        windows = window_rows(inputs.with_values(rows), self.recipe.window)
        return inputs.with_values(self.apply_head(window_vectors(vectors, windows), training))

    def apply_head(self, features: tf.Tensor, training: bool) -> tf.Tensor:
        """`features` is (words, window * width)."""
        for layer in self.dense_layers:
            features = layer(features)
        self.penalize_activations(features, training)
        return super().apply_head(features, training)

    def compute_output_spec(self, inputs: Any, training: bool = False) -> keras.KerasTensor:
        shape = (inputs.shape[0], None, len(self.classes))
        return keras.KerasTensor(shape, self.variable_dtype, ragged=True)

    def usable_examples(self, examples: list[Any]) -> list[int]:
        return usable_sentences(as_sentences(examples), self.classes)

    def batch_examples(
        self, examples: list[Any], batch_size: int, seed: int | None, sample_weight: Any
    ) -> tf.data.Dataset:
        sentences = as_sentences(examples)
        sizes = [len(sentence.words) for sentence in sentences]
        ids: dict[str | None, int] = {None: NO_LABEL, "": NO_LABEL}
        ids |= self.labels.ids.items()
        unseen = len(self.classes)
        columns = [
            tf.constant([word for words, _ in sentences for word in words], tf.string),
            tf.constant([ids.get(tag, unseen) for _, tags in sentences for tag in tags], tf.int32),
        ]
        if sample_weight is not None:
            columns.append(tf.constant(flat_weights(sample_weight, sizes, "sentence", "word")))
        splits = tf.constant(np.cumsum([0, *sizes]), tf.int64)

        def take(rows: tf.Tensor) -> tuple[tf.RaggedTensor, ...]:
            words = tf.ragged.range(tf.gather(splits, rows), tf.gather(splits, rows + 1))
            return tuple(words.with_values(tf.gather(column, words.values)) for column in columns)

        return follow(BatchOrder(np.ones(len(sentences), int), batch_size, seed), take)

    def encode_targets(
        self, inputs: Any, labels: tf.RaggedTensor, sample_weight: Any, class_weight: Any
    ) -> tuple[tf.RaggedTensor, tf.RaggedTensor, Any]:
        _require_words(inputs)
        return super().encode_targets(inputs, labels, sample_weight, class_weight)


def _require_words(batch: Any) -> None:
    if not isinstance(batch, tf.RaggedTensor) or batch.dtype != tf.string:
        raise InputError(
            "A tagger's batch is a ragged [sentence, (word)] tensor of strings. "
            "Pass trees as a list, not through `to_dataset`."
        )
