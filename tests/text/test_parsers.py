"""The batched parsers against plain Python."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import keras_treenlp as tn
from keras_treenlp.tasks.parse.report import brackets_of
from keras_treenlp.text.parser import BalancedParser
from tests.weights import with_random_weights

BALANCED = BalancedParser()
TREES = tn.toy_treebank(40)
WORDS = sorted({word for tree in TREES for word in tree.tokens()})


@pytest.fixture(scope="module")
def greedy():
    settings = {"units": 6, "embedding_dim": 5, "context_units": 4, "seed": 0}
    parser = tn.TreeParser.from_trees(TREES, **settings).parser
    return with_random_weights(parser, 0.4)


def one_merge_at_a_time(parser, words):
    terms = parser._word_terms(tf.constant(words), tf.constant([0, len(words)]), False)
    leaf, *edges = (np.asarray(each, float) for each in terms)
    kernel, score = parser.encoder.cell.kernel.numpy(), parser.score_kernel.numpy()[:, 0]
    phrases = [(np.tanh(row), at, at) for at, row in enumerate(leaf)]
    spans = set()
    while len(phrases) > 2:
        merged = []
        for (left, a, b), (right, c, d) in zip(phrases, phrases[1:], strict=False):  # noqa: RUF007
            ends = sum(edge[word] for edge, word in zip(edges, (a, b, c, d), strict=True))
            merged.append((np.tanh(np.concatenate([left, right]) @ kernel + ends), a, d))
        best = int(np.argmax([vector @ score for vector, _, _ in merged]))
        phrases[best : best + 2] = [merged[best]]
        spans.add((merged[best][1], merged[best][2] + 1))
    return spans


def test_a_batch_gets_the_trees_of_one_merge_at_a_time(greedy):
    generator = np.random.default_rng(1)
    sentences = [generator.choice(WORDS, size).tolist() for size in (9, 1, 25, 2, 3, 14)]
    for words, tree in zip(sentences, tn.parse(sentences, greedy), strict=True):
        assert tree.tokens() == words
        assert brackets_of(tree) == one_merge_at_a_time(greedy, words)


def test_the_context_reads_both_ways_within_its_sentence(greedy):
    alone = greedy._word_terms(tf.constant(WORDS[3:8]), tf.constant([0, 5]), False).leaf
    together = greedy._word_terms(tf.constant(WORDS[:20]), tf.constant([0, 3, 8, 20]), False).leaf
    np.testing.assert_allclose(together[3:8], alone, atol=1e-5)
    for changed in ([WORDS[0], *WORDS[4:8]], [*WORDS[3:7], WORDS[0]]):
        other = greedy._word_terms(tf.constant(changed), tf.constant([0, 5]), False).leaf
        assert np.abs(other[2] - alone[2]).max() > 1e-4


@given(st.integers(1, 70))
def test_balanced_trees_are_those_of_binarize(size):
    words = [f"w{at}" for at in range(size)]
    flat = tn.Tree(None, children=[tn.Tree(None, token=word) for word in words])
    assert brackets_of(tn.parse([words], BALANCED)[0]) == brackets_of(tn.binarize(flat))


def test_sentences_are_parsed_alone_and_joined_in_pairs(greedy):
    sentences = ["the soup was not bad .", "very good !", "the cake was slow .", "not tasty ."]
    whole, *alone = tn.parse([" ".join(sentences), *sentences], greedy)
    assert [tree for half in whole.children for tree in half.children] == alone


def test_a_labelled_phrase_becomes_a_node(greedy):
    text = tn.Text("the soup was not very good", "1", (("soup was not", "x"), ("Was not", "y")))
    (tree,) = tn.parse([text], greedy)
    labelled = {" ".join(node.tokens()): node.label for node in tree.nodes() if node.label}
    assert labelled == {text.text: "1", "soup was not": "x", "was not": "y"}


@pytest.mark.parametrize(
    ("phrases", "message"),
    [((("a b", "x"), ("b c", "y")), "overlap"), ((("d", "x"),), "not in this sentence")],
)
def test_phrases_that_no_tree_can_hold_are_refused(phrases, message):
    with pytest.raises(tn.InputError, match=message):
        tn.parse([tn.Text("a b c", "1", phrases)], BALANCED)


def test_truncating_drops_the_phrases_that_are_cut_off():
    text = tn.Text("fine " + "a " * 20_000 + "soft", 1, (("fine", 3), ("soft", 4)))
    with pytest.warns(UserWarning, match="Truncated"):
        (tree,) = tn.parse([text], BALANCED, too_long="truncate")
    assert [node.label for node in tree.nodes() if node.label] == ["1", "3"]


def test_the_limit_on_tokens():
    at_limit, past = "a " * 20_000, "a " * 20_001
    assert len(tn.parse([at_limit], BALANCED)[0].tokens()) == 20_000
    with pytest.raises(tn.InputError, match=r"texts\[1\].*20,000 tokens"):
        tn.parse(["fine", past], BALANCED)
    for choice, sizes in {"skip": [1], "truncate": [1, 20_000]}.items():
        with pytest.warns(UserWarning, match=r"texts\[1\]"):
            trees = tn.parse(["fine", past], BALANCED, too_long=choice)
        assert [len(tree.tokens()) for tree in trees] == sizes
