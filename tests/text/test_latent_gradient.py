"""The straight-through gradient, against the paper's masks on one sentence at a time."""

import numpy as np
import pytest
import tensorflow as tf

import keras_treenlp as tn
from keras_treenlp.cells.pooled import unpooled
from keras_treenlp.layers.encoding import encode_nodes
from tests.weights import with_random_weights

TEXTS = [
    ["a", "b", "c", "d", "a", "e", "b"],
    ["c"],
    ["d", "e"],
    ["e", "a", "c", "!", "b", "d", "a"],
]
SENTENCES = [(0, 7), (7, 8), (8, 10), (10, 14), (14, 17)]
NOISE = np.random.default_rng(0).gumbel(size=(7, 17)).astype(np.float32)


def naive_root(model, tokens, noise):
    """Composes all pairs at every step. The scores see words, and phrases as constants."""
    cell = unpooled(model.encoder.cell)
    vectors = tf.gather(*model.embedding.distinct_words(tf.constant(tokens), training=False))
    row = seen = cell.leaf(vectors)
    gaps = list(range(len(tokens) - 1))

    def pairs(state):
        return cell.compose((tuple(p[:-1] for p in state), tuple(p[1:] for p in state)))

    def scaled(mask, part):
        return tf.reshape(mask, [-1, *[1] * (part.shape.rank - 1)]) * part

    for step in range(len(tokens) - 1):
        soft = tf.nn.softmax((pairs(seen)[0] @ model.parser.query)[:, 0] + noise[step, gaps])
        best = int(tf.argmax(soft))
        y = tf.one_hot(best, len(gaps)) + soft - tf.stop_gradient(soft)
        keeps_left, takes_right = 1 - tf.cumsum(y), tf.cumsum(y, exclusive=True)
        row = tuple(
            scaled(keeps_left, old[:-1]) + scaled(y, new) + scaled(takes_right, old[1:])
            for old, new in zip(row, pairs(row), strict=True)
        )
        seen = tuple(
            tf.concat([old[:best], tf.stop_gradient(new[best : best + 1]), old[best + 2 :]], 0)
            for old, new in zip(seen, row, strict=True)
        )
        del gaps[best]
    return row


def naive_outputs(model):
    tokens = [token for text in TEXTS for token in text]
    *alone, first, second = (naive_root(model, tokens[a:b], NOISE[:, a:b]) for a, b in SENTENCES)
    joined = unpooled(model.encoder.cell).compose((first, second))
    return tf.concat([state[0] for state in (*alone, joined)], 0)


def sampled_outputs(model):
    tokens = tf.ragged.constant(TEXTS)
    opens = tokens.with_values(np.isin(range(17), [start for start, _ in SENTENCES]))
    trees = model.parser.sample({"tokens": tokens, "opens_sentence": opens})
    nodes = encode_nodes(model.embedding, model.encoder, trees, training=True)
    return tf.gather(nodes, trees["parents"].row_starts())[:, :3]


def with_gradients(outputs_of, model):
    weights = [weight.value for weight in model.parser.trainable_weights]
    with tf.GradientTape() as tape:
        outputs = outputs_of(model)
        loss = tf.reduce_sum(tf.sin(outputs * [1.0, -2.0, 3.0]))
    return [outputs, *map(tf.convert_to_tensor, tape.gradient(loss, weights))]


@pytest.mark.parametrize(
    ("cell", "pooling"), [("tree_lstm", True), ("rntn", False), ("mv_rnn", False)]
)
def test_the_gradient_is_that_of_the_papers_masks(cell, pooling):
    texts = [" ".join(words) for words in TEXTS]
    settings = {"units": 3, "embedding_dim": 3, "dropout": 0, "word_l2": 0.0, "seed": 0}
    model = tn.TreeClassifier.from_texts(
        texts, list("xyxy"), cell, parser="latent", pooling=pooling, **settings
    )
    with_random_weights(model.parser, 0.6, seed=1)
    model.parser.draw_noise = lambda steps, words: tf.constant(NOISE)

    expected = with_gradients(naive_outputs, model)
    found = tf.function(lambda: with_gradients(sampled_outputs, model), autograph=False)()
    assert all(np.abs(each).max() > 1e-3 for each in expected)
    for ours, naive in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, naive, rtol=1e-3, atol=2e-5)


def test_a_pair_is_merged_with_the_softmax_of_its_score():
    model = tn.TreeClassifier.from_texts(["a", "b"], ["x", "y"], "rnn", parser="latent", seed=0)
    scores = np.log([0.1, 0.3, 0.6])
    chosen = np.argmax(scores + model.parser.draw_noise(20_000, 3), axis=1)
    np.testing.assert_allclose(np.bincount(chosen) / 20_000, np.exp(scores), atol=0.015)
