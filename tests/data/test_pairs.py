import json
import shutil
from collections import Counter

import pytest

import keras_treenlp as tn
from keras_treenlp.data.pairs import iter_unlabelled_pairs
from keras_treenlp.tasks import Source, get_task

DOGS, CATS = "(ROOT (S (NNS Dogs) (VBP bark)))", "(ROOT (S (NNS Cats) (VBP purr)))"
HEADER = "sentence1_parse;sentence2_parse;gold_label\n"
FILES = {
    "a.toks": "Dogs bark\nIt rains\n",
    "b.toks": "Cats purr\nSnow\n",
    "a.parents": "2 0\n2 0\n",
    "b.parents": "2 0\n0\n",
    "a.cparents": "3 3 0\n3 3 0\n",
    "b.cparents": "3 3 0\n0\n",
    "sim.txt": "1.5\n4\n",
    "id.txt": "7\n3\n",
}


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "pairs"
    (root / "train").mkdir(parents=True)
    for name, text in FILES.items():
        (root / "train" / name).write_text(text)
    (root / "SICK_train.txt").write_text("pair_ID\tentailment_judgment\n3\tNEUTRAL\n7\tNO\n")
    return root


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "pairs.csv").write_text(text, encoding="utf-8")
        return tmp_path / "pairs.csv"

    return write


def test_a_folder_gives_either_kind_of_tree_and_either_target(folder, tmp_path):
    first, second = tn.read_pairs(folder)
    assert (str(first.first), str(first.second)) == ("(_ (_ Dogs) bark)", "(_ (_ Cats) purr)")
    assert (first.label, second.label) == (1.5, 4)
    assert str(tn.read_pairs(folder, format="cparents")[0].first) == "(_ (_ Dogs) (_ bark))"
    packed = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "pairs")
    for path in (folder, folder / "train", packed):
        assert [pair.label for pair in tn.read_pairs(path, target="class")] == ["NO", "NEUTRAL"]


@pytest.mark.parametrize(
    ("name", "text", "target", "message"),
    [
        ("sim.txt", "1.5\n", "score", "sim.txt, line 2: this file and the trees must match"),
        ("sim.txt", "1\n2\n3\n", "score", "sim.txt, line 3: this file and the trees must match"),
        ("sim.txt", "1\nnan\n", "score", "sim.txt, line 2: a score is a number"),
        ("sim.txt", "1\n1,234\n", "score", "line 2: a score is a number with a decimal point"),
        ("id.txt", "7\n9\n", "class", "id.txt, line 2: no SICK.* has the pair_ID '9'"),
    ],
)
def test_files_that_disagree_are_refused(folder, name, text, target, message):
    (folder / "train" / name).write_text(text)
    with pytest.raises(tn.InputError, match=message):
        tn.read_pairs(folder, target=target)


def test_sides_of_different_length_are_refused(folder):
    (folder / "train" / "b.toks").write_text("Cats purr\n")
    (folder / "train" / "b.parents").write_text("2 0\n")
    with pytest.raises(tn.InputError, match="line 2: only one of"):
        tn.read_pairs(folder)


def test_rows_without_a_label_are_counted_and_still_predicted(table):
    rows = [
        {"Sentence1_Parse": DOGS, "sentence2_parse": CATS, "gold_label": label}
        for label in ("-", "neutral", "", "_", "Unknown")
    ]
    path = table("\n".join(map(json.dumps, rows)))
    with pytest.warns(UserWarning, match="skipped 4 of 5 pairs"):
        (pair,) = tn.read_pairs(path, ignore_label="unknown")
    assert pair == (*(tn.Tree.from_string(t, brackets="category") for t in (DOGS, CATS)), "neutral")
    assert len(list(iter_unlabelled_pairs(path))) == 5


def test_brackets_without_tags_keep_every_word(table):
    path = table("a_binary_parse,b_binary_parse,y\n( ( A dog ) ( barks -RRB- ) ),Woof,yes\n")
    (pair,) = tn.read_pairs(path, columns=["a_binary_parse", "b_binary_parse", "y"])
    assert str(pair.first) == "(_ (_ (_ A) (_ dog)) (_ (_ barks) (_ -RRB-)))"
    assert pair.second == tn.Tree(token="Woof")


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("a", "( ( A dog ) barks )", "seem to have no tags"),
        ("a", "( Dogs ( bark . ) )", "seem to have no tags"),
        ("a", "((A dog) (barks .))", "seem to have no tags"),
        ("a_binary", DOGS, "must hold brackets without tags"),
        ("a_parse", "Dogs bark.", "holds trees, but 'Dogs bark.' is none.*--format text"),
        ("a", "(S (N Dogs)", "in the column 'a', .*never closed"),
    ],
)
def test_a_cell_that_could_be_misread_is_refused(table, column, cell, message):
    with pytest.raises(tn.InputError, match=f"line 2: .*{message}"):
        tn.read_pairs(table(f"{column},b,y\n{cell},{CATS},yes\n"), columns=[column, "b", "y"])


def test_scores_in_a_table_are_not_taken_for_classes(table):
    path = table(f"{HEADER}{DOGS};{CATS};3,5\n{DOGS};{CATS};-1\n")
    with pytest.raises(tn.InputError, match="--target score"):
        tn.read_pairs(path)
    assert [pair.label for pair in tn.read_pairs(path, target="score")] == [3.5, -1]


def test_a_tenth_is_held_out_with_each_class_in_proportion(table):
    path = table(HEADER + "".join(f"{DOGS};{CATS};{label}\n" for label in "a" * 20 + "b" * 10))
    train, dev = get_task("pair").train_and_dev(Source(path))
    assert (len(train), Counter(pair.label for pair in dev)) == (27, {"a": 2, "b": 1})


def test_sick_has_its_published_labels(shared_data):
    pairs = tn.read_pairs(shared_data / "sick", split="dev", target="class")
    counts = Counter(pair.label for pair in pairs)
    assert counts == {"NEUTRAL": 282, "ENTAILMENT": 144, "CONTRADICTION": 74}
