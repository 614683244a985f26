"""The examples that models take besides trees and texts, and checks of what a caller passes."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from keras_treenlp.errors import InputError, shorten
from keras_treenlp.trees.tree import Tree

_TRACE = "-NONE-"  # The Penn Treebank's tag for what is not a word.


class Pair(NamedTuple):
    """Two trees, and either a score (a number) or a class (a string)."""

    first: Tree
    second: Tree
    label: float | str | None = None


class TaggedSentence(NamedTuple):
    """Words, and a tag for each. A word whose tag is None is left out of loss and metrics."""

    words: Sequence[str]
    tags: Sequence[str | None]

    @classmethod
    def from_tree(cls, tree: Tree) -> "TaggedSentence":
        """The words in their order, each with the label of its node."""
        nodes = tree.nodes()
        words = [nodes[index] for index in tree.token_nodes() if nodes[index].label != _TRACE]
        return cls([word.token or "" for word in words], [word.label for word in words])


def require_trees(trees: Iterable[Any]) -> list[Tree]:
    trees = list(trees)
    if wrong := [type(tree).__name__ for tree in trees if not isinstance(tree, Tree)]:
        raise InputError(
            f"This model takes Trees, from `tn.read_trees` for example. Received: {wrong[0]}"
        )
    return trees


def require_pairs(examples: Iterable[Any]) -> list[Pair]:
    pairs: list[Pair] = []
    for example in examples:
        fits = isinstance(example, tuple | list) and len(example) in (2, 3)
        if not fits or not all(isinstance(side, Tree) for side in example[:2]):
            raise InputError(
                f"Item {len(pairs)} is not (tree, tree) or (tree, tree, label). "
                "Make pairs with `tn.read_pairs` or `tn.Pair`."
            )
        pairs.append(Pair(*example))
    return pairs


def as_sentences(examples: Iterable[Any]) -> list[TaggedSentence]:
    """From `TaggedSentence`s, trees, `(words, tags)` or plain lists of words."""
    sentences: list[TaggedSentence] = []
    for example in examples:
        if isinstance(example, Tree):
            example = TaggedSentence.from_tree(example)
        elif _is_list_of(example, str):
            example = (example, [None] * len(example))
        if not (
            _is_list_of(example, list | tuple)
            and len(example) == 2
            and _is_list_of(example[0], str)
            and _is_list_of(example[1], str | None)
            and len(example[0]) == len(example[1])
        ):
            raise InputError(
                f"Item {len(sentences)} must be a list of words, a Tree, or (words, tags) with a "
                f"string or None for each word. Received: {shorten(str(example))}"
            )
        sentences.append(TaggedSentence(*example))
    return sentences


def _is_list_of(value: Any, kind: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, kind) for item in value)
