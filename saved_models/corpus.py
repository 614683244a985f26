"""The trees that the preset learns from. All texts and labels come from training splits."""

import csv
import random
import re
from pathlib import Path

import numpy as np
from teacher import WORDS_OF_SIGN

import keras_treenlp as tn
from keras_treenlp.tasks import Source

CUTS = [-2.2, -0.5, 0.5, 2.2]  # between the classes, on ratings from -4 to 4
EMOTIONS = {
    "0": "anger disgust",
    "1": "annoyance disappointment disapproval embarrassment fear grief sadness",
    "2": "neutral",
    "3": "amusement approval gratitude optimism pride relief",
    "4": "admiration excitement joy love",
}
NEUTRAL_COMMENTS = 3000  # Many that show no emotion still take a side.
NEGATIONS = ["not {}", "not {}", "never {}", "no {}", "not so {}", "It isn't {}.", "I don't {}"]
COMMON_WORDS = 8000


def treebank(sst: str) -> list[tn.Tree]:
    """SST calls "(" negative and ")" positive, so phrases with half a pair lose their labels."""

    def label(node: tn.Tree) -> str | None:
        tokens = node.tokens()
        if tokens.count("(") == tokens.count(")"):
            return node.label
        return None if node.children else "2"

    return [tree.with_labels([*map(label, tree.nodes())]) for tree in Source(sst).trees("train")]


def rated(folder: Path) -> list[tn.Text]:
    rows = [*_rows(folder / "products"), *_rows(folder / "posts")]
    return [tn.Text(row["text"], str(np.digitize(float(row["rating"]), CUTS))) for row in rows]


def comments(folder: Path) -> list[tn.Text]:
    """Those whose emotions all belong to one class."""
    found = []
    for label, emotions in EMOTIONS.items():
        rows = _rows(folder / "emotions")
        texts = [row["text"] for row in rows if {*row["labels"].split(";")} <= {*emotions.split()}]
        texts = texts[:NEUTRAL_COMMENTS] if emotions == "neutral" else texts
        found += [tn.Text(text, label) for text in texts]
    return found


def for_the_teacher(texts: list[str], words: list[str]) -> list[str]:
    """Texts without labels: negated words and sentences, and short phrases with an emoji."""
    found = [random.choice(NEGATIONS).format(word) for word in words[:COMMON_WORDS]]
    short = [text for text in texts if len(text.split()) <= 10]
    verb = r"\b(is|are|was|were|do|does|did|would) (?!not|never)"
    for text in short:
        negated = re.sub(verb, random.choice([r"\1 not ", r"\1n't "]), text, count=1)
        found += [negated] if negated != text else []
    for sign in [*WORDS_OF_SIGN] * 30:
        beginning = random.choice(short).split()[: random.choice([1, 2, 4, 10])]
        found.append(" ".join([*beginning, *[sign] * random.choice([1, 1, 2])]))
    return found


def _rows(folder: Path) -> list[dict[str, str]]:
    with (folder / "train.csv").open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))
