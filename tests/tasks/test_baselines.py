"""The simple methods that a trained classifier is measured against."""

import pytest

import keras_treenlp as tn
from keras_treenlp.tasks.baselines import Baselines
from keras_treenlp.tasks.classify.baselines import score_baselines
from keras_treenlp.tasks.phrases import linear_ngrams

DEV_SCORES = {"root_accuracy": 0.9, "root_macro_f1": 0.8}


def trees(*rows):
    return tn.parse([tn.Text(*row) for row in rows], "balanced")


TRAIN = trees(*[("wonderful soup", "4"), ("dreadful soup", "0"), ("soup", "2"), ("fine", "4")] * 5)


def test_the_linear_model_reads_letters_and_the_commonest_class_is_that_of_training():
    dev = trees(("Wonderfully", "4"), ("dreadfulness", "0"), ("dread", "0"), ("unlabelled", None))
    found = score_baselines(tn.Recipe(), TRAIN, dev, DEV_SCORES)
    assert found == Baselines("root_accuracy", 0.9, 1 / 3, 1.0, 20, 20, 3)


def test_the_classes_and_the_metric_are_the_models():
    dev = trees(("wonderful", "4"), ("dreadful", "0"), ("soup", "2"))
    found = score_baselines(tn.Recipe(binary=True, monitor="root_macro_f1"), TRAIN, dev, DEV_SCORES)
    assert found == Baselines("root_macro_f1", 0.8, 1 / 3, 1.0, 15, 15, 2)


def test_a_large_corpus_is_sampled_and_said_to_be(monkeypatch):
    monkeypatch.setattr(linear_ngrams, "_MOST_WORDS", 30)
    found = score_baselines(tn.Recipe(), TRAIN, TRAIN, DEV_SCORES)
    assert 10 <= found.linear_examples <= 15
    assert f"learnt from {found.linear_examples} examples" in str(found)


def test_roots_of_one_class_without_words_or_without_labels_are_no_error():
    one_class = [tn.Tree.from_string("(a (b x) (a y))")] * 3
    assert score_baselines(tn.Recipe(), one_class, one_class, DEV_SCORES).linear_ngrams == 1
    empty = trees(("", "a"), ("", "b"))
    assert score_baselines(tn.Recipe(), empty, empty, DEV_SCORES).linear_ngrams == 0.5
    unlabelled = [tn.Tree.from_string("(_ (b x) (a y))")]
    assert score_baselines(tn.Recipe(), unlabelled, unlabelled, DEV_SCORES) is None


@pytest.mark.parametrize(
    ("model", "commonest", "linear", "warning", "is_behind"),
    [
        (0.53, 0.5, 0.82, "beats neither", True),
        (0.53, 0.5, 0.40, "does not beat the commonest class", False),
        (0.70, 0.5, 0.82, None, True),
        (0.80, 0.5, 0.82, None, False),
        (1.00, 0.98, 1.00, None, False),
        (1.00, 1.00, 1.00, "beats neither", False),
    ],
)
def test_a_lead_within_chance_is_none(model, commonest, linear, warning, is_behind):
    found = Baselines("root_accuracy", model, commonest, linear, 900, 900, dev_examples=100)
    assert warning in found.warning() if warning else found.warning() is None
    assert ("clearly better" in str(found)) == is_behind
