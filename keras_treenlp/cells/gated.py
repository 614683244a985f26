"""What the LSTM cells share."""

from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.cells.cell import Cell, Shape, State


class GatedCell(Cell):
    """Base of the cells whose state is `(h, c)`: an output and a memory.

    Args:
        units: Width of `h` and of `c`.
        forget_bias: Initial bias of the forget gates. Above 0, memories start out kept.
        init_scale: Multiplies Glorot's range for the kernels.
    """

    def __init__(
        self, units: int, forget_bias: float = 1.0, init_scale: float = 1.0, **kwargs: Any
    ) -> None:
        super().__init__(units, **kwargs)
        self.forget_bias = forget_bias
        self.init_scale = init_scale

    def glorot(self, shape: Shape, dtype: Any = None) -> tf.Tensor:
        """An initializer: Glorot's uniform range times `init_scale`."""
        return self.init_scale * keras.initializers.GlorotUniform()(shape, dtype)

    @staticmethod
    def gate(o: tf.Tensor, i: tf.Tensor, u: tf.Tensor, kept: tf.Tensor | None = None) -> State:
        """`c = sigmoid(i) * tanh(u) + kept` and `h = sigmoid(o) * tanh(c)`."""
        memory = tf.sigmoid(i) * tf.tanh(u)
        if kept is not None:
            memory += kept
        return tf.sigmoid(o) * tf.tanh(memory), memory

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "forget_bias": self.forget_bias,
            "init_scale": self.init_scale,
        }
