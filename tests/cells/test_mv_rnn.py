import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import keras_treenlp as tn
from keras_treenlp.cells import MVRNNCell
from keras_treenlp.data.vectors import WordVectors

TREES = [
    tn.Tree.from_string(text)
    for text in ("(0 (0 (1 not) (1 good)) (1 now))", "(1 (1 very) (0 bad))")
]
VECTORS = WordVectors(["good", "fine"], np.array([[1, 2, 3], [4, 5, 6]], np.float32))


def built(width, **options):
    cell = MVRNNCell(2, activation="linear", **options)
    cell.build((None, width))
    return cell


def test_each_matrix_acts_on_the_other_childs_vector():
    cell = built(2)
    cell.kernel.assign([[1, 0], [0, 1], [10, 0], [0, 10]])
    cell.bias.assign([0.5, 0])
    cell.tensor.assign([[0, 1], [1, 0], [2, 0], [0, 2]])
    left = tf.constant([[1.0, 2]]), tf.constant([[[1.0, 2], [3, 4]]])
    right = tf.constant([[3.0, -1]]), tf.constant([[[0.0, 1], [2, 0]]])
    vector, matrix = cell.compose((left, right))
    assert_allclose(vector, [[4.5, 21]])  # a @ B = (4, 1), plus ten times b @ A = (0, 2)
    assert_allclose(matrix, [[[2, 3], [8, 3]]])  # A with its columns swapped, plus 2 B


def test_a_row_holds_the_vector_then_the_difference_from_the_identity():
    cell = built(6, matrix_in_input=True, matrix_scale=0.5)
    vector, matrix = cell.leaf(tf.constant([[7.0, 8, 2, 4, 6, 8]]))
    assert_allclose(vector, [[7, 8]])
    assert_allclose(matrix, [[[2, 2], [3, 5]]])


def test_a_low_rank_row_holds_a_diagonal_and_two_factors():
    cell = built(8, matrix_in_input=True, rank=1)
    cell.shared_factor.assign([[1, 0]])
    _, matrix = cell.leaf(tf.constant([[0.0, 0, 10, 20, 1, 3, 4, 5]]))
    assert_allclose(matrix, [[[19, 10], [12, 36]]])  # diag(11, 21) + outer((2, 3), (4, 5))


def test_a_bare_cell_takes_vectors_of_any_width():
    vector, matrix = built(7).leaf(tf.ones((3, 7)))
    assert vector.shape == (3, 2)
    assert_allclose(matrix, [np.eye(2)] * 3, atol=0.5)


def test_low_rank_factors_leave_zero_and_only_rows_in_use_move():
    model = tn.TreeClassifier.from_trees(
        TREES, "mv_rnn", units=2, embedding_dim=3, rank=1, word_init_scale=0.0, dropout=0, seed=0
    )
    model.compile(run_eagerly=True)
    model.fit(TREES[:1], epochs=4, verbose=0)
    rows = dict(zip(model.embedding.vocabulary, model.embedding.words.numpy()[1:], strict=True))
    assert rows["not"].shape == (3 + 2 + 2 + 2,)
    assert rows["not"].all()
    assert not rows["very"].any()


def test_pretrained_vectors_fill_the_vector_part():
    model = tn.TreeClassifier.from_trees(TREES, "mv_rnn", units=2, rank=0, vectors=VECTORS)
    rows, _ = model.embedding.distinct_words(tf.constant(["good", "fine"]), training=False)
    assert_allclose(rows, [[1, 2, 3, 0, 0, 0, 0], [4, 5, 6, 0, 0, 0, 0]])
    assert model.recipe.embedding_dim == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vectors": VECTORS, "tune_vectors": False}, "Set tune_vectors = true"),
        ({"vectors": VECTORS, "embedding_dim": 5}, "3 dimensions, but embedding_dim is 5"),
        ({"rank": 3}, "`rank` must be from 0 to units=2"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(tn.InputError, match=message):
        tn.TreeClassifier.from_trees(TREES, "mv_rnn", units=2, **{"rank": 1} | settings)
