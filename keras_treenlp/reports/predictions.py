"""Runs a model over one batch, and describes its predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_treenlp.drawing.phrases import DECIMALS
from keras_treenlp.errors import InputError


def predict_batch(model: Any, inputs: Any) -> np.ndarray:
    """Gives the predictions for one batch of tensors, with ragged rows laid end to end."""
    # `model.predict` would build a tf.data pipeline for every batch.
    outputs = model.predict_on_batch(inputs)
    probabilities = np.asarray(getattr(outputs, "values", outputs))
    if not np.isfinite(probabilities).all():
        raise InputError(
            "The model predicts NaN, as after training that diverged. "
            "Train it again with a lower learning rate."
        )
    return probabilities


def describe_class(row: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """The `label` and the `probabilities` of one prediction."""
    rounded = row.astype(float).round(DECIMALS).tolist()
    return {
        "label": classes[int(row.argmax())],
        "probabilities": dict(zip(classes, rounded, strict=True)),
    }
