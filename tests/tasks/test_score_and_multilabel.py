"""The commands, for the tasks `score` and `multilabel`."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from scipy import stats
from sklearn import metrics

import keras_treenlp as tn
from keras_treenlp.experiments import run as running
from keras_treenlp.runtime.server.endpoints import predict as answer_request
from keras_treenlp.tasks import get_task
from tests.commands import run
from tests.release import assert_released_signatures
from tests.tasks.opinions import TOPICS, rated, tagged

SAVED = Path(__file__).parents[1] / "saved"
MAKERS = {"score": rated, "multilabel": tagged}
HEADLINES = {"score": "pearson", "multilabel": "macro_f1"}
SMALL = ("--parser", "balanced", "--set", "units=4", "--set", "embedding_dim=4")
each_task = pytest.mark.parametrize("task", MAKERS)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """For each task a folder of data, and a model."""
    folder = tmp_path_factory.mktemp("tasks")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(running, "plot_history", lambda *_: None)
        for task, make in MAKERS.items():
            (folder / task).mkdir()
            for seed, (split, count) in enumerate({"train": 60, "dev": 20, "test": 30}.items()):
                rows = [f"{text.text},{text.label}\n" for text in make(count, seed)]
                if split == "test":  # A few wrong labels, so that the figures are not all 1.
                    rows += [f"{make(5)[0].text},{text.label}\n" for text in make(5)]
                (folder / task / f"{split}.csv").write_text("".join(["text,label\n", *rows]))
            out = folder / f"{task}.keras"
            assert (
                run("train", folder / task, "--task", task, "--out", out, "--epochs", 2, *SMALL)
                == 0
            )
    return folder


def printed(treenlp, *arguments):
    status, out, messages = treenlp(*arguments)
    assert status == 0, messages
    return json.loads(out) if "--json" in arguments else [*map(json.loads, out.splitlines())]


def test_the_figures_for_scores_are_those_of_scipy(treenlp, folder):
    arguments = folder / "score.keras", folder / "score"
    true = [float(text.label) for text in tn.read_texts(folder / "score", split="test")]
    found = [row["score"] for row in printed(treenlp, "predict", *arguments)]
    figures = printed(treenlp, "evaluate", *arguments, "--json")
    assert 0.8 < figures["pearson"] == pytest.approx(stats.pearsonr(true, found)[0])
    assert figures["spearman"] == pytest.approx(stats.spearmanr(true, found)[0])
    assert figures["mae"] == pytest.approx(metrics.mean_absolute_error(true, found), 1e-4)


def test_the_figures_for_label_sets_are_those_of_scikit_learn(treenlp, folder):
    arguments = folder / "multilabel.keras", folder / "multilabel"
    texts, rows = tn.read_texts(arguments[1], split="test"), printed(treenlp, "predict", *arguments)
    true = [[label in text.label for label in TOPICS] for text in texts]
    found = [[label in row["labels"] for label in TOPICS] for row in rows]
    figures = printed(treenlp, "evaluate", *arguments, "--json")
    for mean in ("macro", "micro"):
        assert (
            0.8
            < figures[f"{mean}_f1"]
            == pytest.approx(metrics.f1_score(true, found, average=mean))
        )
    for row in rows:
        chances = row["probabilities"].items()
        passing = {name for name, p in chances if p >= figures["labels"][name]["threshold"]}
        assert passing == set(row["labels"])


def test_each_phrase_has_a_score_and_the_telling_word_stands_out(treenlp, folder):
    found = printed(
        treenlp, "explain", "--model", folder / "score.keras", "the box was awful", "--json"
    )
    phrases = {phrase["text"]: phrase for phrase in found["phrases"]}
    assert found["score"] == phrases["the box was awful"]["score"] < 20
    assert phrases["awful"]["strength"] > 0.45 > phrases["the"]["strength"]


def test_each_phrase_has_its_own_labels(treenlp, folder):
    model = folder / "multilabel.keras"
    found = printed(treenlp, "explain", "--model", model, "costly box was bulky", "--json")
    phrases = {phrase["text"]: phrase["labels"] for phrase in found["phrases"]}
    assert sorted(found["labels"]) == ["price", "size"]
    assert (phrases["costly box"], phrases["was bulky"], phrases["box"]) == (
        ["price"],
        ["size"],
        [],
    )
    first, *_ = treenlp("explain", "--model", model, "costly box was bulky")[1].splitlines()
    assert "price" in first and "size" in first


def test_a_label_stays_text_in_a_page():
    sets = [["<b>", "<i>"], ["<b>", "<i>"], [], []]
    options = {"parser": "balanced", "units": 2, "embedding_dim": 2}
    model = tn.TreeMultiLabeler.from_texts(["a b", "a b", "c", "d"], sets, **options)
    page = model.explain(["a b"])[0].to_html()
    assert "&lt;b&gt;" in page and "&lt;i&gt;" in page and "<b>" not in page and "<i>" not in page


@pytest.mark.parametrize(
    ("task", "column", "text"), [("score", "score", "awful"), ("multilabel", "labels", "bulky")]
)
def test_the_table_comes_back_with_the_decisive_phrase(
    treenlp, folder, tmp_path, task, column, text
):
    (tmp_path / "in.csv").write_text(f"text\nwe found it today the box was {text}\n")
    arguments = folder / f"{task}.keras", tmp_path / "in.csv", "--out", tmp_path / "out.csv"
    (record,) = printed(treenlp, "predict", *arguments)
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert row[column] == ("size" if task == "multilabel" else str(record["score"]))
    assert text in row["decisive_phrase"] and "we" not in row["decisive_phrase"]


@each_task
def test_an_export_and_the_server_answer_alike(tmp_path, task):
    assert run("export", SAVED / f"v1-{task}.keras", tmp_path / "served") == 0
    assert_released_signatures(f"v1-{task}", tmp_path / "served" / "1")
    exported = tf.saved_model.load(str(tmp_path / "served" / "1")).signatures
    endpoints = get_task(task).endpoints(tn.load_predictor(SAVED / f"v1-{task}.keras"))
    assert endpoints.keys() == exported.keys()
    texts = ["superb costly bulky box", "it"]
    for name in ("serving_default", "phrases"):
        expected = exported[name](text=tf.constant(texts))
        found = answer_request(endpoints, {"signature_name": name, "inputs": {"text": texts}})
        assert found["outputs"].keys() == expected.keys()
        for key, values in found["outputs"].items():
            if expected[key].dtype == tf.string:
                assert values == expected[key].numpy().astype(str).tolist()
            else:
                np.testing.assert_allclose(values, expected[key], rtol=1e-4, atol=1e-5)
    assert task == "score" or found["outputs"]["labels"] == ["price;size", ""]


def test_saved_models_answer_without_tensorflow(folder):
    code = """if True:
        import sys
        from tests.commands import run
        for task in ("score", "multilabel"):
            model, data = f"{sys.argv[1]}/{task}.keras", f"{sys.argv[1]}/{task}"
            assert run("evaluate", model, data) == run("predict", model, data) == 0
            assert run("explain", "--model", model, "good") == 0
        assert not {"tensorflow", "keras", "scipy", "sklearn"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-c", code, folder], check=True, capture_output=True)


@each_task
def test_training_stops_by_dev_and_is_set_against_simple_methods(folder, task):
    options = {"parser": "balanced", "units": 4, "embedding_dim": 4, "verbose": False}
    model = tn.train(folder / task, task=task, patience=1, learning_rate=1e-12, **options)
    outcome = model.outcome
    assert len(outcome.history) < model.recipe.epochs == 30
    assert outcome.monitor == HEADLINES[task]
    assert outcome.baselines.linear_ngrams > 0.9 > outcome.baselines.commonest_class
    assert outcome.baselines.warning() is None


@each_task
def test_compare_takes_cells_and_baselines(treenlp, folder, task):
    arguments = "--models", "rnn", "bag", "--seeds", 1, "--epochs", 2, "--set", "batch_size=2"
    found = printed(treenlp, "compare", folder / task, "--task", task, *arguments, *SMALL, "--json")
    scores = {row["model"]: row[HEADLINES[task]]["mean"] for row in found["models"]}
    assert scores[found["best"]] == max(scores.values()) and scores["bag"] > 0.7


@each_task
def test_tune_finds_a_recipe_for_the_task(treenlp, folder, tmp_path, task):
    arguments = "--out", tmp_path, "--trials", 2, "--epochs", 1, *SMALL, "--json"
    found = printed(treenlp, "tune", folder / task, "--task", task, *arguments)
    assert (found["monitor"], found["best_recipe"]["task"]) == (HEADLINES[task], task)


@each_task
def test_the_checks_pass(treenlp, folder, task):
    arguments = "--task", task, "--model", "rnn", "--parser", "balanced"
    status, out, _ = treenlp("check", folder / task, *arguments)
    assert status == 0, out
