"""Lets the arguments of a trace stand in for a cell's weights."""

from collections.abc import Sequence

import keras
import tensorflow as tf


class StandIns(keras.StatelessScope):
    """Holds for the present graph alone, and collects its losses and updates.

    A `tf.function` in a cell keeps its trace, so that must use the variables themselves.
    """

    def __init__(self, weights: Sequence[tuple[keras.Variable, tf.Tensor]]) -> None:
        super().__init__(weights, collect_losses=True)
        self._graph = tf.compat.v1.get_default_graph()

    def _applies(self) -> bool:
        return tf.compat.v1.get_default_graph() is self._graph

    def get_current_value(self, variable: keras.Variable) -> tf.Tensor | None:
        return super().get_current_value(variable) if self._applies() else None

    def add_update(self, update: tuple[keras.Variable, tf.Tensor]) -> None:
        variable, value = update
        if self._applies():
            super().add_update(update)
        else:
            variable.value.assign(value)
