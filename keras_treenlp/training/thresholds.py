"""The probability from which each label of a set applies."""

import numpy as np
from scipy import special

_STEP = 0.1
_LOGITS = np.arange(-7, 5 + _STEP, _STEP)  # the candidates
_BLUR = 0.25  # in logits
_ROWS_OF_TRUST = 5  # A label with so many rows follows its own F1 as much as that of all labels.


def best_thresholds(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """For each column of (rows, labels) arrays, the threshold that gives about the best F1.

    A row near a threshold counts in part, so no threshold hangs on one row, and a gap is cut in
    its middle. A rare label leans on the threshold that suits all labels best.
    """
    logits = special.logit(probabilities.astype(float)).clip(_LOGITS[0], _LOGITS[-1])
    places = np.rint((logits - _LOGITS[0]) / _STEP).astype(int)
    passes = special.expit((_LOGITS[:, None] - _LOGITS) / _BLUR)  # (places, candidates)
    curves = []
    for own, is_true in zip(places.T, truth.T, strict=True):
        right, chosen = (np.bincount(own, each, len(_LOGITS)) @ passes for each in (is_true, None))
        curves.append(2 * right / (chosen + is_true.sum()))
    counts = truth.sum(axis=0)[:, None]
    if not counts.any():
        return np.full(len(curves), 0.5)
    shared = np.mean(curves, axis=0, where=counts > 0)
    return special.expit(_LOGITS[(counts * curves + _ROWS_OF_TRUST * shared).argmax(axis=1)])
