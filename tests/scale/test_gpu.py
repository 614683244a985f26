"""What changes beside a GPU. There is none here, so the code is told that there is one."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from keras.src.backend.tensorflow import rnn
from tensorflow.python.framework import config

import keras_treenlp as tn
from keras_treenlp.engine import choice, executors
from keras_treenlp.layers import encoding
from keras_treenlp.training import keras_steps
from tests.layers.test_compiled import has_gpu_kernel

SAVED = Path(__file__).parents[1] / "saved"
TREES = tn.toy_treebank(12)
SMALL = {"units": 4, "embedding_dim": 4, "seed": 0}


def pretend_to_have_a_gpu(monkeypatch):
    for module in (keras_steps, choice, executors):
        monkeypatch.setattr(module, "has_accelerator", lambda: True)


def classifier():
    return tn.TreeClassifier.from_trees(TREES, "rnn", dropout=0, **SMALL), TREES


def pair_scorer():
    pairs = [tn.Pair(a, b, at % 5) for at, (a, b) in enumerate(pairwise(TREES))]
    return tn.PairScorer.from_pairs(pairs, "rnn", dropout=0, **SMALL), pairs


def two_tasks():
    tasks = {"a": TREES, "b": TREES}
    return tn.MultiTask.from_tasks(tasks, "rnn", dropout=0, **SMALL), tasks


def use(model, data):
    model.compile(engine="tensorflow", jit_compile=False)
    history = model.fit(data, validation_data=data, epochs=1, verbose=0).history
    scores = model.evaluate(data, verbose=0, return_dict=True)
    predictions = tf.nest.flatten(model.predict(data, verbose=0), expand_composites=True)
    return [*history.values(), *scores.values(), *predictions]


@pytest.mark.parametrize("make", [classifier, pair_scorer, two_tasks])
def test_no_step_plans_its_own_batch(make, monkeypatch):
    expected = use(*make())
    model, data = make()
    pretend_to_have_a_gpu(monkeypatch)
    # The name by which a step would call it. `tf.data` calls it by another.
    monkeypatch.setattr(encoding, "plan_batch", None)
    for found, wanted in zip(use(model, data), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_a_compiled_prediction_is_planned_ahead_and_right(monkeypatch):
    model, _ = classifier()
    expected = model.predict(TREES, verbose=0)
    pretend_to_have_a_gpu(monkeypatch)
    model.compile()
    assert model.jit_compile
    found = model.predict(TREES, batch_size=5, verbose=0)
    np.testing.assert_allclose(found.values, expected.values, atol=1e-5)


def test_xla_stays_off_when_ops_are_to_be_deterministic(monkeypatch):
    model, _ = classifier()
    pretend_to_have_a_gpu(monkeypatch)
    tf.config.experimental.enable_op_determinism()
    try:
        model.compile()
        assert not model.jit_compile
        with pytest.warns(UserWarning, match="XLA stays off"):
            model.compile(jit_compile=True)
        assert not model.jit_compile
    finally:
        config.disable_op_determinism()


def test_an_export_holds_no_op_of_cudnn(tmp_path, monkeypatch):
    model = tn.load_model(SAVED / "v1-recurrent.keras", compile=False)
    model.predict(TREES, verbose=0)  # The export compares its answers with this trace's.
    monkeypatch.setattr(rnn, "_is_gpu_available", lambda: True)

    def ops_of_the_model():
        trace = tf.function(model.baseline.summarize).get_concrete_function(
            tf.TensorSpec([None, None, model.embedding.embedding_dim]),
            tf.TensorSpec([None, None], tf.bool),
        )
        return str(trace.graph.as_graph_def())

    model.export(tmp_path / "1")
    assert b"Cudnn" not in (tmp_path / "1" / "saved_model.pb").read_bytes()
    assert "Cudnn" in ops_of_the_model()


@pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="this TensorFlow has no GPU kernels")
def test_every_op_in_the_loop_of_the_parser_has_a_gpu_kernel(monkeypatch):
    pretend_to_have_a_gpu(monkeypatch)
    parser = tn.load_model(SAVED / "v1-parser.keras", compile=False).parser
    specs = tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int32)
    trace = tf.function(parser.gap_order, autograph=False).get_concrete_function(*specs)
    functions = trace.graph.as_graph_def().library.function
    (ops,) = [f.node_def for f in functions if any(op.op == "InplaceUpdate" for op in f.node_def)]
    assert {op.op for op in ops if not has_gpu_kernel(op)} == set()


def test_the_notice_names_the_device(monkeypatch):
    engine = choice.Engine("native", "the whole step")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: [])
    monkeypatch.setattr("shutil.which", lambda name: None)
    assert engine.notice() == "Engine: native (the whole step). Device: CPU."
    monkeypatch.setattr("shutil.which", lambda name: name)
    assert "the extra `gpu`" in engine.notice()
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: [kind])
    monkeypatch.setattr(
        tf.config.experimental, "get_device_details", lambda _: {"device_name": "X"}
    )
    assert engine.notice().endswith("Device: GPU (X).")
