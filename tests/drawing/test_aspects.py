import json

import numpy as np
import pytest

import keras_treenlp as tn
from keras_treenlp.drawing.aspects import phrase_about
from keras_treenlp.drawing.explanation import Explanation
from keras_treenlp.drawing.phrases import Scale
from keras_treenlp.trees.texts import LocatedTree

REVIEW = "The screen is gorgeous, but the battery is terrible."


def explain(brackets, sentence_starts=()):
    """Each tag is the probability of "good"."""
    tree = tn.Tree.from_string(brackets)
    rows = np.array([[1 - float(node.label), float(node.label)] for node in tree.nodes()])
    located = LocatedTree(tree, "", 0, sentence_starts=sentence_starts)
    return Explanation(located, rows, Scale(["bad", "good"], "-+"))


@pytest.mark.parametrize(
    ("brackets", "phrase"),
    [
        ("(.3 (.9 (.9 great) (.5 soup)) (0 (0 vile) (.5 wine)))", "great soup"),
        ("(.2 (.4 not) (.7 (.7 fair) (.5 soup)))", "not fair soup"),
        ("(0 (.7 (.7 fair) (.5 soup)) (0 (.5 but) (0 vile)))", "fair soup"),
        # What has no opinion before a "but" may get one after it.
        ("(0 (.5 (.5 a) (.5 soup)) (0 (.5 but) (0 vile)))", "a soup but vile"),
        # The aspect's own leaning is no opinion toward it.
        ("(.3 (.2 cold) (1 soup))", "cold soup"),
        ("(1 soup)", "soup"),
    ],
)
def test_the_phrase_that_holds_the_opinion(brackets, phrase):
    assert explain(brackets).toward("soup").text == phrase


def test_another_sentence_lends_no_opinion():
    explanation = explain("(0 (.5 (.5 a) (.5 soup)) (0 (0 vile) (.5 wine)))", (0, 7))
    found = explanation.toward("soup")
    assert (found.text, found.level) == ("a soup", 0)


@pytest.mark.parametrize(
    ("aspect", "text", "is_named"),
    [
        ("battery", "Two BATTERIES died", True),
        ("glasses", "a glass", True),
        ("battery life", "the battery-life", True),
        ("chef's menu", "the chef \u2019s menu", True),
        ("caf\u00e9", "the cafe\u0301", True),
        ("C++", "in c++.", True),
        ("电池", "这个电池很好", True),
        ("art", "a smart start", False),
        ("wines", "we win", False),
        ("battery life", "battery and life", False),
        (".*", "anything", False),
        (" ", "any thing", False),
    ],
)
def test_an_aspect_is_found_as_whole_words(aspect, text, is_named):
    assert (phrase_about(aspect, text, [(0, len(text))], [1.0]) == 0) is is_named


def test_explain_gives_each_aspect_its_own_opinion(treenlp, tmp_path):
    aspects = ("--aspect", "screen, Battery", "--aspect", "<b>price")
    found = json.loads(treenlp("explain", REVIEW, *aspects, "--json")[1])["aspects"]
    assert "positive" in found["screen"]["name"] and "terrible" not in found["screen"]["text"]
    assert "negative" in found["Battery"]["name"] and found["<b>price"] is None

    output = treenlp("explain", REVIEW, *aspects, "--html", tmp_path / "why.html")[1]
    assert "Toward <b>price:  no opinion  The text does not name it." in output
    assert "<h2>Toward &lt;b&gt;price</h2>" in (tmp_path / "why.html").read_text("utf-8")
    assert treenlp("explain", REVIEW, "--aspect", "")[0] == 2
