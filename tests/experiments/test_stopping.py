"""When a job on texts stops, and what it then says."""

import json

import keras
import pytest

import keras_treenlp as tn
from keras_treenlp.experiments import run
from keras_treenlp.experiments.progress import Progress
from keras_treenlp.tasks import get_task, stopping
from keras_treenlp.tuning import TreeHyperModel, run_search

TEXTS = [tn.Text(*row) for row in [("good soup", "good"), ("bad soup", "bad")] * 20]
TINY = {"model": "rnn", "units": 4, "embedding_dim": 4, "parser": "balanced"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "plot_history", lambda *_: None)


@pytest.mark.parametrize(
    ("given", "examples", "added"),
    [
        ({}, 100_000, {"epochs": 30, "patience": 3}),
        ({}, 1000, {"epochs": 30, "patience": 5}),
        ({}, 1, {"epochs": 30, "patience": 8}),
        ({"patience": 2}, 1000, {"epochs": 30}),
        ({"patience": 0}, 1000, {}),
        ({"epochs": 10}, 1000, {}),
        (tn.Recipe().to_dict(), 1000, {}),
    ],
)
def test_texts_train_while_dev_improves_unless_told_otherwise(given, examples, added):
    task, recipe = get_task("classify"), tn.Recipe(**given)
    assert task.stopping(recipe, examples, are_texts=True) == added
    assert task.stopping(recipe, examples, are_texts=False) == {}


class DevImprovesUntil(keras.callbacks.Callback):
    """Stands in for a slow learner."""

    def __init__(self, epoch):
        super().__init__()
        self.last_better = epoch

    def on_epoch_begin(self, epoch, logs=None):
        self.epoch = epoch + 1

    def on_epoch_end(self, epoch, logs):
        logs["val_root_accuracy"] = self.epoch / 100 if self.epoch <= self.last_better else 0


def test_a_resumed_run_goes_on_past_the_usual_epochs_and_keeps_its_count(monkeypatch):
    learner, make_callbacks, progress = DevImprovesUntil(12), run.make_callbacks, Progress(False)
    monkeypatch.setattr(
        run, "make_callbacks", lambda *args, **kwargs: [learner, *make_callbacks(*args, **kwargs)]
    )
    progress.should_stop = lambda: learner.epoch == 16
    first = tn.train(TEXTS, "m.keras", progress=progress, schedule="plateau", **TINY).outcome
    assert (first.ending, first.baselines) == ("interrupted", None)
    with pytest.warns(UserWarning, match="beats neither"):
        model = tn.train(TEXTS, "m.keras", verbose=False, schedule="plateau", **TINY)
    outcome = model.outcome
    assert (outcome.resumed_after, outcome.best_epoch, len(outcome.history)) == (15, 12, 20)
    assert (outcome.ending, model.recipe.epochs, model.recipe.patience) == ("finished", 30, 8)


def test_a_run_that_improves_to_the_last_epoch_says_so(monkeypatch, capsys):
    monkeypatch.setattr(stopping, "_MOST_EPOCHS", 1)
    tn.train(TEXTS, **TINY | {"model": "bag"})
    assert "still improving" in capsys.readouterr().out


def test_the_command_compares_and_warns_of_labels_that_the_text_does_not_tell(treenlp, tmp_path):
    (tmp_path / "noise.csv").write_text("text,label\n" + "soup,a\nsoup,a\nsoup,b\n" * 10)
    options = ("--model", "bag", "--parser", "balanced", "--epochs", 2, "--json")
    code, output, told = treenlp("train", "noise.csv", "--out", "m.keras", *options)
    result = json.loads(output)
    assert (code, result["epochs"]) == (0, 2)
    assert result["baselines"]["commonest_class"] == pytest.approx(2 / 3)
    assert "66.7% for the commonest class and 66.7% for a linear n-gram model" in told
    assert "beats neither" in told


def test_compare_and_tune_stop_as_train_does():
    (record,) = tn.compare(TEXTS, seeds=1, verbose=False, **TINY).runs
    assert (record["status"], 9 <= record["epochs"] < 30) == ("finished", True)
    search = run_search(TreeHyperModel(TEXTS, **TINY), TEXTS, "search", trials=1)
    recipe = search.recipe(search.best)
    assert (recipe.epochs, recipe.patience) == (30, 8)
    assert TreeHyperModel(TEXTS, space={"epochs": [1, 2]}, **TINY).stopping == {}
