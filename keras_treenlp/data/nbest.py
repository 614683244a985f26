"""N-best lists: a recognizer's hypotheses for one utterance, and their order."""

import math
from collections.abc import Sequence

import numpy as np

from keras_treenlp.errors import InputError


def check_weight(weight: float) -> None:
    if not 0 <= weight < math.inf:
        raise InputError(f"The weight must be a number of 0 or more. Received: weight={weight}")


def rank(
    log_probabilities: np.ndarray, scores: Sequence[float] | None, weight: float
) -> tuple[np.ndarray, np.ndarray]:
    """Gives the indices from best to worst, and `scores + weight * log_probabilities`.

    Hypotheses that tie keep their order.
    """
    check_weight(weight)
    totals = weight * log_probabilities
    if scores is not None:
        own = np.asarray(scores)
        if own.shape != totals.shape or own.dtype.kind not in "iuf" or np.isnan(own).any():
            raise InputError(f"`scores` needs {len(totals):,} numbers, one for each hypothesis.")
        totals = totals + own
    return np.argsort(-totals, kind="stable"), totals
