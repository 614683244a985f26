"""A task that is defined in one file works in every command, with no other edit."""

import csv
import json
import runpy
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import keras_treenlp as tn
from keras_treenlp.serving.samples import padded_request
from keras_treenlp.settings import TASK_SETTINGS
from keras_treenlp.tasks.task import TASKS

IMPORT = ["--import", Path(__file__).parents[2] / "examples" / "custom_task.py"]
RATING = [*IMPORT, "--task", "rating", "--set", "units=8", "--set", "embedding_dim=8"]
TREES = tn.toy_treebank(60)


@pytest.fixture(autouse=True)
def in_a_folder_of_trees(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tn.write_trees(TREES, "trees.txt")
    yield
    TASKS.pop("rating", None)
    TASK_SETTINGS.pop("rating", None)


@pytest.fixture
def as_json(treenlp):
    def run(*arguments):
        status, output, messages = treenlp(*arguments, "--json")
        assert status == 0, output + messages
        return json.loads(output)

    return run


def test_it_trains_evaluates_and_exports(treenlp, as_json):
    options = ["--dev", "trees.txt", "--epochs", 40, "--batch-size", 10, "--set", "top_rating=5"]
    options += ["--set", "average_steps=0", "--set", "word_rate_scale=1", "--dropout", 0]
    trained = as_json("train", "trees.txt", *RATING, *options, "--out", "m.keras")
    assert (trained["monitor"], trained["recipe"]["top_rating"]) == ("mse", 5)
    ratings = np.array([float(tree.label) for tree in TREES])
    assert trained["dev"]["mse"] < ratings.var() / 2

    predicted = tn.load_model("m.keras").predict(TREES, verbose=0)
    report = as_json("evaluate", "m.keras", "trees.txt", *IMPORT)
    assert report["mae"] == pytest.approx(np.abs(predicted - ratings).mean())

    assert treenlp("export", "m.keras", "served", *IMPORT)[0] == 0
    parents = [tree.parents() for tree in TREES]
    tokens = [[node.token or "" for node in tree.nodes()] for tree in TREES]
    served = tf.saved_model.load("served/1")
    request = padded_request({"parents": parents, "tokens": tokens})
    reply = served.signatures["serving_default"](**request)
    np.testing.assert_allclose(reply["rating"], predicted, atol=1e-4)

    del TASKS["rating"]
    status, _, messages = treenlp("evaluate", "m.keras", "trees.txt")
    assert status != 0
    assert "needs the task 'rating'. Add --import" in messages


def test_a_search_varies_its_own_setting(as_json):
    Path("space.toml").write_text("top_rating = [4.0, 8.0]\n")
    options = ["--model", "rnn", "--space", "space.toml", "--trials", 2, "--epochs", 1]
    search = as_json("tune", "trees.txt", *RATING, *options, "--out", "search")
    assert (search["monitor"], search["best_recipe"]["task"]) == ("mse", "rating")
    with Path("search/trials.csv").open() as table:
        tried = [float(row["top_rating"]) for row in csv.DictReader(table)]
    assert len(tried) == 2
    assert set(tried) <= {4, 8}


def test_unlabelled_text_does_not_turn_it_into_a_classifier():
    runpy.run_path(str(IMPORT[1]))["Rating"].options = ("unlabelled",)
    with pytest.raises(tn.InputError, match="rating cannot use --unlabelled"):
        tn.train(TREES, task="rating", unlabelled=TREES, monitor="loss", units=4, embedding_dim=4)


def test_it_is_checked(as_json):
    assert as_json("check", "trees.txt", *RATING)["passed"]
