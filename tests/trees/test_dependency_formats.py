import conllu
import pytest

from keras_treenlp.errors import InputError
from keras_treenlp.io.reading import read_trees
from keras_treenlp.io.writing import write_trees
from tests.inputs import INPUTS


def word(number, form, head):
    return f"{number}\t{form}\t_\tX\t_\t_\t{head}\tdep\t_\t_\n"


def test_conllu_skips_ranges_and_empty_nodes_and_joins_roots():
    first, second = read_trees(INPUTS / "words.conllu")
    assert first.tokens() == ["I", "ca", "n't", "swim"]
    assert (first.token, first.label, first.category) == ("swim", "VERB", "root")
    assert [child.category for child in first.children] == ["nsubj", "aux", "advmod"]
    assert str(second) == "(_ (NOUN Tea (INTJ please)) (NOUN Coffee (ADV too)))"


def test_conllu_gets_its_several_roots_back(tmp_path):
    write_trees(read_trees(INPUTS / "words.conllu"), tmp_path / "copy.conllu")
    _, second = conllu.parse((tmp_path / "copy.conllu").read_text())
    assert [token["head"] for token in second] == [0, 1, 0, 3]


def test_a_cycle_is_named():
    with pytest.raises(InputError, match=r"cycle\.conllu, line 1: .*cycle, 1 -> 2 -> 1"):
        read_trees(INPUTS / "cycle.conllu")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (word(2, "b", 1).replace("\t", " "), "line 2: CoNLL-U has 10 columns"),
        (word(1, "b", 0), "line 2: expected word 2"),
        (word(2, "b", "_"), "line 2: .*HEAD"),
        (word("x", "b", 1), "line 2: ID and HEAD must be numbers"),
        (word(2, "b", 2), "line 1: .*cycle, 2 -> 2"),
        (word(2, "b", 7), "line 1: .*node 2 has the parent 7"),
    ],
)
def test_faulty_conllu_is_refused(tmp_path, line, message):
    (tmp_path / "a.conllu").write_text(word(1, "a", 0) + line)
    with pytest.raises(InputError, match=message):
        read_trees(tmp_path / "a.conllu")


def test_universal_dependencies_read_as_the_conllu_library_reads_them(shared_data):
    trees = read_trees(shared_data / "ud", split="dev")
    text = (shared_data / "ud" / "en_ewt-ud-dev.conllu").read_text(encoding="utf-8")
    assert len(trees) == 2001
    for tree, sentence in zip(trees, conllu.parse(text), strict=True):
        assert tree.tokens() == [token["form"] for token in sentence if type(token["id"]) is int]


@pytest.fixture
def arrays(tmp_path):
    files = {"toks": "not very good", "parents": "3 3 0", "rels": "neg advmod root"}
    for extension, line in (files | {"cparents": "4 5 5 0 4"}).items():
        (tmp_path / f"a.{extension}").write_text(f"{line}\n")
    return tmp_path


def test_both_parses_of_a_sentence_share_its_words(arrays):
    assert str(*read_trees(arrays / "a.parents")) == "(root (neg not) (advmod very) good)"
    assert str(*read_trees(arrays / "a.cparents")) == "(_ (_ not) (_ (_ very) (_ good)))"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.toks", "not good", "line 1: .*3 nodes.*a.toks has 2"),
        ("a.toks", "not very good\nmore", "line 2: .*a.toks has 1"),
        ("a.rels", "neg", "line 1: .*a.rels has 1"),
        ("a.parents", "3 3 x", "line 1: .*whole number"),
        ("a.parents", "2 2 -1", "line 1: .*numbered 1 to 3, with 0 above the root"),
        ("a.cparents", "0 1 1 1", "line 1: .*leaves come first"),
        ("a.cparents", "3 3 0", "line 1: .*2 leaves.*a.toks has 3"),
        ("b.parents", "0", "b.toks is not beside it"),
    ],
)
def test_faulty_parent_arrays_are_refused(arrays, name, text, message):
    (arrays / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_trees(arrays / (name if name.endswith("parents") else "a.parents"))


@pytest.mark.parametrize("name", ["a.parents", "b.cparents"])
def test_sick_keeps_its_word_order(shared_data, name):
    path = shared_data / "sick" / "dev" / name
    sentences = path.with_suffix(".toks").read_text().splitlines()
    assert [" ".join(tree.tokens()) for tree in read_trees(path)] == sentences
