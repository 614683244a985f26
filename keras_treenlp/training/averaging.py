"""A running average of the weights, at a cost that does not grow with the vocabulary."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.training.optimizers import Gradient, read_rows, write_rows


class WeightAverage:
    """An exponential moving average of `weights` over about `steps` steps.

    A row that no gradient touches stays as it is, so its average can wait and make up for all
    missed steps at once. `clock` is the logarithm of the product of all decays so far, and each
    row remembers the clock at which it was last brought up to date.

    While the averages are swapped into the model, `averages` holds the weights being trained.
    """

    def __init__(self, weights: Sequence[keras.Variable], steps: int) -> None:
        self.steps = steps
        self.weights = list(weights)
        self.step, self.clock = _zeros(()), _zeros(())
        self.averages = [_zeros(weight.shape, weight.dtype) for weight in weights]
        self.row_clocks = [_zeros(weight.shape[:1]) for weight in weights]
        self.restart()

    @property
    def variables(self) -> list[keras.Variable]:
        """The whole state, up to date for a checkpoint."""
        self._keep_edits()
        return [self.step, self.clock, *self.averages, *self.row_clocks]

    def restart(self) -> None:
        for counter in (self.step, self.clock, *self.row_clocks):
            counter.assign(np.zeros(counter.shape))
        for average, weight in zip(self.averages, self.weights, strict=True):
            average.assign(weight.numpy())
        self.resume(is_swapped_in=False)

    def resume(self, is_swapped_in: bool) -> None:
        """Takes the weights and `variables` as they stand, as after reading a checkpoint."""
        self.is_swapped_in = is_swapped_in
        self._shown: list[np.ndarray] = []

    def before_step(self, gradients: Sequence[Gradient | None], all_rows: bool = False) -> None:
        """Brings the rows that are about to change up to date, and moves the clock on."""
        clock = self.clock.value.read_value()
        for index, gradient in enumerate(gradients):
            if gradient is not None:
                self._catch_up(index, None if all_rows else gradient, clock)
        decay = tf.minimum(*self.decays(self.step.value.assign_add(1)))
        self.clock.value.assign(clock + tf.math.log(decay))

    def decays(self, step: Any) -> tuple[Any, float]:
        """The lower counts: a short memory at first soon forgets the initial weights."""
        return step / (step + 9), self.steps / (self.steps + 1)

    def _catch_up(self, index: int, rows: Gradient | None, clock: tf.Tensor) -> None:
        weight = read_rows(self.weights[index].value, rows)
        last = read_rows(self.row_clocks[index].value, rows)
        kept = tf.cast(tf.exp(clock - last), weight.dtype)
        if weight.shape.rank:
            kept = tf.reshape(kept, [-1, *[1] * (weight.shape.rank - 1)])
        average = read_rows(self.averages[index].value, rows)
        write_rows(self.averages[index].value, rows, weight + kept * (average - weight))
        write_rows(self.row_clocks[index].value, rows, tf.fill(tf.shape(last), clock))

    def swap(self, averages_in: bool) -> None:
        """Puts the averages, or the weights being trained, into the model."""
        if averages_in == self.is_swapped_in:
            return
        self._keep_edits()
        shown = []
        for index, (weight, average) in enumerate(zip(self.weights, self.averages, strict=True)):
            if averages_in:
                self._catch_up(index, None, self.clock.value.read_value())
            # Through NumPy, as a variable that is assigned another's value shares its memory.
            shown.append(average.numpy())
            average.assign(weight.numpy())
            weight.assign(shown[-1])
        self.is_swapped_in, self._shown = averages_in, shown if averages_in else []

    def _keep_edits(self) -> None:
        """An entry that a callback has changed in the averages is trained on from its new value."""
        for index, shown in enumerate(self._shown):
            now, trained = self.weights[index].numpy(), self.averages[index]
            if (is_edited := now != shown).any():
                trained.assign(np.where(is_edited, now, trained.numpy()))
                self._shown[index] = now


def _zeros(shape: Sequence[int], dtype: str = "float64") -> keras.Variable:
    return keras.Variable("zeros", shape, dtype, trainable=False, autocast=False, name="average")


class UseAverage(keras.callbacks.Callback):
    """Shows the averaged weights to validation, to later callbacks, and to whatever follows."""

    def __init__(self, average: WeightAverage) -> None:
        super().__init__()
        self.average = average

    def on_train_begin(self, logs: Any = None) -> None:
        self.average.restart()

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.average.swap(averages_in=False)

    def on_test_begin(self, logs: Any = None) -> None:
        self.average.swap(averages_in=True)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.average.swap(averages_in=True)
