import json
import os
import signal
from pathlib import Path

import pytest

import keras_treenlp as tn
from keras_treenlp.experiments import run as runs
from keras_treenlp.tasks.classify import Classify
from tests.release import assert_released_keys

COMPARE = ["compare", "toy.txt", "--epochs", 2, "--set", "embedding_dim=4"]


@pytest.fixture
def treenlp(treenlp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runs, "plot_history", lambda *_: None)
    tn.write_trees(tn.toy_treebank(100), "toy.txt")
    return treenlp


def test_no_run_is_done_twice_unless_it_changed(treenlp, monkeypatch):
    def signal_after_an_epoch(*_):
        os.kill(os.getpid(), signal.SIGTERM)

    with monkeypatch.context() as patch:
        patch.setattr(runs, "write_csv", signal_after_an_epoch)
        assert treenlp(*COMPARE, "--models", "bag", "--seeds", 1)[:2] == (143, "")

    status, out, err = treenlp(*COMPARE, "--models", "bag", "--seeds", 2, "--json")
    assert status == 0 and "Resuming after epoch 1" in err and err.count("Epoch 1/") == 1
    result = json.loads(out)
    assert_released_keys("compare", result)
    first, second = result["runs"]
    assert (first["seed"], second["seed"], result["trees"]) == (0, 1, 9)
    mean = (first["test"]["node_accuracy"] + second["test"]["node_accuracy"]) / 2
    assert result["models"][0]["node_accuracy"]["mean"] == pytest.approx(mean)
    # The saved model scores on dev what its best epoch did in training.
    record = json.loads(Path("comparison/bag-seed0.json").read_text())
    best = record["outcome"]["history"][first["best_epoch"] - 1]
    assert first["dev"]["node_accuracy"] == pytest.approx(best["val_node_accuracy"])

    for scores in record["scores"].values():  # as the first release wrote them
        scores["roots_right"] = "".join(str(int(each)) for each in scores.pop("per_example"))
    Path("comparison/bag-seed0.json").write_text(json.dumps(record))
    status, out, err = treenlp(*COMPARE, "--models", "bag,rnn", "bag", "--seeds", 1)
    assert status == 0 and err.count("Already trained") == 1 and err.count("Epoch 1/") == 1
    assert all(word in out for word in ("rnn", "Binary root", "paired t-test"))

    status, _, err = treenlp(*COMPARE, "--models", "bag", "--seeds", 1, "--epochs", 1)
    assert status == 0 and "its recipe (epochs) changed" in err and "Epoch 1/1" in err
    assert not list(Path("comparison").glob("*.resume"))


@pytest.mark.filterwarnings("default")
def test_a_diverged_run_is_recorded_and_left_out(treenlp, monkeypatch):
    make = Classify.build

    def spoiled(*arguments, **options):
        model = make(*arguments, **options)
        model.output_layer.bias.assign([float("nan")] * 5)
        return model

    monkeypatch.setattr(Classify, "build", spoiled)
    status, out, err = treenlp(*COMPARE, "--models", "bag", "--seeds", 1, "--json")
    (run,) = json.loads(out)["runs"]
    assert (status, run["status"], run["test"]) == (1, "diverged", None)
    assert "is left out" in err
    assert [file.name for file in Path("comparison").iterdir()] == ["bag-seed0.json"]
    status, _, err = treenlp(*COMPARE, "--models", "bag", "--seeds", 1)
    assert status == 1 and "Already trained" in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--models", "rnn", "rntm"], "Did you mean 'rntn'"),
        (["--models", ","], "one or more names"),
        (["--models", "rnn", "--out", "toy.txt"], "it is a file"),
        (["--models", "rnn", "--split", "tset"], "Unknown split"),
    ],
)
def test_a_mistake_shows_before_any_training(treenlp, options, message):
    status, _, err = treenlp(*COMPARE, *options)
    assert status == 2 and message in err and "Run 1" not in err
