"""`--engine`, in the commands that train."""

from pathlib import Path

import pytest

import keras_treenlp as tn
from keras_treenlp.experiments import run
from keras_treenlp.training.loop import TrainingLoop

COMMANDS = {
    "train": ["--out", "m.keras", "--model"],
    "compare": ["--seeds", 1, "--models"],
    "tune": ["--out", "search", "--trials", 1, "--model"],
    "pretrain": ["--out", "m.keras", "--objective", "autoencoder", "--model"],
    "check": ["--model"],
}


class Fitting(Exception):
    pass


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "plot_history", lambda *_: None)
    tn.write_trees(tn.toy_treebank(30), "toy.txt")


@pytest.fixture
def fit_tells_its_engine(monkeypatch):
    def fit(model, *_, **__):
        raise Fitting(str(model.engine))

    monkeypatch.setattr(TrainingLoop, "fit", fit)


@pytest.mark.usefixtures("fit_tells_its_engine")
@pytest.mark.parametrize("command", COMMANDS)
def test_the_choice_reaches_fit(treenlp, command):
    with pytest.raises(Fitting, match="tensorflow: it was asked for"):
        treenlp(command, "toy.txt", *COMMANDS[command], "rnn", "--engine", "tensorflow")


@pytest.mark.usefixtures("fit_tells_its_engine")
def test_the_overfit_check_takes_the_native_step_by_default():
    trees = tn.read_trees("toy.txt")
    with pytest.raises(Fitting, match="native: the whole step"):
        tn.check_overfit(tn.TreeClassifier.from_trees(trees, "rnn"), trees)


@pytest.mark.usefixtures("fit_tells_its_engine")
@pytest.mark.parametrize("command", ["train", "compare", "tune", "check"])
def test_native_is_refused_with_the_reason_before_any_training(treenlp, command):
    models = ["rnn,bag" if command == "compare" else "bag"]
    status, out, err = treenlp(command, "toy.txt", *COMMANDS[command], *models, "--engine=native")
    assert (status, out) == (2, "")
    assert "The native engine cannot run this: the model has no cell" in err
    assert [path.name for path in Path().rglob("*") if path.is_file()] == ["toy.txt"]


def test_train_says_which_engine_runs(treenlp):
    status, _, err = treenlp("train", "toy.txt", *COMMANDS["train"], "rnn", "--epochs", 1)
    assert status == 0
    assert "Engine: native (the whole step)." in err
