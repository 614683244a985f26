"""Parsers and classifiers on strings, from Python."""

import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
import tensorflow as tf
from rich.console import Console

import keras_treenlp as tn

TRAIN, DEV = tn.toy_treebank(600), tn.toy_treebank(60, seed=1)
SMALL = {"units": 24, "embedding_dim": 16, "seed": 0}


def typed(trees):
    return [" ".join(tree.tokens()) for tree in trees], [tree.label for tree in trees]


@pytest.fixture(scope="module")
def parser():
    settings = {"context_units": 12, "context_layers": 1, "learning_rate": 0.02}
    model = tn.TreeParser.from_trees(TRAIN, average_steps=0, **settings, **SMALL)
    model.compile()
    model.fit(TRAIN, validation_data=DEV, epochs=5, verbose=0)
    return model


@pytest.fixture(scope="module")
def model(parser):
    texts, labels = typed(TRAIN)
    calm = {"dropout": 0.0, "average_steps": 0}
    names = {"0": "<awful>"}
    model = tn.TreeClassifier.from_texts(
        texts, labels, parser=parser, class_names=names, **calm, **SMALL
    )
    model.compile()
    model.fit(texts, labels, validation_data=typed(DEV), epochs=6, verbose=0)
    return model


def test_a_parser_learns_the_grammar_and_both_ways_of_scoring_agree(parser):
    report = tn.evaluate(parser, DEV)
    assert report.bracket_f1 > 0.95
    flat = [*DEV[:9], tn.Tree.from_string("(S (NP the soup) was not very good)")]
    logs = parser.evaluate(flat, return_dict=True, verbose=0)
    assert logs["bracket_f1"] == pytest.approx(tn.evaluate(parser, flat).bracket_f1, abs=1e-5)
    assert logs["bracket_f1"] < 1


def test_a_parser_can_label_with_the_same_phrase_vectors():
    settings = {"context_layers": 0, "learning_rate": 0.03, "average_steps": 0, "dropout": 0.0}
    model = tn.TreeParser.from_trees(TRAIN, label_weight=1.0, **settings, **SMALL)
    model.compile()
    model.fit(TRAIN, epochs=5, verbose=0)
    assert model.evaluate(DEV, return_dict=True, verbose=0)["node_accuracy"] > 0.8
    assert model.predict([["good"]])[0].label == "3"


def test_a_classifier_learns_from_strings_and_leaves_its_parser_alone(model, parser):
    assert tn.evaluate(model, *typed(DEV)).root_accuracy > 0.7
    for kept, original in zip(model.parser.weights, parser.parser.weights, strict=True):
        np.testing.assert_array_equal(kept, original)


def test_strings_tensors_trees_and_a_saved_copy_give_one_answer(model, tmp_path):
    texts = typed(DEV[:5])[0]
    expected = model.predict(tn.parse(texts, model), verbose=0)[:, :1].values
    model.save(tmp_path / "m.keras")
    copy = tn.load_model(tmp_path / "m.keras")
    assert copy.class_names[0] == "<awful>"
    for found in (
        model.predict(texts, verbose=0),
        model.predict(np.array(texts), verbose=0),
        model(tf.constant(texts)),
        copy.predict(texts, verbose=0),
        [list(each.phrases[0].probabilities.values()) for each in model.explain(texts)],
    ):
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore:The parser knows few")
def test_odd_texts_get_a_result_and_spoil_nothing(model):
    alone = model.predict(["the soup was good"], verbose=0)
    together = model.predict(["", "?!", "zxq qqz", "the soup was good", "\ud83d"], verbose=0)
    np.testing.assert_allclose(together.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(together[3], alone[0], atol=1e-5)
    assert [each.phrases[0].text for each in model.explain(["", "?!"])] == ["", "?!"]


@pytest.mark.filterwarnings("ignore:The parser knows few")
def test_unknown_words_are_no_opinion(model):
    assert not any(each.strength for each in model.explain(["zxq qqz vvk ."])[0].phrases[:3])


@pytest.mark.parametrize("wrong", ["good", {"text": ["good"]}])
def test_texts_come_in_a_list(model, wrong):
    for method in (model.predict, model.explain):
        with pytest.raises(tn.InputError, match="Pass a list"):
            method(wrong)


def test_another_language_gets_a_warning(model):
    with pytest.warns(UserWarning, match="knows few of these words"):
        model.predict(["Die Suppe war nicht schlecht"], verbose=0)


def test_vectors_shared_with_the_parser_are_saved_once(tmp_path):
    (tmp_path / "vectors.txt").write_text("not 1 2\ngood 1 0.5\nthe 0 1\nwas 1 1\nsuperb 2 0.25\n")
    parser = tn.TreeParser.from_trees(DEV, vectors=tmp_path / "vectors.txt", context_layers=0)
    model = tn.TreeClassifier.from_trees(DEV, "rnn", parser=parser, tune_vectors=False)
    model.save(tmp_path / "m.keras")
    copy = tn.load_model(tmp_path / "m.keras")
    assert copy.embedding.fixed is copy.parser.embedding.fixed
    for saved, original in zip(copy.get_weights(), model.get_weights(), strict=True):
        np.testing.assert_array_equal(saved, original)


def test_drawings_keep_the_text_as_text(model, tmp_path):
    (explanation,) = model.explain(["the soup <b> was [red] not \x1b good & the cake was awful"])
    explanation.save_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page
    assert not any(raw in page for raw in ("soup <b>", "<awful>", "\x1b", "<script"))
    for drawn in (explanation, tn.Tree.from_string("(1 (2 <b>) (3 &))")):
        assert "&" in "".join(ElementTree.fromstring(drawn._repr_svg_()).itertext())
    console = Console(width=120, color_system=None)
    with console.capture() as shown:
        console.print(explanation)
    assert "[red]" in shown.get()
    assert "\x1b" not in shown.get()


def test_the_preset_is_small_and_sees_a_negation():
    from keras_treenlp.presets import model_file

    path = model_file("english_sentiment")
    assert path.stat().st_size <= 20_000_000
    assert len(zipfile.ZipFile(path).namelist()) == 4  # Keras's three, and the programs.
    preset = tn.load_model("english_sentiment")
    assert preset.embedding.fixed is preset.parser.embedding.fixed
    good, negated = preset.explain(["The film is good.", "The film isn't very good."])
    assert good.phrases[0].name.endswith("positive") and negated.phrases[0].name == "negative"
    assert any(phrase.flips for phrase in negated.phrases)
    assert "The film" in [
        " ".join(node.tokens()) for node in tn.parse(["The film is good."])[0].nodes()
    ]
