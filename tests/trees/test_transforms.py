from collections import Counter

import pytest
from hypothesis import given, settings

from keras_treenlp.data.hold_out import hold_out_known
from keras_treenlp.errors import InputError
from keras_treenlp.io.reading import iter_examples
from keras_treenlp.tasks import get_task
from keras_treenlp.trees import Tree, binarize
from keras_treenlp.trees.labels import class_sides, sort_classes, stray_label_warning
from keras_treenlp.trees.texts import LocatedTree
from tests.inputs import INPUTS
from tests.strategies import any_trees, binary_trees


def naive_binarize(node):
    """The rule of `binarize`, word for word, on a tree whose words all have positions."""

    def place(child):
        beneath = [each.position for each in child.nodes() if each.token]
        return child.position if child.token else min(beneath, default=float("inf"))

    def join(items, label=None):
        if len(items) == 1:
            return items[0]
        left = max(2**power for power in range(len(items)) if 2**power < len(items))
        halves = [join(items[:left]), join(items[left:])]
        return Tree(label, children=halves, category=node.category)

    if not node.children:
        return node
    items = [naive_binarize(child) for child in node.children]
    if node.token:
        before = [at for at, child in enumerate(node.children, 1) if place(child) < node.position]
        leaf = Tree(token=node.token, category=node.category, position=node.position)
        items.insert(max(before, default=0), leaf)
    joined = join(items, node.label)
    return joined.with_labels([node.label or joined.label] + [n.label for n in joined.nodes()[1:]])


def with_positions(tree):
    positions = iter(tree.positions())
    fields = ("children", "label", "token", "category")
    getters = {field: lambda node, field=field: getattr(node, field) for field in fields}
    return Tree.from_nested(tree, position=lambda _: next(positions), **getters)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(r (a) (b) (c))", "(r (_ (a) (b)) (c))"),
        ("(r (a) (b) (c) (d) (e) (f))", "(r (_ (_ (a) (b)) (_ (c) (d))) (_ (e) (f)))"),
        ("(r (a x) y (b z))", "(r (_ (a x) (_ y)) (b z))"),
        ("(r (a) y)", "(r (_ y) (a))"),
        ("(_ (a (b (c x))))", "(a x)"),
    ],
)
def test_binarize_by_hand(text, expected):
    assert str(binarize(Tree.from_string(text))) == expected


def test_a_chain_takes_its_bottom_category_and_added_nodes_their_owners():
    tree = Tree.from_string("(S (VP (V a) b (N c)))", brackets="category")
    assert str(binarize(tree)) == "(VP (VP (V a) (VP b)) (N c))"


@settings(max_examples=150)
@given(any_trees())
def test_binarize_follows_its_rule(tree):
    binary = binarize(tree)
    assert binary == naive_binarize(with_positions(tree))
    assert binary.tokens() == tree.tokens()


@given(binary_trees())
def test_binarize_leaves_binary_trees_alone(tree):
    assert binarize(tree) == tree


def test_classes_sort_as_numbers_only_if_all_are():
    assert sort_classes(["10", "-1", "2", "0.5", "2", None]) == ["-1", "0.5", "2", "10"]
    assert sort_classes(["10", "nan", "2", "Pos", "neg"]) == ["10", "2", "nan", "neg", "Pos"]


def test_sides():
    assert class_sides(list("01234")) == [0, 0, None, 1, 1]
    assert class_sides(["10", "1", "2", "9"]) == [1, 0, 0, 1]
    for classes in (["bad", "good"], ["1"]):
        with pytest.raises(InputError, match="two classes, all numbers"):
            class_sides(classes)


def test_hold_out_is_stratified_and_seeded():
    labels = "a" * 70 + "b" * 29 + "c"
    trees = [Tree(label, token=str(index)) for index, label in enumerate(labels)]
    kept, held = hold_out_known(trees, get_task("classify").labels, seed=1)
    assert Counter(tree.label for tree in held) == {"a": 7, "b": 3}
    assert kept == [tree for tree in trees if tree not in held]
    again, other = (hold_out_known(trees, get_task("classify").labels, seed)[1] for seed in (1, 2))
    assert again == held != other


def test_a_stray_label_is_located():
    warning = stray_label_warning(iter_examples(INPUTS / "stray-label.txt"))
    assert "line 21: the label 'Steady' stands alone among numbers" in warning


@pytest.mark.parametrize("labels", ["0123", "abcd", "01ab", "a"])
def test_ordinary_labels_raise_no_warning(labels):
    assert stray_label_warning(LocatedTree(Tree(label), "a.txt", 1) for label in labels) is None
