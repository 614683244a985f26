"""Negated phrases for a new classifier to rehearse, as the model that it starts from reads them.

Labels on whole texts reward keywords: a text with "good" is mostly positive, and few hold "not
good". A model that knew better would forget it.
"""

import random
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from keras_treenlp.data.dataset import roots_in
from keras_treenlp.drawing.phrases import Scale
from keras_treenlp.text.batches import is_foreign, parse_words
from keras_treenlp.text.parser import Parser
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.trees import Tree
from keras_treenlp.trees.grouping import node_batches
from keras_treenlp.trees.transforms import with_root_label, with_root_label_only

_FRAMES = (
    *("not {}", "never {}", "no {}", "is n't {}"),
    *("it 's not {} .", "that was not {}", "they are n't {} .", "I do n't {}"),
)
_NEGATORS = {"not", "never", "no", "n't"}
_SAMPLE_NODES, _MOST_PHRASES, _FEWEST_TEXTS = 40_000, 4000, 5
_CLEAR, _TURNED = 0.5, 0.1  # leanings, from -1 to 1
_LEAST_GAIN = 0.25  # Some label must be so much commoner on each side than on the other.
_FEWEST_NEGATIONS = 150
_TRIES = 4  # for each phrase that is wanted


def negations(rows: Sequence[Tree], start: Any, parser: Parser, recipe: Recipe) -> list[Tree]:
    """Negated phrases of `rows`, each also as it stands, with labels on their roots.

    There are none unless `start` has two sides, as for sentiment, and the labels follow them.
    """
    scale = Scale(start.classes, start.class_names)
    count = min(recipe.negations, max(len(rows) // 4, _FEWEST_NEGATIONS))
    if not (count > 1 and scale.two_sided):
        return []

    def leanings(trees: Sequence[Tree]) -> np.ndarray:
        sides, strengths = scale.weigh(roots_in(start.predict(trees, verbose=0)))
        return (2 * sides - 1) * strengths

    sample, generator = next(node_batches(rows, _SAMPLE_NODES)), random.Random(recipe.seed or 0)
    if is_foreign(parser.flat(), (word for row in sample for word in row.tokens())):
        return []
    phrases = _short_phrases(sample)
    of_texts, of_phrases = np.split(leanings([*sample, *phrases]), [len(sample)])
    usual = _usual_leanings([row.label or "" for row in sample], of_texts)
    if not usual:
        return []
    drawn = []
    for side in (-1, 1):
        clear = np.flatnonzero(side * of_phrases > _CLEAR).tolist()
        drawn += generator.choices(clear, k=_TRIES * count // 2) if clear else []
    if not drawn:
        return []
    negated = list(parse_words([_negate(phrases[at], generator) for at in drawn], parser))
    found: dict[bool, list[Tree]] = {False: [], True: []}
    for at, tree, leaning in zip(drawn, negated, leanings(negated), strict=True):
        if leaning * np.sign(of_phrases[at]) < -_TURNED:
            pair = _labelled(tree, leaning, usual), _labelled(phrases[at], of_phrases[at], usual)
            found[bool(leaning > 0)] += pair
    return [tree for trees in found.values() for tree in trees[: count // 2 * 2]]


def _short_phrases(trees: Sequence[Tree]) -> list[Tree]:
    nodes = (node for tree in trees for node in tree.nodes())
    short = {tuple(node.tokens()): node for node in nodes if _is_short(node)}
    plain = [node for words, node in short.items() if _NEGATORS.isdisjoint(map(str.lower, words))]
    return plain[:_MOST_PHRASES]


def _is_short(node: Tree) -> bool:
    """A word, or a phrase whose parts are words."""
    return not any(child.children for child in node.children)


def _negate(phrase: Tree, generator: random.Random) -> list[str]:
    before, after = generator.choice(_FRAMES).split("{}")
    return [*before.split(), *phrase.tokens(), *after.split()]


def _usual_leanings(labels: Sequence[str], leanings: np.ndarray) -> dict[str, float]:
    """The mean leaning of each label that goes with a side. Empty, unless both sides have one."""
    names, columns = np.unique(labels, return_inverse=True)
    low, high = (columns[side * leanings > _CLEAR] for side in (-1, 1))
    if min(len(low), len(high)) < _FEWEST_TEXTS:
        return {}
    shares = [np.bincount(side, minlength=len(names)) / len(side) for side in (low, high)]
    gains = shares[1] - shares[0]
    if min(gains.max(), -gains.min()) < _LEAST_GAIN:
        return {}
    usual = {}
    for side in (-1, 1):
        for column in np.flatnonzero(side * gains >= (side * gains).max() / 2):
            mean = float(leanings[columns == column].mean())
            usual[str(names[column])] = side * max(side * mean, _TURNED)
    return usual


def _labelled(tree: Tree, leaning: float, usual: Mapping[str, float]) -> Tree:
    """With the label of that side whose texts lean most like it."""
    of_side = [label for label in usual if usual[label] * leaning > 0]
    label = min(of_side, key=lambda each: abs(usual[each] - leaning))
    return with_root_label_only(with_root_label(tree, label))
