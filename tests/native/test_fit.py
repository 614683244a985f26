"""`fit`, `evaluate` and `predict` in native code, held to the TensorFlow engine."""

import random

import numpy as np
import pytest

from tests.native.cases import CELLS, assert_same_state, random_trees, twins

TREES = random_trees(40, random.Random(0))


def fit_both(native, stock, *arguments, **options):
    assert str(native.engine) == "native: the whole step"
    options = {"epochs": 2, "batch_size": 16, "verbose": 0} | options
    found, expected = (model.fit(*arguments, **options).history for model in (native, stock))
    assert list(found) == list(expected)
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-4, err_msg=name)
    assert_same_state(native, stock)


@pytest.mark.parametrize("cell", CELLS)
def test_every_cell_trains_and_predicts_as_on_tensorflow(cell):
    native, stock = twins(TREES, cell)
    fit_both(native, stock, TREES, validation_data=TREES[:9])
    found, expected = (model.predict(TREES, batch_size=7, verbose=0) for model in (native, stock))
    assert found.row_splits.numpy().tolist() == expected.row_splits.numpy().tolist()
    np.testing.assert_allclose(found.values, expected.values, atol=1e-4)
    np.testing.assert_allclose(native.embed(TREES, batch_size=7), stock.embed(TREES), atol=1e-4)
