"""Counts what a model must know of its training trees, in one pass over them."""

import copy
from collections import Counter
from collections.abc import Iterable

from keras_treenlp.data.stream import TreeStream
from keras_treenlp.trees import Tree
from keras_treenlp.trees.examples import require_trees


class Census:
    """How often each token, category and label occurs in `trees`, which can be read again."""

    def __init__(self, trees: Iterable[Tree]) -> None:
        self.trees = trees if isinstance(trees, TreeStream) else require_trees(trees)
        self.tokens: Counter[str] = Counter()
        self.categories: Counter[str] = Counter()
        self.labels: Counter[str] = Counter()
        for tree in self.trees:
            nodes = tree.nodes()
            self.tokens.update([node.token for node in nodes if node.token])
            self.categories.update([node.category for node in nodes if node.category])
            self.labels.update([node.label for node in nodes if node.label])

    def __add__(self, other: "Census") -> "Census":
        """The words and categories of both. `trees` and `labels` stay this one's."""
        total = copy.copy(self)
        total.tokens = self.tokens + other.tokens
        total.categories = self.categories + other.categories
        return total
