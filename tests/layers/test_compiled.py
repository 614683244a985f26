"""The traversal for XLA against the plain one, and what both ask of a GPU."""

from functools import partial

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework import kernels

import keras_treenlp as tn
from keras_treenlp import Tree, cells
from keras_treenlp.engine import choice
from keras_treenlp.engine import executors as inline
from keras_treenlp.engine.compiled_traversal import NotCompiledWarning
from keras_treenlp.layers import TreeEncoder
from keras_treenlp.layers.encoding import plan_batch
from keras_treenlp.training import keras_steps
from tests import custom_cells
from tests.layers.test_against_reference import BUILT_IN, CATEGORY_IDS, MIXED, batch_of

# Levels of several tiles, and a node with more children than a tile has slots.
WIDE = Tree(category="S", children=[Tree(token="w", category="NP") for _ in range(150)])
TREES = [*MIXED * 12, WIDE]
TOY = tn.toy_treebank(30)


class LargestChildCell(custom_cells.CategoryReadingCell):
    def compose(self, children, inputs=None, categories=None, training=False):
        largest = tf.math.segment_max(children.states[0], children.parents)
        return (largest / tf.norm(largest, axis=1, keepdims=True),)


class SortingCell(cells.TreeRNNCell):
    def compose(self, children, **_):
        (left,), (right,) = children
        return (left + right * tf.cast(tf.strings.length(tf.as_string(right > 0)), left.dtype),)


def encoder_of(cell):
    encoder = TreeEncoder(cell, len(CATEGORY_IDS), engine="tensorflow")
    encoder.build({"vectors": (None, None, 4)})
    generator = np.random.default_rng(0)
    for weight in encoder.weights:
        weight.assign(generator.uniform(-0.5, 0.5, weight.shape))
    return encoder


def step_of(encoder, training=True):
    batch = batch_of(TREES, with_categories=True)
    size = len(batch["parents"].values)
    vectors = tf.constant(np.random.default_rng(1).normal(size=(size, 4)), encoder.dtype)

    def step():
        with tf.GradientTape() as tape:
            tape.watch(vectors)
            inputs = {**batch, "vectors": batch["parents"].with_values(vectors)}
            outputs = encoder(inputs, training=training).values
            total = tf.reduce_sum(outputs * vectors[:, :3])
        sources = [vectors, *(weight.value for weight in encoder.weights)]
        gradients = tape.gradient(total, sources, unconnected_gradients="zero")
        return [outputs, *map(tf.convert_to_tensor, gradients)]

    return step


def traced(step):
    return tf.function(step, autograph=False).get_concrete_function()


def is_compiled(trace):
    functions = trace.graph.as_graph_def().library.function
    return any(function.attr["_XlaMustCompile"].b for function in functions)


@pytest.mark.parametrize("kind", [*BUILT_IN, custom_cells.KerasLayersCell, LargestChildCell])
def test_xla_gives_the_plain_outputs_and_gradients(kind):
    encoder = encoder_of(kind(3, dtype="float64"))
    step = step_of(encoder)
    expected = step()
    encoder.jit_compile = True
    trace = traced(step)
    assert is_compiled(trace)
    for ours, theirs in zip(trace(), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        (lambda: custom_cells.BranchingCell(3), "control flow"),
        (lambda: custom_cells.KerasLayersCell(3, rate=0.5), "random numbers"),
        (lambda: SortingCell(3), "an op that XLA lacks"),
    ],
)
def test_a_cell_that_xla_cannot_run_says_why_and_runs_plain(cell, reason):
    encoder = encoder_of(cell())
    encoder.jit_compile = True
    with pytest.warns(NotCompiledWarning, match=reason):
        trace = traced(step_of(encoder))
    assert not is_compiled(trace)
    assert np.isfinite(trace()[1]).all()


def small(**settings):
    return tn.TreeClassifier.from_trees(
        TOY, "rnn", units=4, embedding_dim=4, seed=0, batch_size=8, **settings
    )


def uses_xla(model):
    batches, _ = model.training_steps(model.labelled_batches(TOY, 8), None)
    return bool(batches.element_spec[0]["plan"].tiling)


def test_a_compiled_fit_equals_a_plain_one_and_is_saved_as_such(tmp_path):
    found = []
    for jit_compile in (False, True):
        model = small()
        model.compile(jit_compile=jit_compile, engine="tensorflow")
        assert uses_xla(model) == model.jit_compile == jit_compile
        model.fit(TOY, epochs=10, verbose=0)  # enough steps to be planned ahead
        found.append([*model.get_weights(), model.predict(TOY, verbose=0).values])
    for plain, compiled in zip(*found, strict=True):
        np.testing.assert_allclose(compiled, plain, atol=1e-4)
    model.save(tmp_path / "model.keras")
    assert tn.load_model(tmp_path / "model.keras").jit_compile


def test_auto_compiles_on_a_gpu_only(monkeypatch):
    model = small()
    model.compile(engine="tensorflow")
    assert not uses_xla(model)
    for module in (keras_steps, choice):
        monkeypatch.setattr(module, "has_accelerator", lambda: True)
    model.compile()
    assert str(model.engine) == "tensorflow: TensorFlow sees a GPU"
    assert uses_xla(model)


@pytest.fixture(scope="module")
def sst(shared_data):
    return tn.read_trees(shared_data / "sst/trainDevTestTrees_PTB.zip")


@pytest.mark.parametrize(("cell", "batch_size"), [("rnn", 25), ("child_sum_lstm", 256)])
def test_an_epoch_of_sst_takes_few_compilations(sst, cell, batch_size):
    model = tn.TreeClassifier.from_trees(sst[:100], cell, units=2, embedding_dim=2)
    model.compile(jit_compile=True)
    shapes = {
        tuple(len(array) for array in inputs["plan"].tiling)
        for inputs, _ in model.planned(model.labelled_batches(sst, batch_size, seed=0))
    }
    assert 2 * len(shapes) <= 12  # forward and backward


def ops_in_loops(trace):
    library = {f.signature.name: f for f in trace.graph.as_graph_def().library.function}
    return [op for name, f in library.items() if "while_body" in name for op in f.node_def]


def has_gpu_kernel(op):
    def fits(constraint):
        if constraint.name not in op.attr or not op.attr[constraint.name].type:
            return True
        return op.attr[constraint.name].type in constraint.allowed_values.list.type

    return any(
        kernel.device_type in ("GPU", "DEFAULT") and all(map(fits, kernel.constraint))
        for kernel in kernels.get_registered_kernels_for_op(op.op).kernel
    )


@pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="this TensorFlow has no GPU kernels")
@pytest.mark.parametrize("kind", BUILT_IN)
def test_every_float_op_in_the_loops_has_a_gpu_kernel(kind, monkeypatch):
    monkeypatch.setattr(inline, "has_accelerator", lambda: True)
    encoder = encoder_of(kind(3))
    ops = ops_in_loops(traced(step_of(encoder)))
    floats = [op for op in ops if any(a.type == tf.float32 for a in op.attr.values())]
    assert {"MatMul", "TanhGrad"} <= {op.op for op in floats}
    assert {op.op for op in floats if not has_gpu_kernel(op)} == set()


def test_the_kernel_check_can_fail():
    graph = traced(lambda: tf.as_string(tf.constant(1.0))).graph.as_graph_def()
    assert not has_gpu_kernel(next(op for op in graph.node if op.op == "AsString"))


@pytest.mark.parametrize(("policy", "jit_compile"), [("bfloat16", False), ("float16", True)])
def test_a_step_in_mixed_precision_agrees_with_float32(policy, jit_compile):
    changes = []
    for name in ("float32", f"mixed_{policy}"):
        keras.config.set_dtype_policy(name)
        try:
            model = small(dropout=0, average_steps=0, optimizer="sgd", word_init_scale=0.5)
            model.compile(jit_compile=jit_compile and name != "float32")
        finally:
            keras.config.set_dtype_policy("float32")
        if hasattr(model.optimizer, "inner_optimizer"):
            model.optimizer.initial_scale = 8.0  # From Keras's default, the first steps overflow.
        before = model.get_weights()
        model.fit(TOY[:8], epochs=1, verbose=0)
        changes.append(
            np.concatenate(
                [np.ravel(a - b) for a, b in zip(model.get_weights(), before, strict=True)]
            )
        )
    assert model.encoder.compute_dtype == policy
    assert model.embed(TOY[:2]).dtype == np.float32
    assert np.linalg.norm(changes[1] - changes[0]) < 0.03 * np.linalg.norm(changes[0])


def test_a_compiled_step_with_a_branch_runs_too():
    model = small()
    model.compile(keras.optimizers.SGD(gradient_accumulation_steps=2), jit_compile=True)
    losses = model.fit(TOY, epochs=3, verbose=0).history["loss"]
    assert losses[-1] < losses[0]


def test_what_runs_inline_never_waits_for_another_thread():
    graphs = []
    for model in (tn.TreeClassifier.from_trees(TOY, "child_sum_lstm", units=2), small()):
        (spec, _) = tn.to_dataset(TOY).element_spec
        plan = tf.function(inline.inlined(partial(plan_batch, model.embedding, model.encoder)))
        graphs.append(plan.get_concrete_function(spec, True).graph.as_graph_def())
    nodes = [node for g in graphs for f in g.library.function for node in f.node_def]
    callers = {node.op for node in nodes if any(a.HasField("func") for a in node.attr.values())}
    assert {"While"} == {op.removeprefix("Stateless") for op in callers}
