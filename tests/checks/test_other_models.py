from pathlib import Path

import pytest

import keras_treenlp as tn
from keras_treenlp.models.baseline import BaselineClassifier
from keras_treenlp.models.pair_scorer import PairScorer
from keras_treenlp.models.tagger import Tagger

TREES = tn.toy_treebank(6)
PAIRS = [(TREES[index], TREES[index + 1], 1.0 + index) for index in range(4)]
MODELS = {
    "tagger": lambda: (Tagger.from_sentences(TREES, embedding_dim=8, hidden_units=16), TREES),
    "parser": lambda: (
        tn.TreeParser.from_trees(TREES, units=16, embedding_dim=8, context_layers=0, seed=0),
        TREES,
    ),
    "baseline": lambda: (BaselineClassifier.from_trees(TREES, "convolutional"), TREES),
    "pair": lambda: (
        PairScorer.from_pairs(PAIRS, units=8, embedding_dim=8, tune_vectors=True),
        PAIRS,
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_kind_of_model_takes_the_three_checks(name):
    model, examples = MODELS[name]()
    for result in (
        tn.check_gradients(model),
        tn.check_health(model, examples),
        tn.check_overfit(model, examples),
    ):
        assert result, result


def test_a_pretrained_model_has_no_task_but_has_a_health():
    model = tn.load_model(Path(__file__).parents[1] / "saved" / "v1-autoencoder.keras")
    assert tn.check_health(model, TREES).curves["gradient_by_depth"][0] == 1
    with pytest.raises(tn.InputError, match="has learnt no labels"):
        tn.check_overfit(model, TREES)
