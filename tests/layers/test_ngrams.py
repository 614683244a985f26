"""N-gram scores and pooled states, against plain sums over each phrase's own words."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

import keras_treenlp as tn
from keras_treenlp.data.flat_trees import FlatTrees
from keras_treenlp.data.ngram_features import ngram_features
from keras_treenlp.layers.ngrams import NgramScores
from keras_treenlp.stored.record import Record
from keras_treenlp.text.flat_ngrams import FlatNgrams

TREES = [
    *tn.toy_treebank(3),
    tn.Tree(),
    tn.Tree.from_string("(1 (_ Größe) (_ (_ 好) (_ not) (_ GOOD)))"),
    # Words on inner nodes, in another order than the nodes'.
    tn.Tree.from_parents([1, 3, 3, -1, 3], tokens=["the", "soup", "was", "not", "good"]),
]
TEXTS = [[word.lower() for word in tree.tokens()] for tree in TREES]
FEATURES = ngram_features(TEXTS, 10_000)
SCORES = np.random.default_rng(0).normal(size=(len(FEATURES.names), 2)).astype(np.float32)


def naive_scores(node):
    words, scores = (
        [word.lower() for word in node.tokens()],
        dict(zip(FEATURES.names, SCORES, strict=True)),
    )
    names = [f"\t{word}" for word in words] + [f"\t{a}\t{b}" for a, b in pairwise(words)]
    for spaced in (f" {word} " for word in words):
        for stop in range(len(spaced) + 1):
            names += [spaced[stop - size : stop] for size in (2, 3, 4, 5) if size <= stop]
    return sum((scores[name] for name in names), np.zeros(2)) / (len(words) + 8) ** 0.5


@pytest.fixture(scope="module")
def layer():
    layer = NgramScores(FEATURES.names, 2, lowercase=True)
    layer.scores.assign(np.pad(SCORES, [(1, 0), (0, 0)]))
    return layer


def test_a_phrase_is_scored_by_its_own_words_with_and_without_tensorflow(layer):
    nodes = [node for tree in TREES for node in tree.nodes()]
    expected = [*map(naive_scores, nodes)]
    ((batch, _),) = tn.to_dataset(TREES, len(TREES))
    assert_allclose(layer.of_nodes(batch), expected, atol=1e-4)
    flat, trees = FlatNgrams(Record.of(layer.describe())), FlatTrees(TREES)
    tokens = [node.token or "" for node in nodes]
    found = flat.of_nodes(tokens, trees.splits, trees.parents, trees.positions)
    assert_allclose(found, expected, atol=1e-4)


def test_a_linear_model_on_the_features_is_the_layer():
    found = FEATURES.matrix @ (SCORES / FEATURES.scales[:, None])
    assert_allclose(found, [*map(naive_scores, TREES)], atol=1e-4)


def test_a_word_is_known_by_a_long_run_of_its_letters(layer):
    for reader in (layer, FlatNgrams(Record.of(layer.describe()))):
        assert [reader.knows(word) for word in ("GOODISH", "gozq", "")] == [True, False, False]


@pytest.mark.parametrize("cell", ["tree_lstm", "child_sum_lstm"])
def test_pooling_adds_the_sums_beneath_a_node_and_leaves_the_cell_alone(cell):
    trees, small = tn.toy_treebank(2), {"units": 3, "embedding_dim": 4, "word_init_scale": 1.0}
    plain = tn.TreeClassifier.from_trees(trees, cell, seed=0, **small)
    pooled = tn.TreeClassifier.from_trees(trees, init=plain, pooling=True)
    ((batch, _),) = tn.to_dataset(trees[:1], 1)
    own, size = plain.node_features(batch, False).numpy(), len(trees[0].tokens()) + 8
    rows = plain.embedding.look_up_words(np.array(trees[0].tokens()))
    words = plain.embedding.words.numpy()[rows].sum(axis=0)
    expected = np.concatenate([own[0], own.sum(axis=0) / (2 * size), words / size**0.5])
    assert_allclose(pooled.node_features(batch, False)[0], expected, atol=1e-5)
    assert_allclose(pooled.embed(trees), plain.embed(trees), atol=1e-5)
