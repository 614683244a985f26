import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from numpy.testing import assert_allclose

import keras_treenlp as tn
from keras_treenlp.layers import baseline_readers
from keras_treenlp.models.baseline_phrases import phrase_batches
from keras_treenlp.models.named_layers import BASELINES
from keras_treenlp.tasks import get_task
from tests.strategies import any_trees, forests

NEGATION = [
    tn.Tree.from_string(text)
    for text in ("(1 good)", "(0 bad)", "(0 (_ not) (_ good))", "(1 (_ not) (_ bad))")
]
TOY = tn.toy_treebank(40)


def small(name, trees=TOY, **settings):
    settings = {"units": 8, "embedding_dim": 8, "dropout": 0, "seed": 0, **settings}
    return get_task("classify").build(trees, tn.Recipe(model=name, **settings))


def chain(words):
    return tn.Tree.from_parents(range(-1, words - 1), tokens=["good"] * words)


@pytest.fixture(scope="module", params=BASELINES)
def trained(request):
    model = small(
        request.param, optimizer="adam", learning_rate=0.03, batch_size=8, average_steps=0
    )
    model.compile()
    model.fit(TOY, validation_data=TOY, validation_freq=8, epochs=8, verbose=0)
    return model


def naive_probabilities(model, tokens):
    """One phrase alone, with no padding."""
    words, rows = model.embedding.distinct_words(tf.constant(tokens, tf.string), training=False)
    vectors = words.numpy()[rows.numpy()] if tokens else np.zeros((1, 8), np.float32)
    layer = model.baseline
    features = {
        "bag": lambda: vectors.sum(0, keepdims=True),
        "feedforward": lambda: layer.hidden(vectors.mean(0, keepdims=True)),
        "convolutional": lambda: np.max(layer.filters(vectors[None]), axis=1),
        "recurrent": lambda: layer.lstms(vectors[None]),
    }[model.recipe.model]()
    return tf.nn.softmax(model.output_layer(features))[0]


@settings(max_examples=3)
@given(trees=forests(any_trees(max_nodes=7), max_size=2))
def test_a_node_is_classified_from_its_words_in_order(trained, trees):
    expected = [naive_probabilities(trained, n.tokens()) for tree in trees for n in tree.nodes()]
    assert_allclose(trained.predict(trees, verbose=0).values, expected, atol=1e-5)


def test_crossing_arcs_and_padding_leave_a_phrase_as_it_is(trained):
    tokens = ["not", "very", "good", "but", "bad"]
    tree = tn.Tree.from_parents(
        [2, 4, 3, -1, 2], tokens=tokens
    )  # phrases of 5 and 4 share a bucket
    expected = [naive_probabilities(trained, node.tokens()) for node in tree.nodes()]
    assert_allclose(trained.predict([tree], verbose=0).values, expected, atol=1e-5)


def test_it_learns_and_is_scored_on_every_node(trained):
    labels = np.array([node.label for tree in TOY for node in tree.nodes()])
    predicted = np.array(trained.classes)[np.argmax(trained.predict(TOY, verbose=0).values, axis=1)]
    accuracy = np.mean(predicted == labels)
    assert trained.history.history["val_node_accuracy"][-1] == pytest.approx(accuracy)
    assert accuracy > np.mean(labels == "2") + 0.15


def test_it_reloads(trained, tmp_path):
    trained.save(tmp_path / "model.keras")
    reloaded = tn.load_model(tmp_path / "model.keras")
    assert reloaded.recipe == trained.recipe
    (inputs, _), *_ = tn.to_dataset(NEGATION)
    assert_allclose(reloaded(inputs).values, trained.predict(NEGATION, verbose=0).values, atol=1e-6)


@pytest.mark.parametrize(("name", "learns_it"), [("bag", False), ("feedforward", True)])
def test_not_good_against_not_bad_takes_a_hidden_layer(name, learns_it):
    model = small(name, NEGATION, units=16, optimizer="adam", learning_rate=0.05)
    model.compile()
    model.fit(NEGATION * 200, batch_size=8, epochs=1, verbose=0)
    (inputs, _), *_ = tn.to_dataset(NEGATION)
    predicted = model(inputs)[:, :1].values.numpy().argmax(1)
    assert (predicted.tolist() == [1, 0, 0, 1]) is learns_it


def test_sums_take_a_deep_chain():
    model = small("bag", word_init_scale=0.05)
    (inputs, _), *_ = tn.to_dataset([chain(10_000)])
    features = model.node_features(inputs, training=False).numpy()
    assert_allclose(features, np.arange(10_000, 0, -1)[:, None] * features[-1], rtol=1e-4)


def test_a_reader_takes_a_bounded_number_of_words_at_once(monkeypatch):
    model = small("convolutional")
    (inputs, _), *_ = tn.to_dataset([chain(12)] * 5)
    expected = model(inputs).values
    sizes, summarize = [], model.baseline.summarize

    def recording(vectors, mask):
        sizes.append(int(tf.size(mask)))
        return summarize(vectors, mask)

    monkeypatch.setattr(baseline_readers, "WORDS_AT_ONCE", 24)
    monkeypatch.setattr(model.baseline, "summarize", recording)
    assert_allclose(model(inputs).values, expected, atol=1e-6)
    assert max(sizes) == 24


def test_a_reader_takes_the_longest_text():
    (tree,) = tn.parse(["good " * 20_000], "balanced")
    rows = small("convolutional").predict([tree], verbose=0)[0].numpy()
    # A filter's largest response is the same on any long run of one word.
    assert_allclose(rows[0], rows[1], atol=1e-6)


def test_a_reader_refuses_what_it_cannot_read():
    model = small("convolutional")
    model.compile()
    with pytest.raises(tn.InputError, match=r"8,000 words.*at most 20,000 and 25,000,000"):
        model.predict([chain(8_000)])
    with pytest.raises(tf.errors.InvalidArgumentError, match="too deep"):
        model.predict(tn.to_dataset([chain(8_000)]), verbose=0)
    with pytest.raises(tn.InputError, match="repeat"):
        model.fit(tn.to_dataset(TOY).repeat(), steps_per_epoch=1)
    by_levels = {"parents": [[-1, 0, 0, 1]], "tokens": [["a", "b", "c", "d"]]}
    with pytest.raises(tf.errors.InvalidArgumentError, match="pre-order"):
        model({key: tf.ragged.constant(value) for key, value in by_levels.items()})


def phrases_of(batch):
    return [b" ".join(words).decode() for words in batch[0]["phrases"].to_list()]


def test_training_takes_each_labelled_phrase_once_with_its_mean_weight():
    texts = ["(1 (0 a) (_ b))", "(0 (1 (0 a) (_ b)) (1 a))"]
    crossing = tn.Tree.from_parents([2, -1, 1], tokens="xyz", labels=[None, None, "1"])
    trees = [*map(tn.Tree.from_string, texts), crossing]
    model = small("recurrent", trees)
    (batch,) = phrase_batches(model.labelled_batches(trees, sample_weight=[1, 3, 5]), 10, None)
    rows = zip(phrases_of(batch), batch[1].to_list(), batch[2].numpy().tolist(), strict=True)
    assert sorted(rows) == [
        ("a", [-1, 0], 2),
        ("a", [-1, 1], 3),
        ("a b", [1, -1], 2),
        ("a b a", [0, -1], 3),
        ("x z", [-1, 1], 5),
    ]


def test_root_weight_counts_for_whole_trees_only():
    trees = [tn.Tree.from_string("(1 (0 not) (_ bad))")]
    model = small("convolutional", trees, root_weight=3.0, average_steps=0)
    model.compile()
    (inputs, _), *_ = tn.to_dataset(trees)
    root, word, _ = model(inputs).values.numpy()
    (loss,) = model.fit(tn.to_dataset(trees), epochs=1, verbose=0).history["loss"]
    assert loss == pytest.approx(-(3 * np.log(root[1]) + np.log(word[0])) / 2, rel=1e-5)


def test_batches_hold_like_lengths_and_are_dealt_anew_in_each_pass():
    batches = phrase_batches(small("recurrent").labelled_batches(TOY), 16, seed=1)
    first, second = ([phrases_of(batch) for batch in batches] for _ in range(2))
    assert sorted(np.concatenate(first)) == sorted(np.concatenate(second))
    assert set(map(frozenset, first)) != set(map(frozenset, second))
    lengths = [sorted(len(phrase.split()) for phrase in batch) for batch in first]
    assert lengths not in (sorted(lengths), sorted(lengths, reverse=True))
    assert (np.diff(np.concatenate(sorted(lengths))) >= 0).all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tn.TreeClassifier.from_trees(TOY, cell="bag"), "BaselineClassifier"),
        (lambda: tn.BaselineClassifier.from_trees(TOY, cell="rnn"), "TreeClassifier"),
        (lambda: small("recurent"), r"Did you mean 'recurrent'.*rntn.*feedforward"),
        (lambda: small("recurrent", filter_width=2), "has no setting `filter_width`"),
    ],
)
def test_a_wrong_name_or_setting_says_what_is_right(make, message):
    with pytest.raises(tn.InputError, match=message):
        make()
