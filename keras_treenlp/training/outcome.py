"""What a training run has come to."""

from dataclasses import dataclass, field
from typing import Literal

Ending = Literal["finished", "stopped_early", "diverged", "interrupted"]


@dataclass
class Outcome:
    """Made of JSON values only.

    Attributes:
        monitor: The dev metric that picks the best epoch.
        history: For each finished epoch: `epoch`, Keras's logs, `learning_rate` and `seconds`.
        best_epoch: Counted from 1; 0 while there is none.
        ending: None while the run goes on.
        saved: Whether the model file comes from this run.
        resumed_after: How many of the epochs an earlier process had done.
    """

    monitor: str
    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    ending: Ending | None = None
    saved: bool = False
    resumed_after: int = 0

    @property
    def seconds(self) -> float:
        """The time in finished epochs, with their scoring on dev."""
        return sum(row["seconds"] for row in self.history)

    @property
    def dev_scores(self) -> dict[str, float]:
        """Those of the best epoch."""
        row = self.history[self.best_epoch - 1] if self.best_epoch else {}
        return {name.removeprefix("val_"): row[name] for name in row if name.startswith("val_")}
