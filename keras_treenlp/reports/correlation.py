"""Correlations of true and predicted scores. They are None if either side is constant."""

import numpy as np


def pearson(true: np.ndarray, predicted: np.ndarray) -> float | None:
    is_varied = np.ptp(true) > 0 and np.ptp(predicted) > 0
    return float(np.corrcoef(true, predicted)[0, 1]) if is_varied else None


def spearman(true: np.ndarray, predicted: np.ndarray) -> float | None:
    return pearson(_ranks(true), _ranks(predicted))


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share the mean of their ranks. The install for serving has no SciPy for it."""
    _, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[groups]
