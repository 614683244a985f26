"""A tag for each word, from a window of words around it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.data.dataset import batches, flat_weights
from keras_treenlp.data.spans import are_span_tags
from keras_treenlp.data.tagged import TaggedSentence
from keras_treenlp.errors import InputError, shorten
from keras_treenlp.layers import TreeEmbedding
from keras_treenlp.layers.spelling import with_spelling
from keras_treenlp.layers.windows import window_rows, window_vectors
from keras_treenlp.models.backbone import embedding_for, spelling_for, start_recipe
from keras_treenlp.models.base import TaskModel
from keras_treenlp.models.class_labels import NO_LABEL, ClassLabels
from keras_treenlp.models.transfer import Init, Transfer, Vectors
from keras_treenlp.training.losses import weights_per_node
from keras_treenlp.training.metrics import MacroF1, NodeAccuracy, OverNodes, TreeMetric
from keras_treenlp.training.recipe import RecipeLike
from keras_treenlp.training.regularizers import KLSparsity, penalize_matrices
from keras_treenlp.training.task_metrics import SpanF1
from keras_treenlp.trees import Tree


def as_sentences(examples: Iterable[Any]) -> list[TaggedSentence]:
    """From `TaggedSentence`s, trees, `(words, tags)` or plain lists of words."""
    sentences: list[TaggedSentence] = []
    for example in examples:
        if isinstance(example, Tree):
            example = TaggedSentence.from_tree(example)
        elif _is_list_of(example, str):
            example = (example, [None] * len(example))
        if not (
            _is_list_of(example, list | tuple)
            and len(example) == 2
            and _is_list_of(example[0], str)
            and _is_list_of(example[1], str | None)
            and len(example[0]) == len(example[1])
        ):
            raise InputError(
                f"Item {len(sentences)} must be a list of words, a Tree, or (words, tags) with a "
                f"string or None for each word. Received: {shorten(str(example))}"
            )
        sentences.append(TaggedSentence(*example))
    return sentences


def _is_list_of(value: Any, kind: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, kind) for item in value)


@keras.saving.register_keras_serializable("keras_treenlp")
class Tagger(TaskModel):
    """`softmax(W g(V [x_(i-k); ...; x_(i+k)]))` for word `i`, with zeros beyond the sentence.

    `x` joins a word's vector to the sum of the vectors of its endings and its pattern of capitals.
    Make one with `from_sentences`. A batch is a ragged `[sentence, (word)]` tensor of strings, and
    predictions are `[sentence, (word), class]`. A tag that training lacked counts as an error.
    """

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
        monitors = ["accuracy", "macro_f1", *["span_f1"] * self.marks_spans, "loss"]
        if self.recipe.monitor not in monitors:
            raise InputError(
                f"For these tags, `monitor` must be one of {', '.join(monitors)}. "
                f"Received: monitor={self.recipe.monitor!r}"
            )
        self.embedding = embedding
        self.spelling = spelling
        units = self.recipe.units
        self.hidden_layer = keras.layers.Dense(
            units, self.recipe.hidden_activation, dtype=self.dtype_policy, name="hidden"
        )
        width = embedding.embedding_dim + (spelling.embedding_dim if spelling else 0)
        self.hidden_layer.build((None, self.recipe.window * width))
        self.output_dropout = keras.layers.Dropout(self.recipe.dropout, dtype=self.dtype_policy)
        self.output_layer = self.labels.output_layer(self.recipe.output_bias_from_labels)
        self.output_layer.dtype_policy = self.variable_dtype
        self.output_layer.build((None, units))
        self.built = True
        penalize_matrices(self.weights, self.recipe)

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
        """
        tagged = as_sentences(sentences)
        counts = Counter(tag for sentence in tagged for tag in sentence.tags if tag)
        start = Transfer(vectors, init)
        recipe = start_recipe(None, recipe, {**settings, "task": "tag"}, start)
        if recipe.model != "window" or recipe.binary:
            raise InputError("A tagger reads words, not trees, so leave out `model` and `binary`.")
        if "monitor" not in recipe.given() and are_span_tags(counts):
            recipe = recipe.replace(monitor="span_f1")
        words = [word for sentence in tagged for word in sentence.words]
        # Pretrained vectors set `embedding_dim` only below, so a source's two widths may differ.
        width = (getattr(start.source, "spelling", None) or recipe).embedding_dim
        spelling = spelling_for(words, recipe, width)
        embedding, recipe = embedding_for(words, recipe, start)
        return start.fill(cls(embedding, spelling, counts, recipe))

    @property
    def classes(self) -> list[str]:
        """The tag of each column of the predictions."""
        return list(self.labels.classes)

    @property
    def marks_spans(self) -> bool:
        """Whether the tags follow BIO, IOB1 or BIOES."""
        return are_span_tags(self.labels.classes)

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
        hidden = self.hidden_layer(window_vectors(vectors, windows))
        if training and self.recipe.sparsity:
            self.add_loss(KLSparsity(self.recipe.sparsity, self.recipe.sparsity_target)(hidden))
        logits = self.output_layer(self.output_dropout(hidden, training=training))
        return inputs.with_values(keras.activations.softmax(logits))

    def compute_output_spec(self, inputs: Any, training: bool = False) -> keras.KerasTensor:
        shape = (inputs.shape[0], None, len(self.classes))
        return keras.KerasTensor(shape, self.variable_dtype, ragged=True)

    def usable_examples(self, examples: list[Any]) -> list[int]:
        sentences = as_sentences(examples)
        counts = Counter(tag for sentence in sentences for tag in sentence.tags if tag)
        if not counts:
            raise InputError("None of these words has a tag.")
        unseen = Counter({tag: n for tag, n in counts.items() if tag not in self.labels.ids})
        if 2 * unseen.total() > counts.total():
            raise InputError(
                f"Most of these tags, such as {shorten(unseen.most_common(1)[0][0])}, did not "
                f"occur in training, which had {shorten(', '.join(self.classes))}. "
                "Is it the same column?"
            )
        return [index for index, sentence in enumerate(sentences) if any(sentence.tags)]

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
            columns.append(flat_weights(sample_weight, sizes, "sentence", "word"))
        splits = tf.constant(np.cumsum([0, *sizes]), tf.int64)

        def take(rows: tf.Tensor) -> tuple[tf.RaggedTensor, ...]:
            words = tf.ragged.range(tf.gather(splits, rows), tf.gather(splits, rows + 1))
            return tuple(words.with_values(tf.gather(column, words.values)) for column in columns)

        return batches(len(sentences), take, batch_size, seed is not None, seed)

    def encode_targets(
        self, inputs: Any, labels: tf.RaggedTensor, sample_weight: Any, class_weight: Any
    ) -> tuple[tf.RaggedTensor, tf.RaggedTensor, Any]:
        _require_words(inputs)
        targets = labels.with_values(self.labels.encode(labels.values))
        if class_weight is not None:
            by_class = tf.constant([*self.labels.weights(class_weight), 0], self.variable_dtype)
            weights = weights_per_node(targets, sample_weight, self.variable_dtype)
            weights *= tf.gather(by_class, tf.maximum(targets.values, 0))
            sample_weight = labels.with_values(weights)
        return inputs, targets, sample_weight

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None,
        training: bool = True,
    ) -> tf.Tensor:  # fmt: skip
        known = y.with_values(tf.where(y.values < len(self.classes), y.values, NO_LABEL))
        return super().compute_loss(x, known, y_pred, sample_weight, training)

    def adapt_metrics(self, metrics: Sequence[Any], weighted: bool) -> list[TreeMetric]:
        own: list[TreeMetric] = [NodeAccuracy("accuracy")]
        if self.marks_spans:
            own.append(SpanF1(self.classes))
        if self.recipe.monitor == "macro_f1":
            own.append(MacroF1(len(self.classes) + 1, name="macro_f1"))
        given = [m if isinstance(m, TreeMetric) else OverNodes(m) for m in metrics]
        return list({m.name: m for m in (given if weighted else own + given)}.values())

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "embedding": keras.saving.serialize_keras_object(self.embedding),
            "spelling": keras.saving.serialize_keras_object(self.spelling),
            "label_counts": [*map(list, self.labels.counts.items())],
        }


def _require_words(batch: Any) -> None:
    if not isinstance(batch, tf.RaggedTensor) or batch.dtype != tf.string:
        raise InputError(
            "A tagger's batch is a ragged [sentence, (word)] tensor of strings. "
            "Pass trees as a list, not through `to_dataset`."
        )
