"""Ridge regression that also says how it does on rows it has not seen, and a mix of several.

The penalty is 1, so the scale of the features sets it. There is no intercept: no input, no answer.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, sparse, special
from scipy.sparse.linalg import LinearOperator, cg

_MOST_EXACT_ROWS = 4000  # The exact way costs the cube of the rows.
_HELD_OUT_ROWS = 1500
_COMMON_SHARE = 0.025  # Columns in more rows than this are multiplied faster as dense ones.
_PULL_OF_SHARES, _PULL_OF_BIAS = 0.5, 2.0


class Fit(NamedTuple):
    """A linear model.

    Attributes:
        weights: (features, classes)
        held_out: Its answers for the first rows, each from a model that has not seen that row.
    """

    weights: np.ndarray
    held_out: np.ndarray


def fit_dense(features: np.ndarray, targets: np.ndarray) -> Fit:
    """For few features. Each row is left out in turn, in closed form."""
    features = features.astype(float)
    inverse = linalg.inv(features.T @ features + np.eye(features.shape[1]))
    weights = inverse @ (features.T @ targets)
    leverage = np.einsum("rf,rf->r", features @ inverse, features)
    return Fit(weights, targets - (targets - features @ weights) / (1 - leverage[:, None]))


def fit_sparse(features: sparse.csr_array, targets: np.ndarray) -> Fit:
    """For many features, and rows in random order."""
    targets = targets.astype(np.float32)
    if len(targets) <= _MOST_EXACT_ROWS:
        return _fit_exactly(features, targets)
    rest, duals = slice(_HELD_OUT_ROWS, None), np.zeros_like(targets)
    duals[rest] = _solve(features[rest], targets[rest], duals[rest])
    held_out = features[:_HELD_OUT_ROWS] @ (features.T @ duals)
    return Fit(features.T @ _solve(features, targets, duals), held_out)


def _fit_exactly(features: sparse.csr_array, targets: np.ndarray) -> Fit:
    holders = np.bincount(features.indices, minlength=features.shape[1])
    is_common = holders > _COMMON_SHARE * len(targets)
    common, rare = features[:, is_common].toarray(), features[:, ~is_common]
    gram = common @ common.T + (rare @ rare.T).toarray()
    gram[np.diag_indices_from(gram)] += 1
    lower = linalg.cholesky(gram.T, lower=True, overwrite_a=True)
    root, _ = linalg.lapack.strtri(lower, lower=True, overwrite_c=True)  # of the gram's inverse
    duals = root.T @ (root @ targets)
    return Fit(features.T @ duals, targets - duals / np.einsum("ij,ij->j", root, root)[:, None])


def _solve(features: sparse.csr_array, targets: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Solves `(features @ features.T + 1) @ duals = targets` by conjugate gradients."""

    def product(flat: np.ndarray) -> np.ndarray:
        duals = flat.reshape(targets.shape)
        return (features @ (features.T @ duals) + duals).ravel()

    system = LinearOperator((targets.size,) * 2, product, dtype=np.float32)
    duals, _ = cg(system, targets.ravel(), guess.ravel(), rtol=0.02, maxiter=60)
    return duals.reshape(targets.shape)


def mix(
    answers: np.ndarray,
    columns: np.ndarray,
    row_weights: np.ndarray,
    usual_shares: Sequence[float],
    usual_bias: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The shares, none below 0, and the bias that make the likeliest logits of several `answers`.

    Args:
        answers: (models, rows, classes)
        columns: The true class of each row.
        usual_shares, usual_bias: With few rows, the results stay near these.
    """
    models, rows, classes = answers.shape
    usual = np.concatenate([usual_shares, usual_bias])
    pulls = np.repeat([_PULL_OF_SHARES, _PULL_OF_BIAS], [models, classes])
    truth = np.arange(rows), columns

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.tensordot(values[:models], answers, 1) + values[models:]
        logs = special.log_softmax(logits, axis=1)
        errors = np.exp(logs)
        errors[truth] -= 1
        errors *= row_weights[:, None]
        gradient = np.concatenate([np.tensordot(answers, errors, 2), errors.sum(axis=0)])
        away = values - usual
        return pulls @ away**2 - row_weights @ logs[truth], gradient + 2 * pulls * away

    bounds = [(0, None)] * models + [(None, None)] * classes
    best = optimize.minimize(loss_and_gradient, usual, jac=True, bounds=bounds, tol=1e-6).x
    return best[:models], best[models:]
