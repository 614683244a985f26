"""Heads on every node, and the one for classes: which nodes count, as what, and how much.

The rule is written once, for flat arrays with the nodes of a batch laid end to end. It runs on
tensors through `TensorNodes`, and on NumPy arrays through `ArrayNodes`.
"""

import abc
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.engine.forest import check, rows_of_values
from keras_treenlp.errors import InputError
from keras_treenlp.models.class_labels import MIDDLE, NO_LABEL, ClassLabels, ClassWeight
from keras_treenlp.models.heads import Batch, ClassHead, OutputHead
from keras_treenlp.native import functions
from keras_treenlp.native.building import Value
from keras_treenlp.training.linear_problems import OneClass, Problem
from keras_treenlp.training.losses import weights_per_node
from keras_treenlp.training.metrics import MacroF1, NodeAccuracy, RootAccuracy
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.trees import Tree
from keras_treenlp.trees.labels import are_numbers
from keras_treenlp.trees.other_tasks import other_task_warning

Flat: TypeAlias = tf.Tensor | np.ndarray
"""(nodes,)"""


class TensorNodes:
    """The nodes of a ragged batch of parents. Each tree's first node is its root."""

    where: Any = staticmethod(tf.where)

    def __init__(self, parents: tf.RaggedTensor) -> None:
        self.is_root = parents.values < 0
        self._trees = rows_of_values(parents.row_splits)
        self._starts = parents.row_starts()

    def of_root(self, values: Flat) -> Flat:
        return tf.gather(tf.gather(values, self._starts), self._trees)

    def count_in_tree(self, mask: Flat, dtype: Any) -> Flat:
        counts = tf.math.unsorted_segment_sum(tf.cast(mask, dtype), self._trees, tf.size(mask))
        return tf.gather(tf.maximum(counts, 1), self._trees)


class ArrayNodes:
    """The nodes of trees with `sizes` nodes each. Each tree's first node is its root."""

    where: Any = staticmethod(np.where)

    def __init__(self, sizes: np.ndarray) -> None:
        self._roots = np.repeat(np.cumsum(sizes) - sizes, sizes)
        self.is_root = self._roots == np.arange(len(self._roots))

    def of_root(self, values: Flat) -> Flat:
        """For each node, the value at the root of its tree."""
        return values[self._roots]

    def count_in_tree(self, mask: Flat, dtype: Any) -> Flat:
        """For each node, how many nodes of its tree are in `mask`, but at least 1."""
        return np.bincount(self._roots, mask).clip(1)[self._roots].astype(dtype)


def check_roots_come_first(parents: Any) -> Any:
    if not isinstance(parents, tf.RaggedTensor):
        raise InputError("The dataset must give ragged batches. Call `ragged_batch` on it.")
    root_is_first = tf.reduce_all(tf.gather(parents.values, parents.row_starts()) < 0)
    return check(root_is_first, "Node 0 must be the tree's root.")


class PhraseHead(OutputHead):
    """An answer for every node. It knows all that differs between classes, label sets and scores.

    Attributes:
        labels: Its classes, or None.
        width: How many logits a node has.
        shape: That of a node's prediction.
    """

    labels: Any
    width: int
    shape: tuple[int, ...]

    @classmethod
    @abc.abstractmethod
    def for_labels(cls, counts: Mapping[str, int], recipe: Recipe, dtype: str) -> Self:
        """From how often each label occurred in training."""

    @staticmethod
    def doubt(labels: Iterable[str | None]) -> str | None:
        """A warning, if the labels of these texts seem to be meant for another task."""
        return None

    @abc.abstractmethod
    def check_known(self, labels: Iterable[str]) -> None:
        """Raises `InputError` for one that the head could not learn or score."""

    def leaves_out(self, label: str | None) -> bool:
        """Whether a known label teaches nothing, nor does a tree that has it on its root."""
        return False

    @abc.abstractmethod
    def numbers(self, labels: Sequence[str]) -> np.ndarray:
        """The target for each label, of which "" stands for none."""

    @abc.abstractmethod
    def on_roots(self, labels: tf.Tensor, parents: tf.RaggedTensor) -> tf.RaggedTensor:
        """From a label per text to the labels of its nodes, as `encode` takes them."""

    @abc.abstractmethod
    def activate_natively(self, logits: Value) -> Value:
        """As `activate`."""

    @abc.abstractmethod
    def problem(self, truth: np.ndarray) -> Problem:
        """For `head_first`: how to fit linear models to these `numbers`."""

    @abc.abstractmethod
    def answers_like(self, other: object) -> bool:
        """Whether `other` is a head whose logits mean the same."""

    def to_rehearse(self, rows: Sequence[Tree]) -> Sequence[Tree]:
        """`rows` with few distinct labels, from which `models.negations` chooses."""
        return rows

    def loss_terms(
        self, columns: Flat, weights: Flat, nodes: TensorNodes | ArrayNodes, training: bool
    ) -> tuple[Flat, Flat]:
        """Each node's column and weight in the loss. `weights` must be 0 where there is no label.

        In training, a tree's unlabelled nodes get its root's label and share `inherit_weight`.
        A word that stands in texts of every class then learns the class frequencies: no opinion.
        """
        if training and self.recipe.inherit_weight:
            is_open = columns < 0
            share = self.recipe.inherit_weight * nodes.of_root(weights)
            share /= nodes.count_in_tree(is_open, weights.dtype)
            columns = nodes.where(is_open, nodes.of_root(columns), columns)
            weights = nodes.where(is_open, share, weights)
        return columns, nodes.where(nodes.is_root, self.recipe.root_weight * weights, weights)


def of_each_node(values: tf.Tensor, parents: tf.RaggedTensor, absent: Any) -> tf.RaggedTensor:
    """Puts each tree's value, or row of values, on its root."""
    is_root = tf.reshape(parents.values < 0, [-1, *[1] * (values.shape.rank - 1)])
    of_tree = tf.gather(values, rows_of_values(parents.row_splits))
    return parents.with_values(tf.where(is_root, of_tree, absent))


class NodeHead(ClassHead, PhraseHead):
    """A softmax on every node, with `binary`, `inherit_weight` and `root_weight`."""

    monitors = ("root_accuracy", "node_accuracy", "root_macro_f1", "node_macro_f1", "loss")

    @classmethod
    def for_labels(cls, counts: Mapping[str, int], recipe: Recipe, dtype: str) -> Self:
        return cls(ClassLabels(counts, recipe.binary), recipe, dtype)

    def __init__(self, labels: ClassLabels, recipe: Recipe, dtype: str) -> None:
        super().__init__(labels, recipe, dtype)
        self.width = len(labels.classes)
        self.shape = (self.width,)

    @staticmethod
    def doubt(labels: Iterable[str | None]) -> str | None:
        return other_task_warning(labels)

    def check_known(self, labels: Iterable[str]) -> None:
        self.labels.check_known(labels)

    def leaves_out(self, label: str | None) -> bool:
        return self.labels.ids.get(label or "") == MIDDLE

    def numbers(self, labels: Sequence[str]) -> np.ndarray:
        return np.array([self.labels.ids.get(label, NO_LABEL) for label in labels])

    def on_roots(self, labels: tf.Tensor, parents: tf.RaggedTensor) -> tf.RaggedTensor:
        """A number is a label if all labels are numbers, and else a column."""
        labels = tf.reshape(labels, [-1])
        if labels.dtype != tf.string:
            labels = tf.cast(labels, tf.int32)
            labels = tf.as_string(labels) if are_numbers(self.labels.ids) else labels
        return of_each_node(labels, parents, "" if labels.dtype == tf.string else NO_LABEL)

    def activate_natively(self, logits: Value) -> Value:
        return functions.softmax(logits)

    def problem(self, truth: np.ndarray) -> Problem:
        return OneClass(truth, self.width, self.recipe.class_weight == "balanced")

    def answers_like(self, other: object) -> bool:
        return isinstance(other, NodeHead) and other.labels.classes == self.labels.classes

    def scored_columns(self, columns: Flat, nodes: TensorNodes | ArrayNodes) -> Flat:
        """With `binary`, nodes of the middle class do not count, nor trees whose root has it."""
        if not self.recipe.binary:
            return columns
        return nodes.where((columns < 0) | (nodes.of_root(columns) == MIDDLE), NO_LABEL, columns)

    def array_terms(
        self,
        columns: np.ndarray,
        weights: np.ndarray,
        sizes: np.ndarray,
        class_weight: ClassWeight = None,
        training: bool = True,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The whole rule in NumPy, from `labels.ids` and sample weights per node."""
        nodes = ArrayNodes(sizes)
        columns = self.scored_columns(columns, nodes)
        weights = weights * (columns >= 0)
        if class_weight is not None:
            weights *= self.labels.weights(class_weight)[columns.clip(0)]
        return self.loss_terms(columns, weights, nodes, training)

    def targets(self, inputs: Any, labels: Batch) -> Batch:
        parents = inputs["parents"]
        with tf.control_dependencies([check_roots_come_first(parents)]):
            columns = self.labels.encode(labels.values)
        return labels.with_values(self.scored_columns(columns, TensorNodes(parents)))

    def for_loss(
        self, inputs: Any, targets: Batch, weights: Batch | None, training: bool
    ) -> tuple[Batch, Batch | None]:
        if self.recipe.root_weight == 1 and not self.recipe.inherit_weight:
            return targets, weights
        flat, nodes = weights_per_node(targets, weights, self.dtype), TensorNodes(inputs["parents"])
        columns, flat = self.loss_terms(targets.values, flat, nodes, training)
        return targets.with_values(columns), targets.with_values(flat)

    def own_metrics(self) -> list[keras.metrics.Metric]:
        roots_only, classes = self.recipe.monitor == "root_macro_f1", len(self.labels.classes)
        if self.recipe.monitor in ("root_macro_f1", "node_macro_f1"):
            return [RootAccuracy(), NodeAccuracy(), MacroF1(classes, roots_only)]
        return [RootAccuracy(), NodeAccuracy()]
