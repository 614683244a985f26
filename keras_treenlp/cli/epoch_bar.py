"""A progress bar for `fit`, on standard error."""

import time
from typing import Any

import keras
from rich import progress

from keras_treenlp.cli.console import messages

_SECONDS_BETWEEN_DRAWS = 0.25


class EpochBar(keras.callbacks.Callback):
    """Draws from the training thread, a few times a second. Most steps only read the clock."""

    def __init__(self) -> None:
        super().__init__()
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.fields[note]}"),
            progress.TimeRemainingColumn(),
            console=messages,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("", note="")
        self._next_draw = 0.0

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        title = f"Epoch {epoch + 1}/{self.params['epochs']}"
        self._bar.reset(self._task, total=self.params["steps"], description=title, note="")
        self._bar.start()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if (now := time.monotonic()) >= self._next_draw:
            self._next_draw = now + _SECONDS_BETWEEN_DRAWS
            note = f"loss {logs['loss']:.3f}"
            self._bar.update(self._task, completed=batch + 1, note=note, refresh=True)

    def on_test_begin(self, logs: Any = None) -> None:
        self._bar.update(self._task, completed=self.params["steps"], note="dev", refresh=True)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.close()

    def close(self) -> None:
        """Takes the bar away, and gives the cursor back."""
        if self._bar.live.is_started:
            self._bar.stop()
