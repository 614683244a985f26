"""Whether answers that are 80% sure are right 80% of the time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_BANDS = 10


class ConfidenceBand(NamedTuple):
    """The answers with a confidence from `low` up to `high`. `confidence` is their mean."""

    low: float
    high: float
    examples: int
    confidence: float
    accuracy: float


class Calibration:
    """Compares each answer's confidence, which is its probability, with whether it was right.

    Attributes:
        bands: Those of ten equal ones that hold an answer.
        error: The expected calibration error: the gap between a band's confidence and its
            accuracy, averaged over the answers. It is None without any, and so is the next.
        confidence: The mean of all.
    """

    def __init__(self, confidences: ArrayLike, correct: ArrayLike) -> None:
        sure, right = np.asarray(confidences, float), np.asarray(correct, float)
        # In float32, 0.7 lies just below the edge of its band.
        index = np.minimum((sure * _BANDS).round(5).astype(int), _BANDS - 1)
        self.bands = [
            ConfidenceBand(
                band / _BANDS,
                (band + 1) / _BANDS,
                int((within := index == band).sum()),
                float(sure[within].mean()),
                float(right[within].mean()),
            )
            for band in np.unique(index).tolist()
        ]
        gaps = sum(band.examples * abs(band.confidence - band.accuracy) for band in self.bands)
        self.error = gaps / len(sure) if len(sure) else None
        self.confidence = float(sure.mean()) if len(sure) else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "mean_confidence": self.confidence,
            "calibration_error": self.error,
            "calibration": [band._asdict() for band in self.bands],
        }
