"""The explanation of a text of several sentences."""

import re

import numpy as np
from rich.console import Console

import keras_treenlp as tn
from keras_treenlp.drawing.explanation import Explanation
from keras_treenlp.drawing.phrases import Scale
from keras_treenlp.text.batches import parse_examples
from keras_treenlp.text.flat_parser import FlatBalancedParser

# The probability of "good" for each phrase that has an opinion.
SENTENCES = {
    "Nice.": 0.7,
    "We ate.": 0.5,
    "not fun.": 0.05,
    "<b>Superb</b>!": 0.99,
    "Poor.": 0.3,
    "Fine.": 0.65,
    "Great.": 0.9,
}
PHRASES = SENTENCES | {"fun": 0.9}


def explain(sentences, whole=0.8, phrases=()):
    text = " ".join(sentences)
    (located,) = parse_examples([tn.Text(text, phrases=phrases)], FlatBalancedParser())
    good = np.array([whole] + [PHRASES.get(text[a:b], 0.5) for a, b in located.spans[1:]])
    scale = Scale(["bad", "good"], ["bad", "good"])
    return Explanation(located, np.stack([1 - good, good], 1), scale)


def ranks(explanation):
    return {explanation.phrases[node].text: rank for node, rank in explanation.sentences}


def test_the_decisive_sentences_are_the_strongest_on_the_side_of_the_text():
    undecided = dict.fromkeys(SENTENCES)
    assert ranks(explain([*SENTENCES])) == undecided | {
        "<b>Superb</b>!": 1,
        "Great.": 2,
        "Nice.": 3,
    }
    assert ranks(explain([*SENTENCES], whole=0.2)) == undecided | {"not fun.": 1, "Poor.": 2}


def test_a_sentence_that_the_tree_parts_comes_in_its_parts():
    explanation = explain(["Nice.", "We ate."], phrases=(("Nice. We", None),))
    assert [*ranks(explanation)] == ["Nice.", "We", "ate", "."]


def test_the_sentences_are_those_that_the_parser_saw():
    sentences = ["&quot;Nice.&quot;", "We ate."]
    assert [*ranks(explain(sentences))] == sentences


def test_the_page_quotes_the_decisive_sentences_and_then_gives_each_its_tree():
    page = explain([*SENTENCES]).to_html()
    superb = "&lt;b&gt;Superb&lt;/b&gt;!"
    assert re.findall("<blockquote.*?<p.*?>(.*?)</p>", page) == [
        superb,
        "Great.",
        "Nice.",
        "not fun.",
    ]
    assert "<b>Superb" not in page
    top, *rows = page.split("<details")
    assert "<svg" not in top
    drawn = ["".join(re.findall('font-size="15">(.*?)<', row)) for row in rows]
    assert drawn == ["Nice.", "Weate.", "notfun.", superb, "Poor.", "Fine.", "Great."]
    assert [" open>" in row for row in rows] == [at == 3 for at in range(7)]
    assert re.findall("<q>(.*?)</q>", rows[2]) == ["fun", "not fun."]
    assert not re.search(r"\d%<", rows[1])


def test_two_sentences_are_one_tree():
    page = explain(["Nice.", "Poor."]).to_html()
    assert (page.count("<svg"), page.count("<details")) == (1, 0)


def test_the_terminal_unfolds_one_sentence_of_a_long_text():
    console = Console(width=80, color_system=None)
    with console.capture() as shown:
        console.print(explain(["We ate."] * 40 + ["Poor.", "Great.", "Nice."]))
    lines = [line[16:] for line in shown.get().splitlines()]
    assert lines[1:41] == ["├ We ate."] * 40
    assert lines[41:-1] == [
        "├ Poor.",
        "├ Great.  <- decisive",
        "│ ├ Great",
        "│ └ .",
        "└ Nice.  <- decisive",
    ]
