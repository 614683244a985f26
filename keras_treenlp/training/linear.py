"""A linear SVM that also says how it does on rows it has not seen, and a mix of several."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, optimize, sparse, special

_PENALTY = 0.5  # on the squared weights, against the summed squared hinge
_TOLERANCE, _MOST_PASSES = 0.05, 100
_MOST_EXACT_ROWS = 4000  # Leaving each row out costs the cube of the rows.
_HELD_OUT_ROWS = 1500
_COMMON_SHARE = 0.025  # Columns in more rows than this are multiplied faster as dense ones.
_PULL_OF_SHARES, _PULL_OF_BIAS = 0.5, 2.0


class Fit(NamedTuple):
    """A linear model without its intercepts, so that no input gives no answer.

    Attributes:
        weights: (features, classes)
        held_out: Its answers for the first rows, each from a model that has not seen that row.
    """

    weights: np.ndarray
    held_out: np.ndarray


def fit_svm(features: Any, columns: np.ndarray, classes: int) -> Fit:
    """Each class against the rest, on dense or sparse rows in random order.

    For each class the SVM is a ridge regression on the rows inside its margin. So what such a row
    would get if it were left out has a closed form, as long as the same others stay inside.
    """
    weights, intercepts = _solve(features, columns, classes)
    if len(columns) > _MOST_EXACT_ROWS:
        of_rest, _ = _solve(features[_HELD_OUT_ROWS:], columns[_HELD_OUT_ROWS:], classes)
        return Fit(weights, features[:_HELD_OUT_ROWS] @ of_rest)
    answers, targets = features @ weights, np.where(columns[:, None] == range(classes), 1.0, -1.0)
    errors, leverages_among = targets - answers - intercepts, _leverages(features)
    for column in range(classes):
        (inside,) = np.nonzero(targets[:, column] * errors[:, column] > 0)
        if len(inside) and weights[:, column].any():
            leverages = leverages_among(inside)
            answers[inside, column] -= errors[inside, column] * leverages / (1 - leverages)
    return Fit(weights, answers)


def _solve(features: Any, columns: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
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


def _leverages(features: Any) -> Callable[[np.ndarray], np.ndarray]:
    """For some rows: how much of each one's answer comes from its own target."""
    if sparse.issparse(features):
        gram = _sparse_gram(features) + 1  # The intercept is one more feature.
        return lambda rows: 1 - _PENALTY * np.square(_inverse_root(gram[np.ix_(rows, rows)])).sum(0)
    padded = np.pad(features.astype(float), [(0, 0), (0, 1)], constant_values=1)

    def among(rows: np.ndarray) -> np.ndarray:
        chosen = padded[rows]
        return np.square(chosen @ _inverse_root(chosen.T @ chosen).T).sum(axis=1)

    return among


def _sparse_gram(features: sparse.csr_array) -> np.ndarray:
    holders = np.bincount(features.indices, minlength=features.shape[1])
    is_common = holders > _COMMON_SHARE * features.shape[0]
    common, rare = features[:, is_common].toarray(), features[:, ~is_common]
    return common @ common.T + (rare @ rare.T).toarray()


def _inverse_root(gram: np.ndarray) -> np.ndarray:
    """`root.T @ root` is the inverse of `gram` with the penalty on its diagonal."""
    gram[np.diag_indices_from(gram)] += _PENALTY
    lower = linalg.cholesky(gram.T, lower=True, overwrite_a=True)
    return linalg.get_lapack_funcs("trtri", [lower])(lower, lower=True, overwrite_c=True)[0]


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
