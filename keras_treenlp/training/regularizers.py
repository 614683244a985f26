"""Penalties on activations and weights."""

from collections.abc import Iterable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.training.recipe import Recipe
from keras_treenlp.weight_groups import TENSOR, WORDS, group_of

_MEANS = 1e-6, 1 - 1e-6  # Beyond these, a logarithm would be infinite.


@keras.saving.register_keras_serializable("keras_treenlp")
class KLSparsity(keras.regularizers.Regularizer):
    """`weight * sum over units of KL(target || mean |activation|)`, as in sparse autoencoders.

    The absolute value makes it serve tanh units as well as sigmoid ones. Call it on
    `(nodes, units)` activations and pass the result to `add_loss`.
    """

    def __init__(self, weight: float = 0.1, target: float = 0.05) -> None:
        if not 0 < target < 1:
            raise ValueError(f"`target` must lie between 0 and 1. Received: target={target}")
        self.weight = weight
        self.target = target

    def __call__(self, activations: tf.Tensor) -> tf.Tensor:
        mean = tf.clip_by_value(tf.reduce_mean(tf.abs(activations), axis=0), *_MEANS)
        on = self.target * tf.math.log(self.target / mean)
        off = (1 - self.target) * tf.math.log((1 - self.target) / (1 - mean))
        return self.weight * tf.reduce_sum(on + off)

    def with_slopes(self, means: np.ndarray) -> tuple[float, np.ndarray]:
        """The penalty and its gradient, from each unit's mean absolute activation."""
        mean, target = means.astype(float).clip(*_MEANS), self.target
        on, off = target / mean, (1 - target) / (1 - mean)
        penalty = np.sum(target * np.log(on) + (1 - target) * np.log(off))
        return self.weight * float(penalty), self.weight * (off - on) * (mean == means)

    def get_config(self) -> dict[str, Any]:
        return {"weight": self.weight, "target": self.target}


def penalize_matrices(weights: Iterable[keras.Variable], recipe: Recipe) -> None:
    """Gives the recipe's L1 and L2 to all but biases, word tables and weights that have one."""
    for weight in weights:
        if weight.ndim < 2 or group_of(weight) == WORDS or weight.regularizer is not None:
            continue
        l2 = recipe.tensor_l2 if group_of(weight) == TENSOR else recipe.l2
        if recipe.l1 or l2:
            weight.regularizer = keras.regularizers.L1L2(recipe.l1, l2)
