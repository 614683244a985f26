"""A tree network with a head on every node."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import tensorflow as tf

from keras_treenlp.cells import Cell
from keras_treenlp.cells.cell import CELLS
from keras_treenlp.data.census import Census
from keras_treenlp.data.dataset import TreeArrays
from keras_treenlp.data.stream import TreeStream
from keras_treenlp.engine.choice import Engine
from keras_treenlp.engine_names import TENSORFLOW
from keras_treenlp.errors import InputError
from keras_treenlp.layers import TopDown, TreeEmbedding, TreeEncoder
from keras_treenlp.layers.encoding import encode_distinct
from keras_treenlp.layers.ngrams import NgramScores
from keras_treenlp.models.backbone_builder import BackboneBuilder
from keras_treenlp.models.base import Inputs
from keras_treenlp.models.class_labels import ClassLabels
from keras_treenlp.models.head_first import HeadFit
from keras_treenlp.models.latent_trees import check_cell_suits, own_parser, with_trees_of
from keras_treenlp.models.native_coverage import check_layers, check_training, steps_for
from keras_treenlp.models.native_prediction import predict_nodes
from keras_treenlp.models.negations import negations
from keras_treenlp.models.node_model import ClassNames, NodeModel
from keras_treenlp.models.parser_lookup import ParserLike, get_parser
from keras_treenlp.models.pretraining import pretrain
from keras_treenlp.models.text_start import GENTLE, choose_start, words_of
from keras_treenlp.models.transfer import Init, Transfer, Vectors
from keras_treenlp.native.building import Unsupported
from keras_treenlp.presets import BALANCED, LATENT
from keras_treenlp.training.loop import Data
from keras_treenlp.training.native_loop import NativeSteps
from keras_treenlp.training.recipe import RecipeLike
from keras_treenlp.trees import Text, Tree

# Native code stands in for these, so a subclass that changes one keeps TensorFlow's step.
_STEP_METHODS = (
    *("call", "logits", "distinct_features", "penalize_activations", "encode_targets"),
    *("train_step", "test_step", "predict_step", "batch_loss", "apply_gradients"),
    *("compute_loss", "compute_metrics", "training_batches", "labelled_batches", "batch_examples"),
    *("make_train_function", "make_test_function", "make_predict_function"),
)
_LEARNS_TREES = "the model learns its trees"
_REHEARSAL_WEIGHT = 0.25  # More would shift the classes, since no rehearsed phrase is neutral.


class TreeModel(NodeModel):
    """Embeds words and composes them along the tree. A subclass names the head and the task."""

    config_layers = ("embedding", "parser", "encoder")

    def __init__(
        self,
        embedding: TreeEmbedding,
        encoder: TreeEncoder,
        label_counts: Mapping[str, int],
        recipe: RecipeLike = None,
        ngrams: NgramScores | None = None,
        **kwargs: Any,
    ) -> None:
        learns_trees = kwargs.get("parser") == LATENT
        super().__init__(label_counts, recipe, **kwargs)
        self.embedding = embedding
        self.encoder = encoder
        if self.recipe.top_down:
            self.top_down = TopDown(dtype=self.dtype_policy, name="top_down")
        self.ngrams = ngrams
        width = self.backbone.build()
        if learns_trees:
            self.parser, self.learns_trees = own_parser(embedding, encoder), True
        self.finish(width)

    @classmethod
    def from_trees(
        cls,
        trees: Iterable[Tree],
        cell: Cell | str | None = None,
        *,
        vectors: Vectors = None,
        init: Init = None,
        recipe: RecipeLike = None,
        parser: ParserLike | None = None,
        class_names: ClassNames = None,
        unlabelled: Iterable[str | Text | Tree] | None = None,
        **settings: Any,
    ) -> Self:
        """Makes a model for the words, categories and labels of `trees`, ready for `fit`.

        It is untrained, unless it gets the setting `head_first`. That is the default for texts,
        which are trees with a `parser` and few labels on phrases, if no cell is named. The model
        then starts from the preset's cell, and its head is fitted here.

        Args:
            trees: The training trees, or a `TreeStream`.
            cell: A cell or its name. The default is the recipe's `model`.
            vectors: A file of pretrained word vectors, in GloVe's or word2vec's text format.
            init: A model, its file or a preset to start from. This one gets its words, its sizes,
                its parser, and the weights that fit.
            recipe: A `Recipe`, a dict or a TOML file. It beats the cell's default recipe.
            parser: One to carry, as in `tn.parse`. Its word vectors are then the default ones.
                With "latent", the model learns its own trees, from the labels of the roots.
            class_names: What drawings call the classes: a list in their order, or a dict.
            unlabelled: With `head_first`, more text, whose words are counted as in `tn.pretrain`.
            **settings: Any settings of a `Recipe`, such as `units=150`. They beat `recipe`.

        Example:
            model = tn.TreeClassifier.from_trees(trees, "rntn", units=30)
            model.compile()
            model.fit(trees, epochs=3)
            model.predict(trees)  # ragged [tree, (node), class]
        """
        if learns_trees := parser == LATENT:  # It starts as with balanced trees.
            trees = with_trees_of(parser := get_parser(BALANCED), trees)
        census, recipe = Census(trees), cls.own_recipe(recipe)
        start = choose_start(census.trees, cell, recipe, settings, Transfer(vectors, init), parser)
        builder = BackboneBuilder(
            cell, recipe, start.settings, vectors=start.vectors, init=start.init
        )
        pretrained = list(start.pretrained)
        if unlabelled is not None:
            if not builder.recipe.ngrams:
                raise InputError("`unlabelled` needs head_first and ngrams. Or use `tn.MultiTask`.")
            same: dict[str, Any] = {
                "lowercase": builder.recipe.lowercase,
                "seed": builder.recipe.seed,
            }
            pretrained.append(words_of(pretrain(unlabelled, "cooccurrence", **same)))
        options: dict[str, Any] = {
            "parser": builder.carry(start.parser),
            "class_names": class_names,
        }
        if learns_trees:
            check_cell_suits(CELLS.get(builder.recipe.model, Cell), builder.recipe.model)
            options["parser"] = LATENT
        if builder.recipe.head_first and builder.transfer.has_cell:
            for name, value in GENTLE.items():
                builder.set_default(name, value)
        layers = builder.with_cell(census, builder.recipe.pooling)
        settled = builder.recipe
        if not settled.head_first:
            return builder.finish(cls(*layers, census.labels, settled, **options))
        head = cls.head_type.for_labels(census.labels, settled, "float32")
        transfer = builder.transfer
        earlier = transfer.source if transfer.has_cell else None
        fitting = HeadFit(census.trees, head, pretrained, earlier)
        options |= {"ngrams": fitting.ngrams} if fitting.ngrams else {}
        model = builder.finish(cls(*layers, census.labels, settled, **options))
        rehearsal = []
        if transfer.classifier and (rows := head.to_rehearse(fitting.rows)):
            rehearsal = negations(rows, transfer.classifier, model.text_parser(), settled)
        fitting.fit(model, rehearsal)
        # Out of sight of Keras, which would track the list.
        object.__setattr__(model, "_rehearsal", rehearsal)
        object.__setattr__(model, "_head_sources", (pretrained, earlier))
        return model

    def before_fit(self, kept: Any) -> None:
        """A head that has seen the held-out rows would flatter their scores, so it starts anew."""
        sources = vars(self).get("_head_sources")
        object.__setattr__(self, "_head_sources", None)
        if sources and kept:
            trees, _ = self.usable_with_weights(kept, None)
            HeadFit(trees, self.head, *sources).fit(self, vars(self)["_rehearsal"])

    def with_own_examples(self, data: Any, sample_weight: Any) -> tuple[Any, Any]:
        """Adds the phrases that `from_trees` chose to rehearse."""
        rehearsal = vars(self).get("_rehearsal")
        if not rehearsal or isinstance(data, tf.data.Dataset | TreeStream):
            return data, sample_weight
        trees, weights = self.usable_with_weights(data, sample_weight)
        weights = [*(weights or [1.0] * len(trees)), *[_REHEARSAL_WEIGHT] * len(rehearsal)]
        return [*trees, *rehearsal], weights

    def distinct_features(
        self, inputs: Inputs, training: bool
    ) -> tuple[tf.Tensor, tf.Tensor | None]:
        if self.top_down is not None:  # Equal words then differ by what surrounds them.
            return super().distinct_features(inputs, training)
        return encode_distinct(self.embedding, self.encoder, inputs, training)

    @property
    def engine(self) -> Engine:
        return Engine(TENSORFLOW, _LEARNS_TREES) if self.learns_trees else super().engine

    def check_native_steps(self) -> None:
        self._check_nothing_is_overridden()
        if self.learns_trees:
            raise Unsupported(_LEARNS_TREES)
        self.native_backbone().program(training=True)
        check_training(self)

    def _check_nothing_is_overridden(self) -> None:
        for name in _STEP_METHODS:
            if getattr(type(self), name) is not getattr(TreeModel, name) or name in vars(self):
                raise Unsupported(f"`{name}` is overridden")
        check_layers(self)

    def make_native_steps(self) -> NativeSteps | None:
        return steps_for(self)(self) if self.compiled else None

    def predict_in_native_code(self, x: Data, batch_size: int, verbose: Any, **kwargs: Any) -> Any:
        self._check_nothing_is_overridden()
        return predict_nodes(self, x, batch_size, verbose, **kwargs)

    def planned(self, batches: tf.data.Dataset) -> tf.data.Dataset:
        """Latent trees are not known ahead."""
        return batches.prefetch(2) if self.learns_trees else super().planned(batches)

    def training_batches(
        self, data: Data, batch_size: int, seed: int | None, sample_weight: Any, class_weight: Any
    ) -> tf.data.Dataset:
        """Looks the strings of a list up once, instead of in every batch of every epoch."""
        is_list = not isinstance(data, tf.data.Dataset | TreeStream)
        reads_strings = self.ngrams is not None or self.learns_trees
        if is_list and not reads_strings and isinstance(self.labels, ClassLabels):
            trees, sample_weight = self.usable_with_weights(data, sample_weight)
            arrays = TreeArrays(trees)
            arrays.number(
                self.embedding.number_tokens,
                self.embedding.category_ids.lookup,
                self.labels.look_up,
            )
            data, sample_weight = arrays.capped_batches(batch_size, seed, sample_weight), None
        return self.labelled_batches(data, batch_size, seed, sample_weight, class_weight)
