"""The machine code itself: on any processor, within its arrays, and with any threads."""

import _thread
import os
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf

import keras_treenlp as tn
from keras_treenlp.data.flat_trees import FlatTrees
from keras_treenlp.models.native_classifier import program_weights
from keras_treenlp.native import (
    bracketing,
    crew,
    frame,
    heads,
    linking,
    machine,
    planning,
    products,
    sentence_loops,
    updates,
)
from keras_treenlp.native import walker as walking
from keras_treenlp.native.forest import Forest
from keras_treenlp.native.gradients import with_gradients
from keras_treenlp.native.walk import Walk
from keras_treenlp.training.callbacks import DivergenceWarning
from tests.native.cases import assert_same_state, built_encoder, random_trees, twins

TREES = random_trees(150, random.Random(0), most_nodes=30)
DROPOUTS = {
    "dropout": 0.2,
    "embedding_dropout": 0.2,
    "composition_dropout": 0.2,
    "word_dropout": 1.0,
}
HOST = machine.host()
X86 = "x86_64-unknown-linux-gnu"
AVX512 = machine.Processor(X86, "skylake-avx512", "", 16, 32)
ARM = machine.Processor("aarch64-unknown-linux-gnu", "generic", "+neon", 4, 32)


class Subject:
    def __init__(self, cell):
        # Wide children that come without dropout send their products: see `native.sending`.
        settings = {"units": 65, "composition_dropout": 0} if cell == "tree_lstm" else {"units": 19}
        model = tn.TreeClassifier.from_trees(
            TREES, cell, embedding_dim=21, seed=0, **DROPOUTS | settings
        )
        backbone = model.native_backbone()
        self.weights = {name: weight.numpy() for name, weight in program_weights(model).items()}
        program = heads.with_cross_entropy(backbone.program(training=True), 3, dropout=0.2)
        self.program = with_gradients(program, self.weights, of_words=True)
        self.words, self.is_binary = backbone.words(np.array, training=True), backbone.is_binary
        self.arrays = backbone.arrays_of_trees(FlatTrees(TREES))

    def walker(self, processor=None):
        walker = walking.Walker(self.program, self.is_binary, processor)
        walker.use_weights(self.weights | {heads.LOSS_SCALE: np.ones((), "f")}, self.words)
        labels = np.arange(len(self.arrays["parents"])) % 3
        columns = {heads.TARGETS: labels, heads.WEIGHTS: np.ones(len(labels))}
        walker.use_forest(
            Forest(**self.arrays, is_binary=self.is_binary, labels=labels, columns=columns)
        )
        return walker

    def results(self, walker, trees=None):
        loss, counts = walker.run(np.arange(len(TREES)) if trees is None else trees, seed=7)
        gradients = [walker.gradient(name).ravel() for name in self.weights]
        return np.concatenate(
            [[loss], counts.ravel(), *gradients, walker.word_gradients()[1].ravel()]
        )


@pytest.fixture(scope="module", params=["rntn", "child_sum_lstm", "tree_lstm"])
def subject(request):
    return Subject(request.param)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=2e-3, atol=2e-3)


@pytest.mark.skipif(not HOST.is_x86, reason="the processors compared are of the x86 family")
@pytest.mark.parametrize("name", ["x86-64", "haswell", "widest"])
def test_each_width_of_vectors_gives_the_same(subject, name):
    """Without AVX-512 on this machine, LLVM runs its wide vectors as several narrow ones."""
    if name == "haswell" and "+avx2" not in HOST.features:
        pytest.skip("this processor lacks AVX2")
    sizes = {"x86-64": (4, 16), "haswell": (8, 16)}
    processor = HOST._replace(lanes=16, registers=32)
    if name in sizes:
        processor = machine.Processor(HOST.triple, name, "", *sizes[name])
    assert_close(subject.results(subject.walker(processor)), subject.results(subject.walker()))


@pytest.mark.parametrize(("processor", "machine_number"), [(ARM, 183), (AVX512, 62)])
def test_all_code_compiles_for_other_processors(processor, machine_number):
    method = updates.Method("adam", averages=True)
    modules = [
        Walk(Subject("tree_lstm").program, HOST).module,
        products.panel_module(products.panel_width(processor) - 1, processor),
        products.row_module(processor),
        bracketing.bracketing_module(),
        sentence_loops.sentence_module({}),
        crew.crew_module(processor),
        planning.planning_module({}),
        linking.linking_module(True, {}),
        updates.update_module([updates.Trained(3, 37, True, True)], method, processor.lanes, {}),
    ]
    for module in modules:
        elf = machine.object_code(module, processor)
        assert int.from_bytes(elf[18:20], "little") == machine_number


def with_lanes(monkeypatch, lanes, floats_per_piece=10**9):
    monkeypatch.setattr(crew, "most_lanes", lambda: lanes)
    monkeypatch.setattr(walking, "_WORK_PER_LANE", 1)
    monkeypatch.setattr(walking, "_MOST_FLOATS_PER_PIECE", floats_per_piece)


def test_lanes_and_pieces_change_only_the_rounding_and_threads_not_even_that(subject, monkeypatch):
    with_lanes(monkeypatch, 1)
    monkeypatch.setattr(walking, "_FLOATS_PER_PIECE", 10**9)
    whole = subject.results(subject.walker())
    with_lanes(monkeypatch, 7, 1)
    monkeypatch.setattr(walking, "_WORK_PER_CALL", 1)
    walker = subject.walker()
    in_lanes = subject.results(walker)
    assert_close(in_lanes, whole)
    assert not np.array_equal(in_lanes, whole)
    monkeypatch.setattr(crew.Pace, "threads", lambda *_: 1)
    np.testing.assert_array_equal(subject.results(walker), in_lanes)


def test_nothing_is_read_or_written_outside_an_array(subject, monkeypatch):
    """All bits set are a NaN, or the index -1. Either would show in the results."""
    with_lanes(monkeypatch, 3, 1)
    batches = [np.array(trees, int) for trees in ([0], [], range(40), [9] * 50, range(len(TREES)))]
    walker = subject.walker()
    expected = [subject.results(walker, trees) for trees in batches]
    guards, zone = [], 4096

    def between_guards(count, dtype=np.float32):
        room = np.full(count * np.dtype(dtype).itemsize + 2 * zone, 255, np.uint8)
        room[zone:-zone] = 0
        guards.extend([room[:zone], room[-zone:]])
        return room[zone:-zone].view(dtype)

    for module in (frame, walking):
        monkeypatch.setattr(module, "allocate", between_guards)
    monkeypatch.setattr(walking, "_SPARE_SHARE", 0)
    walker = subject.walker()
    for trees, results in zip(batches, expected, strict=True):
        np.testing.assert_array_equal(subject.results(walker, trees), results)
    assert len(guards) > 100
    assert all((guard == 255).all() for guard in guards)


@pytest.mark.parametrize("trees", [[len(TREES)], [-1]])
def test_a_tree_outside_the_forest_is_refused(subject, trees):
    with pytest.raises(IndexError):
        subject.walker().run(np.array(trees))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"parents": [-1, 0, 3]}, "out of range"),
        ({"parents": [-1, 0, -2]}, "out of range"),
        ({"parents": [-1, 0, -1]}, "exactly one parent of -1"),
        ({"parents": [-1, 2, 1]}, "cycle"),
        ({"parents": [-1, 1, 0]}, "cycle"),
        ({"splits": [0, 0, 3]}, "exactly one parent of -1"),
        ({"splits": [0, 4]}, "differ in their nodes"),
        ({"words": [0, 1]}, "differ in their nodes"),
        ({"words": [0, 1, -2]}, "`words` must be from -1"),
        ({"words": [0, 1, 2**32]}, "`words` must be from -1"),
        ({"words": [0, 1, 1000]}, "A word id is not below"),
        ({"labels": [0, 1, 3]}, "A label is not below 3"),
        ({"categories": [0, 1, 99]}, "outside its table"),
    ],
)
def test_a_bad_index_gives_an_error(subject, change, message):
    walker = subject.walker()
    good = {
        "splits": [0, 3],
        "parents": [-1, 0, 0],
        "words": [-1, 1, 2],
        "is_binary": subject.is_binary,
    }
    columns = {heads.TARGETS: np.zeros(3), heads.WEIGHTS: np.ones(3)}
    with pytest.raises(tn.InputError, match=message):
        walker.use_forest(Forest(**good | change, columns=columns))
        walker.run(np.arange(1))


def test_a_bad_tree_in_a_dataset_gives_the_error_of_both_engines():
    model, _ = twins(TREES)
    inputs = {
        "parents": tf.ragged.constant([[-1, 2, 1]]),
        "tokens": tf.ragged.constant([["a"] * 3]),
    }
    batches = tf.data.Dataset.from_tensors((inputs, tf.ragged.constant([["1"] * 3])))
    with pytest.raises(tf.errors.InvalidArgumentError, match="cycle"):
        model.fit(batches, verbose=0)
    with pytest.raises(tn.InputError, match="cycle"):
        model.predict(batches, verbose=0)


def test_a_nan_stops_training():
    model, _ = twins(TREES)
    model.embedding.words.assign(np.where(np.eye(*model.embedding.words.shape, -5), np.nan, 0.1))
    with pytest.warns(DivergenceWarning):
        model.fit(TREES, verbose=0)
    assert model.diverged


def test_ctrl_c_is_heard_within_a_large_batch(subject, monkeypatch):
    with_lanes(monkeypatch, 2, 1)
    monkeypatch.setattr(walking, "_WORK_PER_CALL", 1)
    walker, calls, run = subject.walker(), [], crew.Alone.run
    expected = subject.results(walker)

    def interrupted_at_the_fourth(*arguments):
        calls.append(run(*arguments))
        if len(calls) == 4:
            _thread.interrupt_main()

    monkeypatch.setattr(crew.Alone, "run", interrupted_at_the_fourth)
    with pytest.raises(KeyboardInterrupt):
        subject.results(walker)
    np.testing.assert_array_equal(subject.results(walker), expected)
    assert len(calls) - 4 > 6


def test_threads_may_fit_and_predict_at_once_and_one_seed_gives_one_result(monkeypatch):
    with_lanes(monkeypatch, 2)
    models = [twins(TREES, **DROPOUTS)[0] for _ in range(3)]
    together = threading.Barrier(2)

    def fit(model, ready=lambda: None):
        ready()
        model.fit(TREES, batch_size=50, epochs=3, verbose=0)

    fit(models[0])
    expected = models[0].predict(TREES, verbose=0).values
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(fit, models[1:], [together.wait] * 2))
        for found in pool.map(lambda _: models[1].predict(TREES, verbose=0), range(6)):
            np.testing.assert_array_equal(found.values, expected)
    assert_same_state(models[2], models[0], tolerance=0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="processes cannot fork here")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_gets_threads_of_its_own(monkeypatch):
    monkeypatch.setattr(crew.Pace, "threads", lambda _, wanted, now: wanted)
    with crew.workers(2, crew.Alone()):
        pass
    if not (child := os.fork()):
        try:
            with crew.workers(2, crew.Alone()):
                pass
        finally:
            os._exit(threading.active_count())
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2


def test_threads_that_lack_cores_are_sent_away_for_longer_and_longer():
    pace = crew.Pace()
    pace.record(4, seconds=0.1, processor_seconds=0.39, now=0)
    assert pace.threads(4, now=0.1) == 4
    pace.record(4, seconds=0.1, processor_seconds=0.3, now=1)
    assert [pace.threads(4, now) for now in (1.1, 1.4)] == [3, 4]
    pace.record(2, seconds=0.1, processor_seconds=0.13, now=2)
    assert [pace.threads(2, now) for now in (2.1, 2.4, 2.6)] == [1, 1, 2]


def test_a_helper_stays_through_a_slow_part_of_a_step_and_sleeps_after_it(monkeypatch):
    monkeypatch.setattr(crew.Pace, "threads", lambda *_: 2)

    def comes_to(function):
        while sys._current_frames()[helper.ident].f_code.co_name != function:
            assert time.monotonic() < deadline
            time.sleep(0.001)

    deadline = time.monotonic() + 60
    with crew.workers(2, crew.Alone()) as workers:
        helper, _ = workers._helpers[0]
        comes_to("_help")
        time.sleep(0.1)
        comes_to("_help")
    comes_to("wait")


def test_a_width_of_three_registers_stays_in_registers():
    def size(columns):
        return len(machine.object_code(products.panel_module(columns, AVX512), AVX512))

    assert max(size(46), size(48)) < 2 * size(64)


def test_a_program_prints_as_it_reads():
    program = built_encoder(tn.cells.TreeRNNCell(3), 3).program(False, training=False)
    assert "v7: f32[node, 1, 3] = matmul v6 v1 False" in str(program).splitlines()


def test_a_word_sends_its_product_once_to_all_its_parents():
    walker = Subject("tree_lstm").walker()
    assert {"left sender/term0", "right sender/term1"} <= walker.program.results().keys()
