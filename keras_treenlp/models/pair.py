"""What models of two sentences share: one encoder for both, and a hidden layer on top."""

import abc
from collections.abc import Iterable, Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.cells import Cell
from keras_treenlp.data.batch_order import BatchOrder
from keras_treenlp.data.census import Census
from keras_treenlp.data.dataset import TreeArrays, follow
from keras_treenlp.data.pairs import Pair, has_texts, parsed_pairs, rows_in_memory
from keras_treenlp.engine.forest import indices_of
from keras_treenlp.errors import InputError
from keras_treenlp.layers import TreeEmbedding, TreeEncoder
from keras_treenlp.models.backbone_builder import BackboneBuilder
from keras_treenlp.models.base import Inputs, TaskModel
from keras_treenlp.models.heads import OutputHead
from keras_treenlp.models.parser_lookup import ParserLike, get_parser
from keras_treenlp.models.transfer import Init, Vectors
from keras_treenlp.presets import ENGLISH
from keras_treenlp.text.parser import Parser
from keras_treenlp.training.recipe import RecipeLike
from keras_treenlp.trees import Tree
from keras_treenlp.trees.examples import require_pairs


def has_inner_words(trees: Iterable[Tree]) -> bool:
    return any(node.token and node.children for tree in trees for node in tree.nodes())


class PairModel(TaskModel):
    """`softmax(W g(V features(a, b)))`, where `a` and `b` are the roots of two trees.

    A batch is as in `to_dataset`, with the two trees of each pair in consecutive rows, so that
    one call of the encoder serves both.

    Attributes:
        inner_words: Whether the training trees had words on inner nodes, as dependency trees do.
        parser: Turns texts into trees. Without one, the English parser does.
    """

    task_name = "pair"
    predictor_kind = "pairs"
    config_layers = ("embedding", "parser", "encoder")
    own_layers = ("hidden_layer",)
    monitors: tuple[str, ...]
    """The metrics that can choose an epoch. The first is the default."""

    def __init__(
        self,
        embedding: TreeEmbedding,
        encoder: TreeEncoder,
        inner_words: bool,
        recipe: RecipeLike,
        parser: Parser | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(recipe, **kwargs)
        if self.recipe.binary:
            raise InputError("`binary` is for classifying trees, not pairs. Leave it out.")
        self.embedding = embedding
        self.parser = parser
        self.encoder = encoder
        self.inner_words = inner_words
        self.hidden_layer = keras.layers.Dense(
            self.recipe.hidden_units,
            self.recipe.hidden_activation,
            dtype=self.dtype_policy,
            name="hidden",
        )

    def build_head(self, head: OutputHead) -> None:
        """Ends a subclass's constructor."""
        self.add_head(head)
        root = tf.zeros((1, self.backbone.build()))
        self.hidden_layer.build(self.pair_features(root, root).shape)
        self.finish(self.recipe.hidden_units)

    @classmethod
    def from_pairs(
        cls,
        pairs: Iterable[Pair],
        cell: Cell | str | None = None,
        *,
        vectors: Vectors = None,
        init: Init = None,
        parser: ParserLike | None = None,
        recipe: RecipeLike = None,
        **settings: Any,
    ) -> Self:
        """Makes an untrained model for the words and labels of `pairs`.

        The other arguments are as in `TreeClassifier.from_trees`. If a side of a pair is a text,
        the model carries a parser, by default the English one.

        Example:
            model = tn.PairScorer.from_pairs(tn.read_pairs("sick"), "child_sum_lstm")
            model.predict([(first, second)])  # [pair]; of a PairClassifier, [pair, class]
        """
        rows = rows_in_memory(pairs)
        parser = parser or (ENGLISH if has_texts(rows) else None)
        pairs = parsed_pairs(rows, lambda: get_parser(parser or ENGLISH))
        arguments = cls.describe_labels([pair.label for pair in pairs if pair.label is not None])
        settings |= {"task": cls.task_name}
        builder = BackboneBuilder(cell, recipe, settings, vectors=vectors, init=init)
        builder.set_default("monitor", cls.monitors[0])
        arguments["parser"] = builder.carry(parser) if parser else None
        trees = [tree for pair in pairs for tree in (pair.first, pair.second)]
        embedding, encoder = builder.with_cell(Census(trees))
        arguments |= {"inner_words": has_inner_words(trees), "recipe": builder.recipe}
        return builder.finish(cls(embedding, encoder, **arguments))

    @classmethod
    @abc.abstractmethod
    def describe_labels(cls, labels: list[Any]) -> dict[str, Any]:
        """Checks training labels, and gives the constructor's arguments that follow from them."""

    @abc.abstractmethod
    def label_tensor(self, labels: Sequence[Any]) -> tf.Tensor:
        """Checks labels, none of them None, and gives them as a vector."""

    @abc.abstractmethod
    def pair_features(self, first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
        """Gives (pairs, features) from the roots, which are (pairs, units) each."""

    def call(self, inputs: Inputs, training: bool = False) -> tf.Tensor:
        nodes = self.backbone.node_vectors(inputs, bool(training))
        self.penalize_activations(nodes, training)
        roots = tf.gather(nodes, indices_of(inputs["parents"].values < 0))
        return self.apply_head(tf.reshape(roots, [-1, 2, nodes.shape[-1]]), training)

    def apply_head(self, features: tf.Tensor, training: bool) -> tf.Tensor:
        """`features` is (pairs, 2, units)."""
        hidden = self.hidden_layer(self.pair_features(*tf.unstack(features, axis=1)))
        return super().apply_head(hidden, training)

    def compute_output_spec(self, inputs: Any, training: bool = False) -> keras.KerasTensor:
        return keras.KerasTensor((None, self.output_layer.units), self.variable_dtype)

    def as_examples(self, x: Any, y: Any) -> Any:
        x = super().as_examples(x, y)
        if isinstance(x, Iterable) and not isinstance(x, tf.data.Dataset):
            return parsed_pairs(rows_in_memory(x), self.text_parser)
        return x

    def usable_examples(self, examples: list[Any]) -> list[int]:
        pairs = require_pairs(examples)
        if not (kept := [index for index, pair in enumerate(pairs) if pair.label is not None]):
            raise InputError("None of these pairs has a label.")
        self.label_tensor([pairs[index].label for index in kept])
        return kept

    def predict(
        self, x: Any, batch_size: int | None = None, verbose: Any = "auto", **kwargs: Any
    ) -> Any:
        """As in Keras, on pairs of trees or of texts. Labels are not read."""
        if isinstance(x := self.as_examples(x, None), list):
            x = [pair[:2] for pair in x]
        return super().predict(x, batch_size, verbose, **kwargs)

    def batch_examples(
        self, examples: list[Any], batch_size: int, seed: int | None, sample_weight: Any
    ) -> tf.data.Dataset:
        pairs = require_pairs(examples)
        arrays = TreeArrays(tree for pair in pairs for tree in (pair.first, pair.second))
        labels = [pair.label for pair in pairs]
        columns = [] if None in labels else [self.label_tensor(labels)]
        if sample_weight is not None:
            if not all(np.ndim(weight) == 0 for weight in sample_weight):
                raise InputError("`sample_weight` needs one number for each pair.")
            columns.append(tf.constant(np.asarray(sample_weight, self.variable_dtype)))

        def take(rows: tf.Tensor) -> tuple[Any, ...]:
            inputs, _ = arrays.take(tf.reshape(tf.stack([2 * rows, 2 * rows + 1], axis=1), [-1]))
            return inputs, *(tf.gather(column, rows) for column in columns)

        return follow(BatchOrder(np.ones(len(pairs), int), batch_size, seed), take)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"inner_words": self.inner_words}
