"""The record of a run's epochs, and the choice of the best."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from keras_treenlp.tasks.baselines import Baselines

Ending = Literal["finished", "stopped_early", "diverged", "interrupted"]


@dataclass
class Outcome:
    """What a run has come to, in JSON values.

    Attributes:
        monitor: The dev metric that picks the best epoch.
        history: For each finished epoch: `epoch`, Keras's logs, `learning_rate` and `seconds`.
        best_epoch: Counted from 1; 0 while there is none.
        ending: None while the run goes on.
        saved: Whether the model file comes from this run.
        resumed_after: How many of the epochs an earlier process had done.
        train_examples: How many the model could learn from. `dev_examples` is the like.
        baselines: What simple methods score on dev, if `train` ran to its end and the task has any.
    """

    monitor: str
    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    ending: Ending | None = None
    saved: bool = False
    resumed_after: int = 0
    train_examples: int = 0
    dev_examples: int = 0
    baselines: Baselines | None = None

    @property
    def seconds(self) -> float:
        """The time in finished epochs, with their scoring on dev."""
        return sum(row["seconds"] for row in self.history)

    @property
    def dev_scores(self) -> dict[str, float]:
        """Those of the best epoch."""
        row = self.history[self.best_epoch - 1] if self.best_epoch else {}
        return {name.removeprefix("val_"): row[name] for name in row if name.startswith("val_")}

    def add_epoch(self, row: dict[str, float], lower_is_better: bool) -> None:
        """The best epoch has the best `monitor` on dev. Without dev data it is the last."""
        self.history.append(row)
        monitor, sign = f"val_{self.monitor}", 1 if lower_is_better else -1
        if "val_loss" in row:
            # Accuracies on a small dev set often tie, and then the loss decides.
            row = min(self.history, key=lambda each: (sign * each[monitor], each["val_loss"]))
        self.best_epoch = int(row["epoch"])

    @property
    def last_is_best(self) -> bool:
        return self.best_epoch == len(self.history)

    def why_it_ended(self, out: Path) -> str:
        """For a run into `out` that did not do all its epochs."""
        done = len(self.history)
        if self.ending == "stopped_early":
            return f"Stopped early after epoch {done}: {self.monitor} no longer improved."
        if self.best_epoch:
            kept = f"{out} holds the best epoch so far."
        elif self.saved:
            kept = f"{out} holds the weights so far, which have not been scored."
        else:
            kept = f"{out} is left as it was." if out.exists() else "No model was saved."
        if self.ending == "diverged":
            return f"Training diverged in epoch {done + 1}. {kept}"
        resumes = " The same command resumes." if done else ""
        return f"Interrupted in epoch {done + 1}. {kept}{resumes}"
