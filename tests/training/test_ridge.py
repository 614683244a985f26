import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from keras_treenlp.training import ridge

GENERATOR = np.random.default_rng(0)
FEATURES = (GENERATOR.random((60, 90)) < np.linspace(0, 0.2, 90)).astype(np.float32)
TARGETS = GENERATOR.normal(size=(60, 3))


def solved(rows):
    features = FEATURES[rows]
    return np.linalg.solve(features.T @ features + np.eye(90), features.T @ TARGETS[rows])


@pytest.mark.parametrize(
    ("fit", "form"), [(ridge.fit_dense, np.array), (ridge.fit_sparse, sparse.csr_array)]
)
def test_each_held_out_answer_is_that_of_a_model_without_the_row(fit, form):
    weights, held_out = fit(form(FEATURES), TARGETS)
    assert_allclose(weights, solved(slice(None)), atol=1e-4)
    expected = [FEATURES[row] @ solved(np.arange(60) != row) for row in range(60)]
    assert_allclose(held_out, expected, atol=1e-4)


def test_of_many_rows_the_first_are_held_out_together(monkeypatch):
    monkeypatch.setattr(ridge, "_MOST_EXACT_ROWS", 30)
    monkeypatch.setattr(ridge, "_HELD_OUT_ROWS", 10)
    weights, held_out = ridge.fit_sparse(sparse.csr_array(FEATURES), TARGETS)
    assert_allclose(weights, solved(slice(None)), atol=0.05)
    assert_allclose(held_out, FEATURES[:10] @ solved(slice(10, None)), atol=0.1)


def test_a_mix_gives_no_share_to_noise_or_to_wrong_answers():
    columns = np.arange(600) % 2
    right = (columns[:, None] == [0, 1]) - 0.5
    noise = np.random.default_rng(1).normal(size=(3, 600, 2))
    answers = np.stack([right + noise[0] / 2, noise[1], noise[2] - right])
    shares, _ = ridge.mix(answers, columns, np.ones(600), [1.0, 1.0, 1.0], np.zeros(2))
    assert shares[0] > 2
    assert_allclose(shares[1:], 0, atol=0.25)
