"""Models that learn their own trees."""

import json
import random
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import keras_treenlp as tn
from keras_treenlp.errors import InputError
from keras_treenlp.models.latent_trees import words_of_trees
from keras_treenlp.text.batches import parse_anew
from keras_treenlp.text.flat_greedy_parser import FlatLatentParser
from keras_treenlp.text.flat_tokenizer import opens_sentence, split_texts
from keras_treenlp.text.tokenizer import tokenize
from tests.weights import with_random_weights

TEXTS = ["Not bad, really. We liked it!", "We waited an hour.", "A lovely garden", "Bad."]
LABELS = ["good", "bad", "good", "bad"]
SMALL = {"parser": "latent", "units": 4, "embedding_dim": 4, "seed": 0}
TREEBANK = "(1 (0 (2 not) (1 bad)) (0 at) (1 all))\n(0 (2 (2 we) (2 waited)) (0 long))\n"


def shaken(model):
    """With weights that make the merges differ clearly."""
    return with_random_weights(model, 0.7)


@pytest.fixture(scope="module")
def model():
    return shaken(tn.TreeClassifier.from_texts(TEXTS, LABELS, **SMALL))


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("latent") / "m.keras")
    return path


def parents_in_graph(parser, texts):
    return parser.call(tokenize(tf.constant(texts), True))["parents"].to_list()


def test_texts_get_the_start_of_balanced_trees(model):
    balanced = tn.TreeClassifier.from_texts(TEXTS, LABELS, **SMALL | {"parser": "balanced"})
    assert model.recipe == balanced.recipe
    assert model.recipe.head_first and model.recipe.pooling and model.ngrams
    assert len(model.trainable_weights) == len(balanced.trainable_weights) + 1
    assert (model.engine.name, model.engine.reason) == ("tensorflow", "the model learns its trees")


def test_it_merges_the_best_pair_first(model):
    cell, words = model.encoder.cell.cell, ["we", "waited", "an", "hour", "not", "bad", "really"]
    vectors = tf.gather(*model.embedding.distinct_words(tf.constant(words), training=False))
    row = [(tn.Tree(token=word), cell.leaf(vectors[at, None])) for at, word in enumerate(words)]
    while len(row) > 1:
        states = [cell.compose((a[1], b[1])) for a, b in pairwise(row)]
        at = np.argmax([(state[0] @ model.parser.query)[0, 0] for state in states])
        row[at : at + 2] = [(tn.Tree(children=(row[at][0], row[at + 1][0])), states[at])]
    assert tn.parse([words], model) == [row[0][0]] != tn.parse([words], "balanced")


@pytest.mark.parametrize("cell", ["rnn", "rntn", "mv_rnn", "tree_lstm"])
def test_native_code_and_the_graph_build_the_same_trees(cell):
    model = shaken(tn.TreeClassifier.from_texts(TEXTS, LABELS, cell, **SMALL))
    assert isinstance(model.parser.flat(), FlatLatentParser)
    texts = [*TEXTS, "", "a lovely hour we liked , not an bad garden"]
    found = [tree.parents() for tree in tn.parse(texts, model)]
    assert found == parents_in_graph(model.parser, texts)


def test_a_long_sentence_is_parsed_in_parts(model):
    text = " ".join(random.Random(0).choices(["we", "waited", "an", "hour"], k=300))
    (tree,) = tn.parse([text], model)
    parts = {(0, 128), (128, 256), (256, 300), (0, 256)}
    assert parts < set(tree.spans())
    in_graph = model.parser.call(tokenize(tf.constant([text]), True))
    starts, stops = in_graph["first"][0].numpy(), in_graph["last"][0].numpy() + 1
    assert parts < set(zip(starts, stops, strict=True))


def test_the_sentences_of_a_tree_are_those_of_its_text(model):
    texts = [*TEXTS, "", '"Why?" he asked. (No.) Mr. Li left!? Yes... so', "! a"]
    expected = [words.opens_sentence for words in split_texts(texts, True)]
    assert [opens_sentence(words.tokens) for words in split_texts(texts, True)] == expected
    trees = tn.parse(texts, "balanced")
    batch = next(iter(tn.to_dataset(trees, len(trees))))
    assert words_of_trees(*batch)["opens_sentence"].to_list() == expected
    assert list(parse_anew(trees, model.parser)) == tn.parse(texts, model)


def test_a_saved_model_and_its_parser_answer_alike(model, saved):
    loaded, predictor = tn.load_model(saved), tn.load_predictor(saved, engine="native")
    assert loaded.parser.cell is loaded.encoder.cell.cell
    expected = model.predict(TEXTS, verbose=0)
    np.testing.assert_allclose(loaded.predict(TEXTS, verbose=0), expected, atol=1e-6)
    np.testing.assert_allclose(predictor.predict(TEXTS), expected, atol=1e-5)
    assert tn.parse(TEXTS, saved) == tn.parse(TEXTS, model)


def test_a_released_file_predicts_in_native_code():
    path = Path(__file__).parents[1] / "saved" / "v1-latent.keras"
    found = tn.load_predictor(path, engine="native").predict(["Not bad, and very novel!"])
    expected = json.loads(path.with_suffix(".json").read_text())
    np.testing.assert_allclose(found[0], expected, atol=1e-5)


def test_it_explains_without_tensorflow(model, saved):
    script = (
        "import sys, keras_treenlp as tn\n"
        "print(tn.load_predictor(sys.argv[1]).explain([sys.argv[2]])[0].parents())\n"
        "assert 'tensorflow' not in sys.modules"
    )
    found = subprocess.check_output([sys.executable, "-c", script, saved, TEXTS[0]])
    assert json.loads(found) == tn.parse(TEXTS, model)[0].parents()


def test_an_export_takes_texts(model, tmp_path):
    model.export(tmp_path / "served")
    reply = tf.saved_model.load(str(tmp_path / "served")).signatures["serving_default"](
        text=tf.constant(TEXTS)
    )
    np.testing.assert_allclose(reply["probabilities"], model.predict(TEXTS, verbose=0), atol=1e-5)


def test_another_model_carries_a_frozen_copy_or_learns_on(model, saved, tmp_path):
    other = tn.TreeClassifier.from_texts(TEXTS, LABELS, "rnn", parser=saved)
    assert not other.learns_trees and not other.parser.trainable_weights
    other.save(tmp_path / "other.keras")
    for again in (tmp_path / "other.keras", tn.load_model(tmp_path / "other.keras")):
        assert tn.parse(TEXTS, again) == tn.parse(TEXTS, model)
    further = tn.TreeClassifier.from_texts(TEXTS, LABELS, init=model, parser="latent")
    assert further.learns_trees and tn.parse(TEXTS, further) == tn.parse(TEXTS, model)


def test_a_model_that_is_thawed_learns_its_trees_again():
    model = tn.TreeClassifier.from_texts(TEXTS, LABELS, "rnn", **SMALL)
    count = len(model.trainable_weights)
    model.trainable = False
    assert not model.trainable_weights
    model.trainable = True
    assert len(model.trainable_weights) == count


@pytest.mark.parametrize(
    ("kind", "labels"),
    [(tn.TreeScorer, [4.0, 1.0, 5.0, 2.0]), (tn.TreeMultiLabeler, ["a;b", "b", "a", "c"])],
)
def test_scores_and_sets_of_labels_teach_the_parser_too(kind, labels):
    model = shaken(kind.from_texts(TEXTS, labels, **SMALL))
    before = model.parser.query.numpy()
    model.compile()
    history = model.fit(TEXTS, labels, epochs=2, validation_data=(TEXTS, labels), verbose=0).history
    assert np.isfinite(history["val_loss"]).all()
    assert np.abs(model.parser.query.numpy() - before).max() > 1e-4


def votes(count, seed):
    """The majority of five or seven opinions, of which "not" turns the next one round."""
    generator, texts = random.Random(seed), []
    opinions = {"good": 1, "bad": -1, "not good": -1, "not bad": 1}
    for _ in range(count):
        drawn = generator.choices([*opinions], k=generator.choice([5, 7]))
        texts.append(tn.Text(" ".join(drawn), "yes" if sum(map(opinions.get, drawn)) > 0 else "no"))
    return texts


def test_it_learns_a_task_whose_trees_matter():
    """With three units, a cell has no room to carry a "not" over to another phrase."""
    train, test, accuracy = votes(1500, 0), votes(300, 1), {}
    recipe = {"units": 3, "embedding_dim": 3, "word_init_scale": 0.5, "seed": 0}
    recipe |= {"dropout": 0, "inherit_weight": 0.0, "l2": 0.0, "tensor_l2": 0.0, "word_l2": 0.0}
    recipe |= {"optimizer": "adam", "learning_rate": 0.02, "batch_size": 100, "epochs": 30}
    recipe |= {"word_rate_scale": 1.0, "tensor_rate_scale": 1.0}
    recipe |= {"reset_adagrad": False, "average_steps": 0}
    for parser in ("balanced", "latent"):
        model = tn.TreeClassifier.from_texts(train, None, "rntn", parser=parser, **recipe)
        model.compile()
        model.fit(train, verbose=0)
        accuracy[parser] = tn.evaluate(model, test).root_accuracy
    assert accuracy["latent"] > max(0.97, accuracy["balanced"])
    model.parser.query.assign(-model.parser.query)  # The same cell does worse on other trees.
    assert tn.evaluate(model, test).root_accuracy < accuracy["latent"] - 0.03


def test_a_treebank_gives_only_its_words_and_the_labels_of_its_roots(treenlp, tmp_path):
    (data := tmp_path / "trees.txt").write_text(TREEBANK)
    out, sizes = tmp_path / "m.keras", ("--units", 4, "--set", "embedding_dim=4", "--epochs", 1)
    assert treenlp("train", data, "--dev", data, "--parser", "latent", "--out", out, *sizes)[0] == 0
    model = shaken(tn.load_model(out))
    model.save(out)
    assert model.classes == ["0", "1"]
    trees, texts = tn.read_trees(data), ["not bad at all", "we waited long"]
    expected = model.predict(texts, verbose=0)
    rows = [json.loads(line) for line in treenlp("predict", out, data)[1].splitlines()]
    np.testing.assert_allclose(
        [[*row["probabilities"].values()] for row in rows], expected, atol=1e-3
    )
    report = json.loads(treenlp("evaluate", out, data, "--json")[1])
    assert report["nodes"] == tn.evaluate(model, trees).nodes == 2
    loss = -model.recipe.root_weight * np.log(expected[[0, 1], [1, 0]]).mean()
    assert model.evaluate(trees, verbose=0)[0] == pytest.approx(loss, rel=1e-4)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda model: tn.parse(TEXTS, "latent"), "cannot be used here"),
        (lambda model: tn.pretrain(TEXTS, "autoencoder", parser="latent"), "cannot be used here"),
        (lambda model: tn.BaselineClassifier.from_texts(TEXTS, LABELS, parser="latent"), "a cell"),
        (lambda model: type(model).from_texts(TEXTS, LABELS, "child_sum_lstm", **SMALL), "binary"),
        (lambda model: type(model).from_texts(TEXTS, LABELS, "su_rnn", **SMALL), "no categories"),
        (lambda model: model.evaluate(tn.to_dataset(tn.parse(TEXTS, model))), "need a list"),
        (lambda model: tn.check_gradients(model), "learns its own"),
        (lambda model: model.use_engine("native"), "learns its trees"),
    ],
)
def test_what_cannot_learn_trees_says_so(model, use, message):
    with pytest.raises(InputError, match=message):
        use(model)


def test_a_single_batch_with_labels_on_phrases_is_refused(model):
    batch = next(iter(tn.to_dataset(tn.toy_treebank(2), 2)))
    with pytest.raises(tf.errors.InvalidArgumentError, match="on their roots alone"):
        model.train_on_batch(*batch)


def test_commands_that_fit_no_model_refuse_the_name(treenlp, saved, tmp_path):
    (data := tmp_path / "trees.txt").write_text(TREEBANK)
    for command in (("stats", data), ("evaluate", saved, data), ("export", saved, tmp_path / "x")):
        status, _, messages = treenlp(*command, "--parser", "latent")
        assert status == 2 and "cannot be used here" in messages
    messages = treenlp("train", data, "--task", "tag", "--parser", "latent", "--out", saved)[2]
    assert "--parser is for --task classify" in messages
