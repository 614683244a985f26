"""The one learning-rate schedule that Keras lacks."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("keras_treenlp")
class InverseTimeDecay(keras.optimizers.schedules.LearningRateSchedule):
    """`rate = initial_rate * decay_start / max(step, decay_start)`: constant, then like 1/step."""

    def __init__(self, initial_rate: float, decay_start: int) -> None:
        if decay_start < 1:
            raise ValueError(f"`decay_start` must be at least 1. Received: {decay_start}")
        self.initial_rate = initial_rate
        self.decay_start = decay_start

    def __call__(self, step: Any) -> tf.Tensor:
        later = tf.maximum(tf.cast(step, tf.float32), self.decay_start)
        return self.initial_rate * self.decay_start / later

    def get_config(self) -> dict[str, Any]:
        return {"initial_rate": self.initial_rate, "decay_start": self.decay_start}
