"""`TreeScorer` and `TreeMultiLabeler`."""

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge

import keras_treenlp as tn
from keras_treenlp.models import native_classifier
from keras_treenlp.models.score_head import NodeScoreHead
from keras_treenlp.training.linear import fit_sparse_ridge
from keras_treenlp.training.thresholds import best_thresholds
from tests.tasks.opinions import SMALL, STARS, rated, tagged

KINDS = {"score": (tn.TreeScorer, rated), "multilabel": (tn.TreeMultiLabeler, tagged)}
NEW = ["it was superb", "costly and bulky", ""]
each_task = pytest.mark.parametrize("task", KINDS)


@pytest.fixture(scope="module")
def models():
    return {task: kind.from_texts(make(60), **SMALL) for task, (kind, make) in KINDS.items()}


def test_a_scorer_answers_in_the_unit_of_its_labels_before_any_epoch(models):
    found = models["score"].predict([f"we found it {word}" for word in STARS], verbose=0)
    assert_allclose(found, [*STARS.values()], atol=5)
    assert models["score"].score_range == (10, 50)


def test_labels_apply_together_or_not_at_all(models):
    found = models["multilabel"].predict_labels(["it was costly", "sluggish bulky box", "the box"])
    assert [*map(sorted, found)] == [["price"], ["size", "speed"], []]


def test_the_unit_of_the_scores_changes_nothing(models):
    texts = rated(60)
    scaled = [float(text.label) * 1000 - 7 for text in texts]
    model = tn.TreeScorer.from_texts([text.text for text in texts], scaled, **SMALL)
    expected = models["score"].predict(NEW, verbose=0)
    assert_allclose((model.predict(NEW, verbose=0) + 7) / 1000, expected, rtol=1e-3)


def test_very_many_scores_keep_their_scale_in_a_small_config():
    scores = np.random.default_rng(0).lognormal(size=5000)
    counts = dict.fromkeys(map(str, scores), 1)
    head = NodeScoreHead(counts, tn.Recipe(task="score"), "float32")
    assert len(head.counts) <= 1000
    assert_allclose([head.low, head.high, head.mean], [scores.min(), scores.max(), scores.mean()])
    assert_allclose(head.deviation, scores.std(), rtol=0.01)


def test_a_sparse_ridge_knows_its_answer_for_a_row_left_out():
    generator = np.random.default_rng(0)
    features, targets = generator.normal(size=(12, 20)), generator.normal(size=(12, 1))
    held_out = fit_sparse_ridge(sparse.csr_array(features), targets).held_out
    without = Ridge(0.5, fit_intercept=False).fit(features[1:], targets[1:, 0])
    assert_allclose(held_out[0], without.predict(features[:1]), atol=0.02)


def test_a_threshold_lies_in_the_gap_and_an_absent_label_follows_the_others():
    truth = np.array([[1, 1, 0]] * 50 + [[0, 0, 0]] * 50)
    probabilities = np.where(truth, [0.3, 0.99, 0], [0.02, 0.7, 0.01])
    low, high, absent = best_thresholds(truth, probabilities)
    assert 0.04 < low < 0.2 and 0.8 < high < 0.98 and low <= absent <= high


@each_task
def test_the_file_the_predictor_and_a_graph_give_one_answer(models, task, tmp_path):
    model = models[task]
    model.save(tmp_path / "m.keras")
    predictor = tn.load_predictor(tmp_path / "m.keras", engine="native")
    expected = model(tf.constant(NEW))
    assert expected.shape == {"score": (3,), "multilabel": (3, 3)}[task]
    for each in (model, predictor, tn.load_model(tmp_path / "m.keras")):
        assert_allclose(each.predict(NEW), expected, rtol=1e-4, atol=1e-5)
    (tree,) = tn.parse(NEW[:1], "balanced")
    nodes = model.predict([tree], verbose=0).values
    assert_allclose(predictor.predict_nodes([tree])[0], nodes, rtol=1e-4, atol=1e-5)


@each_task
def test_tuning_is_the_same_on_both_engines_and_batch_by_batch(task, monkeypatch):
    kind, make = KINDS[task]
    trees = tn.parse(make(40), "balanced")
    trees[0] = trees[0].with_labels([None, trees[1].label, *[None] * (len(trees[0].nodes()) - 2)])

    def tuned(engine):
        model = kind.from_trees(trees, dropout=0, **SMALL)
        model.compile(engine=engine)
        assert engine != "native" or str(model.engine) == "native: the whole step"
        options = {"validation_data": make(20, 1), "sample_weight": np.linspace(0, 2, 40)}
        history = model.fit(trees, epochs=2, verbose=0, **options).history
        return history | {"predictions": model.predict(NEW, verbose=0)}

    expected = tuned("tensorflow")
    for most in (2**25, 0) if task == "multilabel" else [2**25]:
        monkeypatch.setattr(native_classifier, "_MOST_HELD_EVIDENCE", most)
        found = tuned("native")
        assert list(found) == list(expected)
        for name in expected:
            assert_allclose(found[name], expected[name], rtol=2e-3, atol=1e-4, err_msg=name)


def test_thresholds_come_from_the_dev_data_of_fit_alone(tmp_path):
    model = tn.TreeMultiLabeler.from_texts(tagged(40), **SMALL)
    model.compile()
    model.fit(tagged(40), epochs=1, verbose=0)
    assert model.thresholds.numpy().tolist() == [0.5] * 3
    generous = [tn.Text(text.text, f"{text.label.strip('[]')};size") for text in tagged(30, 1)]
    logs = model.fit(tagged(40), validation_data=generous, epochs=1, verbose=0).history
    chosen = model.thresholds.numpy()
    assert model.predict_labels(["the box"]) == [["size"]]
    assert logs["val_macro_f1"][-1] == pytest.approx(tn.evaluate(model, generous).macro_f1)
    model.save(tmp_path / "m.keras")
    loaded = tn.load_model(tmp_path / "m.keras")
    loaded.use_engine("tensorflow")
    found = loaded.evaluate(tagged(30, 2), return_dict=True, verbose=0)
    assert found["micro_f1"] == pytest.approx(tn.evaluate(model, tagged(30, 2)).micro_f1)
    assert_allclose(loaded.thresholds.numpy(), chosen)


@pytest.mark.parametrize(
    "labels",
    [
        [["a", "b"], ["b"], []],
        pd.Series(["b|a", {"b"}, ""]),
        pd.DataFrame({"a": [1, 0, 0], "b": [True, True, False]}),
    ],
)
def test_labels_in_python_may_be_lists_cells_or_columns(labels):
    model = tn.TreeMultiLabeler.from_texts(["x y", "y", "z"], labels, "rnn", **SMALL)
    assert model.labels.counts == {"a;b": 1, "b": 1, "[]": 1}


def test_a_frame_brings_its_own_labels():
    frame = pd.DataFrame({"text": ["x", "y"], "rating": [1.5, 4], "a": [1, 0], "b": [1, 1]})
    assert tn.TreeScorer.from_texts(frame, cell="rnn", **SMALL).score_range == (1.5, 4)
    assert tn.TreeMultiLabeler.from_texts(frame, cell="rnn", **SMALL).classes == ["a", "b"]


def test_a_stock_loss_and_metric_on_a_dataset_of_texts():
    texts = rated(20)
    data = [text.text for text in texts], [float(text.label) for text in texts]
    model = tn.TreeScorer.from_texts(*data, **SMALL)
    model.compile(loss="huber", metrics=[keras.metrics.RootMeanSquaredError(name="rmse")])
    assert model.engine.name == "tensorflow"
    logs = model.fit(
        tf.data.Dataset.from_tensor_slices(data).batch(10), epochs=1, verbose=0
    ).history
    assert logs["rmse"][0] == pytest.approx(logs["mse"][0] ** 0.5)


def test_thresholds_can_be_chosen_on_a_dataset():
    model = tn.TreeMultiLabeler.from_texts(tagged(40), **SMALL)
    model.choose_thresholds(dev := tn.parse(tagged(30, 1), "balanced"))
    expected = model.thresholds.numpy()
    model.thresholds.assign([0.5] * 3)
    model.choose_thresholds(tn.to_dataset(dev, 7, shuffle=True))
    assert_allclose(model.thresholds.numpy(), expected)


@pytest.mark.parametrize(
    ("kind", "labels", "settings", "message"),
    [
        (tn.TreeScorer, [3, 3.0], {}, "only the score '3'"),
        (tn.TreeScorer, [3, "good"], {}, "'good' is not a number"),
        (tn.TreeScorer, [1, 2], {"class_weight": "balanced"}, "for the task classify"),
        (tn.TreeScorer, [1, 2], {"task": "multilabel"}, "recipe's task is multilabel"),
        (tn.TreeMultiLabeler, [[], []], {}, "has no labels"),
        (tn.TreeMultiLabeler, np.array([[1, 2], [0, 1]]), {}, "only 0 and 1"),
        (tn.TreeClassifier, [["a"], ["b"]], {}, "--task multilabel"),
    ],
)
def test_what_cannot_be_learnt_is_refused(kind, labels, settings, message):
    with pytest.raises(tn.InputError, match=message):
        kind.from_texts(["x", "y"], labels, "rnn", **SMALL, **settings)


def test_a_scorer_starts_from_the_preset_and_keeps_its_negations():
    stars = {"fine": 3.5, "good": 4, "great": 4.5, "wonderful": 5}
    stars |= {"dull": 2.5, "bad": 2, "terrible": 1.5, "awful": 1}
    things = ["soup", "room", "film", "phone", "garden", "book", "music", "hotel", "car", "play"]
    texts = [
        tn.Text(f"The {thing} was {word}.", score + (at % 3 - 1) / 2)
        for at, thing in enumerate(things)
        for word, score in stars.items()
    ]
    model = tn.TreeScorer.from_texts(texts, seed=0)
    superb, dreadful = model.predict(["superb", "dreadful"], verbose=0)
    assert superb > 3 > dreadful
    model.compile()
    model.fit(texts, epochs=3, verbose=0)
    texts = ["superb", "dreadful", "good", "not good", "bad", "not bad"]
    superb, dreadful, good, not_good, bad, not_bad = model.predict(texts, verbose=0)
    assert superb > dreadful  # Tuning on so few words wears down what it knew of others.
    assert not_good < good - 0.5 and not_bad > bad + 0.2
