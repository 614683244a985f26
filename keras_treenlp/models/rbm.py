"""Restricted Boltzmann machines, and their greedy stacking."""

from collections.abc import Sequence
from typing import Any, Literal

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.cells.cell import Shape
from keras_treenlp.errors import InputError

Visible = Literal["binary", "gaussian"]


@keras.saving.register_keras_serializable("keras_treenlp")
class RBM(keras.Model):
    """A restricted Boltzmann machine with binary hidden units, trained by contrastive divergence.

    The energy is `E(v, h) = U(v) - (v @ kernel + hidden_bias) . h`. For binary visible units,
    `U(v) = -v . visible_bias`, and for Gaussian ones, `U(v) = |v - visible_bias|^2 / 2`.

    It takes `[row, feature]` without labels, and predicts `[row, unit]`: the chance that each
    hidden unit is on. The `loss` that it reports is the mean squared error of a reconstruction.

    Args:
        units: The number of hidden units.
        visible: "binary" for values from 0 to 1, or "gaussian" for values of variance about 1.
        gibbs_steps: The k of CD-k. With more steps, the gradient nears that of the likelihood.

    Example:
        rbm = tn.RBM(16, "gaussian")
        rbm.compile("adam")
        rbm.fit(rows, epochs=5)
    """

    def __init__(
        self, units: int, visible: Visible = "binary", gibbs_steps: int = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if visible not in ("binary", "gaussian"):
            raise InputError(f'`visible` must be "binary" or "gaussian". Received: {visible=}')
        if units < 1 or gibbs_steps < 1:
            raise InputError(
                f"`units` and `gibbs_steps` must be at least 1. Received: {units=}, {gibbs_steps=}"
            )
        self.units = units
        self.visible = visible
        self.gibbs_steps = gibbs_steps
        self.seed_generator = keras.random.SeedGenerator()

    def build(self, input_shape: Shape) -> None:
        if len(input_shape) != 2:
            raise InputError(f"An RBM takes [row, feature]. Received: shape={tuple(input_shape)}")
        width, small = input_shape[1], keras.initializers.RandomNormal(stddev=0.01)
        self.kernel = self.add_weight((width, self.units), small, name="kernel")
        self.hidden_bias = self.add_weight((self.units,), "zeros", name="hidden_bias")
        self.visible_bias = self.add_weight((width,), "zeros", name="visible_bias")

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return tf.sigmoid(self._hidden_logits(self._as_floats(inputs)))

    def free_energy(self, rows: Any) -> tf.Tensor:
        """Gives `-log p(v)` of each row, up to a constant that is the same for all rows."""
        rows = self._as_floats(rows)
        if self.visible == "binary":
            own = -tf.reduce_sum(rows * self.visible_bias, axis=1)
        else:
            own = tf.reduce_sum(tf.square(rows - self.visible_bias), axis=1) / 2
        return own - tf.reduce_sum(tf.nn.softplus(self._hidden_logits(rows)), axis=1)

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None,
        training: bool = True,
    ) -> tf.Tensor:  # fmt: skip
        """Its gradient is that of contrastive divergence, and its value the reconstruction error.

        The gap in free energy, which gives the gradient, says nothing about how training goes.
        """
        if y is not None or sample_weight is not None:
            raise InputError("An RBM learns from rows alone, so leave out labels and weights.")
        rows = self._as_floats(x)
        tf.debugging.assert_equal(self._suits(rows), True, _UNSUITED[self.visible])
        means, dreamt = self._gibbs_step(rows)
        error = tf.reduce_mean(tf.square(rows - means))
        for _ in range(self.gibbs_steps - 1):
            _, dreamt = self._gibbs_step(dreamt)
        gap = tf.reduce_mean(self.free_energy(rows) - self.free_energy(tf.stop_gradient(dreamt)))
        return tf.stop_gradient(error) + (gap - tf.stop_gradient(gap))

    def as_dense(self, activation: str = "sigmoid") -> keras.layers.Dense:
        """A new layer with its weights. With sigmoid, it computes the same as this model."""
        if not self.built:
            raise InputError("This RBM has no weights yet. Call `fit` first.")
        layer = keras.layers.Dense(self.units, activation, dtype=self.dtype_policy)
        layer.build((None, self.kernel.shape[0]))
        layer.set_weights([self.kernel.numpy(), self.hidden_bias.numpy()])
        return layer

    def get_config(self) -> dict[str, Any]:
        own = {"units": self.units, "visible": self.visible, "gibbs_steps": self.gibbs_steps}
        return super().get_config() | own

    def _as_floats(self, rows: Any) -> tf.Tensor:
        return tf.cast(rows, self.compute_dtype)

    def _suits(self, rows: tf.Tensor) -> tf.Tensor:
        if self.visible == "binary":
            return tf.reduce_all((rows >= 0) & (rows <= 1))
        return tf.reduce_all(tf.math.is_finite(rows))

    def _hidden_logits(self, rows: tf.Tensor) -> tf.Tensor:
        return tf.matmul(rows, self.kernel) + self.hidden_bias

    def _gibbs_step(self, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Draws the hidden units. Gives the means of the visible ones then, and a draw of them."""
        hidden = self._toss(tf.sigmoid(self._hidden_logits(rows)))
        totals = tf.matmul(hidden, self.kernel, transpose_b=True) + self.visible_bias
        if self.visible == "binary":
            means = tf.sigmoid(totals)
            return means, self._toss(means)
        noise = keras.random.normal(tf.shape(totals), dtype=totals.dtype, seed=self.seed_generator)
        return totals, totals + noise

    def _toss(self, chances: tf.Tensor) -> tf.Tensor:
        shape, dtype = tf.shape(chances), chances.dtype
        draws = keras.random.uniform(shape, dtype=dtype, seed=self.seed_generator)
        return tf.cast(draws < chances, dtype)


_UNSUITED = {
    "binary": 'A binary RBM takes values from 0 to 1. For others, use visible="gaussian".',
    "gaussian": "An RBM takes no NaN or infinity. Fill in or drop those rows.",
}


def stack_rbms(
    rows: np.ndarray,
    units: Sequence[int],
    visible: Visible = "binary",
    *,
    activation: str = "sigmoid",
    learning_rate: float = 0.003,
    **fit_options: Any,
) -> keras.Sequential:
    """Trains one RBM after another, each on what the one below predicts (Hinton et al. 2006).

    Args:
        rows: An array `[row, feature]`.
        units: The width of each layer, from the bottom.
        visible: That of the first RBM. The others are binary.
        activation: That of the layers that it gives. The RBMs themselves are not affected.
        learning_rate: That of Adam.
        **fit_options: For the `fit` of each RBM, such as `epochs` and `batch_size`.

    Returns:
        Their weights as `Dense` layers. Add an output layer, and train the whole with labels.
    """
    if fit_options.get("validation_data") is not None:
        raise InputError("Each RBM reads other rows, so pass `validation_split`, not the data.")
    if np.ndim(units) != 1 or not len(units):
        raise InputError(f"`units` needs a width for each layer, such as [64]. Received: {units=}")
    rows, rbm = np.asarray(rows), None
    network = keras.Sequential([keras.Input(rows.shape[1:])])
    for width in units:
        if rbm is not None:  # Each level learns from what the one below gives.
            rows, visible = rbm(rows), "binary"
        rbm = RBM(width, visible)
        rbm.compile(keras.optimizers.Adam(learning_rate))
        rbm.fit(rows, **fit_options)
        network.add(rbm.as_dense(activation))
    return network
