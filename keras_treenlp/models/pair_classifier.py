"""How one sentence bears on another, as in entailment."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.errors import InputError
from keras_treenlp.layers import TreeEmbedding, TreeEncoder
from keras_treenlp.models.class_labels import ClassLabels
from keras_treenlp.models.heads import ExampleClassHead
from keras_treenlp.models.pair import PairModel


@keras.saving.register_keras_serializable("keras_treenlp")
class PairClassifier(PairModel):
    """Gives an ordered pair of trees a class. Make one with `from_pairs`.

    The features are `[a * b; |a - b|; a - b]`: the last tells "a entails b" from "b entails a".
    Predictions are `[pair, class]`.
    """

    labels: ClassLabels
    monitors = ExampleClassHead.monitors

    def __init__(
        self,
        embedding: TreeEmbedding,
        encoder: TreeEncoder,
        label_counts: Mapping[str, int],
        **kwargs: Any,
    ) -> None:
        super().__init__(embedding, encoder, **kwargs)
        self.labels = ClassLabels(dict(label_counts))
        self.build_head(ExampleClassHead(self.labels, self.recipe, self.variable_dtype))

    @classmethod
    def describe_labels(cls, labels: list[Any]) -> dict[str, Any]:
        return {"label_counts": Counter(_require_classes(labels))}

    def label_tensor(self, labels: Sequence[Any]) -> tf.Tensor:
        self.labels.check_known(_require_classes(labels))
        return tf.constant([self.labels.ids[label] for label in labels])

    def pair_features(self, first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
        difference = first - second
        return tf.concat([first * second, tf.abs(difference), difference], axis=1)


def _require_classes(labels: Sequence[Any]) -> Sequence[str]:
    for label in labels:
        if not isinstance(label, str) or not label:
            raise InputError(
                'A class must be a string: read the pairs with target="class", or use '
                f"`tn.PairScorer` for scores. Received: {label!r}"
            )
    return labels
