"""The native parsers against those in a graph."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import keras_treenlp as tn
from keras_treenlp.layers.lookup import as_tensor
from keras_treenlp.models.parser_lookup import get_parser
from keras_treenlp.native import crew
from keras_treenlp.native.building import Builder
from keras_treenlp.native.program import CHILD, LEAF
from keras_treenlp.stored.record import Record
from keras_treenlp.text.batches import parse_flat
from keras_treenlp.text.flat_greedy_parser import SCORE, FlatGreedyParser
from keras_treenlp.text.parser import BalancedParser
from keras_treenlp.text.stored_parsers import find_parser, read_parser
from keras_treenlp.text.tokenizer import tokenize
from keras_treenlp.text.tokens import checked_texts
from tests.text.texts import odd_texts, real_texts
from tests.weights import with_random_weights

TREES = tn.toy_treebank(40)
WORDS = sorted({word for tree in TREES for word in tree.tokens()})
SMALL = {"units": 16, "embedding_dim": 5, "context_units": 8, "context_layers": 2, "seed": 0}


def randomize(parser, seed):
    return with_random_weights(parser, 0.4, seed)


def make_parser(**settings):
    return randomize(tn.TreeParser.from_trees(TREES, **SMALL | settings).parser, 0)


@pytest.fixture(scope="module")
def greedy():
    return make_parser()


def some_texts(*sizes):
    generator = np.random.default_rng(1)
    return [" ".join(generator.choice(WORDS, size)) for size in sizes]


@cache
def in_graph(parser):
    spec = [tf.TensorSpec([None], tf.string)]
    return tf.function(
        lambda texts: parser.call(tokenize(texts, parser.reads_escapes)), spec, autograph=False
    )


def count_other_trees(texts, parser, flat=None):
    expected = in_graph(parser)(as_tensor(texts))
    found = parse_flat(checked_texts(texts), flat or parser, warn=False)
    tokens = np.array([*found.tokens, ""], object)[found.leaves]
    np.testing.assert_array_equal(found.splits, expected["parents"].row_splits)
    differs = tokens != [token.decode() for token in expected["tokens"].values.numpy()]
    for key in ("parents", "first", "last"):
        differs |= getattr(found, key) != expected[key].values.numpy()
    return np.count_nonzero(np.add.reduceat(differs, found.splits[:-1]))


@pytest.mark.parametrize("kind", ["greedy", "balanced"])
def test_odd_texts_get_the_same_trees(greedy, kind):
    parser = greedy if kind == "greedy" else BalancedParser(reads_escapes=True)
    flat = read_parser(Record.of(parser.describe()))
    assert type(parser.flat()) is type(flat)

    @given(st.lists(odd_texts(), min_size=1, max_size=4))
    def check(texts):
        assert count_other_trees(texts, parser, flat) == 0

    check()


def test_the_longest_texts_get_the_same_trees():
    texts = ["Short.", "so " * 20_000, "It is good. " * 5_000, "Well. " + "so " * 4_097 + ". Fine"]
    assert count_other_trees(texts, BalancedParser()) == 0
    words = ["so"] * 5_000
    flat = tn.Tree(children=[tn.Tree(token=word) for word in words])
    assert tn.parse([words], "balanced")[0].spans() == tn.binarize(flat).spans()


def test_an_endless_sentence_is_parsed_in_parts(greedy):
    words = [*filter(str.isalpha, some_texts(3_000)[0].split())][:2_100]
    whole, *parts = tn.parse([words, words[:2048], words[2048:]], greedy.flat())
    assert list(whole.children) == parts
    found = in_graph(greedy)(as_tensor([" ".join(words)]))
    assert (found["first"][0, 1], found["last"][0, 1]) == (0, 2047)


def test_a_parser_without_context_or_spelling_gives_the_same_trees():
    parser = make_parser(context_layers=0, suffix_length=0, capitals=False)
    assert type(parser.flat()) is FlatGreedyParser
    # Without context, a pair of words that comes twice would tie.
    assert count_other_trees([" ".join(WORDS), "", " ".join(WORDS[9::-1])], parser) == 0


@pytest.mark.parametrize("lanes", [1, 2, 5])
def test_a_tree_depends_neither_on_its_batch_nor_on_the_cores(greedy, lanes, monkeypatch):
    sentences = [text.split() for text in some_texts(1, 2048, 2, 1, *range(1, 70), 2047, 1)]
    flat = greedy.flat()
    alone = [tn.parse([words], flat)[0] for words in sentences]
    monkeypatch.setattr(crew, "most_lanes", lambda: lanes)
    assert tn.parse(sentences, read_parser(Record.of(greedy.describe()))) == alone


def test_threads_can_share_a_parser(greedy):
    texts, flat = some_texts(*range(1, 60)), greedy.flat()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda text: tn.parse([text], flat)[0], texts))
    assert found == tn.parse(texts, flat)


def test_new_weights_count_at_once_and_even_nan_gives_a_tree(greedy):
    parser, texts = greedy, some_texts(12, 20)
    before, flat = tn.parse(texts, parser), parser.flat()
    assert parser.flat() is flat
    assert tn.parse(texts, randomize(parser, 1)) != before
    assert count_other_trees(texts, parser) == 0
    parser.score_kernel.assign_add(np.full(parser.score_kernel.shape, np.nan))
    assert count_other_trees(texts, parser) == 0
    assert tn.parse(texts, randomize(parser, 0)) == before


def test_tensorflow_parses_where_native_code_cannot():
    class FromTheRight(BalancedParser):
        def gap_order(self, tokens, sentence_splits):
            return 100 - tf.range(tf.size(tokens))

    assert tn.parse(["a b c"], FromTheRight())[0].parents() == [-1, 0, 0, 2, 2]
    keras.config.set_dtype_policy("float64")
    try:
        parser = make_parser(context_layers=0)
    finally:
        keras.config.set_dtype_policy("float32")
    assert type(parser.flat()) is not FlatGreedyParser
    assert count_other_trees([" ".join(WORDS)], parser) == 0


def scores_from(name, rows):
    builder = Builder()
    total = builder.input(name, rows, (1, SMALL["units"])).reduce("sum", [-1])
    return {"program": builder.program({SCORE: total}), "weights": {}}


DAMAGES = {
    "kind": lambda d: d.update(kind="other"),
    "no start": lambda d: d.pop("start"),
    "programs swapped": lambda d: d.update(merge=d["score"], score=d["merge"]),
    "start is a merge": lambda d: d.update(start=d["merge"]),
    "layers swapped": lambda d: d["contexts"].reverse(),
    "no layers": lambda d: d.update(contexts=[]),
    "no spelling": lambda d: d.update(spelling=None),
    "no features": lambda d: d.update(suffix_length=0, capitals=False),
    "endless suffix": lambda d: d.update(suffix_length=10**9),
    "step for ahead": lambda d: (way := d["contexts"][0]["backward"]).update(ahead=way["step"]),
    "weight": lambda d: d["merge"]["weights"].update(kernel=np.zeros((3, 3), np.float32)),
    "vocabulary": lambda d: d["embedding"].update(vocabulary=(*WORDS, "a0", "a1", "a2")),
    "rows of children": lambda d: d.update(score=scores_from("node/left", CHILD)),
    "rows of leaves": lambda d: d.update(score=scores_from("node/left", LEAF)),
    "a port named as an array": lambda d: d.update(score=scores_from("picks", "node")),
}


@pytest.fixture(scope="module")
def description(greedy):
    return greedy.describe()


def copied(value):
    if isinstance(value, dict):
        return {key: copied(each) for key, each in value.items()}
    return [*map(copied, value)] if isinstance(value, list) else value


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_description_is_refused_before_any_code_is_made(description, damage):
    damaged = copied(description)
    read_parser(Record.of(damaged))
    DAMAGES[damage](damaged)
    with pytest.raises(tn.InputError):
        read_parser(Record.of(damaged))


def test_the_english_parser_gives_the_same_trees_on_sst_and_web_text(shared_data):
    texts = real_texts(shared_data)
    parser, flat = get_parser("english"), find_parser("english")
    batches = (texts[start : start + 250] for start in range(0, len(texts), 250))
    # On another processor, two scores that all but tie may round the other way.
    assert sum(count_other_trees(batch, parser, flat) for batch in batches) <= 2


def test_parsing_imports_neither_tensorflow_nor_keras():
    script = (
        "import sys, keras_treenlp as tn\n"
        "assert tn.parse(['Not bad at all.'])[0].tokens() == ['Not', 'bad', 'at', 'all', '.']\n"
        "assert not {'tensorflow', 'keras'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
