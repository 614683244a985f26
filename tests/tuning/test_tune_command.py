import csv
import json
import socket
import subprocess
import sys

import pytest

import keras_treenlp as tn
from keras_treenlp.tuning import read_search
from tests.release import assert_released_keys

LOOPBACK = "127.0.0.1"
# A saved recipe fixes all but these, unless it was given them.
CELL_SETTINGS = {"initializer": "identity", "init_scale": 1.0}


def test_best_recipe_repeats_its_trial(treenlp, data, tmp_path):
    out, space = tmp_path / "search", tmp_path / "space.toml"
    space.write_text(
        'optimizer = "sgd"\nlearning_rate = [0.02, 1e38]\nembedding_dim = 5\nl2 = 0.01\n'
    )
    recipe = tmp_path / "recipe.toml"
    tn.Recipe(model="bag", dropout=0.2, epochs=9, monitor="loss").save(recipe)
    options = ["--recipe", recipe, "--space", space, "--epochs", 2, "--seed", 3]
    status, printed, progress = treenlp("tune", data, "--out", out, "--trials", 2, *options)

    assert status == 0
    assert "trial 1, epoch 2 of 2" in progress
    assert "Trial 2 of 2: diverged" in progress
    assert [line.split()[:2] for line in printed.splitlines()[:3]] == [
        ["trial", "status"],
        ["1", "finished"],
        ["2", "diverged"],
    ]
    files = {path.name for path in out.iterdir()}
    assert files == {".lock", "best.toml", "search.json", "settings.png", "trials.csv"}
    assert (out / "settings.png").read_bytes().startswith(b"\x89PNG")
    best, lost = csv.DictReader((out / "trials.csv").read_text().splitlines())
    assert (best["learning_rate"], lost["loss"]) == ("0.02", "")

    model = tmp_path / "best.keras"
    _, printed, _ = treenlp("train", data, "--out", model, "--recipe", out / "best.toml", "--json")
    trained = json.loads(printed)
    assert trained["dev"]["loss"] == pytest.approx(float(best["loss"]), abs=1e-4)
    assert trained["best_epoch"] == int(best["best_epoch"])


def test_search_without_a_score_exits_1(treenlp, data, tmp_path, pretend):
    pretend(lambda recipe: None)
    (tmp_path / "space.toml").write_text("units = [3, 4]")
    tn.Recipe(model="rnn", **CELL_SETTINGS).save(tmp_path / "recipe.toml")
    options = ["--space", tmp_path / "space.toml", "--recipe", tmp_path / "recipe.toml", "--json"]
    status, printed, progress = treenlp("tune", data, "--out", tmp_path / "out", *options)
    assert (status, json.loads(printed)["best_recipe"]) == (1, None)
    assert "no more to try after 2 trials" in progress


def test_killed_search_loses_no_finished_trial(treenlp, data, tmp_path, pretend, no_plot):
    out = tmp_path / "search"
    arguments = ["tune", str(data), "--model", "bag", "--epochs", "1", "--out", str(out)]
    command = [sys.executable, "-m", "keras_treenlp", *arguments, "--trials", "99"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("Trial 1 of 99") for line in process.stderr)
        finally:
            process.kill()
    finished = [trial for trial in read_search(out).trials if trial.status == "finished"]
    assert finished

    asked = pretend()
    status, printed, progress = treenlp(*arguments, "--trials", len(finished) + 2, "--json")
    assert (status, len(asked)) == (0, 2)
    assert_released_keys("tune", json.loads(printed))
    assert "Resuming" in progress
    assert read_search(out).trials[: len(finished)] == finished


def test_chief_and_two_workers(data, tmp_path, jobs):
    out = tmp_path / "search"
    arguments = [data, "--model", "bag", "--epochs", "1", "--trials", "3", "--out", out, "--json"]
    command = [sys.executable, jobs / "launch.py", "--workers", "2", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)

    assert result.returncode == 0, result.stderr
    assert f"The chief waits for workers on {LOOPBACK}:" in result.stderr
    assert result.stderr.count(f"calls the chief at {LOOPBACK}:") == 2
    assert result.stderr.count("epoch 1 of 1") == 3
    rows = json.loads(result.stdout)["trials"]
    assert sorted((row["trial"], row["status"]) for row in rows) == [
        (number, "finished") for number in (1, 2, 3)
    ]
    assert tn.Recipe.load(out / "best.toml").learning_rate == rows[0]["learning_rate"]
    assert (out / "settings.png").exists()


def test_chief_refuses_a_port_in_use(treenlp, data, tmp_path, monkeypatch):
    with socket.create_server((LOOPBACK, 0)) as other:
        monkeypatch.setenv("KERASTUNER_TUNER_ID", "chief")
        monkeypatch.setenv("KERASTUNER_ORACLE_IP", LOOPBACK)
        monkeypatch.setenv("KERASTUNER_ORACLE_PORT", str(other.getsockname()[1]))
        status, _, message = treenlp("tune", data, "--model", "rnn", "--out", tmp_path / "out")
    assert status == 2
    assert "The chief cannot listen" in message
