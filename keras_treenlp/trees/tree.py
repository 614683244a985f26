"""The immutable tree. Nothing here recurses, so depth is no concern."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NoReturn, TypeVar

from keras_treenlp.errors import InputError

Brackets = Literal["label", "category"]
Node = TypeVar("Node")
# One node of a flattened tree: label, token, category, position and number of children.
Row = tuple[str | None, str | None, str | None, int | None, int]

_STRING_OR_NONE = (str, type(None))


class Tree:
    """A node and everything beneath it.

    Nodes are reported in pre-order, so node 0 is the root. Two trees are equal when they have
    the same shape, labels, categories and words, and their words come in the same order.

    Args:
        label: What a model predicts. A node without one is left out of loss and metrics.
        children: Any number of trees.
        token: The node's word. Any node may carry one or lack one.
        category: An input to the model, such as `NP` or `nsubj`.
        position: The word's place in the sentence, for trees where that is not pre-order.
    """

    __slots__ = ("category", "children", "label", "position", "token")

    label: str | None
    children: tuple["Tree", ...]
    token: str | None
    category: str | None
    position: int | None

    def __init__(
        self,
        label: str | None = None,
        *,
        children: Iterable["Tree"] = (),
        token: str | None = None,
        category: str | None = None,
        position: int | None = None,
    ) -> None:
        if not (
            isinstance(label, _STRING_OR_NONE)
            and isinstance(token, _STRING_OR_NONE)
            and isinstance(category, _STRING_OR_NONE)
        ):
            raise TypeError(
                "`label`, `token` and `category` must be strings or None. "
                f"Received: label={label!r}, token={token!r}, category={category!r}"
            )
        children = tuple(children)
        for child in children:
            if not isinstance(child, Tree):
                raise TypeError(
                    f"Children must be trees; a word is `Tree(token=...)`. Received: {child!r}"
                )
        _set_children(self, children)
        # Tensors hold "" for an absent string, so it means the same here.
        _set_label(self, label or None)
        _set_token(self, token or None)
        _set_category(self, category or None)
        _set_position(self, None if position is None else operator.index(position))

    @staticmethod
    def from_string(text: str, *, brackets: Brackets = "label") -> "Tree":
        """Reads one tree such as `(3 (2 not) (1 bad))`. `brackets` says what its tags are."""
        from keras_treenlp.io.formats.brackets import parse_tree

        return parse_tree(text, brackets)

    @staticmethod
    def from_parents(
        parents: Iterable[int | None],
        *,
        tokens: Iterable[str | None] | None = None,
        labels: Iterable[str | None] | None = None,
        categories: Iterable[str | None] | None = None,
    ) -> "Tree":
        """Builds a tree from the index of each node's parent, counted from 0.

        A root's parent is -1, None or itself, as in spaCy; several roots are joined under a new,
        unlabelled one. The other arguments hold one entry per node. Words keep the order in which
        they are given, and `token_nodes()` finds them again.
        """
        from keras_treenlp.trees.building import from_parents

        return from_parents(parents, tokens=tokens, labels=labels, categories=categories)

    @staticmethod
    def from_nested(
        root: Node,
        *,
        children: Callable[[Node], Iterable[Node]],
        token: Callable[[Node], str | None] | None = None,
        label: Callable[[Node], str | None] | None = None,
        category: Callable[[Node], str | None] | None = None,
        position: Callable[[Node], int | None] | None = None,
    ) -> "Tree":
        """Builds a tree from any nested structure, given functions that describe one node.

        Each function is called once per node, in pre-order: the order of `nodes()`.
        """
        from keras_treenlp.trees.building import from_nested

        return from_nested(root, children, (label, token, category, position))

    def nodes(self) -> list["Tree"]:
        """All nodes in pre-order."""
        nodes, waiting = [], [self]
        while waiting:
            node = waiting.pop()
            nodes.append(node)
            if node.children:
                waiting += node.children[::-1]
        return nodes

    def parents(self) -> list[int]:
        """For each node, the index of its parent in `nodes()`; -1 for the root."""
        parents, waiting = [], [-1]
        for index, node in enumerate(self.nodes()):
            parents.append(waiting.pop())
            waiting += [index] * len(node.children)
        return parents

    def tokens(self) -> list[str]:
        """The words, in the order of `position` where it is set, else in pre-order."""
        nodes = self.nodes()
        return [token for index in _word_order(nodes) if (token := nodes[index].token)]

    def token_nodes(self) -> list[int]:
        """For each word of `tokens()`, the index of its node in `nodes()`."""
        return _word_order(self.nodes())

    def positions(self) -> list[int]:
        """For each node, the index of its word in `tokens()`; -1 without a word."""
        nodes = self.nodes()
        positions = [-1] * len(nodes)
        for position, index in enumerate(_word_order(nodes)):
            positions[index] = position
        return positions

    def spans(self) -> list[tuple[int, int]]:
        """For each node, `(start, stop)` of the shortest slice of `tokens()` with all its words.

        A node with no word in or beneath it gets `(0, 0)`. Where arcs cross, a slice also holds
        words of other nodes; the node's own `tokens()` is exact.
        """
        parents, positions = self.parents(), self.positions()
        starts = [len(parents) if position < 0 else position for position in positions]
        stops = [position + 1 for position in positions]
        for index in range(len(parents) - 1, 0, -1):
            parent = parents[index]
            starts[parent] = min(starts[parent], starts[index])
            stops[parent] = max(stops[parent], stops[index])
        return [(min(start, stop), stop) for start, stop in zip(starts, stops, strict=True)]

    def with_labels(self, labels: Iterable[str | None]) -> "Tree":
        """The same tree with new labels, one per node in pre-order."""
        rows, labels = to_rows(self), list(labels)
        if len(labels) != len(rows):
            raise InputError(f"The tree has {len(rows)} nodes. Received: {len(labels)} labels")
        return from_rows([(label, *row[1:]) for label, row in zip(labels, rows, strict=True)])

    def _content(self) -> tuple[object, ...]:
        nodes = self.nodes()
        described = ((node.label, node.token, node.category, len(node.children)) for node in nodes)
        return (*described, *_word_order(nodes))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tree):
            return NotImplemented
        return self is other or self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())

    def __str__(self) -> str:
        from keras_treenlp.io.formats.brackets import show_tree

        return show_tree(self)

    def __repr__(self) -> str:
        return f"<Tree {self}>"

    def _repr_svg_(self) -> str | None:
        from keras_treenlp.drawing.diagram import draw_diagram  # It imports this module.

        return draw_diagram(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_rows, (to_rows(self),)

    def __deepcopy__(self, memo: object) -> "Tree":
        return self

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A Tree cannot change. Build a new one, or call `with_labels`.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("A Tree cannot change. Build a new one, or call `with_labels`.")


# These get past `Tree.__setattr__`, and sooner than `object.__setattr__` does.
_set_category, _set_children, _set_label, _set_position, _set_token = (
    vars(Tree)[name].__set__ for name in Tree.__slots__
)


def unchecked_tree(
    label: str | None, children: Iterable[Tree], token: str | None, category: str | None
) -> Tree:
    """As `Tree` but faster, for a reader that is sure of its types and has no empty string."""
    tree = object.__new__(Tree)
    _set_label(tree, label)
    _set_children(tree, tuple(children))
    _set_token(tree, token)
    _set_category(tree, category)
    _set_position(tree, None)
    return tree


def to_rows(tree: Tree) -> list[Row]:
    """Flattens a tree into one row per node, in pre-order."""
    return [
        (node.label, node.token, node.category, node.position, len(node.children))
        for node in tree.nodes()
    ]


def from_rows(rows: Sequence[Row]) -> Tree:
    """Undoes `to_rows`."""
    built: list[Tree] = []
    for label, token, category, position, arity in reversed(rows):
        children = [built.pop() for _ in range(arity)]
        built.append(
            Tree(label, children=children, token=token, category=category, position=position)
        )
    return built[0]


def children_before_word(tree: Tree) -> list[int]:
    """For each node, how many children go before its own word when both stand in one row.

    The word follows the last child that lies before it. A child's place is that of its own word,
    else of the first word beneath it; a child with no word beneath it never lies before.
    """
    parents, positions, spans = tree.parents(), tree.positions(), tree.spans()
    seen, before = [0] * len(parents), [0] * len(parents)
    for child in range(1, len(parents)):
        parent, (start, stop) = parents[child], spans[child]
        seen[parent] += 1
        place = start if positions[child] < 0 else positions[child]
        if stop and place < positions[parent]:
            before[parent] = seen[parent]
    return before


def _word_order(nodes: Sequence[Tree]) -> list[int]:
    """Words with a position are sorted among themselves; the others keep their place."""
    order = [index for index, node in enumerate(nodes) if node.token is not None]
    placed = sorted((at, index) for index in order if (at := nodes[index].position) is not None)
    if not placed:
        return order
    in_turn = (index for _, index in placed)
    return [index if nodes[index].position is None else next(in_turn) for index in order]
