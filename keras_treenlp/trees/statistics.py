"""Counts that describe a set of trees."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from keras_treenlp.trees.labels import sort_classes
from keras_treenlp.trees.tree import Tree


def word_counts(tree: Tree) -> list[int]:
    """For each node, how many words are in or beneath it."""
    parents, counts = tree.parents(), [int(node.token is not None) for node in tree.nodes()]
    for node in range(len(parents) - 1, 0, -1):
        counts[parents[node]] += counts[node]
    return counts


def describe(trees: Iterable[Tree]) -> dict[str, Any]:
    """Describes trees in one pass, as plain data that JSON can hold.

    `labels`, `root_labels` and `categories` map each name to its count. A root alone has depth 1.
    `binary` says whether every node is a leaf, or has two children and no word.
    """
    words: set[str] = set()
    labels: Counter[str | None] = Counter()
    root_labels: Counter[str | None] = Counter()
    categories: Counter[str | None] = Counter()
    shapes: set[tuple[int, bool]] = set()
    token_count = max_tokens = max_depth = 0
    for tree in trees:
        nodes = tree.nodes()
        tokens = [node.token for node in nodes if node.token]
        words.update(tokens)
        token_count += len(tokens)
        max_tokens = max(max_tokens, len(tokens))
        max_depth = max(max_depth, _depth(tree))
        root_labels[tree.label] += 1
        labels.update(node.label for node in nodes)
        categories.update(node.category for node in nodes)
        shapes.update((len(node.children), bool(node.token)) for node in nodes if node.children)
    return {
        "trees": root_labels.total(),
        "nodes": labels.total(),
        "labelled_nodes": labels.total() - labels[None],
        "tokens": token_count,
        "distinct_tokens": len(words),
        "max_tokens": max_tokens,
        "max_depth": max_depth,
        "max_children": max((arity for arity, _ in shapes), default=0),
        "binary": shapes <= {(2, False)},
        "labels": _in_class_order(labels),
        "root_labels": _in_class_order(root_labels),
        "categories": _in_class_order(categories),
    }


def _depth(tree: Tree) -> int:
    depth, level = 0, [tree]
    while level:
        depth, level = depth + 1, [child for node in level for child in node.children]
    return depth


def _in_class_order(counts: Counter[str | None]) -> dict[str, int]:
    return {name: counts[name] for name in sort_classes(counts)}
