"""Heads: what a model predicts, and how that is scored."""

import abc
from collections.abc import Sequence
from typing import Any, TypeAlias

import keras
import tensorflow as tf

from keras_treenlp.data.spans import are_span_tags
from keras_treenlp.errors import InputError
from keras_treenlp.models.class_labels import NO_LABEL, ClassLabels, ClassWeight
from keras_treenlp.training.losses import NodeLoss, weights_per_node
from keras_treenlp.training.metrics import MacroF1, NodeAccuracy, OverNodes, TreeMetric
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.training.task_metrics import Pearson, SpanF1

Batch: TypeAlias = tf.Tensor | tf.RaggedTensor
"""A value per example, or per node or word of each example."""


class Head(abc.ABC):
    """Owns a model's targets and their weights, its loss, its metrics and its monitors.

    It is no layer: a saved file keys weights by attribute path, so the model holds the layers.

    Args:
        recipe: The model's settings.
        dtype: That of its variables, in which losses are computed.

    Attributes:
        monitors: The logs that can choose the best epoch. If there are none, any name will do.
    """

    monitors: tuple[str, ...] = ()

    def __init__(self, recipe: Recipe, dtype: str) -> None:
        if self.monitors and recipe.monitor not in self.monitors:
            raise InputError(
                f"For this model, `monitor` must be one of {', '.join(self.monitors)}. "
                f"Received: monitor={recipe.monitor!r}"
            )
        self.recipe = recipe
        self.dtype = dtype

    @abc.abstractmethod
    def encode(
        self, inputs: Any, labels: Batch, weights: Batch | None, class_weight: ClassWeight
    ) -> tuple[Batch, Batch | None]:
        """From a batch's labels and sample weights to numeric targets and their weights."""

    def for_loss(
        self, inputs: Any, targets: Batch, weights: Batch | None, training: bool
    ) -> tuple[Batch, Batch | None]:
        """The targets and weights of the loss, where they differ from those of the metrics."""
        return targets, weights

    def for_metrics(self, targets: Batch, outputs: Any) -> tuple[Batch, Batch]:
        """What the metrics compare."""
        return targets, outputs

    @abc.abstractmethod
    def loss(self, given: Any) -> Any:
        """The loss to compile with, from the user's or None."""

    def own_metrics(self) -> list[keras.metrics.Metric]:
        """New metrics, which the logs hold whatever the user adds."""
        return []

    def adapt_metric(self, metric: Any) -> Any:
        """Makes one of the user's metrics fit `for_metrics`."""
        return metric

    def metrics(self, given: Sequence[Any], weighted: bool) -> list[Any]:
        """The user's metrics, after the head's own unless `weighted`. Of one name, the last."""
        metrics = [] if weighted else self.own_metrics()
        metrics += [self.adapt_metric(metric) for metric in given]
        return list({getattr(metric, "name", metric): metric for metric in metrics}.values())


class NoLabelsHead(Head):
    """For a model that computes its own loss. `remedy` ends the refusal of any other."""

    def __init__(self, recipe: Recipe, dtype: str, remedy: str) -> None:
        super().__init__(recipe, dtype)
        self._remedy = remedy

    def encode(
        self, inputs: Any, labels: Batch, weights: Batch | None, class_weight: ClassWeight
    ) -> tuple[Batch, None]:
        return inputs["parents"], None  # The targets serve only to count the trees.

    def loss(self, given: Any) -> None:
        if given is not None:
            raise InputError(f"Leave `loss` out. {self._remedy}")

    def adapt_metric(self, metric: Any) -> Any:
        raise InputError(f"Leave `metrics` out. {self._remedy}")


class OutputHead(Head):
    """A head on a dense layer."""

    @abc.abstractmethod
    def output_layer(self) -> keras.layers.Dense:
        """A new layer from features to logits."""

    def activate(self, logits: tf.Tensor) -> tf.Tensor:
        """From the output layer to what calling the model gives."""
        return keras.activations.softmax(logits)

    def predictions(self, outputs: tf.Tensor) -> tf.Tensor:
        """From that to what `predict` gives, row by row."""
        return outputs

    @abc.abstractmethod
    def answers(self, outputs: Batch) -> tf.Tensor:
        """Gives (predictions,): the class or score of each node, word or example in turn."""


class ClassHead(OutputHead):
    """A class for each node or word. Targets are ragged columns, with -1 where there is none."""

    def __init__(self, labels: ClassLabels, recipe: Recipe, dtype: str) -> None:
        self.labels = labels
        super().__init__(recipe, dtype)

    def output_layer(self) -> keras.layers.Dense:
        return self.labels.output_layer(self.recipe.output_bias_from_labels, self.dtype)

    def answers(self, outputs: Batch) -> tf.Tensor:
        return tf.argmax(getattr(outputs, "values", outputs), axis=1, output_type=tf.int32)

    def encode(
        self, inputs: Any, labels: Batch, weights: Batch | None, class_weight: ClassWeight
    ) -> tuple[Batch, Batch | None]:
        targets = self.targets(inputs, labels)
        if class_weight is None:
            return targets, weights
        # The column after the last is that of a label which training lacked.
        by_class = tf.constant([*self.labels.weights(class_weight), 0], self.dtype)
        if not isinstance(targets, tf.RaggedTensor):
            given = 1 if weights is None else tf.cast(weights, self.dtype)
            return targets, given * tf.gather(by_class, targets)
        given = weights_per_node(targets, weights, self.dtype)
        columns = tf.maximum(targets.values, 0)
        return targets, targets.with_values(given * tf.gather(by_class, columns))

    def targets(self, inputs: Any, labels: Batch) -> Batch:
        """The column of each label."""
        return tf.ragged.map_flat_values(self.labels.encode, labels)

    def loss(self, given: Any) -> Any:
        return node_loss(given, self.dtype)

    def adapt_metric(self, metric: Any) -> TreeMetric:
        return metric if isinstance(metric, TreeMetric) else OverNodes(metric)


def node_loss(given: Any, dtype: str) -> NodeLoss:
    if isinstance(given, NodeLoss):
        return given
    return NodeLoss(given or "sparse_categorical_crossentropy", dtype=dtype)


class TagHead(ClassHead):
    """A tag for each word. One that training lacked is wrong in the metrics, and has no loss."""

    def __init__(self, labels: ClassLabels, recipe: Recipe, dtype: str) -> None:
        self.marks_spans = are_span_tags(labels.classes)
        of_spans = ["span_f1"] if self.marks_spans else []
        self.monitors = ("accuracy", "macro_f1", *of_spans, "loss")
        super().__init__(labels, recipe, dtype)

    def for_loss(
        self, inputs: Any, targets: Batch, weights: Batch | None, training: bool
    ) -> tuple[Batch, Batch | None]:
        is_known = targets.values < len(self.labels.classes)
        return targets.with_values(tf.where(is_known, targets.values, NO_LABEL)), weights

    def own_metrics(self) -> list[keras.metrics.Metric]:
        metrics: list[TreeMetric] = [NodeAccuracy("accuracy")]
        if self.marks_spans:
            metrics.append(SpanF1(self.labels.classes))
        if self.recipe.monitor == "macro_f1":
            metrics.append(MacroF1(len(self.labels.classes) + 1, name="macro_f1"))
        return metrics


class ExampleClassHead(ClassHead):
    """One class for each example. Labels are (examples,), and outputs (examples, classes)."""

    monitors = ("accuracy", "macro_f1", "loss")

    def for_metrics(self, targets: Batch, outputs: Any) -> tuple[Batch, Batch]:
        """To the metrics, an example is a tree of one node."""
        splits = tf.range(tf.size(targets, tf.int64) + 1)
        return (
            tf.RaggedTensor.from_row_splits(targets, splits, validate=False),
            tf.RaggedTensor.from_row_splits(outputs, splits, validate=False),
        )

    def loss(self, given: Any) -> Any:
        return given or keras.losses.SparseCategoricalCrossentropy(dtype=self.dtype)

    def own_metrics(self) -> list[keras.metrics.Metric]:
        return [NodeAccuracy("accuracy"), MacroF1(len(self.labels.classes), name="macro_f1")]


class ScoreHead(OutputHead):
    """One score for each example, as the mean of a distribution over `score_bins` even steps.

    Labels are (examples,), and outputs (examples, bins). The loss, KL by default, compares the
    outputs with the true score shared between its two nearest bins.
    """

    monitors = ("pearson", "mse", "loss")

    def __init__(self, score_range: Sequence[float], recipe: Recipe, dtype: str) -> None:
        super().__init__(recipe, dtype)
        self.low, self.high = score_range

    def output_layer(self) -> keras.layers.Dense:
        return keras.layers.Dense(self.recipe.score_bins, dtype=self.dtype, name="output")

    def to_distribution(self, scores: tf.Tensor) -> tf.Tensor:
        """From (examples, 1) to (examples, bins). A score beyond the range goes to the end bin."""
        bins = self.recipe.score_bins
        places = tf.clip_by_value((scores - self.low) / (self.high - self.low), 0, 1) * (bins - 1)
        return tf.nn.relu(1 - tf.abs(places - tf.range(bins, dtype=scores.dtype)))

    def to_scores(self, distribution: tf.Tensor) -> tf.Tensor:
        """Undoes `to_distribution`."""
        low, high = (tf.constant(end, distribution.dtype) for end in (self.low, self.high))
        return tf.matmul(distribution, tf.linspace(low, high, self.recipe.score_bins)[:, None])

    def answers(self, outputs: Batch) -> tf.Tensor:
        return self.to_scores(outputs)[:, 0]

    def predictions(self, outputs: tf.Tensor) -> tf.Tensor:
        return self.answers(outputs)

    def encode(
        self, inputs: Any, labels: Batch, weights: Batch | None, class_weight: ClassWeight
    ) -> tuple[Batch, Batch | None]:
        if class_weight is not None:
            raise InputError("Scores have no classes, so leave `class_weight` out.")
        return tf.reshape(tf.cast(labels, self.dtype), [-1, 1]), weights

    def for_loss(
        self, inputs: Any, targets: Batch, weights: Batch | None, training: bool
    ) -> tuple[Batch, Batch | None]:
        return self.to_distribution(targets), weights

    def for_metrics(self, targets: Batch, outputs: Any) -> tuple[Batch, Batch]:
        return targets, self.to_scores(outputs)

    def loss(self, given: Any) -> Any:
        return given or keras.losses.KLDivergence(dtype=self.dtype)

    def own_metrics(self) -> list[keras.metrics.Metric]:
        return [Pearson(), keras.metrics.MeanSquaredError(name="mse")]
