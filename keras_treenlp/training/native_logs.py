"""Keeps Keras's metrics up to date from what native code has counted."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np

from keras_treenlp.compat.variable_memory import VariableMemory
from keras_treenlp.native.building import Unsupported
from keras_treenlp.training.metrics import MacroF1, NodeAccuracy, OverNodes, RootAccuracy
from keras_treenlp.training.root_metrics import LabelSetF1, OverRoots
from keras_treenlp.training.task_metrics import Pearson

ROOTS = 1
"""The index of the roots among what is counted. That of all nodes is 0."""
Rows = tuple[np.ndarray, np.ndarray]
"""Targets and answers."""
_LARGEST = float(np.finfo(np.float32).max)


def _accuracy(state: list[np.ndarray], counts: np.ndarray) -> float:
    (totals,) = state
    right, labelled = totals.tolist()
    rights, labels, _ = counts.tolist()  # For a few numbers, NumPy's calls cost more than these.
    totals[0], totals[1] = right, labelled = right + sum(rights), labelled + sum(labels)
    return right / labelled if labelled else 0.0


def _stock_accuracy(state: list[np.ndarray], counts: np.ndarray) -> float:
    right, labelled = state
    right += counts[0].sum()
    labelled += counts[1].sum()
    return float(right / labelled) if labelled else 0.0


def _macro_f1(state: list[np.ndarray], counts: np.ndarray) -> float:
    (totals,) = state
    totals += counts
    right, occurrences = totals[0], totals[1] + totals[2]
    occurs = occurrences > 0
    return float(np.mean(2 * right[occurs] / occurrences[occurs])) if occurs.any() else 0.0


def _set_counts(rows: Rows) -> np.ndarray:
    true, chosen = rows
    return np.array([true * chosen, true, chosen]).sum(axis=1)


def _macro_f1_of_sets(state: list[np.ndarray], rows: Rows) -> float:
    return _macro_f1(state, _set_counts(rows))


def _micro_f1_of_sets(state: list[np.ndarray], rows: Rows) -> float:
    (totals,) = state
    totals += _set_counts(rows)
    right, labelled, predicted = totals.sum(axis=1).tolist()
    return 2 * right / (labelled + predicted) if right else 0.0


def _pearson(state: list[np.ndarray], rows: Rows) -> float:
    (moments,) = state
    terms = np.hstack([np.ones_like(rows[0]), *rows])
    moments += terms.T @ terms
    (count, x, y), (_, xx, xy), (*_, yy) = moments.tolist()
    spread = (count * xx - x * x) * (count * yy - y * y)
    return (count * xy - x * y) / math.sqrt(spread) if spread > 0 else 0.0


def _mean_error(power: int, state: list[np.ndarray], rows: Rows) -> float:
    total, count = state
    total += (np.abs(rows[0] - rows[1]) ** power).sum()
    count += len(rows[0])
    return float(total / count) if count else 0.0


_OVER_ROOTS: dict[type, Callable[[list[np.ndarray], Rows], float]] = {
    Pearson: _pearson,
    keras.metrics.MeanAbsoluteError: partial(_mean_error, 1),
    keras.metrics.MeanSquaredError: partial(_mean_error, 2),
}


def _counter(metric: Any) -> Callable[[list[np.ndarray], Any], float]:
    if type(metric) is OverRoots and type(metric.metric) in _OVER_ROOTS:
        return _OVER_ROOTS[type(metric.metric)]
    if type(metric) is LabelSetF1:
        return _macro_f1_of_sets if metric.is_macro else _micro_f1_of_sets
    if type(metric) in (NodeAccuracy, RootAccuracy):
        return _accuracy
    if type(metric) is MacroF1:
        return _macro_f1
    if type(metric) is OverNodes and type(metric.metric) is keras.metrics.SparseCategoricalAccuracy:
        return _stock_accuracy
    raise Unsupported(f"the metric {metric.name} is computed by TensorFlow")


def check_metrics(metrics: list[Any]) -> None:
    """Raises `Unsupported` for one that `NativeLogs` does not know."""
    for metric in metrics:
        _counter(metric)


class NativeLogs:
    """The first of `metrics` is the mean of the loss."""

    def __init__(self, metrics: list[keras.Metric]) -> None:
        self._metrics = metrics
        self._counters = [(each.name, _counter(each), int(each.roots_only)) for each in metrics[1:]]

    def use(self, memory: VariableMemory) -> None:
        self._states = [[*map(memory.array, metric.variables)] for metric in self._metrics]

    def add(self, loss: float, examples: int, counts: Any) -> dict[str, float]:
        """Gives the logs so far. `counts` are those of a `Tally`, or else `Rows` by scope."""
        total, count = self._states[0]
        new_total = float(total) + loss * examples
        total[()] = new_total = new_total * math.inf if abs(new_total) > _LARGEST else new_total
        count[()] = new_count = float(count) + examples
        logs = {"loss": new_total / new_count if new_count else 0.0}
        for (name, counter, scope), state in zip(self._counters, self._states[1:], strict=True):
            logs[name] = counter(state, counts[scope])
        return logs
