import csv
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import keras_treenlp as tn
from keras_treenlp.cli.settings import recipe_from_options
from keras_treenlp.experiments import run
from keras_treenlp.experiments.run_folder import RunFolder
from tests.inputs import INPUTS
from tests.release import assert_released_keys

TRAIN = ["train", "toy.txt", "--out", "m.keras", "--model", "rnn", "--units", "6"]
BAG = [*TRAIN[:4], "--model", "bag"]  # where the model does not matter, as it starts sooner
TREES = tn.toy_treebank(100)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tn.write_trees(TREES, "toy.txt")
    return tmp_path


@pytest.fixture
def no_plot(monkeypatch):
    monkeypatch.setattr(run, "plot_history", lambda *_: None)


def before_epoch(monkeypatch, number, action):
    begin = run._Keeper.on_epoch_begin

    def patched(self, epoch, logs=None):
        begin(self, epoch, logs)
        if epoch + 1 == number:
            action(self.model)

    monkeypatch.setattr(run._Keeper, "on_epoch_begin", patched)


def files():
    return sorted(path.name for path in Path().iterdir())


def history():
    with Path("m.history.csv").open() as stream:
        return list(csv.DictReader(stream))


def spoil(model):
    model.output_layer.bias.assign(np.full(len(model.classes), np.nan))


def test_keeps_the_best_epoch_stops_early_and_can_train_on(treenlp, monkeypatch):
    def ruin(model):
        model.output_layer.bias.assign([50.0, 0, 0, 0, 0])

    options = ["--dev", "toy.txt", "--monitor", "loss", "--patience", 1, "--tensorboard", "logs"]
    with monkeypatch.context() as patch:
        before_epoch(patch, 3, ruin)
        status, out, err = treenlp(*TRAIN, *options, "--json")
    summary = json.loads(out)
    assert_released_keys("train classify", summary)
    assert (status, summary["status"]) == (0, "stopped_early")
    assert (summary["best_epoch"], summary["epochs"], summary["recipe"]["seed"]) == (2, 3, 0)
    assert "Epoch 3/" in err and "\x1b" not in err
    assert files() == ["logs", "m.history.csv", "m.history.png", "m.keras", "toy.txt"]
    assert list(Path("logs").rglob("events*"))
    assert float(history()[1]["val_loss"]) == summary["dev"]["loss"]

    model = tn.load_model("m.keras")
    loss = model.evaluate(TREES, verbose=0, return_dict=True)["loss"]
    assert loss == pytest.approx(summary["dev"]["loss"], rel=1e-5)
    assert int(model.optimizer.iterations) == 2 * 4
    losses = model.fit(TREES, epochs=2, verbose=0).history["loss"]
    assert losses[-1] < summary["history"][1]["loss"]


def test_a_killed_run_resumes_to_the_same_result(treenlp, no_plot):
    settings = ["average_steps=5", "schedule=plateau", "optimizer=adam", "embedding_dropout=0.2"]
    command = [*TRAIN, "--epochs", "7", "--json", *(f"--set={each}" for each in settings)]
    script = (
        "import os, signal; from keras_treenlp.cli import main, terminal;"
        "terminal.tell = lambda line: 'Epoch 4/' in line and os.kill(os.getpid(), signal.SIGSTOP);"
        "main.main()"
    )
    with subprocess.Popen([sys.executable, "-c", script, *command]) as process:
        try:
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
            status, _, err = treenlp(*command)
            assert status == 2 and "already writing m.keras" in err
        finally:
            process.kill()

    status, out, err = treenlp(*command)
    resumed = json.loads(out)
    assert status == 0 and "Resuming after epoch" in err and "Epoch 1/" not in err
    assert resumed["resumed_after"] == 4
    assert not Path("m.keras.resume").exists()
    assert [int(row["epoch"]) for row in history()] == list(range(1, 8))

    whole = json.loads(treenlp(*command)[1])
    assert whole["resumed_after"] == 0
    assert len({row["learning_rate"] for row in whole["history"]}) > 1
    for name in ("loss", "val_loss", "learning_rate"):
        expected = [row[name] for row in whole["history"]]
        assert [row[name] for row in resumed["history"]] == pytest.approx(expected, rel=1e-4)


def test_signals_keep_the_best_so_far_and_a_changed_run_starts_afresh(
    treenlp, monkeypatch, no_plot
):
    with monkeypatch.context() as patch:
        before_epoch(patch, 3, lambda _: os.kill(os.getpid(), signal.SIGTERM))
        status, out, err = treenlp(*BAG)
    epochs = tn.Recipe.resolve(None, model="bag").epochs
    assert status == 143 and "Interrupted in epoch 3" in err and f"of {epochs} to m.keras" in out
    assert len(history()) == 2
    kept = Path("m.keras").read_bytes()

    tn.write_trees(TREES[1:], "toy.txt")
    before_epoch(monkeypatch, 1, lambda _: os.kill(os.getpid(), signal.SIGINT))
    status, _, err = treenlp(*BAG, "--learning-rate", 0.5)
    assert status == 130 and "data and recipe (learning_rate)" in err and "afresh" in err
    assert "left as it was" in err and Path("m.keras").read_bytes() == kept


def test_a_signal_in_the_first_epoch_saves_what_there_is(treenlp, monkeypatch):
    before_epoch(monkeypatch, 1, lambda _: os.kill(os.getpid(), signal.SIGINT))
    status, _, err = treenlp(*BAG)
    assert status == 130 and "not been scored" in err
    assert files() == ["m.keras", "toy.txt"]
    assert int(tn.load_model("m.keras").optimizer.iterations) == 1


@pytest.mark.filterwarnings("default")
def test_divergence_keeps_the_earlier_epoch(treenlp, monkeypatch, no_plot):
    before_epoch(monkeypatch, 2, spoil)
    status, _, err = treenlp(*BAG)
    assert status == 1 and "diverged in epoch 2" in err and "learning rate" in err
    assert files() == ["m.history.csv", "m.keras", "toy.txt"]
    assert all(np.isfinite(array).all() for array in tn.load_model("m.keras").get_weights())


def test_an_imported_cell_trains_by_name_with_fixed_vectors(treenlp, no_plot):
    Path("mine.py").write_text(
        "import keras_treenlp as tn\n"
        "class ImportedSumCell(tn.cells.Cell):\n"
        "    def leaf(self, inputs): return (inputs,)\n"
        "    def compose(self, children, **_): return (children[0][0] + children[1][0],)\n"
    )
    Path("v.txt").write_text("the 1 2\nwas 3 4\n. 5 6\n")
    options = ["--import", "mine.py", "--vectors", "v.txt", "--fixed-vectors", "--binary"]
    status, out, _ = treenlp(*TRAIN[:4], "--model", "imported_sum", "--epochs", 1, *options)
    assert status == 0 and "Saved epoch 1 of 1 to m.keras" in out
    model = tn.load_model("m.keras")
    assert model.classes == ["negative", "positive"]
    assert model.embedding.fixed.words.numpy().tolist() == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--dev", INPUTS / "unclosed.txt"], "unclosed.txt, line 2"),
        (["--dev", INPUTS / "stray-label.txt"], "did not occur in training"),
        (["--dev", "none.txt"], "none.txt does not exist"),
        (["--vectors", "none.txt"], "Cannot read none.txt"),
        (["--recipe", "none.toml"], "Cannot read the recipe"),
        (["--out", "m.h5"], "must end in .keras"),
        (["--out", "none/m.keras"], "Cannot write none/m.keras"),
        (["--out", "input.keras", "--dev", "./input.keras"], "is an input"),
        (["--tensorboard", "toy.txt"], "it is a file"),
        (["--epochs", 0], "`epochs` must be above 0"),
        (["--set", "unit=3"], "Did you mean 'units'"),
        (["--set", "units=3"], "given twice"),
        (["--set", "l2"], "KEY=VALUE"),
        (["--brackets", "category", "--unlabelled", "toy.txt"], "no labels"),
        (["--fixed-vectors"], "Add --vectors"),
        (["--model", "rntm"], "Did you mean 'rntn'"),
        (["--monitor", "f1"], "`monitor` must be one of"),
        (["--import", "raises.py"], "raises.py, line 2: NameError"),
        (["--import", "typo.py"], "typo.py, line 1: SyntaxError"),
    ],
)
def test_a_mistake_gives_one_message_and_writes_nothing(treenlp, options, message):
    Path("input.keras").write_text("(1 bad)")
    Path("raises.py").write_text("\nunknown\n")
    Path("typo.py").write_text("def (")
    before = files()
    status, out, err = treenlp(*TRAIN, *options)
    assert (status, out) == (2, "")
    assert message in err and err.count("\n") == 1
    assert set(files()) - {"__pycache__"} == set(before)


def test_bad_input_is_refused_before_tensorflow_starts():
    bad = INPUTS / "unclosed.txt"
    commands = [
        [*TRAIN, "--dev", bad],
        [*TRAIN, "--task", "tagg"],
        [*TRAIN, "--init", "english_sentiment", "--set", "unit=3"],
        ["compare", "toy.txt", "--models", "rnn", "--test", bad],
        ["tune", bad, "--out", "search"],
        ["check", bad],
        ["pretrain", "none.txt", "--out", "p.keras", "--objective", "autoencoder"],
        ["similar", "good", "--in", "none.txt"],
        ["evaluate", "english_sentiment", bad],
        ["predict", "english_sentiment", "none.txt"],
    ]
    script = """
import json, sys
from keras_treenlp.cli.main import main
for command in json.loads(sys.argv[1]):
    try:
        main(command)
    except SystemExit as stop:
        print(stop.code, "tensorflow" in sys.modules)
"""
    command = [sys.executable, "-c", script, json.dumps(commands, default=str)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.splitlines() == ["2 False"] * len(commands), result.stderr


def test_tensorflow_starts_quietly_and_with_the_command_s_settings():
    script = (
        "from keras_treenlp.cli.runtime import prepare_tensorflow; prepare_tensorflow();"
        "import os, sys; assert 'tensorflow' not in sys.modules;"
        "import keras; keras.ops.ones(1); print(os.environ['TF_ENABLE_ONEDNN_OPTS'])"
    )
    clean = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    result = subprocess.run([sys.executable, "-c", script], env=clean, capture_output=True)
    assert (result.stdout, result.stderr) == (b"0\n", b"")


def test_options_beat_the_recipe_file_and_values_are_read_as_typed():
    Path("r.toml").write_text("units = 7\nepochs = 4\nseed = 5\n")
    typed = ["l2=1e-4", "optimizer=adam", "lowercase=False", "word-dropout = .5"]
    expected = {"l2": 1e-4, "optimizer": "adam", "lowercase": False, "word_dropout": 0.5}
    recipe = recipe_from_options("r.toml", typed, units=9, seed=None)
    assert recipe.given() == {"units": 9, "epochs": 4, "seed": 5, **expected}


@pytest.mark.parametrize(
    "arguments",
    ["clean.txt --binary", "partly-labelled.txt", "words.conllu --task tag"],
)
def test_a_tiny_file_trains_whole_with_a_warning(treenlp, no_plot, arguments):
    name, *options = arguments.split()
    options += [] if "tag" in options else BAG[-2:]
    status, out, err = treenlp(
        "train", INPUTS / name, *TRAIN[2:4], *options, "--epochs=1", "--json"
    )
    assert status == 0 and "too few examples to hold some out" in err
    assert json.loads(out)["train_examples"] == json.loads(out)["dev_examples"]


def test_a_state_that_cannot_be_trusted_is_not_resumed():
    said = []
    with RunFolder.claim("m.keras") as folder:
        folder.write_state({"identity": {}, "model_stamp": [1]}, [np.zeros(1000)])
        assert folder.notes_to_resume_from({}, said.append) is None
        state = folder.path / "state.npz"
        state.write_bytes(state.read_bytes().replace(bytes(4000), b"x" * 4000, 1))
        assert folder.notes_to_resume_from({}, said.append) is None
    assert "no longer in m.keras" in said[0] and "damaged" in said[1]
