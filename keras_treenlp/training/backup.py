"""What `BackupAndRestore` must keep of a `fit`, besides the weights and the optimizer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from keras_treenlp.training.averaging import WeightAverage

PREFIX = "fit_"
"""Begins each key that a backup adds to a file of weights."""
_COUNTERS = ("best", "best_epoch", "wait", "cooldown_counter")


def counters_of(callback: keras.callbacks.Callback) -> dict[str, float]:
    """What EarlyStopping and ReduceLROnPlateau carry from epoch to epoch."""
    held = vars(callback)
    return {name: held[name] for name in _COUNTERS if held.get(name) is not None}


@dataclass
class Backup:
    """The seeds of dropout, the running average and the state of the recipe's callbacks."""

    seeds: Sequence[keras.Variable]
    average: WeightAverage | None
    callbacks: Sequence[keras.callbacks.Callback]

    def arrays(self) -> dict[str, np.ndarray]:
        found = {key: variable.numpy() for key, variable in self._variables().items()}
        if self.average is not None:
            found[f"{PREFIX}swapped"] = self.average.is_swapped_in
        for callback in self.callbacks:
            start = f"{PREFIX}{type(callback).__name__}_"
            found |= {start + name: value for name, value in counters_of(callback).items()}
            for index, weight in enumerate(getattr(callback, "best_weights", None) or []):
                found[f"{start}weight_{index}"] = weight
        return {key: np.asarray(value) for key, value in found.items()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Leaves as it is whatever `arrays` lacks."""
        for key, variable in self._variables().items():
            if key in arrays:
                variable.assign(arrays[key])
        if self.average is not None and f"{PREFIX}swapped" in arrays:
            self.average.resume(bool(arrays[f"{PREFIX}swapped"]))
        for callback in self.callbacks:
            start = f"{PREFIX}{type(callback).__name__}_"
            for name in _COUNTERS:
                if start + name in arrays:
                    setattr(callback, name, arrays[start + name].item())
            if count := sum(key.startswith(f"{start}weight_") for key in arrays):
                callback.best_weights = [arrays[f"{start}weight_{at}"] for at in range(count)]

    def _variables(self) -> dict[str, Any]:
        averages = [] if self.average is None else self.average.variables
        variables = [*self.seeds, *averages]
        return {f"{PREFIX}variable_{index}": each for index, each in enumerate(variables)}
