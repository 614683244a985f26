"""The language model: exact probabilities, its training, and what starts from it."""

import math
import random
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy.special import expit, log_softmax

import keras_treenlp as tn
from keras_treenlp.data.hold_out import hold_out_from_stream
from keras_treenlp.data.vectors import WordVectors
from keras_treenlp.layers.word_softmax import WordSoftmax
from keras_treenlp.models.pretraining import prepare
from keras_treenlp.text.unknown_words import UnknownWords

SAVED = Path(__file__).parents[1] / "saved" / "v1-language_model.keras"
SMALL = {"units": 16, "embedding_dim": 8, "seed": 0}


@pytest.fixture(scope="module")
def model():
    """Its weights are random, and its words are it, rained, snowed and the full stop."""
    model = tn.load_model(SAVED, compile=False)
    model.use_engine("tensorflow")
    return model


def plain_states(model, words):
    """The LSTM's state after each word."""
    cell, table = model.lstm.cell, model.embedding.words.numpy()
    recurrent = np.hstack([cell.kernel, cell.forget_kernel])
    h = c = np.zeros(cell.units)
    for word in words:
        gates = table[row_of(model, word), :-1] @ cell.input_kernel.numpy() + h @ recurrent
        o, i, u, f = np.split(gates + cell.bias.numpy(), 4)
        c = expit(i) * np.tanh(u) + expit(f) * c
        yield (h := expit(o) * np.tanh(c))


def row_of(model, word):
    known = model.embedding.vocabulary
    return known.index(word) + 1 if word in known else 0


def plain_score(model, words):
    table = np.vstack([model.embedding.words, model.softmax.end])
    kernel, bias = model.projection.get_weights()
    contexts = np.array([kernel[-1], *(h @ kernel[:-1] for h in plain_states(model, words))]) + bias
    scores = log_softmax(contexts @ table[:, :-1].T + table[:, -1], axis=1)
    return scores[range(len(scores)), [*(row_of(model, word) for word in words), -1]].sum()


def test_scores_are_those_of_a_plain_loop(model):
    texts = ["It rained.", "", "snowed", "it it . rained snowed"]
    expected = [plain_score(model, text.lower().replace(".", " .").split()) for text in texts]
    assert_allclose(model.score(texts), expected, rtol=1e-5)
    assert_allclose(model.score([""]), expected[1:2], rtol=1e-5)
    assert model.score([]).shape == (0,)
    in_other_order = tn.Tree.from_parents([1, -1, 1], tokens=["It", "rained", "."])
    assert_allclose(model.score([in_other_order]), expected[:1], rtol=1e-5)


def test_the_saved_model_scores_as_it_did(model):
    assert_allclose(model.score(["It rained.", "It hailed."]), [-9.17058, -38.81917], rtol=1e-5)


@pytest.mark.parametrize("start", ["", "it", "snowed zebra ."])
def test_the_probabilities_of_what_comes_next_sum_to_one(model, start):
    texts = [tn.Text(f"{start} {word}") for word in ("", "unheard", *model.embedding.vocabulary)]
    found = [scores[len(start.split())] for _, scores in model.score_words(texts)]
    assert np.exp(found).sum() == pytest.approx(1, abs=1e-6)


def test_an_unknown_word_pays_for_its_spelling_but_not_in_the_perplexity(model):
    like_words, junk, drawn_out = model.score(["It snained.", "It qzxjkvw.", "It raiiined."])
    as_one_word = plain_score(model, ["it", "?", "."])
    assert junk < like_words < as_one_word - 5 and drawn_out < as_one_word - 5
    report = tn.evaluate(model, ["It qzxjkvw.", "", "snowed"])
    assert (report.texts, report.tokens, report.unknown_words) == (2, 6, 1)
    total = as_one_word + plain_score(model, ["snowed"])
    assert report.perplexity == pytest.approx(math.exp(-total / 6), rel=1e-5)


def test_the_spellings_of_known_words_leave_their_share_to_the_unknown():
    words = ["a", "b", "ab", "ba"]
    unknown = UnknownWords(words, lowercase=True)
    assert unknown.score(["AB", "a"]) == 0
    steps = np.exp(unknown._steps)
    known = sum(steps[[256, *w.encode()], [*w.encode(), 256]].prod() for w in ["", *words])
    chain = steps[[256, 97, 98, 97], [97, 98, 97, 256]].prod()
    assert_allclose(steps.sum(axis=1), 1)
    assert math.exp(unknown.score(["aba"])) == pytest.approx(chain / (1 - known))


def test_reranking_weighs_the_two_scores(model):
    texts = ["It qzxjkvw.", "It rained."]
    gap = np.diff(model.score(texts))[0]
    assert model.rerank(texts) == model.rerank(texts, [0.9 * gap, 0]) == texts[::-1]
    assert model.rerank(texts, [0.9 * gap, 0], weight=0.8) == model.rerank(texts, weight=0) == texts
    assert model.rerank(texts, [np.array(0.0), np.array(1.0)], weight=0) == texts[::-1]
    assert model.rerank(["it it it", "it"], [0, 1], weight=0, word_bonus=0.6)[0] == "it it it"
    wrong = [[1], [1, math.nan], ["a", "b"], [[1], [2, 3]]]
    for scores, weight in [*((each, 1) for each in wrong), (None, -1)]:
        with pytest.raises(tn.InputError, match="number"):
            model.rerank(texts, scores, weight)
    with pytest.raises(tn.InputError, match="Pass a list"):
        model.score("It rained.")


def test_a_large_vocabulary_is_scored_in_parts_and_trained_on_a_sample():
    keras.utils.set_random_seed(0)
    size, softmax = 100_000, WordSoftmax()
    softmax.build((None, 2))
    bias = -np.log(np.arange(1, size + 1))[:, None]
    words = tf.Variable(np.hstack([np.random.normal(size=(size, 2)), bias]), dtype=tf.float32)
    contexts = np.random.normal(scale=0.5, size=(70, 2)).astype("float32")
    targets = tf.constant([0, 600, size - 1, size, *range(66)])
    table = np.vstack([words, softmax.end])
    expected = log_softmax(contexts @ table[:, :2].T + table[:, 2], axis=1)[range(70), targets]
    assert_allclose(softmax.exact(contexts, targets, words), expected, atol=1e-3)
    with tf.GradientTape() as tape:
        draws = [softmax.sampled(contexts, targets, words) for _ in range(10)]
    assert_allclose(np.mean(draws, axis=0), expected, atol=0.03)
    assert len(tape.gradient(draws[0], words).indices) < 1200


def test_a_stream_gives_up_a_tenth_but_at_most_2000_from_all_over():
    for size, wanted in [(9, 0), (200, 20), (100_000, 2000)]:
        held = []
        kept = list(hold_out_from_stream(range(size), held))
        assert len(held) == wanted and sorted(kept + held) == list(range(size))
    assert np.mean(held) == pytest.approx(50_000, rel=0.05)


def test_a_recurrent_classifier_takes_the_words_and_the_lstm(model):
    trees = [tn.Tree(label, token="new") for label in "01"]
    new = tn.BaselineClassifier.from_trees(trees, "recurrent", init=model)
    words = ["it", "rained", "zebra"]
    vectors, rows = new.embedding.distinct_words(tf.constant(words), training=False)
    found = new.baseline.lstms.forward_layer(tf.gather(vectors, rows)[None])
    assert_allclose(found[0], list(plain_states(model, words))[-1], atol=1e-5)
    with pytest.warns(UserWarning, match="only its word vectors"):
        tn.BaselineClassifier.from_trees(trees, "recurrent", init=model, units=9)
    cell = tn.TreeClassifier.from_trees(trees, "rnn", init=model)
    it = cell.embedding.words[row_of(cell, "it")]
    assert_allclose(it, model.embedding.words[row_of(model, "it"), :-1])


def test_a_language_model_goes_on_from_another(model):
    again = prepare(["snowed snowed"], "language_model", init=model).model
    again.use_engine("tensorflow")
    assert_allclose(again.score(["It rained."]), model.score(["It rained."]), rtol=1e-5)


def test_a_language_model_tunes_the_vectors_that_its_start_kept_fixed():
    vectors = WordVectors(["it"], np.array([[1, 2]], "float32"))
    trees = [tn.Tree(label, token="it") for label in "01"]
    start = tn.TreeClassifier.from_trees(trees, "rnn", vectors=vectors, tune_vectors=False)
    new = prepare(["it it"], "language_model", init=start, units=4).model
    assert_allclose(new.embedding.words[row_of(new, "it"), :-1], [1, 2])


def test_a_phrase_vector_leaves_out_the_bias_of_its_words(model):
    tree = tn.Tree.from_string("(_ (_ it) (_ rained))")
    words = model.embedding.words.numpy()[[row_of(model, "it"), row_of(model, "rained")], :-1]
    assert_allclose(model.embed([tree]), [words.mean(axis=0)], atol=1e-6)
    assert_allclose(model.embed([tree], phrases=True).values[1:], words, atol=1e-6)


def test_the_corpus_and_dev_are_read_with_the_options_for_tables(tmp_path):
    (table := tmp_path / "t.csv").write_text("7#café café\n", "latin-1")
    options = {"columns": {"text": 2}, "no_header": True, "separator": "#", "encoding": "latin-1"}
    _, train, dev = prepare(table, "language_model", dev=table, **options, **SMALL)
    assert [tree.tokens() for tree in (*train, *dev)] == [["café", "café"]] * 2


def test_long_texts_go_in_smaller_batches():
    model, train, _ = prepare(["it " * 5000] * 4, "language_model", **SMALL)
    assert [int(labels.nrows()) for _, labels in model.batch_stream(train, 64, None)] == [2, 2]


def test_training_learns_a_far_dependency_and_keeps_the_best_epoch():
    generator = random.Random(0)

    def sample(count):
        ends = generator.choices([("if", "then"), ("either", "or")], k=count)
        return [f"{a} {' '.join(generator.choices('xyz', k=4))} {b}" for a, b in ends]

    dev, options = sample(100), {"learning_rate": 0.03, "batch_size": 8, "dropout": 0, "verbose": 0}
    model = tn.pretrain(iter(sample(60)), "language_model", dev=dev, **SMALL, **options)
    history = model.history.history["val_perplexity"]
    assert len(history) < model.recipe.epochs and history[-1] > min(history)
    assert tn.evaluate(model, dev).perplexity == pytest.approx(min(history), rel=1e-4)
    assert min(history) < 1.2 * (2 * 3**4) ** (1 / 7)  # That of the source itself.
    assert model.rerank(["if x y z x or", "if x y z x then"])[0].endswith("then")
    assert model.engine == "native"
    assert_allclose(model.score([""]), plain_score(model, []), rtol=1e-4)
    assert_allclose(model.score(["if x"]), plain_score(model, ["if", "x"]), rtol=1e-4)
