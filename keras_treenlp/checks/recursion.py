"""Applies a cell one node at a time, without any of the encoder's batching."""

import contextlib
from collections.abc import Callable, Sequence

import tensorflow as tf

from keras_treenlp.cells.cell import Categories, Cell, Children, State
from keras_treenlp.layers import TreeEncoder


class NodeByNode:
    """The states of all nodes of a forest.

    Args:
        encoder: Built. If its cell is binary, the forest must be.
        parents: The index of each node's parent, which comes before it, or -1.
        vectors: (nodes, width), zero for a node without a word.
        categories: An id per node, or None.
        training: Passed to the cell.
        visit: Is shown each state before its parent reads it.
    """

    def __init__(
        self,
        encoder: TreeEncoder,
        parents: Sequence[int],
        vectors: tf.Tensor,
        categories: tf.Tensor | None,
        training: bool = False,
        visit: Callable[[State], object] = id,
    ) -> None:
        self.cell: Cell = encoder.cell
        self.vectors, self.categories = vectors, categories
        self.children: list[list[int]] = [[] for _ in parents]
        for node, parent in enumerate(parents):
            if parent >= 0:
                self.children[parent].append(node)
        self.leaf_vectors = vectors
        if encoder.category_vectors is not None:
            self.leaf_vectors += tf.gather(encoder.category_vectors.value, categories)
        self.states: dict[int, State] = {}
        for node in reversed(range(len(parents))):
            state = self.compose([node], training) if self.children[node] else self.leaf([node])
            # Each node gets tensors of its own, even from a cell that hands a child's on.
            self.states[node] = tuple(map(tf.identity, state))
            visit(self.states[node])

    def outputs(self) -> tf.Tensor:
        """(nodes, units)"""
        return self._stacked(range(len(self.children)))[0]

    def leaf(self, nodes: Sequence[int]) -> State:
        return self.cell.leaf(tf.gather(self.leaf_vectors, nodes))

    def compose(self, nodes: Sequence[int], training: bool = False) -> State:
        """Calls the cell once, on inner nodes whose children have their states."""
        groups = [self.children[node] for node in nodes]
        flat = [child for group in groups for child in group]
        is_binary = self.cell.arity == 2
        categories = None
        if self.categories is not None:
            categories = Categories(
                tf.gather(self.categories, nodes),
                tf.gather(self.categories, groups if is_binary else flat),
            )
        if is_binary:
            pair = tuple(map(self._stacked, zip(*groups, strict=True)))
            return self.cell.compose(pair, inputs=None, categories=categories, training=training)
        rows = tf.constant([row for row, group in enumerate(groups) for _ in group])
        return self.cell.compose(
            Children(self._stacked(flat), rows),
            inputs=tf.gather(self.vectors, nodes),
            categories=categories,
            training=training,
        )

    def _stacked(self, nodes: Sequence[int]) -> State:
        if len(nodes) == 1:
            return self.states[nodes[0]]
        # In a trace, each state would become an argument of its own. But `init_scope` stops a tape.
        with tf.init_scope() if tf.inside_function() else contextlib.nullcontext():
            parts = zip(*(self.states[node] for node in nodes), strict=True)
            return tuple(tf.concat(part, axis=0) for part in parts)
