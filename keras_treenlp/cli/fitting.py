"""One training run as a command shows it: bars, a line per epoch, and the history files."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import keras

from keras_treenlp.cli.console import messages, tell
from keras_treenlp.cli.interrupts import Interrupts
from keras_treenlp.cli.progress import EpochBar
from keras_treenlp.experiments.fingerprint import Identity
from keras_treenlp.experiments.resume import RunFolder
from keras_treenlp.experiments.run import train_to_file
from keras_treenlp.models.base import TaskModel
from keras_treenlp.reports.history import history_files, plot_history, write_history
from keras_treenlp.training.outcome import Outcome


def fit_and_report(
    model: TaskModel,
    train: Sequence[Any],
    dev: Sequence[Any],
    folder: RunFolder,
    identity: Identity,
    interrupts: Interrupts,
    tensorboard: str | None = None,
) -> Outcome:
    """As `train_to_file`. A signal ends it once the next step is done."""
    table, plot = history_files(folder.out)

    def on_epoch(outcome: Outcome) -> None:
        write_history(outcome, table)
        tell(_epoch_line(outcome, model.recipe.epochs))

    with interrupts.deferred(), closing(EpochBar()) as bar:
        callbacks = [bar] if messages.is_interactive else []
        if tensorboard is not None:
            callbacks.append(keras.callbacks.TensorBoard(tensorboard, write_graph=False))
        outcome = train_to_file(
            model,
            train,
            dev,
            folder,
            identity,
            callbacks=callbacks,
            should_stop=lambda: bool(interrupts.status),
            on_epoch=on_epoch,
            tell=tell,
        )
        if outcome.history:
            write_history(outcome, table)
            plot_history(outcome, plot)
    return outcome


def _epoch_line(outcome: Outcome, epochs: int) -> str:
    row = outcome.history[-1]
    scores = (f"{name[4:]} {value:.4f}" for name, value in row.items() if name.startswith("val_"))
    mark = " *" if outcome.best_epoch == row["epoch"] else ""
    return (
        f"Epoch {row['epoch']}/{epochs}  {row['seconds']:.1f} s  loss {row['loss']:.4f}  "
        f"dev: {'  '.join(scores)}{mark}"
    )
