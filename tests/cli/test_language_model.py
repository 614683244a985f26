import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import keras_treenlp as tn
from keras_treenlp.cli import terminal
from keras_treenlp.data.vectors import read_vectors

SAVED = Path(__file__).parents[1] / "saved"
LISTS = "id,text,am\na,It qzxjkvw.,0\nb,snowed,-1\na,It rained.,-9\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAVED / "v1-language_model.keras", "lm.keras")
    shutil.copy(SAVED / "v1-rnn.keras", "rnn.keras")
    Path("lists.csv").write_text(LISTS)
    Path("bad.csv").write_text(LISTS + "b,it,high\n")
    Path("text.txt").write_text("\n".join(" ".join(t.tokens()) for t in tn.toy_treebank(60)))


def records(output):
    return [json.loads(line) for line in output.splitlines()]


def test_evaluate_predict_and_rerank_agree_with_python(treenlp):
    model, texts = tn.load_model("lm.keras"), ["It qzxjkvw.", "snowed", "It rained."]
    report = json.loads(treenlp("evaluate", "lm.keras", "lists.csv", "--json")[1])
    assert report == pytest.approx(tn.evaluate(model, texts).to_dict())
    scores = model.score(texts)
    found = records(treenlp("predict", "lm.keras", "lists.csv", "--out", "scored.csv")[1])
    assert [each["log_probability"] for each in found] == pytest.approx(scores)
    assert Path("scored.csv").read_text("utf-8-sig").startswith("id,text,am,log_probability\n")
    found = records(treenlp("rerank", "lm.keras", "lists.csv")[1])
    assert [(each["id"], each["text"]) for each in found] == [("a", texts[2]), ("b", texts[1])]
    options = ("--score-column", "am", "--weight", 0.1, "--word-bonus", 2)
    first, _ = records(treenlp("rerank", "lm.keras", "lists.csv", *options)[1])
    totals = {each["text"]: each["total"] for each in first["hypotheses"]}
    assert totals == pytest.approx(
        {texts[0]: 0.1 * scores[0] + 4, texts[2]: 0.1 * scores[2] - 9 + 4}
    )
    assert first["text"] == texts[0]


def test_a_resumed_run_equals_a_whole_one_and_keeps_its_best_epoch(treenlp, monkeypatch):
    def signal_after_an_epoch(line):
        if line.startswith("Epoch 1/"):
            os.kill(os.getpid(), signal.SIGTERM)

    Path("data").mkdir()
    shutil.copy("text.txt", "data/train.txt")
    lines = Path("text.txt").read_text().splitlines()
    # The words in reverse, so that dev soon gets worse.
    Path("data/dev.txt").write_text("\n".join(" ".join(line.split()[::-1]) for line in lines))
    command = ["pretrain", "data", "--objective", "language_model", "--json"]
    for setting in ("units=8", "embedding_dim=4", "batch_size=8", "learning_rate=0.05"):
        command += ["--set", setting]
    whole = json.loads(treenlp(*command, "--out", "a.keras", "--vectors-out", "v.txt")[1])
    with monkeypatch.context() as patch:
        patch.setattr(terminal, "tell", signal_after_an_epoch)
        assert treenlp(*command, "--out", "b.keras")[:2] == (143, "")
    status, out, err = treenlp(*command, "--out", "b.keras")
    assert status == 0 and "Resuming after epoch 1" in err
    assert json.loads(out)["losses"] == pytest.approx(whole["losses"], rel=1e-5)
    assert whole["best_epoch"] == len(whole["losses"]) - 2
    report = json.loads(treenlp("evaluate", "b.keras", "data", "--split", "dev", "--json")[1])
    assert report["perplexity"] == pytest.approx(whole["dev"]["perplexity"], rel=1e-4)
    vectors = read_vectors("v.txt", wanted=[], max_extra=999).matrix
    np.testing.assert_allclose(
        vectors, tn.load_model("a.keras").embedding.words[1:, :-1], atol=1e-4
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rerank rnn.keras lists.csv", "is no language model"),
        ("rerank lm.keras text.txt", "text.txt, line 1: a hypothesis needs the `id`"),
        ("rerank lm.keras bad.csv --score-column am", "bad.csv, line 5: the score must be"),
        ("rerank lm.keras lists.csv --score-column other", "other"),
        ("rerank lm.keras lists.csv --weight nan", "The weight must be"),
        ("explain good --model lm.keras", "is a language model"),
        ("drivers lm.keras text.txt", "lm.keras has learnt no labels"),
        ("export lm.keras out", "has no export"),
        ("pretrain text.txt --out p.keras --objective contrastive --dev text.txt", "--dev"),
        ("pretrain text.txt --out p.keras --objective language_model --model rnn", "--model"),
    ],
)
def test_mistakes_are_named(treenlp, command, message):
    status, _, err = treenlp(*command.split())
    assert status == 2 and message in err
