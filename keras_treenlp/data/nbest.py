"""N-best lists: a recognizer's hypotheses for one utterance, and their order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keras_treenlp.errors import InputError


@dataclass(frozen=True)
class Ranking:
    """`total = score + weight * log_probability + word_bonus * words`, with words between spaces.

    Every word lowers a log-probability, and the bonus makes up for that.
    """

    weight: float
    word_bonus: float

    def __post_init__(self) -> None:
        if not (0 <= self.weight < math.inf and math.isfinite(self.word_bonus)):
            raise InputError(
                "The weight must be a number of 0 or more, and the word bonus a number. "
                f"Received: weight={self.weight}, word_bonus={self.word_bonus}"
            )

    def totals(
        self, texts: Sequence[str], log_probabilities: np.ndarray, scores: Sequence[float] | None
    ) -> np.ndarray:
        refusal = InputError(f"`scores` needs {len(texts):,} numbers, one for each hypothesis.")
        try:
            own = np.zeros(len(texts)) if scores is None else np.asarray(scores)
        except ValueError:  # Lists of unequal lengths
            raise refusal from None
        if own.shape != (len(texts),) or own.dtype.kind not in "iuf" or np.isnan(own).any():
            raise refusal
        words = np.array([len(text.split()) for text in texts])
        return own + self.weight * log_probabilities + self.word_bonus * words


def best_first(totals: np.ndarray) -> np.ndarray:
    """The indices. Hypotheses that tie keep their order."""
    return np.argsort(-totals, kind="stable")
