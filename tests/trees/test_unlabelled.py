import json
from itertools import islice

import pytest

import keras_treenlp as tn
from keras_treenlp.io.formats.unlabelled import is_binary
from keras_treenlp.io.options import ReadingOptions
from keras_treenlp.io.reading import iter_examples, iter_trees
from keras_treenlp.trees.labels import stray_label_warning

EXPECTED = ["(7 (_ (_ [MAX) (_ 7)) (_ ]))", "(2 2)"]


def written(tmp_path, text, name="data.txt"):
    (tmp_path / name).write_text(text, encoding="utf-8", newline="")
    return tmp_path / name


@pytest.mark.parametrize(
    "text",
    [
        "7\t( ( [MAX 7 ) ] )\n2\t2\n",
        "\ufeffSource\tTarget\r\n\r\n(([MAX 7) ])\t7\r\n\t\r\n2\t2",
        "gold\tsentence1_binary_parse\n7\t( ( [MAX 7 ) ] )\n2\t2\n",
        '"7"\t"( ( [MAX 7 ) ] )"\n"2"\t"2"',
        'label;tree\n7;"( ( [MAX 7 ) ] )"\n2;2',
        "label\ttree\n 7 \t ( ( [MAX 7 ) ] ) \t\n2\t2\n",
    ],
)
def test_the_label_may_stand_on_either_side_and_under_a_heading(tmp_path, text):
    assert [*map(str, tn.read_trees(written(tmp_path, text), format="unlabelled"))] == EXPECTED


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1\t( a ( b c )", "never closed"),
        ("1\t( a b ) )", "closes nothing"),
        ("1 ( a b )", "outside the tree"),
        ("1\t( a b )\t( c d )", "3 columns"),
        ("( a b )\t( c d )", "two trees"),
        ("1\t", "is empty"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, line, message):
    with pytest.raises(tn.InputError, match=f"line 2: .*{message}"):
        tn.read_trees(written(tmp_path, f"( a b )\n{line}\n"), format="unlabelled")


@pytest.mark.parametrize(
    ("name", "text", "remedy"),
    [
        ("a.txt", "( ( the cat ) sat )", "unlabelled"),
        ("a.txt", "( not bad )\n( a b c )\n( it ( works well ) )", "unlabelled"),
        ("a.txt", "1\t( the ( cat sat ) )", "unlabelled"),
        ("a.tsv", "1\t( ( the cat ) sat )", "unlabelled"),
        ("a.csv", "parse,label\n( the ( cat sat ) ),1", "unlabelled"),
    ],
)
def test_a_file_that_would_be_misread_asks_for_its_format(tmp_path, name, text, remedy):
    with pytest.raises(tn.InputError, match=f"--format {remedy}"):
        tn.read_texts(written(tmp_path, text, name))


def test_tags_with_spaces_around_them_are_still_tags(tmp_path):
    (tree,) = tn.read_trees(written(tmp_path, "( 3 ( 2 not ) ( 1 bad ) )"))
    assert str(tree) == "(3 (2 not) (1 bad))"


def test_snli_reads_by_its_binary_columns(tmp_path):
    row = {"sentence1_binary_parse": "( a ( b c ) )", "sentence2_binary_parse": "d"}
    path = written(tmp_path, json.dumps(row | {"gold_label": "neutral"}), "snli.jsonl")
    (pair,) = tn.read_pairs(path, format="unlabelled")
    assert (pair.first.tokens(), pair.second.token, pair.label) == ([*"abc"], "d", "neutral")
    columns = {"parse": "sentence1_binary_parse", "label": "gold_label"}
    assert tn.read_texts(path, format="unlabelled", columns=columns) == [
        tn.Text("a b c", "neutral")
    ]


def test_an_ignored_label_is_none_in_trees_and_in_tables(tmp_path):
    (tree,) = tn.read_trees(written(tmp_path, "(1 (-1 not) (-10 bad))"), ignore_label=-1)
    assert str(tree) == "(1 (_ not) (-10 bad))"
    table = written(tmp_path, "text,label\na,-1.0\nb,?\nc,1\n", "a.csv")
    assert [t.label for t in tn.read_texts(table, ignore_label=["-1", "?"])] == [None, None, "1"]


def test_a_lone_label_among_a_few_full_classes_is_pointed_out(tmp_path):
    path = written(tmp_path, "(good a)\n(bad b)\n" * 25 + "(really c)")
    assert "line 51: the label 'really'" in stray_label_warning(iter_examples(path))


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("1\tclassic\n0\t( a b )", "(1 classic)"),
        ("1\ttext\n0\t( a b )", "(1 text)"),
        ("context\n( a b )", "(_ context)"),
        ("good\t1\n( a b )\t0", "(1 good)"),
        ("1,000\n( a b )", "(_ 1,000)"),
        ("1,good\n,\n0,( a b )", "(1 good)"),
        ("GoldLabels,Trees\n1,good\n0,( a b )", "(1 good)"),
    ],
)
def test_a_tree_of_one_word_is_laid_out_as_the_others(tmp_path, text, first):
    one, _ = tn.read_trees(written(tmp_path, text), format="unlabelled")
    assert str(one) == first


def test_listops_has_a_digit_for_each_tree(shared_data):
    trees = iter_trees(shared_data / "listops" / "test_d20s.tsv.gz", ReadingOptions("unlabelled"))
    for tree in islice(trees, 50):
        assert tree.label in [*"0123456789"] and is_binary(tree)
        assert tree.tokens()[0].startswith("[") or not tree.children
