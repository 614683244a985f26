"""Trees and models for the tests of the native engine."""

import numpy as np

import keras_treenlp as tn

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
