"""Models that label every node from its words alone, to show what the tree is worth."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import keras
import tensorflow as tf

from keras_treenlp.data.census import Census
from keras_treenlp.errors import InputError
from keras_treenlp.layers import TreeEmbedding
from keras_treenlp.layers.baseline import Baseline
from keras_treenlp.layers.baseline_readers import MAX_READS, MAX_WORDS, PhraseReader
from keras_treenlp.models.backbone_builder import BackboneBuilder
from keras_treenlp.models.base import Inputs
from keras_treenlp.models.baseline_phrases import phrase_batches
from keras_treenlp.models.node_model import ClassNames, NodeModel
from keras_treenlp.models.parser_lookup import ParserLike
from keras_treenlp.models.transfer import Init, Vectors
from keras_treenlp.training.loop import Data
from keras_treenlp.training.recipe import Recipe, RecipeLike
from keras_treenlp.trees import Tree
from keras_treenlp.trees.examples import require_trees
from keras_treenlp.trees.statistics import word_counts

_TREES_PER_SCAN = 1024


class BaselineModel(NodeModel):
    """Reads the words at and beneath each node. A subclass names the head and the task."""

    config_layers = ("embedding", "parser", "baseline")

    def __init__(
        self,
        embedding: TreeEmbedding,
        baseline: Baseline,
        label_counts: Mapping[str, int],
        recipe: RecipeLike = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(label_counts, recipe, **kwargs)
        self.embedding = embedding
        self.baseline = baseline
        self.finish(self.backbone.build())

    @classmethod
    def from_trees(
        cls,
        trees: Iterable[Tree],
        model: str | None = None,
        *,
        vectors: Vectors = None,
        init: Init = None,
        recipe: RecipeLike = None,
        parser: ParserLike | None = None,
        class_names: ClassNames = None,
        **settings: Any,
    ) -> Self:
        """Makes an untrained model for the words and labels of `trees`.

        Args:
            trees: The training trees.
            model: "bag", "feedforward", "convolutional" or "recurrent". The default is the
                recipe's `model`. It can also be passed as `cell`, as to `TreeClassifier`.
            vectors: A file of pretrained word vectors, in GloVe's or word2vec's text format.
            recipe: A `Recipe`, a dict or a TOML file. It beats the baseline's default recipe.
            parser: As in `TreeClassifier.from_trees`, and so are `init` and `class_names`.
            **settings: Any settings of a `Recipe`, such as `units=150`. They beat `recipe`.
        """
        census, recipe = Census(trees), cls.own_recipe(recipe)
        cell = settings.pop("cell", None)
        builder = BackboneBuilder(
            model or cell, recipe, settings, vectors=vectors, init=init, body="any"
        )
        options = {"parser": builder.carry(parser), "class_names": class_names}
        baseline = builder.baseline()
        if baseline.counts_words and vectors is None:
            # With a column per class, the model can be any softmax over word counts.
            builder.set_default("embedding_dim", cls._columns(census.labels, builder.recipe))
        embedding = builder.embedding(census.tokens)
        return builder.finish(cls(embedding, baseline, census.labels, builder.recipe, **options))

    @classmethod
    def _columns(cls, label_counts: Mapping[str, int], recipe: Recipe) -> int:
        return cls.head_type.for_labels(label_counts, recipe, "float32").width

    def batch_examples(
        self, examples: list[Tree], batch_size: int, seed: int | None, sample_weight: Any
    ) -> tf.data.Dataset:
        if isinstance(self.baseline, PhraseReader):
            for counts in map(word_counts, require_trees(examples)):
                if counts[0] > MAX_WORDS or sum(counts) > MAX_READS:
                    raise InputError(
                        f"A tree has {counts[0]:,} words, and its phrases {sum(counts):,} in all. "
                        f"{self.recipe.model} reads at most {MAX_WORDS:,} and {MAX_READS:,}. "
                        "Split it, or use a cell, bag or feedforward."
                    )
        return super().batch_examples(examples, batch_size, seed, sample_weight)


@keras.saving.register_keras_serializable("keras_treenlp")
class BaselineClassifier(BaselineModel):
    """Classifies every node from the words at and beneath it. Make one with `from_trees`.

    `convolutional` and `recurrent` train on the distinct labelled phrases of the trees, and
    `batch_size` in `fit` counts those. Validation, `evaluate` and `predict` cover every node.
    So the training log's `loss` and `node_accuracy` do not compare with those on dev.
    """

    @classmethod
    def _columns(cls, label_counts: Mapping[str, int], recipe: Recipe) -> int:
        return max(len(label_counts), 1)  # With `binary`, there are more labels than classes.

    def node_features(self, inputs: Inputs, training: bool) -> tf.Tensor:
        if "phrases" in inputs and isinstance(self.baseline, PhraseReader):
            words, rows = self.embedding.distinct_words(inputs["phrases"].values, training)
            features = self.baseline.read(words, inputs["phrases"].with_values(rows))
            return tf.repeat(features, 2, axis=0)  # see `phrase_batches`
        return super().node_features(inputs, training)

    def training_batches(
        self, data: Data, batch_size: int, seed: int | None, sample_weight: Any, class_weight: Any
    ) -> tf.data.Dataset:
        if not isinstance(self.baseline, PhraseReader):
            return super().training_batches(data, batch_size, seed, sample_weight, class_weight)
        trees = self.labelled_batches(data, _TREES_PER_SCAN, None, sample_weight, class_weight)
        return phrase_batches(trees, batch_size, seed)
