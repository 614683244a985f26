"""A student's steps, whole in native code."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from keras_treenlp.data.batch_order import BatchOrder
from keras_treenlp.data.flat_trees import Column
from keras_treenlp.models.native_backbone import Arrays, NativeBackbone
from keras_treenlp.models.native_classifier import NativeNodeSteps
from keras_treenlp.native import functions, heads
from keras_treenlp.native.building import Value
from keras_treenlp.native.program import Program
from keras_treenlp.training.native_loop import Batch, HeldData, NativeData

TINY = 1e-12
"""Keeps the logarithm of a target of 0 finite."""


class NativeStudent(NativeNodeSteps):
    """The equations of `Student.compute_loss`."""

    def labelled(
        self,
        data: Any,
        batch_size: int,
        seed: int | None,
        sample_weight: Any,
        class_weight: Any,
        training: bool,
    ) -> NativeData:
        if training:
            self._start_compiling()
        trees, weights = self._model.flatten(data)
        order, arrays = (
            BatchOrder(trees.sizes, batch_size, seed),
            self._backbone.arrays_of_trees(trees),
        )
        return _HeldLessons(self._backbone, arrays, trees.labels, weights, order)

    def _with_loss(self, encoder: Program, dropout: float) -> Program:
        losses = _divergence if self._model.classifies else _squared_distance
        return heads.with_target_rows(encoder, self._model.output_layer.units, dropout, losses)


def _divergence(outputs: Value, targets: Value) -> Value:
    log_ratios = (targets + TINY).apply("log") - functions.log_softmax(outputs)
    return (targets * log_ratios).reduce("sum", [-1])


def _squared_distance(outputs: Value, targets: Value) -> Value:
    errors = outputs - targets
    return (errors * errors).reduce("sum", [-1]) / outputs.shape[-1]


@dataclass
class _HeldLessons(HeldData):
    """Each batch gets a forest of its own, since a target for every node at once may not fit."""

    backbone: NativeBackbone
    arrays: Arrays
    targets: Column
    weights: np.ndarray
    order: BatchOrder

    def batch(self, examples: np.ndarray) -> Batch:
        starts, stops = self.arrays["splits"][examples], self.arrays["splits"][examples + 1]
        nodes = np.concatenate([*map(np.arange, starts, stops)])
        arrays = {name: each[nodes] for name, each in self.arrays.items() if name != "splits"}
        arrays["splits"] = np.cumsum([0, *(stops - starts)])
        weights, targets = self.weights[nodes], self.targets.values[self.targets.rows[nodes]]
        columns = {heads.TARGETS: targets, heads.WEIGHTS: weights}
        forest = self.backbone.forest(arrays, columns=columns, scored=weights > 0)
        return forest, np.arange(len(examples))
