"""A classifier of texts whose head is fitted first, with and without the preset."""

import random

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import keras_treenlp as tn
from keras_treenlp.experiments import run
from keras_treenlp.models import native_classifier
from keras_treenlp.models.parser_lookup import preset
from keras_treenlp.tuning import TreeHyperModel

pytestmark = pytest.mark.filterwarnings("ignore:The parser knows few", "ignore:.*beats neither")
SMALL = {"units": 4, "embedding_dim": 4, "parser": "balanced", "seed": 0}
TOPICS = {
    "essen": ["Suppe", "Kuchen", "Braten", "Salat", "Nudeln", "Käse"],
    "reise": ["Bahnhof", "Koffer", "Flugzeug", "Fähre", "Hotel", "Strand"],
}
MOODS = {
    "praise": ["good", "great", "wonderful", "excellent", "lovely", "beautiful"],
    "blame": ["bad", "awful", "terrible", "boring", "ugly", "horrible"],
}
THINGS = ["soup", "room", "film", "phone", "garden", "book", "music", "hotel"]
UNSEEN = ["Der Käsekuchen.", "Am Hauptbahnhof, heute!"]


def about(topics, count, frame="Heute ist {} {} da"):
    draw = random.Random(0)
    labels = [*topics] * (count // len(topics))
    return [tn.Text(frame.format(*draw.sample(topics[label], 2)), label) for label in labels]


def reviews():
    return [
        tn.Text(f"The {thing} was {word}.", label)
        for thing in THINGS
        for label, words in MOODS.items()
        for word in words
    ]


def labels_of(model, texts):
    return [model.classes[column] for column in model.predict(texts, verbose=0).argmax(axis=1)]


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr(run, "plot_history", lambda *_: None)


@pytest.fixture(scope="module")
def small():
    return tn.TreeClassifier.from_texts(about(TOPICS, 40), **SMALL)


def test_before_any_epoch_it_labels_unseen_words_by_their_letters(small):
    assert labels_of(small, UNSEEN) == ["essen", "reise"]
    known, strange = small.explain(["Käsekuchen", "zxq"])
    assert (known.phrases[0].strength > 0, strange.phrases[0].strength) == (True, 0)


def test_a_phrase_gets_the_answer_that_it_would_get_alone(small):
    (tree,) = tn.parse(["Heute ist Suppe im Hotel am Strand da"], "balanced")
    alone = small.predict(tree.nodes(), verbose=0)[:, :1].values
    assert_allclose(small.predict([tree], verbose=0).values, alone, atol=1e-5)


def test_both_engines_the_file_and_the_predictor_give_one_answer(small, tmp_path):
    texts = [*UNSEEN, "", "Suppe. Salat im Hotel."]
    expected, trees = small(tf.constant(texts)), tn.parse(texts, "balanced")
    small.save(tmp_path / "m.keras")
    predictor = tn.load_predictor(tmp_path / "m.keras", engine="native")
    for found in (
        small.predict(texts, verbose=0),
        tn.load_model(tmp_path / "m.keras").predict(texts, verbose=0),
        predictor.predict(texts),
        predictor.predict(trees),
    ):
        assert_allclose(found, expected, atol=1e-5)
    assert_allclose(predictor.embed(texts), small.embed(texts), atol=1e-5)


def test_tuning_is_the_same_on_both_engines_and_batch_by_batch(monkeypatch):
    def tuned(engine):
        model = tn.TreeClassifier.from_texts(about(TOPICS, 40), dropout=0, **SMALL)
        model.compile(engine=engine)
        losses = model.fit(about(TOPICS, 40), epochs=2, verbose=0).history["loss"]
        return [*losses, *model.predict(UNSEEN, verbose=0).ravel()]

    expected = tuned("tensorflow")
    assert_allclose(tuned("native"), expected, atol=2e-3)
    monkeypatch.setattr(native_classifier, "_MOST_HELD_EVIDENCE", 0)
    assert_allclose(tuned("native"), expected, atol=2e-3)


def test_a_named_cell_a_treebank_and_the_setting_each_get_a_plain_model():
    texts = about(TOPICS, 10)
    for model in (
        tn.TreeClassifier.from_texts(texts, cell="rnn", **SMALL),
        tn.TreeClassifier.from_trees(tn.toy_treebank(5), **SMALL),
        tn.TreeClassifier.from_texts(texts, head_first=False, **SMALL),
    ):
        assert (model.recipe.head_first, model.ngrams, model.encoder.units) == (False, None, 4)
    with pytest.raises(tn.InputError, match="needs head_first"):
        tn.TreeClassifier.from_texts(texts, head_first=False, ngrams=True, **SMALL)


@pytest.mark.parametrize("texts", [["a", "b"], ["", "b"], ["a", "a"]])
def test_two_rows_are_enough(texts):
    model = tn.TreeClassifier.from_texts(texts, ["x", "y"], **SMALL)
    assert np.isfinite(model.predict(["a", "c"], verbose=0)).all()


def test_a_model_to_start_from_hands_on_what_it_knows(small):
    fewer = {label: words[:2] for label, words in TOPICS.items()}
    model = tn.TreeClassifier.from_texts(about(fewer, 4), init=small)
    assert labels_of(model, ["Nudeln Käse", "Hotel Strand"]) == ["essen", "reise"]


def test_unlabelled_text_teaches_words_that_no_label_reached():
    seen = {label: words[:4] for label, words in TOPICS.items()}
    plain = [text.text for text in about(TOPICS, 200, "{} {}")]
    options = {"unlabelled": plain, "epochs": 1, "verbose": False, **SMALL}
    model = tn.train(about(seen, 40), **options)
    without = tn.train(about(seen, 40), **options | {"unlabelled": None})
    new = ["Nudeln Käse", "Hotel Strand"]
    assert labels_of(model, new) == ["essen", "reise"]
    right, guessed = (each.predict(new, verbose=0).trace() for each in (model, without))
    assert right > guessed + 0.1


def test_the_default_starts_from_the_preset_and_keeps_its_negations():
    model = tn.train(reviews(), epochs=3, verbose=False)
    assert (model.engine.name, model.recipe.head_first) == ("native", True)
    texts = ["superb", "dreadful", "not good", "not bad", "The soup isn't great."]
    assert labels_of(model, texts) == ["praise", "blame", "blame", "praise", "blame"]


def test_pre_trained_words_do_not_push_the_preset_out():
    words = tn.pretrain([text.text for text in reviews()], "cooccurrence", embedding_dim=4)
    model = tn.TreeClassifier.from_texts(reviews(), init=words)
    assert_allclose(model.embed(["not dreadful"]), preset().embed(["not dreadful"]), atol=1e-5)


def test_the_first_trial_of_a_search_is_the_default():
    import keras_tuner

    hypermodel = TreeHyperModel(reviews(), seed=0)
    assert not {"units", "forget_bias"} & hypermodel.space.varied.keys()
    trial = hypermodel.build(keras_tuner.HyperParameters())
    default = tn.TreeClassifier.from_texts(reviews(), seed=0)
    assert trial.recipe == default.recipe
    assert_allclose(*(each.predict(["superb"], verbose=0) for each in (trial, default)), atol=1e-5)


def test_a_validation_split_is_not_seen_by_the_head():
    held_out = [tn.Text("qqq", "essen"), tn.Text("xxx", "reise")] * 20
    texts = about(TOPICS, 40) + held_out
    model = tn.TreeClassifier.from_texts(texts, **SMALL)
    assert labels_of(model, ["qqq", "xxx"]) == ["essen", "reise"]
    model.compile()
    history = model.fit(texts, validation_split=0.5, epochs=1, verbose=0).history
    assert_allclose(model.predict(["qqq", "xxx"], verbose=0), 0.5, atol=0.15)
    assert history["val_root_accuracy"] == [0.5]


def test_compare_runs_the_model_that_train_makes(tmp_path):
    tn.compare(about(TOPICS, 40), out=tmp_path, seeds=1, epochs=1, verbose=False, **SMALL)
    (saved,) = tmp_path.rglob("*.keras")
    assert tn.load_model(saved).recipe.head_first


def test_a_plain_model_warns_that_it_cannot_take_a_pooled_head(small):
    with pytest.warns(UserWarning, match="output layer is not taken"):
        tn.TreeClassifier.from_texts(about(TOPICS, 10), cell="tree_lstm", init=small)
