from hypothesis import given
from hypothesis import strategies as st

from keras_treenlp.data.flat_trees import FlatTrees
from tests import strategies


def per_node(column):
    return column.values[column.rows].tolist()


@given(st.lists(strategies.any_trees(), max_size=4))
def test_flat_arrays_hold_what_the_trees_say(trees):
    flat = FlatTrees(iter(trees))
    nodes = [node for tree in trees for node in tree.nodes()]
    assert flat.sizes.tolist() == [len(tree.nodes()) for tree in trees]
    assert flat.splits[-1] == len(nodes)
    assert flat.parents.tolist() == [parent for tree in trees for parent in tree.parents()]
    assert flat.positions.tolist() == [place for tree in trees for place in tree.positions()]
    assert per_node(flat.tokens) == [node.token or "" for node in nodes]
    assert per_node(flat.labels) == [node.label or "" for node in nodes]
    assert per_node(flat.categories) == [node.category or "" for node in nodes]
