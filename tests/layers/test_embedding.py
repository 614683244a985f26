from collections import Counter

import numpy as np
import pytest
import tensorflow as tf

import keras_treenlp as tn
from keras_treenlp.data.vocabulary import count_words, load_vectors, make_embedding
from keras_treenlp.layers.fixed_vectors import FixedVectors


def look_up(embedding, words, training=False):
    vectors, rows = embedding.distinct_words(words, training)
    return tf.gather(vectors, rows)


@pytest.fixture
def vector_file(tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_text("first 1 1\nsoup 2 2\n1/2 3 3\nsecond 4 4\ncafé 5 5\n", encoding="utf-8")
    return path


@pytest.mark.parametrize("tune", [True, False])
def test_pretrained_vectors_and_extra_words_up_to_the_cap(vector_file, tune):
    counts = count_words(["Soup", "CAFÉ", "1\\/2", "novel"], lowercase=True)
    vectors = load_vectors(vector_file, counts, lowercase=True, cap=1)
    embedding = make_embedding(counts, 2, vectors, tune, lowercase=True)
    found = look_up(embedding, ["SOUP", "café", "1\\/2", "First", "second", "unseen"]).numpy()
    assert found[:4, 0].tolist() == [2, 5, 3, 1]
    np.testing.assert_array_equal(found[4:], embedding.words.numpy()[[0, 0]])
    assert set(embedding.vocabulary) == ({"soup", "café", "1/2", "novel"} if tune else {"novel"})


def test_a_cased_word_starts_from_its_lower_case_vector(vector_file):
    counts = count_words(["Soup"], lowercase=False)
    embedding = make_embedding(counts, 2, load_vectors(vector_file, counts, False, 0))
    assert look_up(embedding, ["Soup"]).numpy().tolist() == [[2, 2]]


def test_vectors_that_cover_nothing_or_have_another_width_are_named(vector_file):
    counts = Counter(["Suppe"])
    with pytest.warns(UserWarning, match="only 0 of the 1"):
        vectors = load_vectors(vector_file, counts, True, 5)
    with pytest.raises(tn.InputError, match="2 dimensions"):
        make_embedding(counts, 3, vectors)


def test_the_gradient_has_each_row_of_the_batch_once():
    fixed = FixedVectors(["fixed"], 1)
    embedding = tn.layers.TreeEmbedding(list("abcd"), 1, fixed, lowercase=True)
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(look_up(embedding, ["c", "fixed", "C", "a", "c"]))
    gradient = tape.gradient(total, embedding.words.value)
    rows = zip(gradient.indices.numpy(), gradient.values.numpy()[:, 0], strict=True)
    assert sorted(rows) == [(1, 1), (3, 3)]


def test_rare_words_stand_in_for_unknown_ones_in_training_only():
    rare, common = [f"rare{n}" for n in range(1000)], [f"common{n}" for n in range(1000)]
    counts = Counter(rare) + Counter(dict.fromkeys(common, 100))
    embedding = make_embedding(counts, 2, word_dropout=0.25)

    def unknown_share(words, training):
        return np.mean((look_up(embedding, words, training) == embedding.words[0]).numpy().all(1))

    assert unknown_share(rare, True) == pytest.approx(0.2, abs=0.06)
    assert unknown_share(common, True) < 0.02
    assert unknown_share(rare, False) == 0
