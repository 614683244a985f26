"""Learns the structure of sentences from a treebank."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.data.dataset import TreeArrays, words_in
from keras_treenlp.engine.forest import indices_of, read_forest, rows_of_values
from keras_treenlp.errors import InputError
from keras_treenlp.models.backbone import Backbone
from keras_treenlp.models.backbone_builder import BackboneBuilder
from keras_treenlp.models.base import Inputs, TaskModel
from keras_treenlp.models.class_labels import NO_LABEL, ClassLabels, ClassWeight
from keras_treenlp.models.heads import Batch, Head, node_loss
from keras_treenlp.models.text_input import listed
from keras_treenlp.models.transfer import Init, Vectors
from keras_treenlp.text.greedy_parser import GreedyParser
from keras_treenlp.text.parse_texts import parse
from keras_treenlp.training.metrics import NodeAccuracy, RootAccuracy
from keras_treenlp.training.recipe import Recipe, RecipeLike
from keras_treenlp.trees import Tree, binarize
from keras_treenlp.trees.examples import require_trees
from keras_treenlp.trees.labels import count_labels
from keras_treenlp.trees.texts import MAX_SENTENCE_TOKENS, MAX_TOKENS
from keras_treenlp.trees.tree import from_rows, to_rows

_SPELLING_WIDTH = 50
_ADDED = "(added)"


def as_bracketing(tree: Tree) -> Tree | None:
    """The binary tree over the words, or None if there is none that a parser could build."""
    if not 0 < len(tree.tokens()) <= MAX_SENTENCE_TOKENS:
        return None
    binary = binarize(tree)
    leaves = [node.token for node in binary.nodes() if not node.children]
    return binary if leaves == tree.tokens() else None


class ParserHead(Head):
    """The node labels that a parser learns beside the structure, if it has `labels`."""

    def __init__(self, labels: ClassLabels | None, recipe: Recipe, dtype: str) -> None:
        self.labels = labels
        of_labels = ["root_accuracy", "node_accuracy"] if labels else []
        self.monitors = ("bracket_f1", "loss", *of_labels)
        super().__init__(recipe, dtype)

    def encode(
        self, inputs: Any, labels: Batch, weights: Batch | None, class_weight: ClassWeight
    ) -> tuple[Batch, Batch | None]:
        if class_weight is not None:
            raise InputError("A parser learns structure, so leave `class_weight` out.")
        if self.labels is None:
            return labels.with_values(tf.fill(tf.shape(labels.values), NO_LABEL)), weights
        return labels.with_values(self.labels.encode(labels.values)), weights

    def for_metrics(self, targets: Batch, outputs: Any) -> tuple[Batch, Batch]:
        return targets, outputs.get("probabilities")

    def loss(self, given: Any) -> Any:
        return node_loss(given, self.dtype)

    def own_metrics(self) -> list[keras.metrics.Metric]:
        return [RootAccuracy(), NodeAccuracy()] if self.labels else []

    def adapt_metric(self, metric: Any) -> Any:
        """Its own come back from a saved file."""
        if not (self.labels and isinstance(metric, RootAccuracy | NodeAccuracy)):
            raise InputError("A parser brings its own metrics, so leave `metrics` out.")
        return metric


@keras.saving.register_keras_serializable("keras_treenlp")
class TreeParser(TaskModel):
    """Trains a Tree RNN to build binary trees. Make one with `from_trees`.

    The loss is a squared hinge: of the neighbouring phrases in a gold tree, siblings must score
    above 1 and all others below -1. With the setting `label_weight`, a softmax on the same phrase
    vectors learns the trees' labels, and `predict` gives labelled trees.
    """

    task_name = "parse"
    config_layers = own_layers = ("parser",)

    def __init__(
        self,
        parser: GreedyParser,
        label_counts: Mapping[str, int],
        recipe: RecipeLike,
        **kwargs: Any,
    ) -> None:
        super().__init__(recipe, **kwargs)
        self.parser = parser
        self.labels = ClassLabels(dict(label_counts)) if self.recipe.label_weight else None
        self.head = ParserHead(self.labels, self.recipe, self.variable_dtype)
        if self.labels:
            from_labels = self.recipe.output_bias_from_labels
            self.output_layer = self.labels.output_layer(from_labels, self.variable_dtype)
        self.bracket_f1 = keras.metrics.Mean(name="bracket_f1")
        self.finish(parser.units if self.labels else None)

    @property
    def backbone(self) -> Backbone:
        return Backbone(self.parser.embedding, spelling=self.parser.spelling)

    @classmethod
    def from_trees(
        cls,
        trees: Iterable[Tree],
        *,
        vectors: Vectors = None,
        init: Init = None,
        recipe: RecipeLike = None,
        **settings: Any,
    ) -> "TreeParser":
        """Makes an untrained parser. The arguments are as in `TreeClassifier.from_trees`.

        Example:
            model = tn.TreeParser.from_trees(tn.read_trees("treebank.mrg"))
            (tree,) = model.predict(["Dogs bark."])
        """
        trees = require_trees(trees)
        settings |= {"task": cls.task_name}
        builder = BackboneBuilder(None, recipe, settings, vectors=vectors, init=init, body="own")
        recipe = builder.recipe
        if recipe.model != "greedy" or recipe.binary:
            raise InputError("A parser has its own cell, so leave out `model` and `binary`.")
        words = [word for tree in trees for word in tree.tokens()]
        parser = GreedyParser(
            builder.embedding(words),
            builder.spelling(words, _SPELLING_WIDTH),
            recipe.units,
            recipe.context_units,
            recipe.context_layers,
            recipe.dropout,
            recipe.suffix_length,
            recipe.capitals,
            reads_escapes=True,
            name="parser",
        )
        labels = count_labels(trees) if recipe.label_weight else {}
        return builder.finish(cls(parser, labels, builder.recipe))

    def call(self, inputs: Inputs, training: bool = False) -> dict[str, Any]:
        """On binary trees: each tree's `margin` loss, and maybe each node's `probabilities`."""
        forest, parents = read_forest(inputs, "tokens"), inputs["parents"]
        merges = self.parser.gold_merges(forest, inputs["tokens"].values, bool(training))
        shortfall = tf.nn.relu(1 - tf.where(merges.is_right, merges.scores, -merges.scores))
        trees = tf.gather(rows_of_values(parents.row_splits), merges.lefts)
        outputs = {
            "margin": tf.math.unsorted_segment_sum(shortfall**2, trees, parents.nrows()),
            "first": parents.with_values(merges.first),
            "last": parents.with_values(merges.last),
        }
        if self.labels:
            logits = self.output_layer(merges.phrases)
            outputs["probabilities"] = parents.with_values(keras.activations.softmax(logits))
        return outputs

    def compute_output_spec(self, inputs: Any, training: bool = False) -> dict[str, Any]:
        nodes = keras.KerasTensor((None, None), "int32", ragged=True)
        specs = {"margin": keras.KerasTensor((None,)), "first": nodes, "last": nodes}
        if self.labels:
            shape = (None, None, len(self.labels.classes))
            specs["probabilities"] = keras.KerasTensor(shape, ragged=True)
        return specs

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None,
        training: bool = True,
    ) -> tf.Tensor:  # fmt: skip
        margins = y_pred["margin"]
        if sample_weight is not None:
            margins *= tf.cast(tf.gather(sample_weight.values, y.row_starts()), margins.dtype)
        loss = self.with_penalties(tf.reduce_mean(margins))
        if self.labels:
            loss += self.recipe.label_weight * self.loss(y, y_pred["probabilities"], sample_weight)
        return loss

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        logs = super().compute_metrics(x, y, y_pred, sample_weight)
        del logs["bracket_f1"]  # It needs parsing, which training does without.
        return logs

    def test_step(self, data: Any) -> dict[str, tf.Tensor]:
        loss, gold = self.batch_loss(data, training=False)
        words = words_in(data[0])
        opens = tf.equal(tf.ragged.range(words.row_lengths()), 0)
        found = self.parser({"tokens": words, "opens_sentence": opens})
        offsets = tf.cast(words.row_starts(), tf.int32)[:, None]
        found = {key: found[key] + offsets for key in ("first", "last")}
        is_added = tf.equal(data[0]["categories"].values, _ADDED)
        last = gold["last"].with_values(
            tf.where(is_added, gold["first"].values, gold["last"].values)
        )
        both = tf.concat([_bracket_keys(gold | {"last": last}), _bracket_keys(found)], axis=0)
        count = tf.size(both)
        matches = count - tf.size(tf.unique(both)[0])
        self.bracket_f1.update_state(2 * matches / tf.maximum(count, 1), sample_weight=count)
        return self._logs(data, loss, gold) | {"bracket_f1": self.bracket_f1.result()}

    def predict(self, x: Any, batch_size: int | None = None, verbose: Any = "auto") -> list[Tree]:  # type: ignore[override]
        """Gives a tree for each text, list of words, or tree whose words to parse anew."""
        if isinstance(x := listed(x), list):
            x = [each.tokens() if isinstance(each, Tree) else each for each in x]
        trees = parse(x, self.parser)
        if not self.labels:
            return trees
        worded = [tree for tree in trees if tree.tokens()]
        rows = super().predict(worded, batch_size, verbose=0)["probabilities"] if worded else []
        best = iter([[self.labels.classes[i] for i in row.numpy().argmax(1)] for row in rows])
        return [tree.with_labels(next(best)) if tree.tokens() else tree for tree in trees]

    def usable_examples(self, examples: list[Tree]) -> list[int]:
        trees = require_trees(examples)
        if self.labels:
            self.labels.check_known(count_labels(trees))
        kept = [index for index, tree in enumerate(trees) if as_bracketing(tree)]
        reason = f"crossing branches, a leaf without a word, or over {MAX_SENTENCE_TOKENS:,} words"
        if not kept:
            raise InputError(f"A parser cannot build any of these trees: each has {reason}.")
        if skipped := len(trees) - len(kept):
            warnings.warn(f"Skipped {skipped:,} trees, which have {reason}.", stacklevel=2)
        return kept

    def batch_examples(
        self, examples: list[Tree], batch_size: int, seed: int | None, sample_weight: Any
    ) -> tf.data.Dataset:
        return TreeArrays(map(_with_added_marked, examples)).capped_batches(
            batch_size, seed, sample_weight
        )

    def get_config(self) -> dict[str, Any]:
        return {"label_counts": [], **super().get_config()}


def _with_added_marked(tree: Tree) -> Tree:
    """The binary tree. The brackets that the treebank lacks, and F1 ignores, get a category."""
    binary, own = binarize(tree), set(tree.spans())
    rows = zip(to_rows(binary), binary.spans(), strict=True)
    return from_rows([(*row[:2], None if span in own else _ADDED, *row[3:]) for row, span in rows])


def _bracket_keys(spans: Mapping[str, tf.RaggedTensor]) -> tf.Tensor:
    """A number for each span of two or more words but the roots'."""
    first, last = (tf.cast(spans[key][:, 1:].values, tf.int64) for key in ("first", "last"))
    return tf.gather(first * MAX_TOKENS + last - first, indices_of(last > first))
