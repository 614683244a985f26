import pytest

from keras_treenlp.data.hold_out import hold_out_known, tree_labels
from keras_treenlp.data.sources import Source
from keras_treenlp.data.synthetic import toy_treebank
from keras_treenlp.io.writing import write_trees
from keras_treenlp.trees import Tree
from tests.inputs import INPUTS

TRAIN, DEV, TEST = toy_treebank(20, 0), toy_treebank(3, 1), toy_treebank(4, 2)


@pytest.fixture
def folder(tmp_path):
    for name, trees in {"train": TRAIN, "dev": DEV, "test": TEST}.items():
        write_trees(trees, tmp_path / f"{name}.txt")
    return tmp_path


def test_dev_comes_from_the_option_else_the_split_else_the_training_trees(folder):
    assert Source(str(folder)).train_and_dev(dev=str(folder / "test.txt")) == (TRAIN, TEST)
    assert Source(str(folder)).train_and_dev() == (TRAIN, DEV)
    train, dev = Source(str(folder / "train.txt")).train_and_dev()
    assert (len(train), len(dev), {*train, *dev}) == (18, 2, set(TRAIN))


def test_held_out_trees_have_no_label_that_training_lacks():
    rare = [Tree("a", children=[Tree(str(n) if n % 2 else "a", token="word")]) for n in range(100)]
    kept, held = hold_out_known(rare, tree_labels)
    assert len(kept) + len(held) == 100
    assert {label for tree in held for label in tree_labels(tree)} == {"a"}
    assert hold_out_known(rare[1::2], tree_labels)[1] == []


def test_the_default_split_applies_only_to_divided_data(folder):
    assert Source(str(folder)).read(default="test") == TEST
    assert Source(str(folder)).read("dev", default="test") == DEV
    assert Source(str(folder / "dev.txt")).read(default="test") == DEV


def test_training_data_warns_of_a_stray_label():
    with pytest.warns(UserWarning, match="line 21: the label 'Steady'"):
        Source(str(INPUTS / "stray-label.txt")).train_and_dev()
