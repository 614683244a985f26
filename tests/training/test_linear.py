import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from keras_treenlp.training import linear
from keras_treenlp.training.linear_problems import OneClass

GENERATOR = np.random.default_rng(0)
FEATURES = 0.4 * (GENERATOR.random((60, 90)) < np.linspace(0, 0.2, 90)).astype(np.float32)
SPARSE = sparse.csr_array(FEATURES)
COLUMNS = GENERATOR.integers(3, size=60)


@pytest.fixture(autouse=True)
def solve_closely(monkeypatch):
    monkeypatch.setattr(linear, "_TOLERANCE", 1e-6)
    monkeypatch.setattr(linear, "_MOST_PASSES", 10_000)


def weights_from(rows):
    return linear.fit_svm(SPARSE[rows], COLUMNS[rows], 3).weights


def test_each_held_out_answer_of_a_ridge_is_that_of_one_without_the_row():
    def solved(rows):
        features = FEATURES[rows]
        return np.linalg.solve(features.T @ features + np.eye(90) / 2, features.T @ targets[rows])

    weights, held_out = linear.fit_ridge(FEATURES, targets := np.eye(3)[COLUMNS])
    assert_allclose(weights, solved(slice(None)), atol=1e-4)
    expected = [FEATURES[row] @ solved(np.arange(60) != row) for row in range(60)]
    assert_allclose(held_out, expected, atol=1e-4)


def test_held_out_answers_of_an_svm_are_near_those_of_one_without_the_row():
    weights, held_out = linear.fit_svm(SPARSE, COLUMNS, 3)
    expected = [FEATURES[row] @ weights_from(np.arange(60) != row) for row in range(60)]
    assert np.abs(held_out - expected).mean() < 0.05
    assert np.abs(FEATURES @ weights - expected).mean() > 0.3


def test_of_many_rows_the_first_are_held_out_together(monkeypatch):
    expected = FEATURES[:10] @ weights_from(slice(10, None))
    monkeypatch.setattr(linear, "_MOST_EXACT_ROWS", 30)
    monkeypatch.setattr(linear, "_HELD_OUT_ROWS", 10)
    assert_allclose(linear.fit_svm(SPARSE, COLUMNS, 3).held_out, expected, atol=1e-4)


def test_a_class_without_rows_gets_no_weights():
    weights, _ = linear.fit_svm(sparse.csr_array(np.eye(2)), np.array([2, 0]), 3)
    assert np.sign(weights).tolist() == [[-1, 0, 1], [1, 0, -1]]


def test_a_mix_gives_no_share_to_noise_or_to_wrong_answers():
    columns = np.arange(600) % 2
    right = (columns[:, None] == [0, 1]) - 0.5
    noise = np.random.default_rng(1).normal(size=(3, 600, 2))
    answers = np.stack([right + noise[0] / 2, noise[1], noise[2] - right])
    shares, _ = OneClass(columns, 2, is_balanced=False).mix(answers, [1.0, 1.0, 1.0])
    assert shares[0] > 2
    assert_allclose(shares[1:], 0, atol=0.25)
