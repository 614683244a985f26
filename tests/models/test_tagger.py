import keras
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import keras_treenlp as tn
from keras_treenlp.layers.spelling import spelling_features
from keras_treenlp.tasks.tag.report import tag_report

# A name is known by its capital, an act by its ending, and "new" by the word after it.
TRAIN = [
    sentence
    for stem in ("walk", "sing", "jump", "read", "cook", "park", "fish", "hunt")
    for sentence in (
        ([stem.title(), "is", f"{stem}ing"], ["B-WHO", "O", "B-ACT"]),
        (["new", "york", stem], ["B-AT", "I-AT", "O"]),
        (["new", stem], ["O", "O"]),
    )
]


@pytest.fixture(scope="module")
def tagger():
    model = tn.Tagger.from_sentences(TRAIN, units=32, embedding_dim=16, window=3, seed=0)
    model.compile()
    model.fit(TRAIN * 30, batch_size=8, epochs=2, verbose=0)
    return model


def test_spelling_features_count_letters_not_bytes():
    words = tf.constant(["Café", "A", "IPv6-2"])
    features = spelling_features(words, 2, capitals=True)
    assert [[name.decode() for name in feature.numpy()] for feature in features] == [
        ["1 é", "1 a", "1 2"],
        ["2 fé", "2 a", "2 -2"],
        ["shape Xx", "shape X", "shape XXx9-9"],
    ]


def test_unseen_words_are_tagged_by_spelling_and_known_ones_by_context(tagger):
    tags = tagger.tag([["Zoe", "is", "dozing"], [], ["new", "york"], ["new", "fish"]])
    assert tags == [["B-WHO", "O", "B-ACT"], [], ["B-AT", "I-AT"], ["O", "O"]]


def test_a_window_ends_at_its_width_and_at_the_sentence(tagger):
    def first_word(*sentences):
        return tagger(tf.ragged.constant(sentences))[0][0].numpy()

    assert_allclose(first_word(["new"], ["york"]), first_word(["new"]), rtol=1e-5)
    assert_allclose(first_word(["new", "is", "york"]), first_word(["new", "is"]), rtol=1e-5)
    assert first_word(["new", "york"]).argmax() != first_word(["new", "is"]).argmax()


def test_unseen_tags_are_errors_and_missing_ones_are_left_out(tagger):
    sentences = [TRAIN[1], (TRAIN[0][0], ["B-NEW", "O", None])]
    report = tn.evaluate(tagger, sentences)
    assert (report.words, report.accuracy, report.span_f1) == (5, 0.8, 0.5)
    logs = tagger.evaluate(sentences, verbose=0, return_dict=True)
    assert_allclose([logs["accuracy"], logs["span_f1"]], [0.8, 0.5])
    assert tagger.recipe.monitor == "span_f1"


def test_a_span_with_one_wrong_end_is_wrong():
    true, predicted = [["B-A", "I-A", "O", "B-B"]], [["B-A", "O", "B-A", "B-B"]]
    report = tag_report("", true, predicted, ["B-A", "B-B", "I-A", "O"])
    assert (report.span_precision, report.span_recall, report.span_f1) == (1 / 3, 1 / 2, 2 / 5)
    assert report.span_kinds["A"] == {"spans": 1, "precision": 0, "recall": 0, "f1": 0}


def test_class_weights_multiply_sample_weights(tagger):
    ((_, _, weights),) = tagger.labelled_batches(TRAIN[1:3], 2, None, [2, [3, 4]], {"O": 10})
    assert weights.to_list() == [[2, 2, 20], [30, 40]]


def test_a_reloaded_tagger_is_the_same(tagger, tmp_path):
    bare = tn.Tagger.from_sentences(TRAIN, window=1, suffix_length=0, capitals=False)
    words = tf.ragged.constant([["Zoe", "is", "new"]])
    for model in (tagger, bare):
        model.save(tmp_path / "m.keras")
        loaded = keras.models.load_model(tmp_path / "m.keras")
        assert_allclose(loaded(words).values, model(words).values)


def test_mistakes_name_their_remedy(tagger):
    tree = tn.Tree.from_string("(S (O a) (O b))")
    for attempt, message in [
        (lambda: tagger.tag(["Zoe is dozing"]), "Item 0 must be a list of words"),
        (lambda: tagger.evaluate([(["a", "b"], ["O"])]), "for each word"),
        (lambda: tagger.evaluate([(["a"], ["DT"])]), "same column"),
        (lambda: tagger.evaluate(tn.to_dataset([tree])), "Pass trees as a list"),
        (lambda: tn.Tagger.from_sentences(TRAIN, window=4), "odd number"),
        (lambda: tn.Tagger.from_sentences(TRAIN, model="rnn"), "leave out `model`"),
    ]:
        with pytest.raises(tn.InputError, match=message):
            attempt()
