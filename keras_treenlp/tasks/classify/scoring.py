"""Scores the probabilities that a model gave to the nodes of labelled trees. NumPy only."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from keras_treenlp.errors import InputError
from keras_treenlp.reports.classification import ClassScores
from keras_treenlp.tasks.classify.hard_cases import (
    HIGH,
    LOW,
    NEGATION_RULE,
    NO_SIDE,
    HardCase,
    NodeResults,
    score_hard_cases,
)
from keras_treenlp.trees import Tree
from keras_treenlp.trees.labels import are_numbers, class_sides
from keras_treenlp.trees.statistics import word_counts

# The fewest words in each band of phrase lengths.
_BAND_STARTS = (0, 1, 2, 3, 4, 5, 6, 11, 16, 21, 31, 41)
_SIDE_NAMES = ("negative", "positive")


class LengthBand(NamedTuple):
    """The scored phrases with `min_words` to `max_words` words. The last band has no maximum."""

    min_words: int
    max_words: int | None
    nodes: int
    accuracy: float


@dataclass(frozen=True)
class TreeScores:
    """All figures for one model on one set of trees.

    Attributes:
        trees: How many trees were scored.
        trees_left_out: How many a binary model left out, for a root in the middle class.
        roots: The labelled roots. `roots.correct` has one entry for each, in the trees' order.
        nodes: The labelled nodes, roots included.
        by_length: Accuracy by the number of words, for the bands that have phrases.
        binary_roots: The roots on either side, judged by the summed probability of each side.
            This and the next two are None unless the labels are numbers.
        binary_nodes: The nodes on either side, in the trees whose root is not in the middle.
        hard_cases: Negation and contrast.
    """

    trees: int
    trees_left_out: int
    roots: ClassScores
    nodes: ClassScores
    by_length: list[LengthBand]
    binary_roots: ClassScores | None = None
    binary_nodes: ClassScores | None = None
    hard_cases: dict[str, HardCase] | None = None

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values, as `treenlp evaluate --json` prints them."""
        figures: dict[str, Any] = {
            "trees": self.trees,
            "trees_left_out": self.trees_left_out,
            "roots": self.roots.count,
            "nodes": self.nodes.count,
            "classes": self.nodes.classes,
            **self.roots.to_dict("root_"),
            **self.nodes.to_dict("node_"),
            "by_length": [band._asdict() for band in self.by_length],
        }
        if self.binary_roots and self.binary_nodes and self.hard_cases:
            figures |= {
                "binary_roots": self.binary_roots.count,
                "binary_root_accuracy": self.binary_roots.accuracy,
                "binary_nodes": self.binary_nodes.count,
                "binary_node_accuracy": self.binary_nodes.accuracy,
                "hard_cases": {name: case.to_dict() for name, case in self.hard_cases.items()},
                "negation_rule": NEGATION_RULE,
            }
        return figures


def score_trees(
    batches: Iterable[tuple[Sequence[Tree], ArrayLike]],
    classes: Sequence[str],
    ids: Mapping[str, int],
) -> TreeScores:
    """Scores the labelled nodes. Of a node's probabilities it keeps four numbers.

    Args:
        batches: Trees whose labels are all in `ids`, with `[node, class]` probabilities for their
            nodes in pre-order.
        classes: The name of each column: `model.classes`.
        ids: Each label's column, negative for a binary model's middle: `model.labels.ids`.
    """
    label_sides = np.full(len(ids), NO_SIDE)
    if are_numbers(ids):
        label_sides[:] = [NO_SIDE if side is None else side for side in class_sides([*ids])]
    columns = np.array([*ids.values()])
    side_columns = [np.unique(columns[label_sides == side]) for side in (LOW, HIGH)]
    trees: list[Tree] = []
    answers = []
    for batch, given in batches:
        probabilities = np.asarray(given)
        shape = sum(len(tree.nodes()) for tree in batch), len(classes)
        if probabilities.shape != shape:
            raise InputError(
                f"`probabilities` needs shape {shape}. Received: {probabilities.shape}"
            )
        trees += batch
        low, high = (probabilities[:, side].sum(axis=1) for side in side_columns)
        answers.append((probabilities.argmax(axis=1), probabilities.max(axis=1), low, high))
    predicted, confidences, low, high = map(np.concatenate, zip(*answers, strict=True))

    per_tree = [tree.nodes() for tree in trees]
    sizes = np.array([len(nodes) for nodes in per_tree], np.int64)
    # Tables by label end in an entry for nodes without one, which index -1 picks.
    index_of: dict[str | None, int] = {None: -1, **{name: at for at, name in enumerate(ids)}}
    labels = np.array([index_of[node.label] for nodes in per_tree for node in nodes], np.int64)
    targets = np.array([*ids.values(), -1])[labels]
    starts = sizes.cumsum() - sizes
    is_root = np.zeros(len(labels), bool)
    is_root[starts] = True

    def in_tree_without(middle: np.ndarray) -> np.ndarray:
        return ~np.repeat((middle & (labels >= 0))[starts], sizes)

    kept = in_tree_without(targets < 0)
    scored = kept & (targets >= 0)
    correct = predicted == targets
    lengths = np.array([count for tree in trees for count in word_counts(tree)], np.int64)

    def scores_of(chosen: np.ndarray) -> ClassScores:
        return ClassScores(classes, targets[chosen], predicted[chosen], confidences[chosen])

    common: dict[str, Any] = {
        "trees": int(kept[starts].sum()),
        "trees_left_out": int((~kept[starts]).sum()),
        "roots": scores_of(scored & is_root),
        "nodes": scores_of(scored),
        "by_length": _by_length(lengths[scored], correct[scored]),
    }
    if not are_numbers(ids):
        return TreeScores(**common)

    predicted_sides = np.where(high > low, HIGH, LOW)
    sides = np.append(label_sides, NO_SIDE)[labels]
    sided = in_tree_without(sides == NO_SIDE) & (sides != NO_SIDE)
    values = np.array([*map(float, ids), np.nan])[labels]
    results = NodeResults(
        values, np.where(kept, sides, NO_SIDE), scored, correct, predicted_sides, low
    )
    return TreeScores(
        **common,
        binary_roots=ClassScores(
            _SIDE_NAMES, sides[sided & is_root], predicted_sides[sided & is_root]
        ),
        binary_nodes=ClassScores(_SIDE_NAMES, sides[sided], predicted_sides[sided]),
        hard_cases=score_hard_cases(trees, results),
    )


def _by_length(lengths: np.ndarray, correct: np.ndarray) -> list[LengthBand]:
    bands = np.searchsorted(_BAND_STARTS, lengths, side="right") - 1
    ends = [*(start - 1 for start in _BAND_STARTS[1:]), None]
    counts, right = np.bincount(bands), np.bincount(bands, weights=correct)
    return [
        LengthBand(_BAND_STARTS[band], ends[band], int(count), float(right[band] / count))
        for band, count in enumerate(counts)
        if count
    ]
