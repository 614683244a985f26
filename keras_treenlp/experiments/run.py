"""Trains any task's model into a file: keeps its best epoch, and resumes after a kill."""

import dataclasses
import math
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.experiments.fingerprint import Identity, changes
from keras_treenlp.experiments.resume import RunFolder
from keras_treenlp.models.base import TaskModel
from keras_treenlp.training.callbacks import DivergenceWarning
from keras_treenlp.training.from_recipe import make_callbacks, monitor_mode
from keras_treenlp.training.outcome import Outcome

# What EarlyStopping and ReduceLROnPlateau carry from epoch to epoch.
_COUNTERS = ("best", "wait", "cooldown_counter")


def train_to_file(
    model: TaskModel,
    train: Sequence[Any],
    dev: Sequence[Any],
    folder: RunFolder,
    identity: Identity,
    *,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    should_stop: Callable[[], bool] = lambda: False,
    on_epoch: Callable[[Outcome], None] = lambda outcome: None,
    tell: Callable[[str], None] = print,
) -> Outcome:
    """Compiles and fits a new model by its recipe, and writes its best epoch to `folder.out`.

    The state to resume from stays until the caller has recorded the outcome and discards it.

    Args:
        identity: An earlier run is resumed only if it had the same.
        should_stop: Asked after each step.
        on_epoch: Called once an epoch is safely on disk.
        tell: Gets a sentence if there is an earlier run.
    """
    model.compile()
    model.optimizer.build(model.trainable_variables)
    shapes = [list(variable.shape) for variable in (*model.variables, *model.optimizer.variables)]
    identity = {**identity, "model": shapes}
    notes = _notes_to_resume_from(folder, identity, tell)
    schedule = make_callbacks(model.recipe, model.optimizer, has_dev=True)
    for callback in schedule:
        if isinstance(callback, keras.callbacks.EarlyStopping):
            callback.restore_best_weights = False  # They are on disk, so spare the copy.
    outcome = Outcome(**notes["outcome"]) if notes else Outcome(model.recipe.monitor)
    done = outcome.resumed_after = len(outcome.history)
    keeper = _Keeper(outcome, folder, identity, notes, schedule, should_stop, on_epoch)
    try:
        model.fit(
            train,
            validation_data=dev,
            initial_epoch=done,
            epochs=done if outcome.ending else model.recipe.epochs,
            callbacks=[*schedule, *callbacks, keeper],
            verbose=0,
        )
    except _Stopped:
        outcome.ending = "interrupted"
        if not outcome.saved and not folder.out.exists():
            if model.average is not None:
                model.average.swap(averages_in=True)
            if _are_finite(model.weights):
                folder.save_model(model)
                outcome.saved = True
    return outcome


def _notes_to_resume_from(
    folder: RunFolder, identity: Identity, tell: Callable[[str], None]
) -> dict[str, Any] | None:
    if not folder.has_state():
        return None
    notes = folder.read_notes()
    if notes is None:
        reason = "its state is damaged"
    elif changed := changes(notes["identity"], identity):
        reason = f"its {changed} changed"
    elif notes["model_stamp"] not in (None, folder.model_stamp()):
        reason = f"its best epoch is no longer in {folder.out}"
    else:
        tell(f"Resuming after epoch {len(notes['outcome']['history'])}.")
        return notes
    tell(f"Starting afresh: an earlier run did not finish, but {reason}.")
    return None


def _are_finite(variables: Iterable[keras.Variable]) -> bool:
    floats = (variable.value for variable in variables if "float" in variable.dtype)
    return all(tf.reduce_all(tf.math.is_finite(values)) for values in floats)


class _Stopped(Exception):
    """Leaves `fit` at once. With `stop_training`, Keras would score and log half an epoch."""


class _Keeper(keras.callbacks.Callback):
    """Must come last, so that the state it writes is what the next epoch starts from."""

    def __init__(
        self,
        outcome: Outcome,
        folder: RunFolder,
        identity: Identity,
        resumed_notes: dict[str, Any] | None,
        schedule: Sequence[keras.callbacks.Callback],
        should_stop: Callable[[], bool],
        on_epoch: Callable[[Outcome], None],
    ) -> None:
        super().__init__()
        self.outcome = outcome
        self.folder = folder
        self.identity = identity
        self.resumed_notes = resumed_notes
        self.schedule = schedule
        self.should_stop = should_stop
        self.on_epoch = on_epoch

    def _variables(self) -> list[Any]:
        average = self.model.average.variables if self.model.average else []
        return [*self.model.variables, *self.model.optimizer.variables, *average]

    def on_train_begin(self, logs: Any = None) -> None:
        if self.resumed_notes is None:
            return
        self.folder.restore(self._variables())
        if self.model.average:
            self.model.average.is_swapped_in = True
        for callback, counters in zip(self.schedule, self.resumed_notes["counters"], strict=True):
            vars(callback).update(counters)
        self._save_if_best()  # The kill may have come between the state and the model.

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._started = time.perf_counter()
        self._rate = float(self.model.optimizer.learning_rate)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self.should_stop():
            raise _Stopped

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        outcome = self.outcome
        row = {"epoch": epoch + 1, **{name: float(value) for name, value in logs.items()}}
        row |= {"learning_rate": self._rate, "seconds": time.perf_counter() - self._started}
        if self._has_diverged(row):
            outcome.ending, self.model.stop_training = "diverged", True
            return
        outcome.history.append(row)
        outcome.best_epoch = int(min(outcome.history, key=self._rank)["epoch"])
        if epoch + 1 == self.model.recipe.epochs:
            outcome.ending = "finished"
        elif self.model.stop_training:
            outcome.ending = "stopped_early"
        self._write_state()
        self._save_if_best()
        self.on_epoch(outcome)

    def _rank(self, row: dict[str, float]) -> tuple[float, float]:
        """Accuracies on a small dev set often tie, and then the loss decides."""
        monitor = f"val_{self.outcome.monitor}"
        return row[monitor] if monitor_mode(monitor) == "min" else -row[monitor], row["val_loss"]

    def _has_diverged(self, row: dict[str, float]) -> bool:
        if not math.isfinite(row["loss"]):
            return True  # `fit` has given its advice.
        if math.isfinite(row["val_loss"]) and _are_finite(self.model.trainable_weights):
            return False
        warnings.warn(
            f"The weights overflowed in epoch {row['epoch']}, so training stopped. Try a tenth of "
            f"the learning rate (now {self._rate:.3g}), or clip gradients with clip_norm = 5.0.",
            DivergenceWarning,
            stacklevel=2,
        )
        return True

    def _last_is_best(self) -> bool:
        return self.outcome.best_epoch == len(self.outcome.history)

    def _write_state(self) -> None:
        notes = {
            "identity": self.identity,
            "outcome": dataclasses.asdict(self.outcome),
            "counters": [
                {name: value for name, value in vars(callback).items() if name in _COUNTERS}
                for callback in self.schedule
            ],
            # An earlier best epoch exists only in the model file.
            "model_stamp": None if self._last_is_best() else self.folder.model_stamp(),
        }
        self.folder.write_state(notes, self._variables())

    def _save_if_best(self) -> None:
        if self._last_is_best():
            self.folder.save_model(self.model)
            self.outcome.saved = True
