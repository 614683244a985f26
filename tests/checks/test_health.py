from pathlib import Path

import numpy as np
import pytest

import keras_treenlp as tn

TREES = tn.toy_treebank(6)


def rnn(**settings):
    return tn.TreeClassifier.from_trees(TREES, "rnn", units=8, embedding_dim=8, seed=0, **settings)


def failed(model):
    return [finding.name for finding in tn.check_health(model, TREES).failures]


@pytest.mark.parametrize(("share", "advice"), [(0.5, None), (0.05, "vanishes"), (2.0, "explodes")])
def test_a_child_that_gets_a_known_share_of_the_gradient(share, advice):
    model = rnn(activation="linear")
    model.encoder.cell.kernel.assign(share * np.vstack([np.eye(8), np.eye(8)]))
    result = tn.check_health(model, TREES)
    np.testing.assert_allclose(result.curves["gradient_by_depth"][:3], [1, share, share**2], 1e-4)
    assert result.passed == (advice is None)
    assert advice is None or advice in result.advice[0]


def test_one_saturated_gate_within_compose_is_found():
    model = tn.TreeClassifier.from_trees(TREES, "tree_lstm", units=4, forget_bias=9.0, seed=0)
    assert "saturated" in failed(model)


def test_the_gradient_is_followed_through_nodes_with_several_children():
    model = tn.TreeClassifier.from_trees(TREES, "child_sum_lstm", units=4, embedding_dim=4, seed=0)
    assert failed(model) == []


def test_dead_rectifiers_are_counted():
    model = rnn(activation="relu")
    model.encoder.cell.bias.assign([-1.0] * 6 + [1.0] * 2)
    finding = tn.check_health(model, TREES)["dead"]
    assert (finding.passed, finding.value) == (False, 0.75)


def test_a_classifier_that_carries_a_parser_is_checked_on_its_own_words():
    carried = tn.load_model(Path(__file__).parents[1] / "saved" / "v1-with_parser.keras").parser
    models = [rnn(parser=parser, inherit_weight=0) for parser in (carried, None)]
    found, expected = (tn.check_health(m, TREES).curves["gradient_by_depth"] for m in models)
    assert found == pytest.approx(expected)
