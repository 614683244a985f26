"""Checks and describes a model's predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_treenlp.drawing.phrases import DECIMALS
from keras_treenlp.errors import InputError


def finite(probabilities: np.ndarray) -> np.ndarray:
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
