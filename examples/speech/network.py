"""The network that scores the HMMs' states in place of the Gaussian mixtures."""

import math
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf
from hmm import GmmHmm, per_recording
from recordings import CEPSTRA, Recording
from scipy.special import log_softmax

import keras_treenlp as tn

WINDOW = np.arange(-4, 5, 2)
"""The frames that it sees, counted from the one whose state it predicts."""
UNITS = (128, 128)
SHIFT = 0.3
BATCH_SIZE, LEARNING_RATE = 256, 0.003


class RandomShift(keras.layers.Layer):
    """In training, moves the cepstra of a whole window alike, as another voice would."""

    def __init__(self) -> None:
        super().__init__()
        self.seed_generator = keras.random.SeedGenerator()

    def call(self, rows: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not training:
            return rows
        shape = tf.shape(rows)[0], CEPSTRA
        shifts = keras.random.normal(shape, stddev=SHIFT, seed=self.seed_generator)
        per_frame = tf.pad(shifts, [[0, 0], [0, 2 * CEPSTRA]])  # The slopes stay as they are.
        return rows + tf.tile(per_frame, [1, len(WINDOW)])


class StateNetwork:
    """Learns the state to which `gmm_hmm` has aligned each frame of its training recordings.

    With `rbm_epochs`, its hidden layers start as a stack of RBMs, and else at random.
    """

    def __init__(
        self,
        recordings: Sequence[Recording],
        gmm_hmm: GmmHmm,
        seed: int,
        epochs: int,
        rbm_epochs: int = 0,
    ) -> None:
        keras.utils.set_random_seed(seed)
        rows, states = windows(recordings), gmm_hmm.alignment
        counts = np.bincount(states, minlength=gmm_hmm.num_states) + 1
        self.log_priors = np.log(counts / counts.sum())
        options = {"batch_size": BATCH_SIZE, "verbose": 0}
        if rbm_epochs:
            of_rbms = {"activation": "relu", "learning_rate": LEARNING_RATE, "epochs": rbm_epochs}
            hidden = tn.stack_rbms(rows, UNITS, "gaussian", **of_rbms, **options).layers
        else:
            hidden = [keras.layers.Dense(units, "relu") for units in UNITS]
        self.model = keras.Sequential(
            [RandomShift(), *hidden, keras.layers.Dense(gmm_hmm.num_states)]
        )
        steps = epochs * math.ceil(len(rows) / BATCH_SIZE)
        self.model.compile(
            keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(LEARNING_RATE, steps)),
            keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        )
        self.model.fit(rows, states, epochs=epochs, **options)

    def scores(self, recordings: Sequence[Recording]) -> list[np.ndarray]:
        """`log p(state | frames) - log p(state)`, as (time, state) for each recording.

        By Bayes's rule that is `log p(frames | state)`, but for a term that all states share.
        """
        logits = self.model(windows(recordings)).numpy()
        return per_recording(log_softmax(logits, axis=1) - self.log_priors, recordings)


def windows(recordings: Sequence[Recording]) -> np.ndarray:
    """A row per frame. Beyond a recording's ends, its first or last frame is repeated."""
    rows = []
    for each in recordings:
        times = np.arange(len(each.frames))[:, None] + WINDOW
        rows.append(each.frames.take(times, axis=0, mode="clip").reshape(len(times), -1))
    return np.concatenate(rows, dtype="float32")
