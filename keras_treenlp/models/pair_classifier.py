"""How one sentence bears on another, as in entailment."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.errors import InputError
from keras_treenlp.layers import TreeEmbedding, TreeEncoder
from keras_treenlp.models.base import Inputs
from keras_treenlp.models.class_labels import ClassLabels
from keras_treenlp.models.pair import PairModel
from keras_treenlp.training.metrics import MacroF1, NodeAccuracy, OverNodes, TreeMetric


@keras.saving.register_keras_serializable("keras_treenlp")
class PairClassifier(PairModel):
    """Gives an ordered pair of trees a class. Make one with `from_pairs`.

    The features are `[a * b; |a - b|; a - b]`: the last tells "a entails b" from "b entails a".
    Predictions are `[pair, class]`.
    """

    monitors = ("accuracy", "macro_f1", "loss")

    def __init__(
        self,
        embedding: TreeEmbedding,
        encoder: TreeEncoder,
        label_counts: Mapping[str, int],
        **kwargs: Any,
    ) -> None:
        super().__init__(embedding, encoder, **kwargs)
        self.labels = ClassLabels(dict(label_counts))
        self.build_head(self.labels.output_layer(self.recipe.output_bias_from_labels))

    @property
    def classes(self) -> list[str]:
        """The label of each column of the predictions."""
        return list(self.labels.classes)

    @classmethod
    def describe_labels(cls, labels: list[Any]) -> dict[str, Any]:
        return {"label_counts": Counter(_require_classes(labels))}

    def label_tensor(self, labels: Sequence[Any]) -> tf.Tensor:
        self.labels.check_known(_require_classes(labels))
        return tf.constant([self.labels.ids[label] for label in labels])

    def pair_features(self, first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
        difference = first - second
        return tf.concat([first * second, tf.abs(difference), difference], axis=1)

    def encode_targets(
        self, inputs: Inputs, labels: tf.Tensor, sample_weight: Any, class_weight: Any
    ) -> tuple[Inputs, tf.Tensor, Any]:
        ids = self.labels.encode(labels)
        if class_weight is not None:
            by_class = tf.constant(self.labels.weights(class_weight), self.variable_dtype)
            given = 1 if sample_weight is None else tf.cast(sample_weight, self.variable_dtype)
            sample_weight = given * tf.gather(by_class, ids)
        return inputs, ids, sample_weight

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        # To the metrics, a pair is a tree of one node.
        splits = tf.range(tf.size(y, tf.int64) + 1)
        y, y_pred = (
            tf.RaggedTensor.from_row_splits(v, splits, validate=False) for v in (y, y_pred)
        )
        return super().compute_metrics(x, y, y_pred, sample_weight)

    def adapt_loss(self, loss: Any) -> Any:
        return loss or keras.losses.SparseCategoricalCrossentropy(dtype=self.variable_dtype)

    def adapt_metrics(self, metrics: Sequence[Any], weighted: bool) -> list[TreeMetric]:
        own = [NodeAccuracy("accuracy"), MacroF1(len(self.classes), name="macro_f1")]
        given = [m if isinstance(m, TreeMetric) else OverNodes(m) for m in metrics]
        return list({m.name: m for m in (given if weighted else own + given)}.values())

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "label_counts": [*map(list, self.labels.counts.items())]}


def _require_classes(labels: Sequence[Any]) -> Sequence[str]:
    for label in labels:
        if not isinstance(label, str) or not label:
            raise InputError(
                'A class must be a string: read the pairs with target="class", or use '
                f"`tn.PairScorer` for scores. Received: {label!r}"
            )
    return labels
