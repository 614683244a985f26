import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest

import keras_treenlp as tn
from keras_treenlp.cli import terminal

TREES = tn.toy_treebank(30)
PRETRAIN = ("pretrain", "text.txt", "--objective", "rbm", "--epochs", 2, "--seed", 0)
SIZES = ("--set", "embedding_dim=4", "--set", "units=5", "--set", "hidden_layers=2")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text("\n".join(" ".join(tree.tokens()) for tree in TREES))
    sentences = ("".join(f"{word} {word[0]}\n" for word in tree.tokens()) for tree in TREES)
    Path("tags.txt").write_text("\n".join(sentences))


def test_a_run_resumes_at_its_level_and_starts_a_deep_tagger(treenlp, monkeypatch):
    def signal_after_an_epoch(line):
        if line.startswith("Epoch 1/"):
            os.kill(os.getpid(), signal.SIGTERM)

    with monkeypatch.context() as patch:
        patch.setattr(terminal, "tell", signal_after_an_epoch)
        assert treenlp(*PRETRAIN, *SIZES, "--out", "p.keras")[0] == 143
    halfway = tn.load_model("p.keras").on_windows.rbms
    status, out, err = treenlp(*PRETRAIN, *SIZES, "--out", "p.keras", "--json")
    assert (status, len(json.loads(out)["losses"])) == (0, 2) and "Resuming after epoch 1" in err
    lower, upper = tn.load_model("p.keras").on_windows.rbms
    np.testing.assert_array_equal(lower.kernel, halfway[0].kernel)
    assert not np.array_equal(upper.kernel, halfway[1].kernel)

    frozen = ("--set", "learning_rate=1e-9", "--epochs", 1)
    command = ("train", "tags.txt", "--task", "tag", "--init", "p.keras", "--out", "t.keras")
    assert treenlp(*command, *frozen)[0] == 0
    tagger, words = tn.load_model("t.keras"), [TREES[0].tokens()]
    np.testing.assert_allclose(tagger.upper_layers[0].kernel, upper.kernel, atol=1e-6)
    np.testing.assert_allclose(
        tn.load_predictor("t.keras").predict(words), tagger.predict(words)[0], atol=1e-5
    )
