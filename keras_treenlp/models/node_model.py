"""The task of labelling every node of a tree, whatever computes the nodes' features."""

import abc
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.data.dataset import to_dataset
from keras_treenlp.errors import InputError
from keras_treenlp.layers.forest import check, rows_of_values
from keras_treenlp.models.base import TaskModel
from keras_treenlp.models.label_set import MIDDLE, NO_LABEL, LabelSet
from keras_treenlp.training.losses import NodeLoss, weights_per_node
from keras_treenlp.training.metrics import (
    MacroF1,
    NodeAccuracy,
    OverNodes,
    RootAccuracy,
    TreeMetric,
)
from keras_treenlp.training.recipe import RecipeLike
from keras_treenlp.training.regularizers import KLSparsity
from keras_treenlp.trees import Tree

MONITORS = ("root_accuracy", "node_accuracy", "root_macro_f1", "node_macro_f1", "loss")
Inputs = Mapping[str, tf.RaggedTensor]


def count_labels(trees: Iterable[Tree]) -> Counter[str]:
    return Counter(node.label for tree in trees for node in tree.nodes() if node.label)


def require_trees(trees: Iterable[Any]) -> list[Tree]:
    trees = list(trees)
    if wrong := [type(tree).__name__ for tree in trees if not isinstance(tree, Tree)]:
        raise InputError(
            f"This model takes Trees, from `tn.read_trees` for example. Received: {wrong[0]}"
        )
    return trees


class NodeModel(TaskModel):
    """A softmax on every node. Predictions are ragged `[tree, (node), class]`, in pre-order.

    Args:
        label_counts: How often each label occurred in training.
        recipe: The settings.
    """

    def __init__(self, label_counts: Mapping[str, int], recipe: RecipeLike, **kwargs: Any) -> None:
        super().__init__(recipe, **kwargs)
        if self.recipe.task != "classify":
            raise InputError(f"This model classifies, but the recipe's task is {self.recipe.task}.")
        if self.recipe.monitor not in MONITORS:
            raise InputError(
                f"`monitor` must be one of {', '.join(MONITORS)}. "
                f"Received: monitor={self.recipe.monitor!r}"
            )
        self.labels = LabelSet(dict(label_counts), self.recipe.binary)
        self.output_dropout = keras.layers.Dropout(self.recipe.dropout, dtype=self.dtype_policy)
        self.output_layer = self.labels.output_layer(self.recipe.output_bias_from_labels)
        self.output_layer.dtype_policy = self.variable_dtype

    @property
    def classes(self) -> list[str]:
        """The label of each column of the predictions."""
        return list(self.labels.classes)

    @abc.abstractmethod
    def node_features(self, inputs: Inputs, training: bool) -> tf.Tensor:
        """Gives (nodes, features) for the nodes of a batch laid end to end."""

    def call(self, inputs: Inputs, training: bool = False) -> tf.RaggedTensor:
        features = self.node_features(inputs, bool(training))
        if training and self.recipe.sparsity:
            self.add_loss(KLSparsity(self.recipe.sparsity, self.recipe.sparsity_target)(features))
        logits = self.output_layer(self.output_dropout(features, training=training))
        return inputs["parents"].with_values(keras.activations.softmax(logits))

    def compute_output_spec(self, inputs: Any, training: bool = False) -> keras.KerasTensor:
        shape = (inputs["parents"].shape[0], None, len(self.classes))
        return keras.KerasTensor(shape, self.variable_dtype, ragged=True)

    def usable_examples(self, examples: list[Tree]) -> list[int]:
        counts = count_labels(require_trees(examples))
        self.labels.check_known(counts)
        ids = self.labels.ids
        kept = [index for index, tree in enumerate(examples) if ids.get(tree.label or "") != MIDDLE]
        if not counts or not kept:
            raise InputError("None of these trees has a label that the model could learn or score.")
        return kept

    def batch_examples(
        self, examples: list[Tree], batch_size: int, seed: int | None, sample_weight: Any
    ) -> tf.data.Dataset:
        return to_dataset(
            examples, batch_size, shuffle=seed is not None, seed=seed, sample_weight=sample_weight
        )

    def encode_targets(
        self, inputs: Inputs, labels: tf.RaggedTensor, sample_weight: Any, class_weight: Any
    ) -> tuple[Inputs, tf.RaggedTensor, Any]:
        parents = inputs["parents"]
        if not isinstance(parents, tf.RaggedTensor):
            raise InputError("The dataset must give ragged batches. Call `ragged_batch` on it.")
        root_is_first = tf.reduce_all(tf.gather(parents.values, parents.row_starts()) < 0)
        with tf.control_dependencies([check(root_is_first, "Node 0 must be the tree's root.")]):
            ids = self.labels.encode(labels.values)
        if self.recipe.binary:
            root_ids = tf.gather(
                tf.gather(ids, labels.row_starts()), rows_of_values(labels.row_splits)
            )
            ids = tf.where(tf.equal(root_ids, MIDDLE), NO_LABEL, tf.maximum(ids, NO_LABEL))
        targets = labels.with_values(ids)
        if class_weight is not None:
            by_class = tf.constant(self.labels.weights(class_weight), self.variable_dtype)
            weights = weights_per_node(targets, sample_weight, self.variable_dtype)
            sample_weight = labels.with_values(weights * tf.gather(by_class, tf.maximum(ids, 0)))
        return inputs, targets, sample_weight

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None,
        training: bool = True,
    ) -> tf.Tensor:  # fmt: skip
        if self.recipe.root_weight != 1:
            weights = weights_per_node(y, sample_weight, self.variable_dtype)
            at_root = x["parents"].values < 0
            sample_weight = y.with_values(
                tf.where(at_root, self.recipe.root_weight * weights, weights)
            )
        return super().compute_loss(x, y, y_pred, sample_weight, training)

    def adapt_loss(self, loss: Any) -> NodeLoss:
        if isinstance(loss, NodeLoss):
            return loss
        return NodeLoss(loss or "sparse_categorical_crossentropy", dtype=self.variable_dtype)

    def adapt_metrics(self, metrics: Sequence[Any], weighted: bool) -> list[TreeMetric]:
        own: list[TreeMetric] = [] if weighted else [RootAccuracy(), NodeAccuracy()]
        if not weighted and self.recipe.monitor.endswith("macro_f1"):
            own.append(MacroF1(len(self.classes), self.recipe.monitor.startswith("root")))
        given = [m if isinstance(m, TreeMetric) else OverNodes(m) for m in metrics]
        return list({metric.name: metric for metric in own + given}.values())

    def get_config(self) -> dict[str, Any]:
        # Pairs, because Keras would take a label such as "class_name" for a key of its own.
        return {**super().get_config(), "label_counts": [*map(list, self.labels.counts.items())]}
