"""Trees laid end to end in NumPy arrays."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from keras_treenlp.errors import InputError
from keras_treenlp.trees import Tree


class Column(NamedTuple):
    """Something that each node has, such as its word, with each distinct value held once."""

    rows: np.ndarray
    """(nodes,) int32: each node's row of `values`. Row 0 is that of the nodes that have none."""
    values: np.ndarray
    """Strings, of which the first is "", or the numbers that stand for them."""


class FlatTrees:
    """Holds trees at 20 bytes a node. The nodes of each are in pre-order.

    Args:
        trees: The trees.
        classes: If given, labels become indices into it, with -1 for none.

    Attributes:
        sizes: (trees,) the nodes of each.
        splits: (trees + 1,) tree i has the nodes from `splits[i]` to before `splits[i + 1]`.
        parents: (nodes,) counted within the tree, and -1 at its root.
        positions: (nodes,) the place of the node's word among its tree's words, or -1.
        tokens, categories, labels: A `Column` each.
    """

    def __init__(self, trees: Iterable[Tree], classes: Sequence[str] | None = None) -> None:
        words, names, tags = _row_numbers(), _row_numbers(), _row_numbers()
        sizes: list[int] = []
        columns: list[list[int]] = [[] for _ in range(4)]
        parents, tokens, categories, labels = columns
        reordered = {}
        for tree in trees:
            if not isinstance(tree, Tree):
                raise InputError(
                    f"Item {len(sizes)} is a {type(tree).__name__}, not a Tree. "
                    "Make trees with `tn.read_trees` or `tn.Tree.from_string`."
                )
            nodes = nodes_and_parents(tree, parents)
            if {node.position for node in nodes} != {None}:
                reordered[len(tokens)] = tree.positions()
            sizes.append(len(nodes))
            tokens += [words[node.token] for node in nodes]
            categories += [names[node.category] for node in nodes]
            labels += [tags[node.label] for node in nodes]
        self.sizes = np.array(sizes, np.int64)
        self.splits = np.cumsum([0, *sizes], dtype=np.int64)
        self.parents = np.array(parents, np.int32)
        self.tokens = _column(tokens, words)
        self.categories = _column(categories, names)
        self.labels = _column(labels, tags)
        self.positions = self._positions_in_pre_order()
        for start, positions in reordered.items():
            self.positions[start : start + len(positions)] = positions
        if classes is not None:
            self.labels = _as_indices(self.labels, classes)

    def __len__(self) -> int:
        return len(self.sizes)

    def node_weights(self, sample_weight: Any) -> np.ndarray | None:
        """(nodes,) from one entry per tree: a number, or a number per node."""
        if sample_weight is None:
            return None
        return flat_weights(sample_weight, self.sizes.tolist(), "tree", "node")

    def _positions_in_pre_order(self) -> np.ndarray:
        has_word = self.tokens.rows > 0
        before = has_word.cumsum() - has_word
        in_earlier_trees = before[self.splits[:-1]].repeat(self.sizes)
        return np.where(has_word, before - in_earlier_trees, -1).astype(np.int32)


def flat_weights(sample_weight: Any, sizes: Sequence[int], whole: str, part: str) -> np.ndarray:
    """A weight for each part, from a number or a number per part for each whole."""
    try:
        pairs = zip(weight_entries(sample_weight), sizes, strict=True)
        parts = [np.broadcast_to(np.asarray(weight, np.float32), size) for weight, size in pairs]
    except (TypeError, ValueError) as error:
        raise InputError(
            f"`sample_weight` needs an entry for each of the {len(sizes)} {whole}s: "
            f"a number, or a number for each of the {whole}'s {part}s."
        ) from error
    return np.concatenate([np.zeros(0, np.float32), *parts])


def weight_entries(sample_weight: Any) -> list[Any]:
    """Weights as a plain list, also from a ragged tensor or a column of a table."""
    return sample_weight.to_list() if hasattr(sample_weight, "to_list") else list(sample_weight)


def nodes_and_parents(tree: Tree, parents: list[int]) -> list[Tree]:
    """Gives `tree.nodes()` and appends `tree.parents()`, in one walk."""
    nodes: list[Tree] = []
    waiting, their_parents = [tree], [-1]
    while waiting:
        node = waiting.pop()
        parents.append(their_parents.pop())
        if children := node.children:
            waiting += children[::-1]
            their_parents += [len(nodes)] * len(children)
        nodes.append(node)
    return nodes


def _row_numbers() -> defaultdict[str | None, int]:
    """Gives each new key the next number."""
    return defaultdict(count(1).__next__, {None: 0})


def _column(rows: list[int], strings: Iterable[str | None]) -> Column:
    return Column(np.array(rows, np.int32), np.array([text or "" for text in strings], object))


def _as_indices(labels: Column, classes: Sequence[str]) -> Column:
    ids = {name: index for index, name in enumerate(classes)} | {"": -1}
    if unknown := set(labels.values) - ids.keys():
        raise InputError(f"The label {min(unknown)!r} is not among the classes {list(classes)}.")
    return Column(labels.rows, np.array([ids[label] for label in labels.values], np.int32))
