"""Tokens, ids and vectors without TensorFlow, against those with it."""

import itertools
import unicodedata

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_treenlp import word_forms
from keras_treenlp.layers import TreeEmbedding
from keras_treenlp.layers.fixed_vectors import FixedVectors
from keras_treenlp.layers.lookup import as_tensor, normalize_words
from keras_treenlp.layers.spelling import spelling_features, with_spelling
from keras_treenlp.stored.record import Record
from keras_treenlp.text import lexicon
from keras_treenlp.text.flat_tokenizer import Words, split_texts
from keras_treenlp.text.tokenizer import tokenize
from tests.text.texts import FRAGMENTS, odd_texts, real_texts


@tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
def tokenize_in_graph(texts):
    return {reads_escapes: tokenize(texts, reads_escapes) for reads_escapes in (False, True)}


def decoded(strings):
    return [each.decode() for each in strings.numpy()]


def assert_same_tokens(texts):
    for reads_escapes, found in tokenize_in_graph(as_tensor(texts)).items():
        if reads_escapes or any("&" in text for text in texts):
            assert_same_words(texts, split_texts(texts, reads_escapes), found)


def assert_same_words(texts, flat, found):
    rows = zip(*(found[key].to_list() for key in Words._fields), strict=True)
    for text, words, (tokens, *others) in zip(texts, flat, rows, strict=True):
        assert words == Words([token.decode() for token in tokens], *others), ascii(text)


def assert_same_forms(words):
    tensor = as_tensor(words)
    for lowercase in (False, True):
        forms = [word_forms.normal_form(word, lowercase) for word in words]
        assert forms == decoded(normalize_words(tensor, lowercase))
    features = zip(*map(decoded, spelling_features(tensor, 3, True)), strict=True)
    assert [word_forms.spelling_of(word, 3, True) for word in words] == [*map(list, features)]


@settings(max_examples=100)
@given(st.lists(odd_texts(), min_size=1, max_size=4))
def test_odd_texts_get_the_same_tokens_places_and_sentences(texts):
    assert_same_tokens(texts)


def test_so_does_each_pair_of_fragments():
    pairs = list(itertools.product(FRAGMENTS, repeat=2))
    assert_same_tokens([first + second for first, second in pairs])
    assert_same_tokens([f"No. {first} {second}x" for first, second in pairs])


@given(st.lists(odd_texts(3), min_size=1, max_size=20))
def test_odd_words_get_the_same_forms_and_features(words):
    assert_same_forms(words + FRAGMENTS)


def test_every_character_gets_the_same_tokens_and_forms():
    characters = map(chr, range(0x110000))
    known = [each for each in characters if unicodedata.category(each) not in ("Cn", "Co")]
    assert_same_tokens([f"a{each}b. {each}" for each in known])
    assert_same_forms(known)


def test_sst_and_web_text_get_the_same_tokens(shared_data):
    texts = real_texts(shared_data)
    assert_same_tokens(texts)
    assert_same_forms(sorted({token for words in split_texts(texts) for token in words.tokens}))


@pytest.mark.parametrize("lowercase", [False, True])
def test_words_get_the_same_ids_and_vectors(lowercase):
    matrix = np.arange(9, dtype=np.float32).reshape(3, 3)
    fixed = FixedVectors.from_matrix(["good", "1/2", "Bad"], matrix)
    embedding = TreeEmbedding(["bad", "good"], 3, fixed, ["NP"], lowercase)
    found = lexicon.Lexicon(Record.of(embedding.describe()))
    tokens = ["good", "Bad", "", "1\\/2", "other", "GOOD"]
    np.testing.assert_array_equal(found.ids(tokens), embedding.number_tokens(as_tensor(tokens)))
    vectors = tf.gather(*embedding.distinct_words(as_tensor(tokens), False))
    np.testing.assert_array_equal(found.vectors(tokens), vectors)
    assert found.category_ids(["VP", "NP"]).tolist() == [0, 1]


def test_an_unknown_word_that_is_drawn_out_is_found_in_its_short_form():
    embedding = TreeEmbedding(
        ["god", "good", "love", "www", "w", "10"], 3, lowercase=True, shortens_words=True
    )
    ids = {"goooood": 2, "LOOOOVEEE": 3, "www": 4, "loove": 0, "1000": 0, "zzz": 0, "": -1}
    found = lexicon.Lexicon(Record.of(embedding.describe()))
    assert found.ids(ids).tolist() == list(ids.values())
    assert embedding.number_tokens(as_tensor(ids)).numpy().tolist() == list(ids.values())


def test_spelling_sums_the_same_features():
    embedding = TreeEmbedding(["1 s", "2 is", "shape Xx", "shape 9", "1 "], 4)
    tokens = ["Paris", "is", "1999", "", "?"]
    expected = with_spelling(tf.zeros((5, 0)), as_tensor(tokens), embedding, 2, True, False)
    spelling = lexicon.Spelling(Record.of(embedding.describe()), 2, True)
    np.testing.assert_allclose(spelling.vectors(tokens), expected, atol=1e-7)


def test_what_is_kept_of_earlier_words_is_bounded(monkeypatch):
    monkeypatch.setattr(lexicon, "MOST_KEPT", 10)
    found = lexicon.Lexicon(Record.of(TreeEmbedding(["7"], 2).describe()))
    assert found.ids(map(str, range(100))).tolist() == [0] * 7 + [1] + [0] * 92
    found.ids(["long" * 100])
    assert len(found._ids) <= 10
    assert "long" * 100 not in found._ids
