import gc
import io
import json
import os
import sys
import threading

import numpy as np
import pytest
from pytest import approx

import keras_treenlp as tn
from keras_treenlp.cli.commands import predict as predict_command
from keras_treenlp.tasks import ModelFile
from tests.release import assert_released_keys

TREES = tn.toy_treebank(30)


def untrained(**settings):
    return tn.TreeClassifier.from_trees(TREES, "rnn", units=4, embedding_dim=4, seed=0, **settings)


@pytest.fixture(scope="module")
def model():
    model, generator = untrained(), np.random.default_rng(0)
    model.set_weights([generator.normal(size=weight.shape) for weight in model.get_weights()])
    return model


@pytest.fixture(scope="module")
def files(tmp_path_factory, model):
    folder = tmp_path_factory.mktemp("evaluate")
    model.save(folder / "m.keras")
    (folder / "data").mkdir()
    tn.write_trees(TREES[:5], folder / "data" / "train.txt")
    tn.write_trees(TREES, folder / "data" / "test.txt")
    return folder


@pytest.fixture
def treenlp(treenlp, files, monkeypatch):
    monkeypatch.chdir(files)
    return treenlp


@pytest.fixture
def loaded(model, monkeypatch):
    """Spares a test the loading and tracing of the model."""
    monkeypatch.setattr("keras_treenlp.models.loading.load_model", lambda *_, **__: model)


def test_evaluate_scores_the_test_split_as_the_model_s_own_predictions_do(treenlp, model, tmp_path):
    status, out, _ = treenlp("evaluate", "m.keras", "data", "--json", "--html", tmp_path / "a.html")
    figures = json.loads(out)
    assert_released_keys("evaluate classify", figures)
    right = [
        [node.label == model.classes[np.argmax(row)] for node, row in zip(*pair, strict=True)]
        for pair in zip(map(tn.Tree.nodes, TREES), model.predict(TREES).to_list(), strict=True)
    ]
    assert (status, figures["trees"], figures["nodes"]) == (0, 30, sum(map(len, right)))
    assert figures["root_accuracy"] == approx(np.mean([nodes[0] for nodes in right]))
    assert 0 < figures["node_accuracy"] == approx(np.concatenate(right).mean())
    assert figures == tn.evaluate(model, TREES).to_dict()
    assert "m.keras on data, test: 30 trees" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_evaluate_prints_tables(treenlp, loaded):
    status, out, _ = treenlp("evaluate", "m.keras", "data", "--split", "train")
    assert status == 0
    assert out.startswith("m.keras on data, train: 5 trees")
    assert "Binary accuracy" in out and "Negated positive" in out


def test_a_binary_model_is_scored_as_keras_scores_it():
    model = untrained(binary=True)
    model.compile()
    report, logs = tn.evaluate(model, TREES), model.evaluate(TREES, verbose=0, return_dict=True)
    assert report.trees_left_out == sum(tree.label == "2" for tree in TREES) > 0
    assert report.root_accuracy == report.binary_root_accuracy == approx(logs["root_accuracy"])
    assert report.node_accuracy == approx(logs["node_accuracy"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(2 a)\n\n(2 (7 b) (2 c))\n", "odd.txt, line 3: the label '7' did not occur in training"),
        ("(_ (_ a) (_ b))\n", "odd.txt has no labels to score"),
    ],
)
def test_evaluate_refuses_labels_that_it_cannot_score(treenlp, loaded, tmp_path, text, message):
    (tmp_path / "odd.txt").write_text(text)
    status, out, err = treenlp("evaluate", "m.keras", tmp_path / "odd.txt")
    assert (status, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(
    ("trees", "message"),
    [([TREES[0], tn.Tree("7")], r"trees\[1\]: the label '7'"), ([], "no labels"), ([3], "Trees")],
)
def test_evaluate_in_python_refuses_bad_input(model, trees, message):
    with pytest.raises(tn.InputError, match=message):
        tn.evaluate(model, trees)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate none.keras data", "none.keras does not exist"),
        ("predict none.keras data", "none.keras does not exist"),
        ("evaluate m.keras none.txt", "none.txt does not exist"),
        ("predict m.keras none.txt", "none.txt does not exist"),
        ("predict m.keras data --split dev", "no dev split"),
        ("evaluate m.keras data --html none/a.html", "Cannot write none/a.html"),
        ("evaluate m.keras data --html m.keras", "m.keras is an input"),
    ],
)
def test_wrong_paths_are_reported_before_tensorflow_starts(
    treenlp, monkeypatch, arguments, message
):
    monkeypatch.setattr(ModelFile, "model", property(lambda _: pytest.fail("started TensorFlow")))
    status, out, err = treenlp(*arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize("command", ["evaluate", "predict"])
def test_import_runs_the_file(treenlp, tmp_path, monkeypatch, command):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "cell.py").write_text("raise ValueError('it ran')")
    status, _, err = treenlp(command, "m.keras", "data", "--import", tmp_path / "cell.py")
    assert status == 2 and "it ran" in err


def test_predict_gives_each_tree_and_phrase_its_own_probabilities(treenlp, loaded, model):
    status, out, err = treenlp("predict", "m.keras", "data", "--phrases")
    assert (status, err.strip()) == (0, "Labelled 30 trees.")
    expected = model.predict(TREES, verbose=0).to_list()
    for line, tree, rows in zip(out.splitlines(), TREES, expected, strict=True):
        record = json.loads(line)
        assert_released_keys("predict classify phrases", record)
        pairs = zip(
            [record, *record["phrases"]], [tree, *tree.nodes()], [rows[0], *rows], strict=True
        )
        for found, node, row in pairs:
            assert found["text"] == " ".join(node.tokens())
            assert found["label"] == model.classes[np.argmax(row)]
            assert found["probabilities"] == approx(dict(zip("01234", row, strict=True)), abs=1e-5)


def test_predict_ignores_labels_and_writes_what_precedes_an_error(treenlp, loaded, monkeypatch):
    text = "(_ (_ not) (_ good))\n(S (X not) (Y good))\n(2 (2 a)\n(2 b)\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    status, out, err = treenlp("predict", "m.keras", "-")
    first, second = map(json.loads, out.splitlines())
    assert first.keys() == {"text", "label", "probabilities"}
    assert first["probabilities"] == approx(second["probabilities"], abs=1e-6)
    assert status == 2 and "standard input, line 3" in err
    gc.collect()  # The stopped reader must let go of our standard input before that closes.


@pytest.mark.skipif(os.name != "posix", reason="needs select on a pipe")
def test_predict_answers_while_its_input_stays_open(treenlp, loaded, monkeypatch):
    reading, writing = os.pipe()
    answered, in_time = threading.Event(), []

    def converse():
        with os.fdopen(writing, "wb", buffering=0) as pipe:
            pipe.write(b"(_ good)\n")
            in_time.append(answered.wait(60))

    monkeypatch.setattr(predict_command, "print_json", lambda _: answered.set())
    writer = threading.Thread(target=converse)
    writer.start()
    with os.fdopen(reading) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        assert treenlp("predict", "m.keras", "-")[0] == 0
    writer.join()
    assert in_time == [True]


def test_a_diverged_model_is_named_as_such(model):
    weights = model.get_weights()
    model.set_weights([weight * np.nan for weight in weights])
    try:
        with pytest.raises(tn.InputError, match="predicts NaN"):
            tn.evaluate(model, TREES)
    finally:
        model.set_weights(weights)
