"""The run behind `train`, `compare`, `pretrain` and `tune`: train, keep the best epoch, resume."""

import math
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.engine_names import EngineName
from keras_treenlp.experiments.fingerprint import Fingerprint
from keras_treenlp.experiments.history import history_files, plot_history
from keras_treenlp.experiments.outcome import Outcome
from keras_treenlp.experiments.progress import Progress
from keras_treenlp.experiments.run_folder import RunFolder
from keras_treenlp.files import write_csv
from keras_treenlp.models.base import TaskModel
from keras_treenlp.training.backup import counters_of
from keras_treenlp.training.callbacks import DivergenceWarning
from keras_treenlp.training.from_recipe import make_callbacks, monitor_mode, unless_replaced
from keras_treenlp.training.loop import Data


def compile_model(model: TaskModel, engine: EngineName) -> None:
    """Compiles by the recipe, and makes the optimizer's variables, which a checkpoint holds too."""
    model.compile()
    model.use_engine(engine)
    model.optimizer.build(model.trainable_variables)


@dataclass
class Run:
    """One training of a new model of any task, by its recipe, after `compile_model`.

    Attributes:
        dev: The examples that pick the best epoch. Without any, the last is the best.
        folder: Keeps the best epoch, and the state to resume from. The state stays until the
            caller has recorded the outcome and discards it. Without a folder nothing is written.
        fingerprint: An earlier run is resumed only if it had the same, and the same recipe.
        writes_history: Whether to write the table and the plot of the epochs beside the model.
        is_open_ended: Whether it is meant to end when its patience does, which is then not early.
    """

    model: TaskModel
    train: Data
    dev: Data | None = None
    folder: RunFolder | None = None
    fingerprint: Fingerprint = field(default_factory=dict)
    progress: Progress = field(default_factory=Progress)
    callbacks: Sequence[keras.callbacks.Callback] = ()
    writes_history: bool = False
    is_open_ended: bool = False

    def finish(self, fit: Callable[..., object] | None = None) -> Outcome:
        """Trains the epochs that are left, with `fit` in place of the model's own if given."""
        model, recipe = self.model, self.model.recipe
        keeper = _Keeper(self)
        outcome = keeper.outcome
        done = outcome.resumed_after = len(outcome.history)
        schedule = unless_replaced(keeper.schedule, self.callbacks)
        with self.progress.training() as displays:
            try:
                (fit or model.fit)(
                    self.train,
                    validation_data=self.dev,
                    initial_epoch=done,
                    epochs=done if outcome.ending else recipe.epochs,
                    callbacks=[*schedule, *displays, *self.callbacks, keeper],
                    verbose=0,
                )
            except _Stopped:
                outcome.ending = "interrupted"
                keeper.save_unscored()
            if self.folder and self.writes_history and outcome.history:
                table, plot = history_files(self.folder.out)
                write_csv(table, outcome.history)
                plot_history(outcome, plot)
        if self.is_open_ended and outcome.best_epoch == recipe.epochs:
            self.progress.tell("Dev was still improving. To train for longer, set --epochs.")
        return outcome


class _Stopped(Exception):
    """Leaves `fit` at once. With `stop_training`, Keras would score and log half an epoch."""


class _Keeper(keras.callbacks.Callback):
    """Records each epoch. It comes last, so that its state is what the next epoch starts from."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        model = run.model
        self.run = run
        self.set_model(model)
        self.schedule = make_callbacks(model.recipe, model.optimizer, has_dev=run.dev is not None)
        for callback in self.schedule:
            if isinstance(callback, keras.callbacks.EarlyStopping):
                callback.restore_best_weights = False  # They are on disk, so spare the copy.
        shapes = [list(each.shape) for each in (*model.variables, *model.optimizer.variables)]
        self.fingerprint = {**run.fingerprint, "recipe": model.recipe.to_dict(), "model": shapes}
        self.resumed = None
        if run.folder:
            self.resumed = run.folder.notes_to_resume_from(self.fingerprint, run.progress.tell)
        self.outcome = Outcome(model.recipe.monitor)
        if self.resumed:
            self.outcome = Outcome(**self.resumed["outcome"])

    def on_train_begin(self, logs: Any = None) -> None:
        if not (self.resumed and self.run.folder):
            return
        self.run.folder.restore(self._variables())
        if self.model.average:
            self.model.average.resume(is_swapped_in=True)
        for callback, counters in zip(self.schedule, self.resumed["counters"], strict=True):
            vars(callback).update(counters)
        self._save_if_best(self.run.folder)  # The kill may have come between state and model.

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._started = time.perf_counter()
        self._rate = float(self.model.optimizer.learning_rate)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self.run.progress.should_stop():
            raise _Stopped

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        outcome, epochs = self.outcome, self.model.recipe.epochs
        row = {"epoch": epoch + 1, **{name: float(value) for name, value in logs.items()}}
        row |= {"learning_rate": self._rate, "seconds": time.perf_counter() - self._started}
        if self._has_diverged(row):
            outcome.ending, self.model.stop_training = "diverged", True
            return
        outcome.add_epoch(row, lower_is_better=monitor_mode(outcome.monitor) == "min")
        if epoch + 1 == epochs or (self.run.is_open_ended and self._is_out_of_patience()):
            outcome.ending = "finished"
        elif self.model.stop_training:
            outcome.ending = "stopped_early"
        if folder := self.run.folder:
            self._write_state(folder)
            self._save_if_best(folder)
            if self.run.writes_history:
                write_csv(history_files(folder.out)[0], outcome.history)
        self.run.progress.tell(_epoch_line(outcome, epochs))

    def save_unscored(self) -> None:
        """After a stop in the first epoch, the weights so far are better than no file."""
        folder = self.run.folder
        if folder is None or folder.out.exists():
            return
        if self.model.average:
            self.model.average.swap(averages_in=True)
        if _are_finite(self.model.weights):
            folder.save_model(self.model)
            self.outcome.saved = True

    def _is_out_of_patience(self) -> bool:
        return any(getattr(callback, "stopped_epoch", 0) for callback in self.schedule)

    def _has_diverged(self, row: dict[str, float]) -> bool:
        if not math.isfinite(row["loss"]):
            return True  # `fit` has given its advice.
        if math.isfinite(row.get("val_loss", 0)) and _are_finite(self.model.trainable_weights):
            return False
        warnings.warn(
            f"The weights overflowed in epoch {row['epoch']}, so training stopped. Try a tenth of "
            f"the learning rate (now {self._rate:.3g}), or clip gradients with clip_norm = 5.0.",
            DivergenceWarning,
            stacklevel=2,
        )
        return True

    def _variables(self) -> list[keras.Variable]:
        average = self.model.average.variables if self.model.average else []
        return [*self.model.variables, *self.model.optimizer.variables, *average]

    def _write_state(self, folder: RunFolder) -> None:
        notes = {
            "identity": self.fingerprint,
            "outcome": asdict(self.outcome),
            "counters": [counters_of(callback) for callback in self.schedule],
            # An earlier best epoch exists only in the model file.
            "model_stamp": None if self.outcome.last_is_best else folder.model_stamp(),
        }
        folder.write_state(notes, self._variables())

    def _save_if_best(self, folder: RunFolder) -> None:
        if self.outcome.last_is_best:
            folder.save_model(self.model)
            self.outcome.saved = True


def _are_finite(variables: Iterable[keras.Variable]) -> bool:
    floats = (variable.value for variable in variables if "float" in variable.dtype)
    return all(tf.reduce_all(tf.math.is_finite(values)) for values in floats)


def _epoch_line(outcome: Outcome, epochs: int) -> str:
    row = outcome.history[-1]
    line = f"Epoch {row['epoch']}/{epochs}  {row['seconds']:.1f} s  loss {row['loss']:.4f}"
    scores = [f"{name[4:]} {value:.4f}" for name, value in row.items() if name.startswith("val_")]
    if scores:
        line += f"  dev: {'  '.join(scores)}{' *' if outcome.last_is_best else ''}"
    return line
