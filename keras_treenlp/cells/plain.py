"""What the cells without gates share."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.cells.cell import Cell, Shape, State
from keras_treenlp.cells.parts import add_category_bias

INITIALIZERS = ("identity", "glorot")
_RECTIFIERS = ("relu", "relu6", "leaky_relu")


class PlainCell(Cell):
    """Base of the cells whose parent is `f([left; right] @ kernel + bias + ...)`.

    A leaf is `f(x)`, or `f(x @ leaf_kernel)` if word vectors are not `units` wide.

    Args:
        units: Width of a phrase vector.
        activation: `f`, by its Keras name or as a function.
        initializer: "glorot", or "identity" for a kernel near `[I/2; I/2]`, with which a phrase
            starts as the mean of its children. Both are four times wider for sigmoid units,
            whose slope is a quarter of tanh's.
        init_scale: Multiplies the random part of the kernel.
        activate_leaves: False leaves `f` out at the leaves.
    """

    def __init__(
        self,
        units: int,
        activation: str | Callable[[tf.Tensor], tf.Tensor] = "tanh",
        initializer: str = "identity",
        init_scale: float = 1.0,
        activate_leaves: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, **kwargs)
        if initializer not in INITIALIZERS:
            raise ValueError(
                f"`initializer` must be one of {INITIALIZERS}. Received: initializer={initializer}"
            )
        self.activation = keras.activations.get(activation)
        self.initializer = initializer
        self.init_scale = init_scale
        self.activate_leaves = activate_leaves

    def build(self, input_shape: Shape) -> None:
        self.leaf_kernel = None
        if input_shape[-1] != self.units:
            self.leaf_kernel = self.add_weight(
                name="leaf_kernel", shape=(input_shape[-1], self.units), initializer=self.glorot
            )
        self.kernel = self.add_weight(
            name="kernel", shape=(2 * self.units, self.units), initializer=self.initial_kernel
        )
        # A rectifier that starts below zero gets no gradient.
        bias = 0.01 if self._activation_name in _RECTIFIERS else 0.0
        self.bias = self.add_weight(
            name="bias", shape=(self.units,), initializer=keras.initializers.Constant(bias)
        )
        self.category_bias = add_category_bias(self, self.units)

    @property
    def _activation_name(self) -> str:
        return getattr(self.activation, "__name__", "")

    @property
    def _gain(self) -> float:
        return 4.0 if self._activation_name == "sigmoid" else 1.0

    def glorot(self, shape: Shape, dtype: Any = None) -> tf.Tensor:
        """An initializer: Glorot's uniform range, widened to suit the activation."""
        return self._gain * self.init_scale * keras.initializers.GlorotUniform()(shape, dtype)

    def initial_kernel(self, shape: Shape, dtype: Any = None) -> tf.Tensor:
        """An initializer for a (2 * units, units) composition matrix."""
        noise = self.glorot(shape, dtype)
        if self.initializer == "glorot":
            return noise
        mean_of_children = tf.tile(tf.eye(self.units, dtype=dtype), [2, 1]) / 2
        return self._gain * mean_of_children + noise / 10

    def leaf(self, inputs: tf.Tensor) -> State:
        if self.leaf_kernel is not None:
            inputs = tf.matmul(inputs, self.leaf_kernel)
        return (self.activation(inputs) if self.activate_leaves else inputs,)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "activation": keras.activations.serialize(self.activation),
            "initializer": self.initializer,
            "init_scale": self.init_scale,
            "activate_leaves": self.activate_leaves,
        }
