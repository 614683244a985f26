"""Linear models that also say how they do on rows they have not seen, and a mix of several."""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, sparse
from scipy.sparse.linalg import lsqr

_PENALTY = 0.5  # on the squared weights, against the summed squared errors
_TOLERANCE, _MOST_PASSES = 0.05, 100
_MOST_EXACT_ROWS = 4000  # Leaving each row out costs the cube of the rows.
_HELD_OUT_ROWS = 1500
_COMMON_SHARE = 0.025  # Columns in more rows than this are multiplied faster as dense ones.
_PULL_OF_SHARES, _PULL_OF_BIAS = 0.5, 2.0


class Fit(NamedTuple):
    """A linear model without intercepts, so that no input gives no answer.

    Attributes:
        weights: (features, classes)
        held_out: Its answers for the first rows, each from a model that has not seen that row.
    """

    weights: np.ndarray
    held_out: np.ndarray


def fit_ridge(features: np.ndarray, targets: np.ndarray) -> Fit:
    """For few features. Each row is left out in turn, in closed form."""
    features = features.astype(float)
    inverse = linalg.inv(features.T @ features + _PENALTY * np.eye(features.shape[1]))
    weights = inverse @ (features.T @ targets)
    leverages = np.einsum("rf,rf->r", features @ inverse, features)
    return Fit(weights, targets - (targets - features @ weights) / (1 - leverages[:, None]))


def fit_sparse_ridge(features: sparse.csr_array, targets: np.ndarray) -> Fit:
    """For many features, rows in random order, and one column of targets."""

    def solve(start: int) -> np.ndarray:
        rows = features[start:].astype(float)
        return lsqr(rows, targets[start:, 0], _PENALTY**0.5, 1e-4, 1e-4)[0][:, None]

    weights = solve(0)
    if len(targets) > _MOST_EXACT_ROWS:
        return Fit(weights, features[:_HELD_OUT_ROWS] @ solve(_HELD_OUT_ROWS))
    leverages = _leverages(_sparse_gram(features).astype(float))
    return Fit(weights, targets - (targets - features @ weights) / (1 - leverages[:, None]))


def fit_svm(features: sparse.csr_array, columns: np.ndarray, classes: int) -> Fit:
    """For many features, and rows in random order. With many classes it beats a ridge by far."""

    def solve(start: int) -> tuple[np.ndarray, np.ndarray]:
        return _solve(features[start:] if start else features, columns[start:], classes)

    return _with_held_out(features, columns[:, None] == range(classes), solve)


def fit_svm_per_label(features: sparse.csr_array, members: np.ndarray) -> Fit:
    """As `fit_svm`, where `members` says for each row and label whether it applies."""

    def solve(start: int) -> tuple[np.ndarray, np.ndarray]:
        rows = features[start:].astype(float)
        found = [_solve(rows, column.astype(int), 2) for column in members[start:].T]
        weights, intercepts = map(np.array, zip(*found, strict=True))
        return weights[..., 1].T, intercepts[:, 1]

    return _with_held_out(features, members, solve)


def _with_held_out(
    features: sparse.csr_array,
    members: np.ndarray,
    solve: Callable[[int], tuple[np.ndarray, np.ndarray]],
) -> Fit:
    """`solve` gives the weights and the intercepts of the rows from one on.

    For each class the SVM is a ridge regression on the rows inside its margin. So what such a row
    would get if it were left out has a closed form, as long as the same others stay inside.
    """
    weights, intercepts = solve(0)
    if len(members) > _MOST_EXACT_ROWS:
        return Fit(weights, features[:_HELD_OUT_ROWS] @ solve(_HELD_OUT_ROWS)[0])
    answers, targets = features @ weights, np.where(members, 1.0, -1.0)
    errors = targets - answers - intercepts
    gram = _sparse_gram(features) + 1  # The intercept is one more feature.
    for column in range(members.shape[1]):
        (inside,) = np.nonzero(targets[:, column] * errors[:, column] > 0)
        if len(inside) and weights[:, column].any():
            leverages = _leverages(gram[np.ix_(inside, inside)])
            answers[inside, column] -= errors[inside, column] * leverages / (1 - leverages)
    return Fit(weights, answers)


def _solve(
    features: sparse.csr_array, columns: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and the intercepts. Those of a class without rows are 0."""
    from sklearn.svm import LinearSVC  # It is slow to import, and most jobs do not need it.

    weights, intercepts = np.zeros((features.shape[1], classes)), np.zeros(classes)
    if len(present := np.unique(columns)) < 2:
        return weights, intercepts
    svm = LinearSVC(
        C=0.5 / _PENALTY, dual=True, tol=_TOLERANCE, max_iter=_MOST_PASSES, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):  # of many classes, or of the last pass
        svm.fit(features, columns)
    signs = np.array([-1, 1]) if len(present) == 2 else 1  # Two classes share one model.
    weights[:, present], intercepts[present] = svm.coef_.T * signs, svm.intercept_ * signs
    return weights, intercepts


def _sparse_gram(features: sparse.csr_array) -> np.ndarray:
    holders = np.bincount(features.indices, minlength=features.shape[1])
    is_common = holders > _COMMON_SHARE * features.shape[0]
    common, rare = features[:, is_common].toarray(), features[:, ~is_common]
    return common @ common.T + (rare @ rare.T).toarray()


def _leverages(gram: np.ndarray) -> np.ndarray:
    """How much of each row's answer in a ridge regression comes from its own target."""
    gram[np.diag_indices_from(gram)] += _PENALTY
    lower = linalg.cholesky(gram.T, lower=True, overwrite_a=True)
    root, _ = linalg.get_lapack_funcs("trtri", [lower])(lower, lower=True, overwrite_c=True)
    return 1 - _PENALTY * np.einsum("ij,ij->j", root, root)


def mix(
    answers: np.ndarray,
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]],
    usual_shares: Sequence[float],
    usual_bias: np.ndarray,
    least_part: float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """The shares, none below 0, and the bias that make the likeliest logits of several `answers`.

    Args:
        answers: (models, rows, classes)
        loss: From the logits to the summed loss of the rows, and its gradient by the logits.
        usual_shares, usual_bias: With few rows, the results stay near these.
        least_part: No share falls below this part of its usual one.
    """
    models, _, classes = answers.shape
    usual = np.concatenate([usual_shares, usual_bias])
    pulls = np.repeat([_PULL_OF_SHARES, _PULL_OF_BIAS], [models, classes])

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        total, errors = loss(np.tensordot(values[:models], answers, 1) + values[models:])
        gradient = np.concatenate([np.tensordot(answers, errors, 2), errors.sum(axis=0)])
        away = values - usual
        return pulls @ away**2 + total, gradient + 2 * pulls * away

    bounds = [(least_part * share, None) for share in usual_shares] + [(None, None)] * classes
    best = optimize.minimize(loss_and_gradient, usual, jac=True, bounds=bounds, tol=1e-6).x
    return best[:models], best[models:]
