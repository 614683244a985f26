"""Finds and scores negation and contrast, after Socher et al. (2013)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from keras_treenlp.reports.classification import share
from keras_treenlp.trees import Tree

LOW, HIGH, NO_SIDE = 0, 1, -1
NEGATIONS = ("not", "n't", "never", "no", "cannot", "hardly", "barely", "scarcely")
_PAUSES = (",", ";", "-", "--", "\N{EM DASH}", "...")

NEGATION_RULE = (
    "A negated phrase has two parts: one or two words that end in a negation "
    f"({', '.join(NEGATIONS)}), then P. Low classes count as negative."
)
DIFFERENCE_FROM_PAPER = (
    "Socher et al. (2013) scored chosen sentences beside their negations, and 131 cases of "
    '"X but Y". These cases are found by rule, at any depth of the scored trees, so the figures '
    "do not compare directly with theirs."
)
_RULES = {
    "negated_positive": (
        "P is labelled positive and the negated phrase negative. Right if the model's summed "
        "sides agree on both."
    ),
    "negated_negative": (
        "P is labelled negative and the negated phrase higher than P. Right if the model gives "
        "the negative side less probability for the negated phrase than for P."
    ),
    "x_but_y": (
        'X and Y are the longest phrases that end before and start after "but", and are labelled '
        "on different sides, the middle being a third. Right if X, Y and the smallest phrase "
        "that holds both all get their exact class."
    ),
}


class NodeResults(NamedTuple):
    """One entry per node, for the nodes of all trees laid end to end."""

    values: np.ndarray  # the label as a number, or NaN
    sides: np.ndarray  # the label's side
    scored: np.ndarray  # whether the label is one of the model's classes
    correct: np.ndarray
    predicted_sides: np.ndarray
    low_probability: np.ndarray


@dataclass(frozen=True)
class HardCase:
    """How many phrases match a rule, and how many of them the model gets right."""

    rule: str
    count: int
    correct: int

    @property
    def accuracy(self) -> float | None:
        return share(self.correct, self.count)

    def to_dict(self) -> dict[str, Any]:
        return {"accuracy": self.accuracy, **vars(self)}


def score_hard_cases(trees: Sequence[Tree], results: NodeResults) -> dict[str, HardCase]:
    """Scores each rule. Trees with words on inner nodes have no such phrases, and are skipped."""
    negations: list[np.ndarray] = []
    contrasts: list[np.ndarray] = []
    offset = 0
    for tree in trees:
        nodes = tree.nodes()
        words = [word.lower().replace("\u2019", "'") for word in tree.tokens()]
        marked = not {*NEGATIONS, "but"}.isdisjoint(words)
        if marked and not any(node.token and node.children for node in nodes):
            shape = words, tree.parents(), tree.spans()
            negations += (np.add(found, offset) for found in _negations(nodes, *shape))
            contrasts += (np.add(found, offset) for found in _contrasts(*shape))
        offset += len(nodes)

    values, sides, scored, correct, predicted_sides, low_probability = results
    negated, part = np.array(negations, np.int64).reshape(-1, 2).T
    triples = np.array(contrasts, np.int64).reshape(-1, 3).T
    before, after, _ = triples
    cases_and_right = {
        "negated_positive": (
            (sides[part] == HIGH) & (sides[negated] == LOW),
            (predicted_sides[part] == HIGH) & (predicted_sides[negated] == LOW),
        ),
        "negated_negative": (
            (sides[part] == LOW) & (values[negated] > values[part]),
            low_probability[negated] < low_probability[part],
        ),
        "x_but_y": (
            scored[triples].all(axis=0) & (sides[before] != sides[after]),
            correct[triples].all(axis=0),
        ),
    }
    return {
        name: HardCase(_RULES[name], int(cases.sum()), int(right[cases].sum()))
        for name, (cases, right) in cases_and_right.items()
    }


def _negations(
    nodes: list[Tree], words: list[str], parents: list[int], spans: list[tuple[int, int]]
) -> Iterator[tuple[int, int]]:
    """Yields the nodes of each negated phrase and of the part that it negates."""
    for part, whole in enumerate(parents[1:], 1):
        first = whole + 1
        if part != first and len(nodes[whole].children) == 2:
            start, stop = spans[first]
            if 1 <= stop - start <= 2 and words[stop - 1] in NEGATIONS:
                yield whole, part


def _contrasts(
    words: list[str], parents: list[int], spans: list[tuple[int, int]]
) -> Iterator[tuple[int, int, int]]:
    """Yields the nodes of X, of Y and of the smallest phrase with both, for each "X but Y"."""
    longest_from: dict[int, int] = {}
    longest_to: dict[int, int] = {}
    for node, (start, stop) in enumerate(spans):  # In pre-order, the longest comes first.
        longest_from.setdefault(start, node)
        longest_to.setdefault(stop, node)
    for place in range(1, len(words) - 1):
        if words[place] != "but":
            continue
        before, after = longest_to[place], longest_from[place + 1]
        if place > 1 and words[place - 1] in _PAUSES and spans[before][0] == place - 1:
            before = longest_to[place - 1]
        # Both parents hold "but", so the earlier in pre-order holds the other.
        yield before, after, min(parents[before], parents[after])
