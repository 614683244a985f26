"""Trees and models for the tests of the native engine."""

import numpy as np
import tensorflow as tf

import keras_treenlp as tn
from tests.layers.test_against_reference import batch_of
from tests.reference import naive_outputs

CELLS = ["rnn", "rntn", "mv_rnn", "su_rnn", "tree_lstm", "child_sum_lstm"]
WORDS = [f"word{number}" for number in range(30)]


def random_trees(count, generator, most_nodes=14):
    """Any arity, with and without words, labels and categories."""

    def tree(size):
        parents = [-1, *(generator.randrange(node) for node in range(1, size))]
        chances = [0.3 if node in parents else 0.95 for node in range(size)]
        return tn.Tree.from_parents(
            parents,
            tokens=[generator.choice(WORDS) if generator.random() < c else None for c in chances],
            labels=[generator.choice(["0", "1", "2", None][: 3 + bool(n)]) for n in range(size)],
            categories=[generator.choice(["NP", "VP", None]) for _ in range(size)],
        )

    return [tree(generator.randint(1, most_nodes)) for _ in range(count)]


def twins(trees, cell="rnn", compile_with=dict, **settings):
    """A model for each engine, with equal weights and no randomness but the batches' order."""
    settings = {"units": 7, "embedding_dim": 5, "seed": 1, "dropout": 0, "patience": 0} | settings
    settings = {"initial_accumulator": 0.1, "word_init_scale": 0.5} | settings
    models = [tn.TreeClassifier.from_trees(trees, cell, **settings) for _ in range(2)]
    for model, engine in zip(models, ("native", "tensorflow"), strict=True):
        model.compile(engine=engine, **compile_with())
    return models


def state_of(model):
    average = model.average.variables if model.average else []
    return [*model.weights, *model.optimizer.variables, *average]


def assert_same_state(found, expected, tolerance=2e-4):
    for ours, theirs in zip(state_of(found), state_of(expected), strict=True):
        np.testing.assert_allclose(
            ours.numpy(), theirs.numpy(), rtol=tolerance, atol=tolerance / 10, err_msg=ours.path
        )


def built_encoder(cell, width, categories=0, **options):
    """Its weights are random, also those that would start at 0."""
    encoder = tn.layers.TreeEncoder(cell, categories, engine="native", **options)
    encoder.build({"vectors": (None, None, width)})
    generator = np.random.default_rng(0)
    for weight in encoder.weights:
        weight.assign(generator.uniform(-0.6, 0.6, weight.shape))
    return encoder


class Recursion:
    """Compares an encoder's native outputs and gradients with those of plain recursion."""

    def __init__(self, encoder, width):
        self.encoder, self.width = encoder, width
        keys = {"parents": tf.int32, "positions": tf.int32, "has_token": tf.bool}
        keys |= {"categories": tf.int32} if encoder.num_categories else {}
        specs = {key: tf.RaggedTensorSpec([None, None], dtype) for key, dtype in keys.items()}
        signature = [specs, *(tf.TensorSpec([None, size]) for size in (width, encoder.units))]
        self.natively = tf.function(self._natively, signature, autograph=False)

    def _natively(self, batch, vectors, probe):
        def encode():
            inputs = {**batch, "vectors": batch["parents"].with_values(vectors)}
            return self.encoder(inputs, training=True).values

        return self._differentiate(encode, vectors, probe)

    def _differentiate(self, encode, vectors, probe):
        with tf.GradientTape() as tape:
            tape.watch(vectors)
            outputs = encode()
            total = tf.reduce_sum(outputs * probe)
        sources = [vectors, *(weight.value for weight in self.encoder.weights)]
        gradients = tape.gradient(total, sources, unconnected_gradients="zero")
        return [outputs, *map(tf.convert_to_tensor, gradients)]

    def check(self, trees):
        batch = batch_of(trees, bool(self.encoder.num_categories))
        sizes = batch["parents"].row_lengths().numpy()
        generator = np.random.default_rng(sizes.sum())
        vectors, probe = (
            tf.constant(generator.normal(size=(sizes.sum(), width)), tf.float32)
            for width in (self.width, self.encoder.units)
        )
        ids = batch["categories"].to_list() if "categories" in batch else [None] * len(trees)

        def recursively():
            parts = zip(trees, tf.split(vectors, sizes), ids, strict=True)
            return tf.concat([naive_outputs(self.encoder, *part) for part in parts], 0)

        expected = self._differentiate(recursively, vectors, probe)
        names = ["outputs", "vectors", *(weight.path for weight in self.encoder.weights)]
        for name, ours, theirs in zip(
            names, self.natively(batch, vectors, probe), expected, strict=True
        ):
            scale = max(np.abs(theirs).max(initial=0), 1)
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=3e-4 * scale, err_msg=name)
