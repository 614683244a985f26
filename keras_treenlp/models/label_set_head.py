"""Any number of labels for every node."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.errors import InputError
from keras_treenlp.models.heads import Batch
from keras_treenlp.models.row_head import RowHead
from keras_treenlp.native import functions
from keras_treenlp.native.building import Value
from keras_treenlp.training.linear_problems import ManyLabels, Problem
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.training.root_metrics import LabelSetF1
from keras_treenlp.trees import Tree
from keras_treenlp.trees.label_sets import split_labels
from keras_treenlp.trees.labels import sort_classes, unseen_label


class LabelSets:
    """The labels seen in training. The attributes are as those of `ClassLabels`.

    Args:
        counts: How often each set was seen, as `join_labels` writes it.

    Attributes:
        shares: For each label, the share of the sets that hold it.
    """

    def __init__(self, counts: Mapping[str, int]) -> None:
        totals: Counter[str] = Counter()
        for cell, count in counts.items():
            totals.update(dict.fromkeys(split_labels(cell), count))
        if not totals:
            raise InputError("The training data has no labels, and the task needs one or more.")
        self.counts, self.classes = dict(counts), sort_classes(totals)
        self.names = tuple(self.classes)
        self.ids = {label: column for column, label in enumerate(self.classes)}
        self.class_counts = np.array([totals[label] for label in self.classes])
        self.shares = self.class_counts / sum(counts.values())

    def columns(self, cell: str) -> list[int]:
        labels = split_labels(cell)
        if unknown := set(labels) - self.ids.keys():
            raise InputError(f"The {unseen_label(min(unknown), self.ids)}")
        return [self.ids[label] for label in labels]


class LabelSetHead(RowHead):
    """A sigmoid for each label. The loss is the sum of their cross-entropies.

    Attributes:
        thresholds: The model's variable with the probability from which each label applies.
    """

    monitors = ("macro_f1", "micro_f1", "loss")
    default_loss = staticmethod(keras.losses.binary_crossentropy)
    labels: LabelSets
    thresholds: keras.Variable

    @classmethod
    def for_labels(cls, counts: Mapping[str, int], recipe: Recipe, dtype: str) -> Self:
        return cls(LabelSets(counts), recipe, dtype)

    def __init__(self, labels: LabelSets, recipe: Recipe, dtype: str) -> None:
        super().__init__(recipe, dtype)
        self.labels, self.width = labels, len(labels.classes)
        self.shape = (self.width,)

    def output_layer(self) -> keras.layers.Dense:
        holders, sets = self.labels.class_counts, sum(self.labels.counts.values())
        bias = np.log(holders / (sets - holders + 1)) * self.recipe.output_bias_from_labels
        start = keras.initializers.Constant(bias.tolist())
        return keras.layers.Dense(
            self.width, bias_initializer=start, dtype=self.dtype, name="output"
        )

    def activate(self, logits: tf.Tensor) -> tf.Tensor:
        return keras.activations.sigmoid(logits)

    def activate_natively(self, logits: Value) -> Value:
        return logits.apply("sigmoid")

    def native_losses(self, logits: Value, targets: Value) -> Value:
        return (functions.softplus(logits) - logits * targets).reduce("sum", [-1])

    def decide(self, probabilities: tf.Tensor) -> tf.Tensor:
        return probabilities >= self.thresholds.value

    def answers(self, outputs: Batch) -> tf.Tensor:
        """Gives (nodes, labels), with 1 where a label applies."""
        return tf.cast(self.decide(getattr(outputs, "values", outputs)), tf.int32)

    def check_known(self, labels: Iterable[str]) -> None:
        for cell in labels:
            self.labels.columns(cell)

    def numbers(self, labels: Sequence[str]) -> np.ndarray:
        rows = np.zeros((len(labels), self.width), np.float32)
        for row, cell in zip(rows, labels, strict=True):
            row[self.labels.columns(cell) if cell else slice(None)] = 1 if cell else np.nan
        return rows

    def read_labels(self, labels: tf.Tensor) -> tf.Tensor:
        def numbers(cells: np.ndarray) -> np.ndarray:
            return self.numbers([cell.decode() for cell in cells])

        cells, rows = tf.unique(labels)
        table = tf.numpy_function(numbers, [cells], tf.float32, stateful=False)
        return tf.gather(tf.ensure_shape(table, [None, self.width]), rows)

    def own_metrics(self) -> list[keras.metrics.Metric]:
        return [LabelSetF1(self.width, is_macro) for is_macro in (True, False)]

    def metrics(self, given: Sequence[Any], weighted: bool) -> list[Any]:
        metrics = super().metrics(given, weighted)
        for metric in metrics:
            if isinstance(metric, LabelSetF1):
                metric.decide = self.decide
        return metrics

    def problem(self, truth: np.ndarray) -> Problem:
        return ManyLabels(truth)

    def answers_like(self, other: object) -> bool:
        return isinstance(other, LabelSetHead) and other.labels.classes == self.labels.classes

    def to_rehearse(self, rows: Sequence[Tree]) -> Sequence[Tree]:
        """None: that a phrase is negative does not say which of several labels it has."""
        return []
