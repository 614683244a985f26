"""How related two sentences are, as in Tai et al. (2015)."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.errors import InputError
from keras_treenlp.layers import TreeEmbedding, TreeEncoder
from keras_treenlp.models.heads import ScoreHead
from keras_treenlp.models.pair import PairModel


@keras.saving.register_keras_serializable("keras_treenlp")
class PairScorer(PairModel):
    """Gives two trees a score, whichever comes first. Make one with `from_pairs`.

    The features are `[a * b; |a - b|]`. Calling the model gives a distribution over `score_bins`
    evenly spaced scores, and the loss (KL by default) compares it with the true score shared
    between its two nearest bins. `predict` and the metrics use the distribution's mean.

    Attributes:
        score_range: The lowest and the highest score in training.
    """

    head: ScoreHead
    predictor_kind = "pairs"
    monitors = ScoreHead.monitors

    def __init__(
        self,
        embedding: TreeEmbedding,
        encoder: TreeEncoder,
        score_range: Sequence[float],
        **kwargs: Any,
    ) -> None:
        super().__init__(embedding, encoder, **kwargs)
        self.score_range = tuple(score_range)
        self.build_head(ScoreHead(self.score_range, self.recipe, self.variable_dtype))

    @classmethod
    def describe_labels(cls, labels: list[Any]) -> dict[str, Any]:
        if len(scores := set(_require_scores(labels))) < 2:
            raise InputError("The training pairs need at least two different scores.")
        return {"score_range": (min(scores), max(scores))}

    def label_tensor(self, labels: Sequence[Any]) -> tf.Tensor:
        return tf.constant(_require_scores(labels), self.variable_dtype)

    def pair_features(self, first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
        return tf.concat([first * second, tf.abs(first - second)], axis=1)

    def to_distribution(self, scores: tf.Tensor) -> tf.Tensor:
        """From (pairs, 1) to (pairs, bins)."""
        return self.head.to_distribution(scores)

    def to_scores(self, distribution: tf.Tensor) -> tf.Tensor:
        """Undoes `to_distribution`."""
        return self.head.to_scores(distribution)

    def predict_step(self, data: Any) -> tf.Tensor:
        return self.head.predictions(super().predict_step(data))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "score_range": list(self.score_range)}


def _require_scores(labels: Sequence[Any]) -> list[float]:
    for label in labels:
        if not isinstance(label, numbers.Real) or not math.isfinite(label):
            raise InputError(
                'A score must be a number: read the pairs with target="score", or use '
                f"`tn.PairClassifier` for classes. Received: {label!r}"
            )
    return list(map(float, labels))
