import nltk
import pytest
from hypothesis import given

from keras_treenlp.errors import InputError
from keras_treenlp.io.reading import read_trees
from keras_treenlp.io.writing import write_trees
from keras_treenlp.trees import Tree
from tests.inputs import INPUTS
from tests.strategies import constituency_trees


@pytest.mark.parametrize(
    ("name", "trees", "nodes", "tokens"),
    [
        ("clean.txt", 3, 17, 10),
        ("indented.mrg", 2, 20, 10),
        ("any-arity.txt", 2, 17, 11),
        ("odd-tokens.txt", 2, 14, 8),
    ],
)
def test_counts(name, trees, nodes, tokens):
    found = read_trees(INPUTS / name)
    assert len(found) == trees
    assert sum(len(tree.nodes()) for tree in found) == nodes
    assert sum(len(tree.tokens()) for tree in found) == tokens


def test_windows_files_read_like_clean_ones():
    clean = read_trees(INPUTS / "clean.txt")
    assert read_trees(INPUTS / "windows.txt") == clean
    assert read_trees(INPUTS / "ansi.txt", encoding="cp1252") == clean


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ansi.txt", "line 2: .*utf-8.*--encoding"),
        ("unclosed.txt", "line 2: .*never closed"),
        ("smiley.txt", "line 2: .*-RRB-"),
        ("empty.txt", "holds no trees"),
    ],
)
def test_faulty_files_are_refused(name, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_trees(INPUTS / name)


def test_a_wrapper_stays_only_around_several_trees():
    first, second = read_trees(INPUTS / "indented.mrg", brackets="category")
    assert (first.category, first.label) == ("S", None)
    assert [node.category for node in (second, *second.children)] == [None, "S", "FRAG"]


def test_an_underscore_is_no_label():
    trees = read_trees(INPUTS / "partly-labelled.txt")
    assert [node.label for tree in trees for node in tree.nodes() if node.label] == list("1033")


def test_odd_tokens_are_written_back_unchanged(tmp_path):
    trees = read_trees(INPUTS / "odd-tokens.txt")
    assert trees[0].tokens() == ["2\u00a01\\/2", "(", "stars", ")"]
    write_trees(trees, tmp_path / "copy.txt")
    assert (tmp_path / "copy.txt").read_bytes() == (INPUTS / "odd-tokens.txt").read_bytes()


@pytest.mark.parametrize(
    ("text", "tidy"),
    [
        ("(S(NP(DT the))(VP(V is)))", "(S (NP (DT the)) (VP (V is)))"),
        ("( S\t( NP  a ) \r\n(\nVP\nb\n) )", "(S (NP a) (VP b))"),
        ("(S (NP the dog) barks)", "(S (NP (_ the) (_ dog)) barks)"),
        ("(S a (X b) c (Y d))", "(S (_ a) (X b) (_ c) (Y d))"),
        ("(S\n# (# #))", "(S # (# #))"),
        ("*x* a notice *x*\n(_ (a b))", "(_ (a b))"),
    ],
)
def test_other_layouts(text, tidy):
    assert str(Tree.from_string(text)) == tidy


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(2 (2 () (2 )))", "holds nothing"),
        ("(2 f(x))", "'f' touches a bracket"),
        ("(2 (a)b)", "'b' touches a bracket"),
        ("3 (2 a)", "'3' stands outside"),
        ("(2 a) (2 b)", "one tree, not 2"),
        ("(2 a)\n(1 (1 b)\n(1 (1 c)))", "line 2: .*never closed"),
    ],
)
def test_what_could_be_misread_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        Tree.from_string(text)


@given(constituency_trees())
def test_nltk_reads_our_brackets_and_we_read_its_layout(tree):
    reference = nltk.Tree.fromstring(str(tree))
    assert reference.leaves() == tree.tokens()
    assert Tree.from_string(reference.pformat(margin=12)) == tree


@pytest.mark.parametrize(
    ("split", "trees", "nodes"), [("dev", 1101, 41447), ("test", 2210, 82600), (None, 8544, 318582)]
)
def test_sentiment_treebank_counts(shared_data, split, trees, nodes):
    found = read_trees(shared_data / "sst" / "trainDevTestTrees_PTB.zip", split=split)
    assert (len(found), sum(len(tree.nodes()) for tree in found)) == (trees, nodes)
    if split is None:
        assert len({token for tree in found for token in tree.tokens()}) == 18280
        assert sum(tree.label != "2" for tree in found) == 6920


def test_a_folder_of_indented_parses(shared_data):
    files = (shared_data / "gum").iterdir()
    roots = sum(file.read_text(encoding="utf-8").count("(ROOT") for file in files)
    assert [tree.label for tree in read_trees(shared_data / "gum")] == ["ROOT"] * roots
