import subprocess
import sys

import pytest

import keras_treenlp as tn
from keras_treenlp.data.synthetic import toy_treebank
from keras_treenlp.io.options import ReadingOptions, column_names
from keras_treenlp.io.writing import write_trees
from keras_treenlp.tasks import Source, get_task
from keras_treenlp.trees import Tree
from tests.inputs import INPUTS

CLASSIFY = get_task("classify")
TRAIN, DEV, TEST = toy_treebank(20, 0), toy_treebank(3, 1), toy_treebank(4, 2)


@pytest.fixture
def folder(tmp_path):
    for name, trees in {"train": TRAIN, "dev": DEV, "test": TEST}.items():
        write_trees(trees, tmp_path / f"{name}.txt")
    return tmp_path


def test_dev_comes_from_the_option_else_the_split_else_the_training_trees(folder):
    assert CLASSIFY.train_and_dev(Source(folder), dev=str(folder / "test.txt")) == (TRAIN, TEST)
    assert CLASSIFY.train_and_dev(Source(folder)) == (TRAIN, DEV)
    train, dev = CLASSIFY.train_and_dev(Source(folder / "train.txt"))
    assert (len(train), len(dev), {*train, *dev}) == (18, 2, set(TRAIN))


def test_held_out_trees_have_no_label_that_training_lacks():
    rare = [Tree("a", children=[Tree(str(n) if n % 2 else "a", token="word")]) for n in range(100)]
    kept, held = CLASSIFY.hold_out(rare)
    assert len(kept) + len(held) == 100
    assert {label for tree in held for label in CLASSIFY.labels(tree)} == {"a"}
    assert CLASSIFY.hold_out(rare[1::2])[1] == []


def test_the_default_split_applies_only_to_divided_data(folder):
    assert CLASSIFY.read_held_out(Source(folder), "test", TRAIN) == TEST
    assert list(Source(folder).trees("dev", default="test")) == DEV
    assert CLASSIFY.read_held_out(Source(folder / "dev.txt"), "test", TRAIN) == DEV


def test_training_data_warns_of_a_stray_label():
    with pytest.warns(UserWarning, match="line 21: the label 'Steady'"):
        CLASSIFY.train_and_dev(Source(INPUTS / "stray-label.txt"))


def test_examples_in_memory_are_read_as_those_of_a_file():
    assert CLASSIFY.train_and_dev(Source(iter(TRAIN)), dev=DEV) == (TRAIN, DEV)
    texts = [tn.Text("a fine film", 1), tn.Text("dull", -1)]
    source = Source(texts, ReadingOptions(parser="balanced", ignore_label=-1))
    assert [(tree.tokens(), tree.label) for tree in CLASSIFY.read(source)] == [
        (["a", "fine", "film"], "1"),
        (["dull"], None),
    ]
    with pytest.raises(tn.InputError, match=r"examples\[1\]: the label '9' did not occur"):
        CLASSIFY.train_and_dev(Source(TRAIN), dev=[DEV[0], Tree("9", token="new")])
    with pytest.raises(tn.InputError, match=r"examples\[0\] is no `tn.Tree`"):
        CLASSIFY.read(Source([3]))
    with pytest.raises(tn.InputError, match="Pass a path or some examples"):
        Source([])


def test_columns_go_by_role_or_by_order_in_every_task(tmp_path):
    assert column_names("label=Good, or bad?, text=a", ["text", "label"]) == {
        "text": "a",
        "label": "Good, or bad?",
    }
    (pairs := tmp_path / "pairs.csv").write_text("y,b,a\nyes,(S cats),(S dogs)\n")
    for columns in ("a, b, y", "label=y,first=a,second=b"):
        (pair,) = get_task("pair").read(Source(pairs, ReadingOptions(columns=columns)))
        assert (pair.first.tokens(), pair.label) == (["dogs"], "yes")
    (tags := tmp_path / "tags.txt").write_text("N x dogs\nV x bark\n")
    for columns in ("3,1", "tag=1,word=3", {"word": 3, "tag": 1}):
        sentences = get_task("tag").read(Source(tags, ReadingOptions(columns=columns)))
        assert sentences == [(["dogs", "bark"], ["N", "V"])]


@pytest.mark.parametrize("columns", ["a", "a,b,c,d", "first=a,first=b", "a,,c", "x=a,second=b"])
def test_wrong_columns_are_refused(columns):
    with pytest.raises(tn.InputError, match="names any of first, second, label"):
        column_names(columns, ["first", "second", "label"], needed=2)


def test_finding_a_task_and_reading_its_data_leave_tensorflow_alone(tmp_path):
    (pairs := tmp_path / "pairs.csv").write_text("a,b,y\n(S cats),(S dogs),yes\n")
    script = f"""
import sys
from keras_treenlp.tasks import ModelFile, ReadingOptions, Source, get_task
for name in ("classify", "parse", "tag"):
    assert get_task(name).read(Source({str(INPUTS / "words.conllu")!r}))
assert get_task("pair").read(Source({str(pairs)!r}, ReadingOptions(columns="a,b,y")))
assert ModelFile("english_sentiment").task.name == "classify"
assert not {{"tensorflow", "keras"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
