"""Models with any number of labels on every node."""

from collections.abc import Iterable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.data.dataset import roots_in
from keras_treenlp.errors import InputError
from keras_treenlp.io.label_columns import LabelSetReader
from keras_treenlp.models.baseline import BaselineModel
from keras_treenlp.models.label_set_head import LabelSetHead
from keras_treenlp.models.node_model import NodeModel
from keras_treenlp.models.tree_model import TreeModel
from keras_treenlp.runtime.loading import as_predictor
from keras_treenlp.stored.record import Description
from keras_treenlp.training.thresholds import best_thresholds
from keras_treenlp.trees import Text, Tree
from keras_treenlp.trees.label_sets import as_cells, with_cell


class LabelSetModel(NodeModel):
    """What the task `multilabel` adds to a network.

    Attributes:
        thresholds: A variable with the probability from which each of `classes` applies.
    """

    head: LabelSetHead
    head_type = LabelSetHead
    predictor_kind = "label_sets"
    task_name = "multilabel"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.thresholds = self.head.thresholds = self.add_weight(
            name="thresholds",
            shape=self.head.shape,
            initializer=keras.initializers.Constant(0.5),
            trainable=False,
            autocast=False,
        )

    @classmethod
    def plain_arguments(cls, x: Any, y: Any, known: Iterable[str] = ()) -> tuple[Any, Any]:
        x = LabelSetReader(known).of_frame(x, y)
        x = [*map(with_cell, x)] if isinstance(x, list | tuple | Iterator) else x
        return x, None if y is None else as_cells(y)

    def predict_labels(self, examples: Iterable[str | Text | Tree]) -> list[list[str]]:
        """For each text or tree, the labels that reach their thresholds, the likeliest first."""
        return as_predictor(self).predict_labels(examples)

    def choose_thresholds(self, x: Any, y: Any = None) -> None:
        """Gives each label the threshold with the best F1 on examples that training has not seen.

        `fit` does so with its validation data, after each epoch.
        """
        examples = self.as_examples(x, y)
        if isinstance(examples, tf.data.Dataset):
            batches = [
                (roots_in(targets), roots_in(self.predict_on_batch(inputs)))
                for inputs, targets, *_ in self.labelled_batches(examples)
            ]
            truth, probabilities = map(np.concatenate, zip(*batches, strict=True))
        else:
            trees, _ = self.usable_with_weights(examples, None)
            truth = self.head.numbers([tree.label or "" for tree in trees])
            probabilities = as_predictor(self).predict(trees)
        if not (is_labelled := ~np.isnan(truth[:, 0])).any():
            raise InputError("Thresholds are chosen on whole texts, and none of these has labels.")
        if np.isfinite(probabilities).all():  # Else training has diverged, and says so.
            self.thresholds.assign(best_thresholds(truth[is_labelled], probabilities[is_labelled]))

    def own_callbacks(self, dev: Any) -> list[keras.callbacks.Callback]:
        return [] if dev is None else [_ChooseThresholds(dev)]

    def own_facts(self) -> Description:
        return {
            "thresholds": self.thresholds.numpy().tolist(),
            "shares": self.labels.shares.tolist(),
        }


class _ChooseThresholds(keras.callbacks.Callback):
    def __init__(self, dev: Any) -> None:
        super().__init__()
        self._dev = dev

    def on_test_begin(self, logs: Any = None) -> None:
        self.model.choose_thresholds(self._dev)


@keras.saving.register_keras_serializable("keras_treenlp")
class TreeMultiLabeler(TreeModel, LabelSetModel):
    """Gives any number of labels to a text, and to every phrase. Use it as a `TreeClassifier`.

    `predict` gives a probability for each of `classes`, and `predict_labels` those that apply.

    Example:
        texts = ["Slow and dear.", "Slow.", "Fine."]
        model = tn.TreeMultiLabeler.from_texts(texts, [["speed", "price"], ["speed"], []])
        model.predict_labels(["Rather slow."])
    """

    predictor_kind = "label_sets"


@keras.saving.register_keras_serializable("keras_treenlp")
class BaselineMultiLabeler(BaselineModel, LabelSetModel):
    """Gives labels to every node from the words at and beneath it."""
