"""Hypothesis strategies for trees of every kind.

`words`, `labels` and `categories` are strategies for one node's values.
"""

from hypothesis import strategies as st

from keras_treenlp.trees import Tree

WORDS = st.sampled_from(["the", "soup", "was", "not", "bad", "good", "but"])
LABELS = st.sampled_from("01234")
CATEGORIES = st.sampled_from(["NP", "VP", "S", "nsubj"])
# Words that every file format can hold, though each tempts a reader or a page to misread it.
ODD_WORDS = st.sampled_from(
    ["(", ")", ":-)", "f(x)", "_", "#", "2\u00a01\\/2", "café", "<b>", "[bold]", "R&D", "=1+1", "3"]
)
NOTHING = st.none()


def maybe(values):
    return st.none() | values


@st.composite
def binary_trees(draw, max_leaves=6, *, words=WORDS, labels=LABELS, categories=NOTHING):
    """Two children or none, with the words on the leaves, as in the sentiment treebank."""

    def build(leaves):
        tags = {"label": draw(labels), "category": draw(categories)}
        if leaves == 1:
            return Tree(token=draw(words), **tags)
        left = draw(st.integers(1, leaves - 1))
        return Tree(children=[build(left), build(leaves - left)], **tags)

    return build(draw(st.integers(1, max_leaves)))


@st.composite
def _trees(draw, max_nodes, leaf_words, inner_words, labels, categories, order):
    """`order` of the words: "pre-order", "nested" (no branches cross) or "any"."""
    size = draw(st.integers(1, max_nodes))
    children = [[] for _ in range(size)]
    for node in range(1, size):
        children[draw(st.integers(0, node - 1))].append(node)

    def in_order(node):
        parts = [in_order(child) for child in children[node]]
        parts.insert(draw(st.integers(0, len(parts))), [node])
        return [member for part in parts for member in part]

    sequence = []
    if order != "pre-order":
        sequence = in_order(0) if order == "nested" else draw(st.permutations(range(size)))

    def build(node):
        token = draw(inner_words if children[node] else leaf_words)
        return Tree(
            draw(labels),
            children=[build(child) for child in children[node]],
            token=token,
            category=draw(categories),
            position=sequence.index(node) if sequence and token else None,
        )

    return build(0)


def constituency_trees(max_nodes=10, *, words=WORDS, labels=LABELS, categories=NOTHING):
    """Any arity, chains too, with a word on every leaf and nowhere else."""
    return _trees(max_nodes, words, NOTHING, labels, categories, "pre-order")


@st.composite
def dependency_trees(draw, max_nodes=8, *, words=WORDS, labels=LABELS, categories=CATEGORIES):
    """A word on every node, children in word order, and arcs that may cross."""
    order = draw(st.permutations(range(draw(st.integers(1, max_nodes)))))
    heads = {order[0]: -1}
    for attached, node in enumerate(order[1:], 1):
        heads[node] = draw(st.sampled_from(order[:attached]))

    def build(node):
        children = [build(child) for child in sorted(heads) if heads[child] == node]
        tags = {"label": draw(labels), "category": draw(categories)}
        return Tree(token=draw(words), position=node, children=children, **tags)

    return build(order[0])


def any_trees(max_nodes=10, *, words=WORDS, labels=LABELS, categories=CATEGORIES, crossing=True):
    """Any arity, any node with or without a word, label or category, and words in any order."""
    orders = ["pre-order", "nested", "any"] if crossing else ["pre-order", "nested"]
    tokens = maybe(words) | words
    return st.sampled_from(orders).flatmap(
        lambda order: _trees(max_nodes, tokens, tokens, maybe(labels), maybe(categories), order)
    )


def forests(trees, max_size=4):
    return st.lists(trees, min_size=1, max_size=max_size)
