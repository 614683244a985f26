"""`tune`, `compare` and `check` with `--task`, and with the settings of a user's cell."""

import json
from pathlib import Path

import pytest

import keras_treenlp as tn
from keras_treenlp.experiments import run

SMALL = ["--set", "units=8", "--set", "embedding_dim=8", "--json"]
# By task: its data and options, the monitor that its labels choose, and what `compare` ranks by.
TASKS = {
    "pair": (["pairs.csv", "--columns", "p,h,y", "--set", "model=rnn"], "accuracy", "accuracy"),
    "tag": (["tags.txt"], "span_f1", "span_f1"),
    "parse": (["trees.txt", "--set", "context_layers=0"], "bracket_f1", "bracket_f1"),
}
CELL = """
import keras_treenlp as tn

class LeakySumCell(tn.cells.Cell):
    def __init__(self, units=None, rate: float = 0.5, **kwargs):
        super().__init__(units, **kwargs)
        self.rate = rate

    def leaf(self, inputs):
        return (inputs,)

    def compose(self, children, **_):
        return (self.rate * (children[0][0] + children[1][0]),)

    def get_config(self):
        return {**super().get_config(), "rate": self.rate}
"""


@pytest.fixture
def treenlp(treenlp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "plot_history", lambda *_: None)
    monkeypatch.setattr("keras_treenlp.tuning.tuner.write_plot", lambda *_: None)
    pairs = "(S (N a) (N b)),(N a),yes\n(S (N a) (N b)),(N c),no\n"
    Path("pairs.csv").write_text("p,h,y\n" + pairs * 15)
    Path("tags.txt").write_text("New B-LOC\nYork I-LOC\nsleeps O\n\n" * 30)
    tn.write_trees(tn.toy_treebank(30), "trees.txt")

    def call(*arguments):
        status, out, messages = treenlp(*arguments)
        assert status == 0, messages + out
        return json.loads(out)

    return call


@pytest.mark.parametrize("task", TASKS)
def test_tune_scores_a_trial_by_the_task_s_monitor(treenlp, task):
    data, monitor, _ = TASKS[task]
    options = ["--task", task, "--epochs", 1, "--trials", 1, "--out", "search", *SMALL]
    search = treenlp("tune", *data, *options)
    (trial,) = search["trials"]
    assert (search["monitor"], trial["status"]) == (monitor, "finished")
    assert 0 <= trial[monitor] <= 1 and "root_weight" not in trial
    assert tn.Recipe.load("search/best.toml").task == task


@pytest.mark.parametrize("task", TASKS)
def test_compare_gives_the_figures_of_the_task_s_report(treenlp, task):
    data, _, metric = TASKS[task]
    options = ["--task", task, "--epochs", 1, "--seeds", 1, "--split", "dev", *SMALL]
    (result,) = treenlp("compare", *data, *options)["runs"]
    record = json.loads(Path(result["file"]).with_suffix(".json").read_text())
    assert result["dev"][metric] == pytest.approx(record["outcome"]["history"][0][f"val_{metric}"])


@pytest.mark.parametrize("task", TASKS)
def test_check_passes(treenlp, task):
    report = treenlp("check", *TASKS[task][0], "--task", task, "--set", "units=32", "--json")
    assert [report[name]["passed"] for name in ("gradients", "health", "overfit")] == [True] * 3


def test_a_cell_takes_its_own_setting_from_set_and_from_a_space(treenlp):
    Path("leaky.py").write_text(CELL)
    options = ["trees.txt", "--import", "leaky.py", "--model", "leaky_sum", "--epochs", 1, "--json"]
    treenlp("train", *options, "--set", "rate=0.25", "--out", "m.keras")
    assert tn.load_model("m.keras").encoder.cell.rate == 0.25

    Path("space.toml").write_text("rate = [0.125, 0.75]")
    search = treenlp("tune", *options, "--space", "space.toml", "--trials", 1, "--out", "search")
    assert search["trials"][0]["rate"] == search["best_recipe"]["rate"] == 0.75
