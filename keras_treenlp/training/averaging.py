"""A running average of the weights, at a cost that does not grow with the vocabulary."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.training.optimizers import Gradient, read_rows, write_rows


class WeightAverage:
    """An exponential moving average of `weights` over about `steps` steps.

    A row that no gradient touches stays as it is, so its average can wait and make up for all
    missed steps at once. `clock` is the logarithm of the product of all decays so far, and each
    row remembers the clock at which it was last brought up to date.
    """

    def __init__(self, weights: Sequence[keras.Variable], steps: int) -> None:
        self.steps = steps
        self.weights = [weight.value for weight in weights]
        self.step = tf.Variable(0, dtype=tf.float64, trainable=False)
        self.clock = tf.Variable(0, dtype=tf.float64, trainable=False)
        self.averages = [tf.Variable(weight, trainable=False) for weight in self.weights]
        self.row_clocks = [
            tf.Variable(tf.zeros(weight.shape[:1], tf.float64), trainable=False)
            for weight in self.weights
        ]
        self.is_swapped_in = False

    @property
    def variables(self) -> list[tf.Variable]:
        """The whole state, for a checkpoint."""
        return [self.step, self.clock, *self.averages, *self.row_clocks]

    def restart(self) -> None:
        for counter in (self.step, self.clock, *self.row_clocks):
            counter.assign(tf.zeros(counter.shape, counter.dtype))
        for average, weight in zip(self.averages, self.weights, strict=True):
            average.assign(weight)
        self.is_swapped_in = False

    def before_step(self, gradients: Sequence[Gradient | None], all_rows: bool = False) -> None:
        """Brings the rows that are about to change up to date, and moves the clock on."""
        clock = self.clock.read_value()
        for index, gradient in enumerate(gradients):
            if gradient is not None:
                self._catch_up(index, None if all_rows else gradient, clock)
        # A short memory at first, so that the initial weights are soon forgotten.
        step = self.step.assign_add(1)
        decay = tf.minimum(step / (step + 9), self.steps / (self.steps + 1))
        self.clock.assign(clock + tf.math.log(decay))

    def _catch_up(self, index: int, rows: Gradient | None, clock: tf.Tensor) -> None:
        weight = read_rows(self.weights[index], rows)
        last = read_rows(self.row_clocks[index], rows)
        kept = tf.cast(tf.exp(clock - last), weight.dtype)
        if weight.shape.rank:
            kept = tf.reshape(kept, [-1, *[1] * (weight.shape.rank - 1)])
        average = read_rows(self.averages[index], rows)
        write_rows(self.averages[index], rows, weight + kept * (average - weight))
        write_rows(self.row_clocks[index], rows, tf.fill(tf.shape(last), clock))

    def swap(self, averages_in: bool) -> None:
        """Puts the averages, or the weights being trained, into the model."""
        if averages_in == self.is_swapped_in:
            return
        for index, (weight, average) in enumerate(zip(self.weights, self.averages, strict=True)):
            if averages_in:
                self._catch_up(index, None, self.clock.read_value())
            held = weight.read_value()
            weight.assign(average)
            average.assign(held)
        self.is_swapped_in = averages_in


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
