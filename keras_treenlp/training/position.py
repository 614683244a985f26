"""Where a `fit` stands, for the steps and the data, which Keras does not tell."""

from dataclasses import dataclass
from typing import Any

import keras


@dataclass
class Position:
    """The batch that comes next.

    Attributes:
        epoch: Counted from 0. A callback such as `BackupAndRestore` can change the first one,
            so it is known only once an epoch has begun.
        step: Counted from 0 within the epoch.
        steps: Those of an epoch; None if it ends with its data.
    """

    epoch: int = 0
    step: int = 0
    steps: int | None = None


class TrackPosition(keras.callbacks.Callback):
    """Keeps `position` up to date while `fit` runs."""

    def __init__(self, position: Position, steps: int | None) -> None:
        super().__init__()
        self.position = position
        position.epoch, position.step, position.steps = 0, 0, steps

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.position.epoch = epoch

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.position.step = batch
