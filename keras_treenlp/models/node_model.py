"""The task of labelling every node of a tree, whatever computes the nodes' features."""

import abc
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

import keras
import tensorflow as tf

from keras_treenlp.compat.keras_internals import accept_any_input
from keras_treenlp.data.dataset import roots_in
from keras_treenlp.drawing.explanation import Explanation
from keras_treenlp.errors import InputError
from keras_treenlp.io.reading import from_pandas
from keras_treenlp.models.base import Inputs, TaskModel
from keras_treenlp.models.class_labels import ClassLabels
from keras_treenlp.models.latent_trees import WORDS_TO_PARSE, with_trees_of, words_of_trees
from keras_treenlp.models.node_head import NodeHead, PhraseHead
from keras_treenlp.models.parser_lookup import ParserLike, get_parser
from keras_treenlp.models.text_input import (
    holds_texts,
    judge_language,
    listed,
    parsed,
    text_batches,
)
from keras_treenlp.models.transfer import Init, Transfer
from keras_treenlp.native.building import Unsupported
from keras_treenlp.presets import BALANCED, ENGLISH, LATENT
from keras_treenlp.runtime.loading import as_predictor
from keras_treenlp.text.parser import Parser
from keras_treenlp.text.tokenizer import tokenize
from keras_treenlp.text.tokens import checked_texts
from keras_treenlp.training.loop import PREDICTION_BATCH
from keras_treenlp.training.recipe import Recipe, RecipeLike
from keras_treenlp.trees import Text, Tree
from keras_treenlp.trees.examples import require_trees
from keras_treenlp.trees.labels import count_labels
from keras_treenlp.trees.transforms import with_root_label_only

ClassNames = Sequence[str] | Mapping[Any, str] | None


class NodeModel(TaskModel):
    """A head on every node. Predictions are ragged `[tree, (node), class]`, in pre-order.

    The head is a softmax, unless a subclass names another `head_type`.

    Args:
        label_counts: How often each label occurred in training.
        recipe: The settings.
        parser: Turns texts into trees. Without one, the English parser does.
        class_names: What drawings call the classes: a list in their order, or a dict.
    """

    head: PhraseHead
    head_type: type[PhraseHead] = NodeHead
    labels: Any
    predictor_kind = "nodes"
    reads_streams = True
    task_name = "classify"

    def __init__(
        self,
        label_counts: Mapping[str, int],
        recipe: RecipeLike,
        parser: Parser | None = None,
        class_names: ClassNames = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(recipe, **kwargs)
        if self.recipe.task != self.task_name:
            raise InputError(
                f"This model's task is {self.task_name}, but the recipe's task is "
                f"{self.recipe.task}."
            )
        head = self.head_type.for_labels(dict(label_counts), self.recipe, self.variable_dtype)
        self.labels = head.labels
        if class_names is not None:
            self.class_names = class_names
        self.parser = parser
        self.add_head(head)
        accept_any_input(self)

    @classmethod
    def own_recipe(cls, recipe: RecipeLike) -> Recipe:
        """`recipe` for this model's task, unless it names another."""
        resolved = Recipe.resolve(recipe)
        is_settled = "task" in resolved.given() or resolved.task == cls.task_name
        return resolved if is_settled else resolved.replace(task=cls.task_name)

    @classmethod
    def plain_arguments(cls, x: Any, y: Any, known: Iterable[str] = ()) -> tuple[Any, Any]:
        """Texts and labels as `parsed` takes them. A DataFrame's labels are spelt as `known`."""
        return from_pandas(x, "required" if y is None else "ignored", known), y

    @classmethod
    @abc.abstractmethod
    def from_trees(cls, trees: Iterable[Tree], *args: Any, **kwargs: Any) -> Self:
        """Makes an untrained model for the words and labels of `trees`."""

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str | Text],
        labels: Iterable[Any] | None = None,
        *args: Any,
        parser: ParserLike | None = None,
        init: Init = None,
        **kwargs: Any,
    ) -> Self:
        """As `from_trees`, for texts with a label each, or `Text` objects."""
        transfer = Transfer(init=init)
        parser = parser or transfer.parser or ENGLISH
        parser = parser if parser == LATENT else get_parser(parser)
        for_now = get_parser(BALANCED if parser == LATENT else parser)
        trees = parsed(*cls.plain_arguments(texts, labels), for_now)
        if doubt := cls.head_type.doubt(tree.label for tree in trees):
            warnings.warn(doubt, stacklevel=2)
        return cls.from_trees(trees, *args, parser=parser, init=transfer.source, **kwargs)

    @property
    def class_names(self) -> list[str]:
        """What drawings call each of `classes`. Set it with a list, or a dict by class."""
        return list(self.labels.names)

    @class_names.setter
    def class_names(self, names: ClassNames) -> None:
        if not isinstance(self.labels, ClassLabels):
            raise InputError(f"`class_names` is for the task classify, not for {self.task_name}.")
        self.labels.names = self.labels.display_names(names)

    @TaskModel.trainable.setter
    def trainable(self, value: bool) -> None:
        """A parser that it only carries stays frozen: no gradient reaches it."""
        TaskModel.trainable.fset(self, value)
        if self.parser and not self.learns_trees:
            self.parser.trainable = False

    def node_features(self, inputs: Inputs, training: bool) -> tf.Tensor:
        """Gives (nodes, features) for the nodes of a batch laid end to end."""
        return self.backbone.node_vectors(inputs, training)

    def distinct_features(
        self, inputs: Inputs, training: bool
    ) -> tuple[tf.Tensor, tf.Tensor | None]:
        """Gives a table, and each node's row in it, or None if those are `node_features`."""
        return self.node_features(inputs, training), None

    def call(self, inputs: Any, training: bool = False) -> tf.RaggedTensor | tf.Tensor:
        if not isinstance(inputs, Mapping):
            nodes = self.call(self._parse_tensor(inputs), training)
            return tf.gather(nodes.values, nodes.row_starts())
        if WORDS_TO_PARSE in inputs:
            parser: Any = self.parser
            inputs = (parser.sample if training else parser.call)(inputs[WORDS_TO_PARSE])
        features, rows = self.distinct_features(inputs, bool(training))
        if rows is not None and training and (self.recipe.dropout or self.recipe.sparsity):
            features, rows = tf.gather(features, rows), None
        self.penalize_activations(features, training)
        logits = self.logits(features, training)
        logits = logits if rows is None else tf.gather(logits, rows)
        if self.ngrams is not None:
            logits += self.ngrams.of_nodes(inputs)
        return inputs["parents"].with_values(self.head.activate(logits))

    def compute_output_spec(self, inputs: Any, training: bool = False) -> keras.KerasTensor:
        if not isinstance(inputs, Mapping):
            return keras.KerasTensor((inputs.shape[0], *self.head.shape), self.variable_dtype)
        shape = (inputs["parents"].shape[0], None, *self.head.shape)
        return keras.KerasTensor(shape, self.variable_dtype, ragged=True)

    def _parse_tensor(self, texts: Any) -> dict[str, tf.RaggedTensor]:
        texts = tf.reshape(tf.convert_to_tensor(texts, tf.string), [-1])
        parser = self.text_parser()
        return parser.call(tokenize(texts, parser.reads_escapes))

    def as_examples(self, x: Any, y: Any) -> Any:
        x, y = self.plain_arguments(x, y, self.labels.ids if self.labels else ())
        if holds_texts(x := listed(x)):
            trees = parsed(x, y, self.text_parser())
            return [*map(with_root_label_only, trees)] if self.learns_trees else trees
        x = super().as_examples(x, y)
        return with_trees_of(self.text_parser(), x) if self.learns_trees else x

    def predict(
        self, x: Any, batch_size: int | None = None, verbose: Any = "auto", **kwargs: Any
    ) -> Any:
        """Trees give ragged `[tree, (node), class]`, and texts give `[text, class]`."""
        if holds_texts(x := listed(x)):
            texts, batch_size = checked_texts(x), batch_size or PREDICTION_BATCH
            with suppress(Unsupported):
                return self.predict_in_native_code(texts, batch_size, verbose, **kwargs)
            if any(text.phrases for text in texts):
                trees = parsed(texts, None, self.text_parser())
                return roots_in(super().predict(trees, batch_size, verbose, **kwargs))
            judge_language(texts, self.text_parser())
            x = text_batches(texts, batch_size)
        return super().predict(x, batch_size, verbose, **kwargs)

    def explain(self, examples: Iterable[str | Text | Tree]) -> list[Explanation]:
        """Gives each text's tree, or each tree, with the predicted label on every node.

        Each result also lists its `phrases`, and draws itself in a notebook.
        """
        return as_predictor(self).explain(listed(examples))

    def usable_examples(self, examples: list[Tree]) -> list[int]:
        counts = count_labels(require_trees(examples))
        self.head.check_known(counts)
        kept = [at for at, tree in enumerate(examples) if not self.head.leaves_out(tree.label)]
        if not counts or not kept:
            raise InputError("None of these trees has a label that the model could learn or score.")
        return kept

    def encode_targets(
        self, inputs: Inputs, labels: tf.RaggedTensor, sample_weight: Any, class_weight: Any
    ) -> tuple[Inputs, tf.RaggedTensor, Any]:
        if not isinstance(inputs, Mapping):
            inputs = self._parse_tensor(inputs)
            labels = self.head.on_roots(tf.convert_to_tensor(labels), inputs["parents"])
        if self.learns_trees:
            inputs = {**inputs, WORDS_TO_PARSE: words_of_trees(inputs, labels)}
        return super().encode_targets(inputs, labels, sample_weight, class_weight)

    def get_config(self) -> dict[str, Any]:
        has_names = isinstance(self.labels, ClassLabels)
        return super().get_config() | ({"class_names": self.class_names} if has_names else {})
