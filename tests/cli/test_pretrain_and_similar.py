import json
import os
import runpy
import signal
from pathlib import Path

import numpy as np
import pytest

import keras_treenlp as tn
from keras_treenlp.cli import terminal
from tests.commands import run
from tests.release import assert_released_keys

TREES = tn.toy_treebank(40)
TINY = ("--set", "embedding_dim=4", "--parser", "balanced")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pretrain")
    tn.write_trees(TREES, folder / "trees.txt")
    lines = [*(" ".join(tree.tokens()) for tree in TREES), *["$a$ <b>soup & zebra"] * 2]
    (folder / "text.txt").write_text("\n".join(lines))
    options = ("--objective", "cooccurrence", "--vectors-out", folder / "v.txt", *TINY)
    assert run("pretrain", folder / "text.txt", "--out", folder / "p.keras", *options) == 0
    return folder


@pytest.fixture
def treenlp(treenlp, files, monkeypatch):
    monkeypatch.chdir(files)
    return treenlp


def test_pretraining_goes_on_from_a_model_resumes_and_reports_its_epochs(treenlp, monkeypatch):
    def signal_after_an_epoch(line):
        if line.startswith("Epoch 1/"):
            os.kill(os.getpid(), signal.SIGTERM)

    options = ("--objective", "contrastive", "--init", "p.keras", "--epochs", 2, "--json")
    with monkeypatch.context() as patch:
        patch.setattr(terminal, "tell", signal_after_an_epoch)
        assert treenlp("pretrain", "text.txt", "--out", "c.keras", *options)[:2] == (143, "")
    status, out, err = treenlp("pretrain", "text.txt", "--out", "c.keras", *options)
    assert "Resuming after epoch 1" in err and not Path("c.keras.resume").exists()
    assert_released_keys("pretrain", json.loads(out))
    assert (status, len(json.loads(out)["losses"])) == (0, 2)
    assert tn.load_model("c.keras").recipe.embedding_dim == 4
    assert Path("v.txt").read_text().split()[:2] == [str(json.loads(out)["words"]), "4"]


def test_training_with_unlabelled_text_saves_a_plain_classifier(treenlp):
    options = ("--init", "p.keras", "--unlabelled", "text.txt", "--parser", "balanced", "--json")
    sizes = ("--model", "rnn", "--units", 4, "--epochs", 1)
    status, out, _ = treenlp("train", "trees.txt", "--out", "m.keras", *options, *sizes)
    report = json.loads(out)
    assert_released_keys("train unlabelled", report)
    assert (status, report["monitor"]) == (0, "root_accuracy")
    assert report["history"][0]["reconstruction_loss"] > 0
    model = tn.load_model("m.keras")
    assert isinstance(model, tn.TreeClassifier) and "zebra" in model.embedding.vocabulary


def test_similar_lists_the_nearest_distinct_phrases_and_draws_them(treenlp):
    query = "$a$ <b>soup & zebra"
    options = ("--model", "p.keras", "--parser", "balanced", "--json", "--plot", "map.svg")
    result = json.loads(treenlp("similar", query, "--in", "text.txt", *options)[1])
    assert_released_keys("similar", result)
    found = result["phrases"]
    assert (found[0]["line"], found[0]["similarity"]) == (41, pytest.approx(1))
    assert len({each["text"] for each in found}) == 10
    model = tn.load_model("p.keras")
    trees = tn.parse([query, *Path("text.txt").read_text().split("\n")], "balanced")
    vectors = model.embed(trees, phrases=True).values.numpy()
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    texts = (" ".join(node.tokens()) for tree in trees for node in tree.nodes())
    expected = sorted(dict(zip(texts, vectors @ vectors[0], strict=True)).values())[::-1][:10]
    np.testing.assert_allclose([each["similarity"] for each in found], expected, atol=1e-5)
    assert "$a$ &lt;b&gt;soup &amp; zebra" in Path("map.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict p.keras text.txt", "has learnt no labels"),
        ("similar soup --in text.txt --plot map.gif", ".png"),
        ("pretrain text.txt --out p.keras --objective contrastive --vectors-out text.txt", "input"),
        ("train trees.txt --out m.keras --init none.keras", "does not exist"),
        ("train trees.txt --out m.keras --init p.keras --vectors v.txt", "leave `vectors` out"),
        ("train trees.txt --out m.keras --task tag --unlabelled text.txt", "--unlabelled is for"),
    ],
)
def test_mistakes_are_named(treenlp, command, message):
    status, _, err = treenlp(*command.split())
    assert status == 2 and message in err


def test_the_example_learns_from_vectors_that_come_from_outside():
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "contextual_vectors.py")
    trees = [tn.Tree.from_string(f"({n} ({n} w{n}) (0 x))") for n in "01" * 100]

    def read(sentences):
        return [np.array([[3.0 * (w == "w1"), 3.0 * (w == "w0")] for w in s]) for s in sentences]

    (logs,) = example["scores"]([trees] * 3, example["word_by_word"](read), seeds=1, epochs=2)
    assert logs["root_accuracy"] == 1
