"""Every cell, through both backward passes, against recursion and finite differences."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given, settings

from keras_treenlp import Tree, cells
from keras_treenlp.cells.cell import CELLS
from keras_treenlp.layers import TreeEncoder
from tests import custom_cells
from tests.reference import naive_outputs
from tests.strategies import any_trees, binary_trees, dependency_trees, forests

WIDTH, UNITS = 4, 3
CATEGORY_IDS = {None: 0, "NP": 1, "VP": 2, "S": 3, "nsubj": 4}
BUILT_IN = [kind for kind in CELLS.values() if kind.__module__.startswith(cells.__name__)]
CUSTOM = [
    custom_cells.MatrixStateCell,
    custom_cells.CategoryReadingCell,
    custom_cells.KerasLayersCell,
    custom_cells.BranchingCell,
]
MIXED = [
    Tree.from_string("(S (NP (NP a) (VP b) (S c)) (VP (VP (NP d) (NP e))))", brackets="category"),
    Tree(token="alone"),
    Tree.from_parents([1, -1, 3, 1], tokens=list("abcd"), categories=["NP", "S", None, "nsubj"]),
    Tree(children=[Tree(category="NP"), Tree(token="x")]),
]


def batch_of(trees, with_categories):
    def ragged(rows, dtype):
        return tf.ragged.constant(rows, dtype, ragged_rank=1)

    inputs = {
        "parents": ragged([tree.parents() for tree in trees], tf.int32),
        "positions": ragged([tree.positions() for tree in trees], tf.int32),
        "has_token": ragged([[bool(n.token) for n in tree.nodes()] for tree in trees], tf.bool),
    }
    if with_categories:
        ids = [[CATEGORY_IDS[node.category] for node in tree.nodes()] for tree in trees]
        inputs["categories"] = ragged(ids, tf.int32)
    return inputs


class Subject:
    """An encoder in float64 with random weights, and its two traced passes."""

    def __init__(self, kind):
        # Categories are covered by cells of both arities, and so is their absence.
        self.with_categories = kind not in (cells.TreeRNNCell, custom_cells.MatrixStateCell)
        count = len(CATEGORY_IDS) if self.with_categories else 0
        self.encoder = TreeEncoder(kind(UNITS, dtype="float64"), count)
        self.encoder.build({"vectors": (None, None, WIDTH)})
        generator = np.random.default_rng(0)
        for weight in self.encoder.weights:
            weight.assign(generator.uniform(-0.7, 0.7, weight.shape))
        batch = batch_of(MIXED, self.with_categories)
        specs = {key: tf.RaggedTensorSpec([None, None], batch[key].dtype) for key in batch}
        signature = [specs, *(tf.TensorSpec([None, n], tf.float64) for n in (WIDTH, UNITS))]
        self.passes = {
            training: tf.function(self._pass(training), signature, autograph=False)
            for training in (True, False)
        }

    def _pass(self, training):
        def run(batch, vectors, probe):
            def encode():
                inputs = {**batch, "vectors": batch["parents"].with_values(vectors)}
                return self.encoder(inputs, training=training).values

            return self.differentiate(encode, vectors, probe)

        return run

    def differentiate(self, encode, vectors, probe):
        with tf.GradientTape() as tape:
            tape.watch(vectors)
            outputs = encode()
            total = tf.reduce_sum(outputs * probe)
        sources = [vectors, *(weight.value for weight in self.encoder.weights)]
        gradients = tape.gradient(total, sources, unconnected_gradients="zero")
        return outputs, [tf.convert_to_tensor(gradient) for gradient in gradients]

    def arguments(self, trees):
        nodes = sum(len(tree.nodes()) for tree in trees)
        generator = np.random.default_rng(nodes)
        vectors, probe = (tf.constant(generator.normal(size=(nodes, n))) for n in (WIDTH, UNITS))
        return batch_of(trees, self.with_categories), vectors, probe

    def naive(self, trees, batch, vectors):
        rows = tf.split(vectors, batch["parents"].row_lengths())
        ids = batch["categories"].to_list() if self.with_categories else [None] * len(trees)
        parts = zip(trees, rows, ids, strict=True)
        return tf.concat([naive_outputs(self.encoder, *part) for part in parts], 0)


@pytest.fixture(scope="module", params=BUILT_IN + CUSTOM, ids=lambda kind: kind.__name__)
def subject(request):
    return Subject(request.param)


@settings(max_examples=15)
@given(trees=forests(any_trees() | binary_trees() | dependency_trees(), 3))
@example(trees=MIXED)
@example(trees=[Tree(token="alone")])
def test_outputs_and_gradients_match_recursion_in_one_trace(subject, trees):
    batch, vectors, probe = subject.arguments(trees)
    expected = subject.differentiate(lambda: subject.naive(trees, batch, vectors), vectors, probe)
    for run in subject.passes.values():
        found = run(batch, vectors, probe)
        for ours, theirs in zip(tf.nest.flatten(found), tf.nest.flatten(expected), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-8, atol=1e-10)
        assert run.experimental_get_tracing_count() == 1


def test_training_gradients_match_finite_differences(subject):
    batch, vectors, probe = subject.arguments(MIXED)
    run = subject.passes[True]
    _, (_, *gradients) = run(batch, vectors, probe)
    generator = np.random.default_rng(1)
    for weight, gradient in zip(subject.encoder.weights, gradients, strict=True):
        start, direction = weight.numpy(), generator.normal(size=weight.shape)
        totals = []
        for step in (1e-6, -1e-6):
            weight.assign(start + step * direction)
            totals.append(np.sum(run(batch, vectors, probe)[0] * probe))
        weight.assign(start)
        slope = (totals[0] - totals[1]) / 2e-6
        assert np.sum(gradient * direction) == pytest.approx(slope, rel=1e-5, abs=1e-7), weight.path


def test_a_tree_does_not_depend_on_its_batch(subject):
    batch, vectors, probe = subject.arguments(MIXED)
    run = subject.passes[True]
    together = run(batch, vectors, probe)[0]
    splits = batch["parents"].row_splits.numpy()
    for tree, start, end in zip(MIXED, splits, splits[1:], strict=False):
        alone = run(batch_of([tree], subject.with_categories), vectors[start:end], probe[start:end])
        np.testing.assert_allclose(alone[0], together[start:end], atol=1e-12)


def test_every_cell_without_control_flow_takes_the_derived_backward_pass(subject):
    graph = subject.passes[True].get_concrete_function().graph
    derived = any("_gradient_op_type" in op.node_def.attr for op in graph.get_operations())
    assert derived != isinstance(subject.encoder.cell, custom_cells.BranchingCell)
