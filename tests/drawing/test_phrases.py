import re

import numpy as np
import pytest
from rich.console import Console

import keras_treenlp as tn
from keras_treenlp.drawing.explanation import Explanation
from keras_treenlp.drawing.phrases import Scale
from keras_treenlp.trees.texts import LocatedTree


def explain(brackets, shares=None):
    """Each tag is the probability of "good"."""
    tree = tn.Tree.from_string(brackets)
    rows = np.array([[1 - float(node.label), float(node.label)] for node in tree.nodes()])
    return Explanation(LocatedTree(tree, "", 0), rows, Scale(["bad", "good"], "-+", shares))


@pytest.mark.parametrize(
    ("brackets", "flips"),
    [
        ("(.1 (.4 not) (.9 good))", {"not good": "good"}),
        ("(.1 (.5 it) (.3 (.5 should) (.55 (.5 be) (.9 fun))))", {"should be fun": "fun"}),
        ("(.9 (.5 very) (.8 good))", {}),
        ("(.1 (.5 not) (.6 so-so))", {}),
    ],
)
def test_a_flip_is_marked_once_where_a_clear_opinion_is_overturned(brackets, flips):
    phrases = explain(brackets).phrases
    assert {each.text: phrases[each.overturns].text for each in phrases if each.flips} == flips


def test_the_class_frequencies_are_no_opinion():
    phrases = explain("(1 (.8 the) (.9 good))", shares=np.array([0.2, 0.8])).phrases
    assert [each.strength for each in phrases] == pytest.approx([1, 0, 0.5])


def test_a_phrase_with_no_opinion_shows_no_class_but_the_whole_text_does():
    explanation = explain("(.53 (.44 (.46 the) (.55 soup)) (.9 good))")
    console = Console(width=80, color_system=None)
    with console.capture() as shown:
        console.print(explanation)
    assert re.findall(r"\d+%", shown.get()) == ["53%", "90%"]
    page = re.sub("<[^>]*>", " ", explanation.to_html())
    assert set(re.findall(r"\d+%", page)) == {"53%", "90%"}
    assert "no clear opinion" in page
    assert explanation.to_dict()["phrases"][1]["probabilities"]["bad"] == 0.56


def test_without_a_text_the_offsets_count_in_the_joined_words():
    result = explain("(.1 (.4 not) (.9 (.5 very) (.9 good)))").to_dict()
    offsets = [(each["start"], each["stop"]) for each in result["phrases"]]
    assert offsets == [(0, 13), (0, 3), (4, 13), (4, 8), (9, 13)]


def test_the_page_of_a_long_chain_grows_with_its_words():
    def size(words):
        return len(explain("(.9 (.1 word) " * words + "(.9 end)" + ")" * words)._repr_html_())

    assert size(1600) < 5 * size(400)
