import keras
import numpy as np
import pytest

import keras_treenlp as tn
from tests.checks import planted

TREES = tn.toy_treebank(40)


def test_regularizers_and_conflicting_labels_do_not_stand_in_the_way():
    trees = [*TREES[:5], TREES[0].with_labels("0" for _ in TREES[0].nodes())]
    model = tn.TreeClassifier.from_trees(
        trees, "rnn", dropout=0.9, embedding_dropout=0.9, composition_dropout=0.9, l1=10.0,
        word_dropout=100.0, word_l2=100.0, schedule="halving", average_steps=10_000, seed=0,
    )  # fmt: skip
    before = model.get_weights()
    result = tn.check_overfit(model, trees)
    assert result, result
    assert result.curves["accuracy"][-1] >= 0.99
    assert not model.compiled
    for old, new in zip(before, model.get_weights(), strict=True):
        np.testing.assert_array_equal(old, new)


def test_a_cell_that_ignores_a_child_fails():
    model = tn.TreeClassifier.from_trees(TREES, planted.IgnoresRight(16), seed=0)
    result = tn.check_overfit(model, TREES, max_steps=200)
    assert not result
    assert "all its children" in result.advice[0]


@pytest.mark.parametrize(("rate", "advice"), [(1e-7, "ten times"), (1e3, "a tenth")])
def test_a_hopeless_rate_in_the_compiled_optimizer_fails_with_advice(rate, advice):
    model = tn.TreeClassifier.from_trees(TREES, "rnn", seed=0)
    model.compile(keras.optimizers.SGD(rate))
    result = tn.check_overfit(model, TREES, max_steps=50)
    assert not result
    assert advice in result.advice[0]


def test_a_sample_that_could_show_nothing_is_refused():
    model = tn.TreeClassifier.from_trees(TREES, "rnn")
    with pytest.raises(tn.InputError, match="several labels"):
        tn.check_overfit(model, [tree.with_labels("2" for _ in tree.nodes()) for tree in TREES])
    with pytest.raises(tn.InputError, match="no examples"):
        tn.check_overfit(model, [])
