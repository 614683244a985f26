"""Trees from parent indices and from nested objects."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Any

from keras_treenlp.errors import InputError
from keras_treenlp.trees.tree import Node, Row, Tree, from_rows

Column = Iterable[str | None] | None

_END: Any = object()


def from_parents(
    parents: Iterable[int | None], *, tokens: Column, labels: Column, categories: Column
) -> Tree:
    """See `Tree.from_parents`."""
    heads = [
        -1 if parent is None or parent == node else operator.index(parent)
        for node, parent in enumerate(parents)
    ]
    return from_heads(heads, first=0, tokens=tokens, labels=labels, categories=categories)


def from_heads(
    heads: Sequence[int],
    *,
    first: int,
    tokens: Column = None,
    labels: Column = None,
    categories: Column = None,
) -> Tree:
    """Builds a tree from nodes numbered from `first`, where a root's head is `first - 1`."""
    size = len(heads)
    words = _one_per_node("tokens", tokens, size)
    node_labels = _one_per_node("labels", labels, size)
    node_categories = _one_per_node("categories", categories, size)
    children, top_down = _arrange(heads, first)

    next_position = count()
    positions = [next(next_position) if word else None for word in words]
    starts = list(positions)  # Of the first word in or beneath each node.
    built: dict[int, Tree] = {}

    def place(node: int) -> int | None:
        return starts[node] if positions[node] is None else positions[node]

    def take_in_word_order(nodes: list[int]) -> list[Tree]:
        """Nodes with no word beneath them stay where they are."""
        placed = iter(sorted((at, node) for node in nodes if (at := place(node)) is not None))
        return [built.pop(node if place(node) is None else next(placed)[1]) for node in nodes]

    for node in reversed(top_down):
        beneath = (starts[member] for member in (node, *children[node]))
        starts[node] = min((start for start in beneath if start is not None), default=None)
        built[node] = Tree(
            node_labels[node],
            children=take_in_word_order(children[node]),
            token=words[node],
            category=node_categories[node],
            position=positions[node],
        )
    roots = take_in_word_order(children[-1])
    return roots[0] if len(roots) == 1 else Tree(children=roots)


def to_heads(tree: Tree) -> tuple[list[Tree], list[int]]:
    """Undoes `from_heads` with `first=1`: returns the nodes, words first, and their heads."""
    nodes, parents = tree.nodes(), tree.parents()
    order = tree.token_nodes()
    # A bare root over several words is what `from_heads` makes of several roots.
    joins_roots = len(tree.children) > 1 and len(order) == len(nodes) - 1
    joins_roots &= not (tree.token or tree.label or tree.category)
    if not joins_roots:
        order += [index for index, node in enumerate(nodes) if node.token is None]
    numbers = {index: number for number, index in enumerate(order, 1)}
    heads = [numbers.get(parents[index], 0) for index in order]
    listed = [nodes[index] for index in order]
    rebuilt = from_heads(heads, first=1, tokens=[node.token for node in listed])
    if (rebuilt.parents(), rebuilt.positions()) != (parents, tree.positions()):
        raise InputError(
            "this format orders a node's children by their words, which would change the tree."
        )
    return listed, heads


def _one_per_node(name: str, column: Column, size: int) -> Sequence[str | None]:
    values = [None] * size if column is None else list(column)
    if len(values) != size:
        raise InputError(f"`{name}` needs one entry for each of {size} nodes, not {len(values)}.")
    return values


def _arrange(heads: Sequence[int], first: int) -> tuple[list[list[int]], list[int]]:
    """Returns each node's children, then the roots; and all nodes, parents before children."""
    if not heads:
        raise InputError("a tree needs at least one node.")
    children: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for node, head in enumerate(heads):
        if not -1 <= head - first < len(heads):
            raise InputError(
                f"node {node + first} has the parent {head}, but the nodes are numbered "
                f"{first} to {len(heads) + first - 1}, with {first - 1} above the root."
            )
        children[head - first].append(node)
    top_down = list(children[-1])
    for node in top_down:
        top_down += children[node]
    if len(top_down) < len(heads):
        node = min(set(range(len(heads))) - set(top_down))
        steps: dict[int, int] = {}
        while node not in steps:
            steps[node] = len(steps)
            node = heads[node] - first
        cycle = [str(member + first) for member in (*list(steps)[steps[node] :], node)]
        shown = cycle if len(cycle) <= 10 else [*cycle[:8], "...", cycle[-1]]
        raise InputError(
            f"the parents form a cycle, {' -> '.join(shown)}. "
            "Attach one of these nodes outside the cycle."
        )
    return children, top_down


def from_nested(
    root: Node,
    children: Callable[[Node], Iterable[Node]],
    fields: Sequence[Callable[[Node], Any] | None],
) -> Tree:
    """See `Tree.from_nested`. `fields` give a node's label, token, category and position."""
    rows: list[Row] = []
    path: list[tuple[Node, Iterator[Node]]] = [(_END, iter([root]))]
    ancestors: set[int] = set()
    while path:
        node = next(path[-1][1], _END)
        if node is _END:
            ancestors.discard(id(path.pop()[0]))
            continue
        if id(node) in ancestors:
            raise InputError(
                f"A node of type {type(node).__name__} lies beneath itself. "
                "`children` must return nothing for a leaf, and never an ancestor."
            )
        label, token, category, position = (field(node) if field else None for field in fields)
        below = list(children(node))
        rows.append((label, token, category, position, len(below)))
        path.append((node, iter(below)))
        ancestors.add(id(node))
    return from_rows(rows)
