"""No way of running a model may leave its top-down pass out."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import keras_treenlp as tn
from keras_treenlp.errors import InputError
from keras_treenlp.tasks.phrases.checks import phrase_ids
from tests.weights import with_random_weights

SMALL = {"units": 4, "embedding_dim": 4, "seed": 0}


def clause(verb, label):
    """Only the verb tells the label of "that", and only their sides tell one "it" from another."""
    tokens, labels = ["it", verb, "that", "it"], ["1", label, label, "2"]
    return tn.Tree.from_parents([1, -1, 1, 1], tokens=tokens, labels=labels)


TREES = [clause("said", "2"), clause("took", "3")]


@pytest.fixture(scope="module")
def model():
    made = tn.TreeClassifier.from_trees(TREES, "child_sum_lstm", top_down=True, **SMALL)
    return with_random_weights(made, 0.7)


def by_layers(model):
    """The vectors and the predictions, from the public layers."""
    inputs, _ = next(iter(tn.to_dataset(TREES)))
    vectors = model.top_down(model.encoder(model.embedding(inputs))).values
    return vectors, model.head.predictions(model.apply_head(vectors, training=False))


@pytest.mark.parametrize("kind", [tn.TreeClassifier, tn.TreeScorer, tn.TreeMultiLabeler])
def test_every_way_to_predict_takes_the_pass(kind, tmp_path):
    model = with_random_weights(kind.from_trees(TREES, "rnn", top_down=True, **SMALL), 0.7)
    vectors, expected = by_layers(model)
    assert not np.allclose(expected[2], expected[6], atol=1e-3)  # "that", under either verb
    model.save(tmp_path / "model.keras")
    predictor = tn.load_predictor(tmp_path / "model.keras")
    assert_allclose(model.predict(TREES, verbose=0).values, expected, atol=1e-5)
    assert_allclose(np.concatenate(predictor.predict_nodes(TREES)), expected, atol=1e-5)
    assert_allclose(predictor.predict(TREES), expected[::4], atol=1e-5)
    assert_allclose(np.concatenate(predictor.embed(TREES, phrases=True)), vectors, atol=1e-5)
    with pytest.raises(InputError, match="top-down pass"):
        tn.load_predictor(tmp_path / "model.keras", engine="native")


def test_explanations_take_the_pass_and_the_root_does_not_need_it(model):
    _, expected = by_layers(model)
    shown = [
        [*phrase.probabilities.values()] for each in model.explain(TREES) for phrase in each.phrases
    ]
    assert_allclose(shown, expected, atol=1e-5)
    plain = tn.TreeClassifier.from_trees(TREES, init=model, top_down=False)
    assert plain.engine == "native"
    assert_allclose(plain.predict(TREES, verbose=0).values[::4], expected[::4], atol=1e-5)


def test_init_keeps_a_pass_and_a_new_one_changes_nothing(model):
    assert_allclose(
        by_layers(tn.TreeClassifier.from_trees(TREES, init=model))[1], by_layers(model)[1]
    )
    plain = tn.TreeClassifier.from_trees(TREES, init=model, top_down=False)
    added = tn.TreeClassifier.from_trees(TREES, init=plain, top_down=True)
    assert_allclose(by_layers(added)[1], plain.predict(TREES, verbose=0).values, atol=1e-5)


def test_pooled_sums_stay_as_they_are(model):
    pooled = tn.TreeClassifier.from_trees(
        TREES, init=model, pooling=True, head_first=True, ngrams=False
    )
    inputs, _ = next(iter(tn.to_dataset(TREES)))
    features = pooled.node_features(inputs, training=False)
    assert_allclose(features[:, :4], by_layers(model)[0], atol=1e-5)
    assert_allclose(
        features[:, 4:], pooled.encoder(pooled.embedding(inputs)).values[:, 4:], atol=1e-5
    )


@pytest.mark.parametrize("engine", ["auto", "native"])
def test_it_learns_labels_that_only_the_surroundings_tell(engine):
    settings = {**SMALL, "units": 8, "dropout": 0, "word_dropout": 0, "average_steps": 0}
    model = tn.TreeClassifier.from_trees(TREES, "child_sum_lstm", top_down=True, **settings)
    model.compile(engine=engine)
    assert "top-down pass" in model.engine.reason
    model.fit(TREES * 60, batch_size=2, epochs=2, verbose=0)
    assert model.evaluate(TREES, verbose=0, return_dict=True)["node_accuracy"] == 1


def test_the_checks_pass(model):
    assert tn.check_gradients(model, TREES).passed
    ids = phrase_ids(model, TREES + TREES[:1])
    assert len(set(ids)) == 8
    assert ids[:4] == ids[8:]


def test_an_export_takes_the_pass(model, tmp_path):
    model.export(tmp_path / "export")
    reply = tf.saved_model.load(tmp_path / "export").signatures["trees"](
        tokens=[["it", "said", "that", "it"]],
        parents=[[1, -1, 1, 1]],
        length=[4],
    )
    expected = by_layers(model)[1].numpy()[[1, 0, 2, 3]]
    assert_allclose(reply["phrase_probabilities"][0], expected, atol=1e-5)


def test_of_several_tasks_the_classifiers_get_a_pass():
    pairs = [tn.Pair(*TREES, 1.0), tn.Pair(*TREES[::-1], 2.0)]
    model = tn.MultiTask.from_tasks({"words": TREES, "pairs": pairs}, "rnn", top_down=True, **SMALL)
    assert model.heads["pairs"].top_down is None
    _, expected = by_layers(with_random_weights(model, 0.7).heads["words"])
    assert_allclose(model.predict({"words": TREES}, verbose=0)["words"].values, expected, atol=1e-5)


def test_models_that_cannot_have_a_pass_refuse_the_setting():
    with pytest.raises(InputError, match="`top_down` is for a model with a cell"):
        tn.BaselineClassifier.from_trees(TREES, "bag", top_down=True)
    with pytest.raises(InputError, match="`top_down` is for a model with a cell"):
        tn.pretrain(TREES, "autoencoder", top_down=True, **SMALL)
