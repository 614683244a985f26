"""A class for every node: which nodes count, as what, and how much.

The rule is written once, for flat arrays with the nodes of a batch laid end to end. It runs on
tensors through `TensorNodes`, and on NumPy arrays through `ArrayNodes`.
"""

from typing import Any, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.engine.forest import check, rows_of_values
from keras_treenlp.errors import InputError
from keras_treenlp.models.class_labels import MIDDLE, NO_LABEL, ClassWeight
from keras_treenlp.models.heads import Batch, ClassHead
from keras_treenlp.training.losses import weights_per_node
from keras_treenlp.training.metrics import MacroF1, NodeAccuracy, RootAccuracy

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


class NodeHead(ClassHead):
    """A softmax on every node, with `binary`, `inherit_weight` and `root_weight`."""

    monitors = ("root_accuracy", "node_accuracy", "root_macro_f1", "node_macro_f1", "loss")

    def scored_columns(self, columns: Flat, nodes: TensorNodes | ArrayNodes) -> Flat:
        """With `binary`, nodes of the middle class do not count, nor trees whose root has it."""
        if not self.recipe.binary:
            return columns
        return nodes.where((columns < 0) | (nodes.of_root(columns) == MIDDLE), NO_LABEL, columns)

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
        if not isinstance(parents, tf.RaggedTensor):
            raise InputError("The dataset must give ragged batches. Call `ragged_batch` on it.")
        root_is_first = tf.reduce_all(tf.gather(parents.values, parents.row_starts()) < 0)
        with tf.control_dependencies([check(root_is_first, "Node 0 must be the tree's root.")]):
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
