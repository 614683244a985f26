"""Each kind of model, exported, and then run by a process that has only TensorFlow."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import keras_treenlp as tn
from keras_treenlp.tasks import task_of
from tests import custom_cells
from tests.release import assert_released_signatures
from tests.weights import with_random_weights

SAVED = sorted((Path(__file__).parents[1] / "saved").glob("*.keras"))
# The exports of these differ from that of another model here only in some arithmetic.
COVERED = ("v1-rnn", "v1-rntn", "v1-mv_rnn", "v1-child_sum_lstm", "v1-feedforward", "v1-parser")
COVERED += ("v1-with_parser", "v1-convolutional", "v1-bag")  # by the other tests of serving
COVERED += ("v1-score", "v1-score-bag", "v1-multilabel", "v1-multilabel-bag")  # by their own
COVERED += ("v1-top_down", "v1-latent")  # by their own
COVERED += ("v1-pair_of_texts",)  # by the tests of the server
NOT_EXPORTED = ("v1-autoencoder", "v1-contrastive", "v1-cooccurrence", "v1-multitask")
NOT_EXPORTED += ("v1-language_model", "v1-rbm")
# `.ci/oldest` names a Python with the oldest TensorFlow that the guide promises, for all exports.
LOADER = os.environ.get("SERVING_PYTHON", sys.executable)
LEFT_OUT = NOT_EXPORTED + (() if "SERVING_PYTHON" in os.environ else COVERED)
TREES = tn.toy_treebank(8)
SMALL = {"units": 4, "embedding_dim": 4, "seed": 0}
MAKERS = {
    path.stem: lambda path=path: tn.load_model(path, compile=False)
    for path in SAVED
    if path.stem not in LEFT_OUT
} | {
    "own_cell": lambda: tn.TreeClassifier.from_trees(
        TREES, custom_cells.KerasLayersCell(4), seed=0
    ),
    "labelling_parser": lambda: tn.TreeParser.from_trees(
        TREES, label_weight=1.0, context_layers=0, **SMALL
    ),
}
if "SERVING_PYTHON" in os.environ:
    MAKERS["preset"] = lambda: tn.load_model("english_sentiment", compile=False)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder, generator = tmp_path_factory.mktemp("exports"), np.random.default_rng(0)
    samples = {}
    for name, make in MAKERS.items():
        model = with_random_weights(make(), 0.6, generator)
        model.export(folder / name)
        if name not in (*COVERED, "preset"):
            # A file with native programs has the signatures of its twin without them.
            assert_released_signatures(name.replace("-programs", ""), folder / name)
        samples[name] = task_of(model).signatures(model, getattr(model, "parser", None))
    command = [LOADER, Path(__file__).with_name("c_api.py"), *MAKERS]
    output = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
    return samples, json.loads(output)


@pytest.mark.skipif(sys.platform != "linux", reason="the C library has another name")
@pytest.mark.parametrize("name", MAKERS)
def test_both_loaders_give_the_answers_of_keras(exported, name):
    samples, replies = (each[name] for each in exported)
    assert replies.keys() == samples.keys()
    for signature, (_, _, output, expected) in samples.items():
        for reply in replies[signature].values():
            assert reply["error"] == ["", "", ""]
            assert {len(rows) for rows in reply.values()} == {3}
            for row, wanted in zip(reply.get(output, []), expected, strict=True):
                row = row[: len(wanted)] if np.ndim(wanted) else row
                np.testing.assert_allclose(row, wanted, atol=1e-5)
