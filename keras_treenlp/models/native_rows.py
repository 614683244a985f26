"""The steps of a model of scores or of label sets, whole in native code."""

from typing import Any

import numpy as np

from keras_treenlp.compat.variable_memory import VariableMemory
from keras_treenlp.models.native_backbone import Arrays
from keras_treenlp.models.native_classifier import NativeLabelSteps
from keras_treenlp.native import heads
from keras_treenlp.native.building import Unsupported
from keras_treenlp.native.forest import Forest
from keras_treenlp.native.program import Program
from keras_treenlp.native.walker import Walker
from keras_treenlp.training.losses import RowLoss
from keras_treenlp.training.native_logs import ROOTS
from keras_treenlp.training.native_loop import Batch

_ROOT_TARGETS = "root targets"  # No program reads this column, which has a row per tree.


class NativeRows(NativeLabelSteps):
    """The loss is the `RowHead`'s. The metrics get the targets and predictions of the roots."""

    @staticmethod
    def check_loss(loss: Any, head: Any) -> None:
        own = head.loss(None)
        if type(loss) is not RowLoss or (loss.loss, loss.unit) != (own.loss, own.unit):
            raise Unsupported("the loss is not the task's own")

    def _with_loss(self, encoder: Program, dropout: float) -> Program:
        head = self._model.head
        losses, activate = head.native_losses, head.activate_natively
        return heads.with_target_rows(
            encoder, head.width, dropout, losses, self._has_evidence, activate
        )

    def _held_floats(self) -> int:
        return super()._held_floats() + 2 * self._head.width  # targets and predictions

    def _forest(
        self, arrays: Arrays, targets: np.ndarray, weights: Any, class_weight: Any, training: bool
    ) -> Forest:
        head, splits = self._model.head, arrays["splits"]
        head.refuse_class_weight(class_weight)
        weights = np.ones(len(targets), np.float32) if weights is None else weights
        rows, weights = head.array_terms(targets, weights, np.diff(splits), training)
        scored = (weights != 0) | (arrays["parents"] < 0)
        scored |= training and bool(self._model.recipe.sparsity)
        columns = {heads.TARGETS: rows, heads.WEIGHTS: weights, _ROOT_TARGETS: targets[splits[:-1]]}
        return self._backbone.forest(arrays, columns=columns, scored=scored)

    def _for_metrics(self, batch: Batch, outputs: np.ndarray, counts: np.ndarray) -> Any:
        forest, trees = batch
        targets = forest.columns[_ROOT_TARGETS][trees]
        is_labelled = ~np.isnan(targets[:, 0])
        answers = self._answers(outputs[forest.splits[trees[is_labelled]]])
        return {ROOTS: (targets[is_labelled].astype(float), answers.astype(float))}

    def _answers(self, predictions: np.ndarray) -> np.ndarray:
        return predictions


class NativeLabelSets(NativeRows):
    def _bind(
        self, walker: Walker, memory: VariableMemory, trained: set[int], **more: np.ndarray
    ) -> None:
        super()._bind(walker, memory, trained, **more)
        self._thresholds = memory.array(self._model.head.thresholds, writable=False)

    def _answers(self, predictions: np.ndarray) -> np.ndarray:
        return predictions >= self._thresholds
