import json
import os
import signal
from pathlib import Path

import pytest

from keras_treenlp.experiments import run
from tests.release import assert_released_keys

SMALL = ["--out", "m.keras", "--units", "4", "--set", "embedding_dim=4", "--json"]


@pytest.fixture
def treenlp(treenlp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "plot_history", lambda *_: None)

    def call(*arguments, status=0):
        code, out, messages = treenlp(*arguments)
        assert code == status, messages
        return [*map(json.loads, out.splitlines())] if status == 0 else messages

    return call


def test_a_scorer_keeps_its_lowest_error_and_its_kind_of_tree(treenlp):
    for split in ("train", "dev"):
        Path("pairs", split).mkdir(parents=True)
        for name, text in {
            "a.toks": "dogs bark\ncats purr\ndogs purr",
            "b.toks": "dogs bark\ndogs bark\ndogs bark",
            **dict.fromkeys(["a.parents", "b.parents"], "2 0\n" * 3),
            **dict.fromkeys(["a.cparents", "b.cparents"], "3 3 0\n" * 3),
            "sim.txt": "5\n1\n2.5",
        }.items():
            Path("pairs", split, name).write_text(text)
    options = ["--task", "pair", "--model", "rnn", "--format", "cparents", "--monitor", "mse"]
    (trained,) = treenlp("train", "pairs", *options, *SMALL)
    assert_released_keys("train pair score", trained)
    assert trained["dev"]["mse"] == min(row["val_mse"] for row in trained["history"])
    Path("pairs/dev/a.parents").write_text("must not be read")
    (report,) = treenlp("evaluate", "m.keras", "pairs", "--split", "dev", "--json")
    assert_released_keys("evaluate pair score", report)
    assert report["mse"] == pytest.approx(trained["dev"]["mse"], rel=1e-4)
    records = treenlp("predict", "m.keras", "pairs/dev")
    assert_released_keys("predict pair score", records[0])
    assert (records[1]["first"], records[1]["second"]) == ("cats purr", "dogs bark")
    errors = [(each["score"] - true) ** 2 for each, true in zip(records, [5, 1, 2.5], strict=True)]
    assert sum(errors) / 3 == pytest.approx(report["mse"], rel=1e-4)


def test_pair_classes_come_from_named_columns(treenlp):
    rows = "(S (N a) (V b)),(N a),yes\n(N a),(S (N a) (V b)),no\n" * 5
    Path("t.csv").write_text(f"p,h,y\n{rows}(N c),(N d),-\n")
    options = ["--task", "pair", "--model", "rnn", "--columns", "p, h, y", "--epochs", "1"]
    (trained,) = treenlp("train", "t.csv", *options, *SMALL)
    assert_released_keys("train pair class", trained)
    (report,) = treenlp("evaluate", "m.keras", "t.csv", "--columns", "p,h,y", "--json")
    assert_released_keys("evaluate pair class", report)
    assert (trained["train_examples"], trained["monitor"]) == (9, "accuracy")
    records = treenlp("predict", "m.keras", "t.csv", "--columns", "p,h")
    assert_released_keys("predict pair class", records[0])
    assert [list(record["probabilities"]) for record in records] == [["no", "yes"]] * 11


def test_a_tagger_resumes_and_reports_spans(treenlp, monkeypatch):
    Path("t.txt").write_text("New B-LOC x\nYork I-LOC x\nsleeps O x\n\n" * 40)
    train = ["train", "t.txt", "--task", "tag", "--columns", "1,2", "--epochs", "6", *SMALL]
    train += ["--units", "16", "--batch-size", "2"]
    begin = run._Keeper.on_epoch_begin

    def interrupt(self, epoch, logs=None):
        begin(self, epoch, logs)
        if epoch == 1:
            os.kill(os.getpid(), signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(run._Keeper, "on_epoch_begin", interrupt)
        assert "The same command resumes" in treenlp(*train, status=130)
    (trained,) = treenlp(*train)
    assert_released_keys("train tag", trained)
    assert (trained["resumed_after"], trained["monitor"]) == (1, "span_f1")
    (report,) = treenlp("evaluate", "m.keras", "t.txt", "--columns", "1,2", "--json")
    assert_released_keys("evaluate tag", report)
    assert (report["words"], report["spans"], report["span_f1"]) == (120, 40, 1)
    Path("words.txt").write_text("New\nYork\nsleeps\n")
    (record,) = treenlp("predict", "m.keras", "words.txt")
    assert_released_keys("predict tag", record)
    assert record["spans"] == [{"text": "New York", "label": "LOC", "span": [0, 2]}]
    assert "for --task classify" in treenlp("predict", "m.keras", "t.txt", "--phrases", status=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "score"], "is for --task pair"),
        (["--columns", "1,2"], "Leave out --columns"),
        (["--task", "tag", "--columns", "word,tag"], "numbers of the word's"),
        (["--task", "tag"], "words but no tags"),
        (["--task", "pair"], "no column is called 'sentence1_parse'"),
    ],
)
def test_options_that_do_not_fit_the_task_are_refused(treenlp, options, message):
    Path("t.txt").write_text("New\nYork\n")
    assert message in treenlp("train", "t.txt", "--out", "m.keras", *options, status=2)
