"""New trees from old ones."""

from keras_treenlp.trees.tree import Tree, children_before_word, from_rows, to_rows


def binarize(tree: Tree) -> Tree:
    """Gives every node two children or none, by the rule that binary cells follow.

    A node's items are its children and, if it has children, its word: a new unlabelled leaf that
    follows the last child that lies before it. Of k >= 2 items, the first p go left and the rest
    right, where p is the largest power of two below k; and so on down. Added nodes have no label
    and take the node's category. A chain of nodes with one item each becomes one node, with the
    topmost label that is set and the category of the bottom node.
    """
    built: list[Tree] = []
    for node, word_place in zip(
        reversed(tree.nodes()), reversed(children_before_word(tree)), strict=True
    ):
        if not node.children:
            built.append(node)
            continue
        items = [built.pop() for _ in node.children]
        if node.token is not None:
            word = Tree(token=node.token, category=node.category, position=node.position)
            items.insert(word_place, word)
        while len(items) > 1:  # Pairing neighbours, round after round, gives that split.
            pairs = (items[start : start + 2] for start in range(0, len(items), 2))
            items = [
                Tree(children=pair, category=node.category) if len(pair) == 2 else pair[0]
                for pair in pairs
            ]
        (top,) = items
        built.append(
            Tree(
                node.label or top.label,
                children=top.children,
                token=top.token,
                category=top.category,
                position=top.position,
            )
        )
    return built[0]


def without(tree: Tree, *, labels: bool = False, categories: bool = False) -> Tree:
    """The same tree less its labels, its categories or both."""
    return from_rows(
        [
            (None if labels else label, token, None if categories else category, position, arity)
            for label, token, category, position, arity in to_rows(tree)
        ]
    )


def with_root_label(tree: Tree, label: str | None) -> Tree:
    """The same tree, whose other nodes keep their labels."""
    return Tree(
        label,
        children=tree.children,
        token=tree.token,
        category=tree.category,
        position=tree.position,
    )


def with_root_label_only(tree: Tree) -> Tree:
    return tree.with_labels([tree.label, *[None] * (len(tree.nodes()) - 1)])
