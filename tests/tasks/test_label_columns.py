"""Scores and sets of labels in tables, as people save them."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keras_treenlp as tn
from keras_treenlp.tasks import ReadingOptions, Source, get_task
from keras_treenlp.trees.label_sets import join_labels, split_labels

pytestmark = pytest.mark.filterwarnings("error")
SETS = ["price;speed", "speed", "[]"]


@pytest.fixture
def read(tmp_path):
    def labels(task, data, name="t.csv", like=(), **options):
        if isinstance(data, str):
            (tmp_path / name).write_text(data, encoding="utf-8")
            data = tmp_path / name
        source = Source(data, ReadingOptions(parser="balanced", **options))
        trees = get_task(task).read(source, like=[tn.Tree(label) for label in like])
        return [tree.label for tree in trees]

    return labels


@given(st.sets(st.text(min_size=1).map(str.strip).filter(bool)))
def test_split_undoes_join(names):
    assert split_labels(join_labels(names)) == sorted(names)


@pytest.mark.parametrize(
    "table",
    [
        "text,label\na,speed;price\nb,speed\nc,\n",
        "text,Labels\na, price | speed |\nb,speed;speed\nc,\n",
        'text,labels\na,"[""speed"", ""price""]"\nb,"[""speed""]"\nc,[]\n',
        "text,labels\na,\"['speed', 'price']\"\nb,['speed']\nc,[]\n",
        "text,labels\na,['speed' 'price']\nb,[speed]\nc,[]\n",
        'text;label\na;"speed;price"\nb;speed\nc;\n',
        "id,text,stars,price,speed,note\n1,a,1,1,1,\n0,b,5,0,1.0,hm\n1,c,3,0,0,\n",
        "text,price,speed\na,TRUE,x\nb,FALSE,yes\nc\n",
    ],
)
def test_each_layout_gives_the_same_sets(read, table):
    assert read("multilabel", table) == SETS


def test_lists_in_json_lines_frames_parquet_and_texts(read, tmp_path):
    lists = [["speed", "price"], ["speed"], []]
    frame = pd.DataFrame({"text": [*"abc"], "labels": lists})
    frame.to_parquet(tmp_path / "t.parquet")
    lines = "\n".join(json.dumps(row) for row in frame.to_dict("records"))
    assert read("multilabel", lines, "t.jsonl") == SETS
    for data in (frame, tmp_path / "t.parquet", [*map(tn.Text, "abc", lists)]):
        assert read("multilabel", data) == SETS


@pytest.mark.parametrize("columns", ["text=t,label=price;speed", "text=t,labels=price,speed"])
def test_named_columns_leave_the_others_out(read, columns):
    table = "t,verified,price,speed\na,1,1,1\nb,0,0,1\nc,1,0,0\n"
    assert read("multilabel", table, columns=columns) == SETS


def test_other_data_is_read_by_the_labels_of_training(read):
    table = "text,verified,Price,speed\na,1,0,1\n"
    with pytest.warns(UserWarning, match="'Price' as 'price'"):
        assert read("multilabel", "text,label\na,Price\n", like=SETS) == ["price"]
    assert read("multilabel", table, like=SETS) == ["speed"]
    with pytest.raises(tn.InputError, match=r"no column is called .*'price'"):
        read("multilabel", "text,speed\na,1\n", like=SETS)
    unseen = "text,label\na,speed\nb,speed;size\n"
    with pytest.raises(tn.InputError, match="line 3: the label 'size' did not occur"):
        read("multilabel", unseen, like=SETS)
    assert read("multilabel", unseen, like=SETS, ignore_label="size") == ["speed", "speed"]


def test_rows_that_nobody_labelled_are_skipped_with_a_warning(read):
    with pytest.warns(UserWarning, match="skipped 2 of 3 rows"):
        assert read("multilabel", "text,label\na,_\nb,-1\nc,x;y\n", ignore_label=-1) == ["x;y"]
    with pytest.warns(UserWarning, match="2 of 3 rows have no label"):
        read("multilabel", "text,label\na,x\nb,\nc,\n")
    with pytest.warns(UserWarning, match="skipped 2 of 3 rows"):
        assert read("score", "text,score\na,NA\nb,\nc,2\n") == ["2"]


@pytest.mark.parametrize(
    "table",
    [
        "text,label\na,4.0\nb,-0.50\nc,4\n",
        "text,label,rating\na,good,4\nb,bad,\u22120.5\nc,good,+4\n",
        "text;score\na;4\nb;-0,5\nc;4,000\n",
    ],
)
def test_each_spelling_gives_the_same_scores(read, table):
    assert np.array(read("score", table), float).tolist() == [4, -0.5, 4]


MANY_MARKS = "text,price\n" + "a,1\n" * 10


@pytest.mark.parametrize(
    ("task", "table", "message"),
    [
        ("score", "text,label\na,1\nb,good\n", "line 3: the score 'good' is not a number"),
        ("score", 'text,label\na,"1,200"\n', "line 2: the score '1,200' is not a number"),
        ("score", "text,label\na,1e30\n", "line 2: the score .* is too large"),
        ("score", "text,stars\na,1\n", "Found: 'text', 'stars'.*--columns label=stars"),
        ("multilabel", "text,topic\na,x;y\n", "no column is called 'label' or 'labels'"),
        ("multilabel", "text,label\na,['x]\n", "line 2: the list of labels .* cannot be read"),
        ("multilabel", f"{MANY_MARKS}b,maybe\n", "line 12: the column 'price' must hold 1 or 0"),
        ("classify", "text,price,speed\na,1,0\nb,1,1\n", "--task multilabel"),
        ("classify", "text,labels\na,x;y\n", "--task multilabel"),
        ("classify", '{"text": "a", "label": ["x"]}', "--task multilabel"),
        ("classify", "text,rating\n" + "".join(f"a,{n}.5\n" for n in range(9)), "--task score"),
    ],
)
def test_bad_labels_are_refused_with_the_place_and_a_remedy(read, task, table, message):
    with pytest.raises(tn.InputError, match=message):
        read(task, table)


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        ([n / 10 for n in range(41)], "score"),
        (range(-20, 21), "score"),
        (["x;y", "x"], "multilabel"),
        (["x|y", "y|z"], "multilabel"),
        (["['x']", "['y']"], "multilabel"),
        (range(77), None),
        ([0, 0.5, 1], None),
        (["R&D; legal", "sales"], None),
    ],
)
def test_classify_names_the_task_that_labels_look_like(read, labels, task):
    table = "text,label\n" + "".join(f"a,{label}\n" * 2 for label in labels)
    if task is None:
        assert len(read("classify", table)) == 2 * len(labels)
        return
    with pytest.warns(UserWarning, match=f"--task {task}"):
        read("classify", table)
