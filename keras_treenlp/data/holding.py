"""Holds out a part of the training examples, of any task, to score on."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from keras_treenlp.trees import Tree
from keras_treenlp.trees.transforms import hold_out

Example = TypeVar("Example")
Labels = Callable[[Example], Iterable[str | None]]
_ONE_IN = 10


def tree_labels(tree: Tree) -> list[str | None]:
    return [node.label for node in tree.nodes()]


def root_labels(trees: Iterable[Tree]) -> set[str]:
    return {tree.label for tree in trees if tree.label}


def hold_out_known(
    examples: Sequence[Example], labels: Labels[Example], seed: int = 0
) -> tuple[list[Example], list[Example]]:
    """Gives `(kept, held)`, with about a tenth held and the examples' first labels in proportion.

    No held example has a label that the kept ones lack, since a model could not score it. So
    with too few examples none is held.
    """
    if len(examples) < _ONE_IN:
        return list(examples), []
    stand_ins = [
        Tree(next(iter(labels(example)), None), position=index)
        for index, example in enumerate(examples)
    ]
    kept, drawn = (
        [examples[tree.position or 0] for tree in part]
        for part in hold_out(stand_ins, 1 / _ONE_IN, seed)
    )
    known = {None, *(label for example in kept for label in labels(example))}
    held: list[Example] = []
    for example in drawn:
        (held if known.issuperset(labels(example)) else kept).append(example)
    return kept, held


def split_off_dev(
    examples: Sequence[Example], labels: Labels[Example], seed: int = 0
) -> tuple[list[Example], list[Example]]:
    """As `hold_out_known`, but if none can be held, all serve both ends, with a warning."""
    kept, held = hold_out_known(examples, labels, seed)
    if not held:
        warnings.warn(
            "There are too few examples to hold some out, so the dev scores are those of the "
            "training data. Add more, or pass --dev FILE.",
            stacklevel=2,
        )
    return kept, held or kept
