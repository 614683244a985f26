import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import keras_treenlp as tn
from keras_treenlp.training.task_metrics import Pearson

WORDS = ["ant", "cat", "dog", "cow"]
SMALL = {"units": 8, "embedding_dim": 8, "hidden_units": 16, "seed": 0, "word_init_scale": 1.0}


def phrase(word):
    return tn.Tree.from_string(f"(_ (_ the) (_ {word}))")


def pairs_of(label):
    numbered = list(enumerate(map(phrase, WORDS)))
    return [tn.Pair(a, b, label(i, j)) for i, a in numbered for j, b in numbered]


SCORED = pairs_of(lambda i, j: 20.0 - 10 * abs(i - j))
ORDERED = pairs_of(lambda i, j: "less" if i < j else "more" if i > j else "same")


def trained(kind, pairs, cell):
    model = kind.from_pairs(pairs, cell, **SMALL)
    model.compile()
    model.fit(pairs * 60, batch_size=8, epochs=2, verbose=0)
    return model


@pytest.fixture(scope="module")
def scorer():
    return trained(tn.PairScorer, SCORED, None)


@pytest.fixture(scope="module")
def classifier():
    return trained(tn.PairClassifier, ORDERED, "rnn")


def test_the_task_recipe_lies_between_the_cells_and_the_users():
    assert tn.Recipe(task="pair").model == "child_sum_lstm"
    recipe = tn.Recipe(task="pair", model="rnn", epochs=3)
    assert (recipe.units, recipe.tune_vectors) == (tn.Recipe(model="rnn").units, False)
    assert recipe.epochs == 3


def test_a_score_is_shared_between_its_two_nearest_bins(scorer):
    assert scorer.score_range == (-10, 20)  # so the bins are -10, -2.5, 5, 12.5 and 20
    spread = scorer.to_distribution(tf.constant([[-10.0], [6.5], [99.0]]))
    assert_allclose(spread, [[1, 0, 0, 0, 0], [0, 0, 0.8, 0.2, 0], [0, 0, 0, 0, 1]], atol=1e-6)
    assert_allclose(scorer.to_scores(spread), [[-10], [6.5], [20]], atol=1e-5)


def test_the_scorer_learns_symmetric_scores_and_keras_agrees_with_the_report(scorer):
    scores = scorer.predict(SCORED, batch_size=5, verbose=0).reshape(4, 4)
    assert_allclose(scores, scores.T, atol=1e-4)
    report = tn.evaluate(scorer, [*SCORED, SCORED[0][:2]])
    assert report.pairs == 16
    assert report.pearson > 0.9
    logs = scorer.evaluate(SCORED, batch_size=5, verbose=0, return_dict=True)
    assert_allclose([logs["pearson"], logs["mse"]], [report.pearson, report.mse], rtol=1e-3)


def test_the_classifier_learns_direction(classifier):
    report = tn.evaluate(classifier, ORDERED)
    assert report.classes == ["less", "more", "same"]
    assert report.confusion == [[6, 0, 0], [0, 6, 0], [0, 0, 4]]


def test_class_weights_multiply_sample_weights(classifier):
    pairs = [SCORED[0][:2], *ORDERED[:2]]  # no label, same, less
    ((_, targets, weights),) = classifier.labelled_batches(pairs, 9, None, [7, 2, 3], {"less": 10})
    assert (targets.numpy().tolist(), weights.numpy().tolist()) == ([2, 0], [2, 30])


@pytest.mark.parametrize("name", ["scorer", "classifier"])
def test_a_reloaded_model_is_the_same(name, request, tmp_path):
    model = request.getfixturevalue(name)
    model.save(tmp_path / "m.keras")
    loaded = keras.models.load_model(tmp_path / "m.keras")
    assert loaded.recipe == model.recipe
    assert int(loaded.optimizer.iterations) == 240
    assert_allclose(loaded.predict(SCORED, verbose=0), model.predict(SCORED, verbose=0))


def test_pearson_weighs_examples_and_spans_batches():
    metric = Pearson()
    metric.update_state([1.0, 2.0], [2.0, 1.0], sample_weight=[2, 1])
    metric.update_state([4.0], [5.0])
    assert_allclose(metric.result(), np.corrcoef([1, 1, 2, 4], [2, 2, 1, 5])[0, 1])


def test_mistakes_name_their_remedy(scorer, classifier):
    for attempt, message in [
        (lambda: tn.PairScorer.from_pairs(ORDERED), "PairClassifier"),
        (lambda: tn.PairClassifier.from_pairs(SCORED), "PairScorer"),
        (lambda: tn.PairScorer.from_pairs(SCORED[:1]), "two different scores"),
        (lambda: tn.PairScorer.from_pairs(SCORED, monitor="accuracy", **SMALL), "pearson, mse"),
        (lambda: scorer.predict([("a dog", 7)]), r"Item 0 is not \(tree, tree\)"),
        (lambda: scorer.fit(SCORED, class_weight="balanced"), "no classes"),
        (lambda: classifier.evaluate([ORDERED[0]._replace(label="x")]), "'x' did not occur"),
    ]:
        with pytest.raises(tn.InputError, match=message):
            attempt()
