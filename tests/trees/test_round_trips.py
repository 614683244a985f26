import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_treenlp.errors import InputError
from keras_treenlp.io.reading import read_trees
from keras_treenlp.io.writing import write_trees
from keras_treenlp.trees import Tree
from tests.inputs import INPUTS
from tests.strategies import (
    CATEGORIES,
    LABELS,
    NOTHING,
    ODD_WORDS,
    any_trees,
    constituency_trees,
    dependency_trees,
    forests,
    maybe,
)

TAGS = {"words": ODD_WORDS, "labels": maybe(LABELS), "categories": maybe(CATEGORIES)}
HELD_BY = {
    "trees.txt": any_trees(words=ODD_WORDS, categories=NOTHING, crossing=False),
    "trees.conllu": dependency_trees(**TAGS),
    "trees.parents.gz": dependency_trees(**TAGS),
    "trees.cparents": constituency_trees(**TAGS),
}
AWKWARD = st.text(st.sampled_from("a_#() \t\n\r\x0c\x85\u00a0\u2028\ufeff"), min_size=1, max_size=3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


@pytest.mark.parametrize("name", HELD_BY)
@given(data=st.data())
def test_read_undoes_write(folder, name, data):
    trees = data.draw(forests(HELD_BY[name], max_size=2))
    assert write_trees(trees, folder / name) == len(trees)
    assert read_trees(folder / name) == trees


@pytest.mark.parametrize("name", HELD_BY)
@settings(max_examples=100)
@given(
    tree=any_trees(5, categories=NOTHING)
    | st.builds(Tree, token=AWKWARD)
    | st.builds(Tree, AWKWARD, token=st.just("word"))
)
def test_a_writer_refuses_whatever_would_read_differently(folder, name, tree):
    try:
        write_trees([tree], folder / name)
    except InputError:
        return
    assert read_trees(folder / name) == [tree]


def test_categories_survive_in_brackets(tmp_path):
    trees = read_trees(INPUTS / "indented.mrg", brackets="category")
    write_trees(trees, tmp_path / "copy.mrg", brackets="category")
    assert read_trees(tmp_path / "copy.mrg", brackets="category") == trees


@pytest.mark.parametrize(
    ("name", "tree", "message"),
    [
        ("old.txt", Tree("1", token="New York"), "the word 'New York'"),
        ("old.txt", Tree("1", token="-LRB-"), "the word '-LRB-'"),
        ("old.txt", Tree("1", token="a\0"), "a NUL"),
        ("old.txt", Tree("1", category="NP"), "--drop categories"),
        ("old.txt", Tree(category="NP"), "--brackets category"),
        ("old.txt", Tree.from_parents([2, -1, 1], tokens="abc"), "branches cross"),
        ("old.conllu", Tree.from_string("(1 (1 a) (1 b))"), "nodes without one"),
        ("old.parents", Tree.from_string("(1 (1 a) (1 b))"), "a word on every node"),
        ("old.cparents", Tree.from_string("(1 a (1 b))"), "on no other node"),
    ],
)
def test_a_refusal_leaves_the_old_file(tmp_path, name, tree, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match=f"tree 2, .*{message}"):
        write_trees([Tree(token="fine"), tree], tmp_path / name)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "old")]


@pytest.mark.parametrize("name", HELD_BY)
@settings(max_examples=60)
@given(data=st.data())
def test_a_damaged_file_gives_trees_or_our_error(folder, name, data):
    source = "words.conllu" if name in ("trees.conllu", "trees.parents.gz") else "clean.txt"
    write_trees(read_trees(INPUTS / source), folder / name)
    content = (folder / name).read_bytes()
    start = data.draw(st.integers(0, len(content)))
    junk = data.draw(
        st.binary(max_size=2) | st.sampled_from([b"(", b")", b"\t", b"\n", b"-", b"9"])
    )
    (folder / name).write_bytes(content[:start] + junk + content[start + 1 :])
    with contextlib.suppress(InputError):
        assert all(isinstance(tree, Tree) for tree in read_trees(folder / name))
