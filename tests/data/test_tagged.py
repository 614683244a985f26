import pytest

import keras_treenlp as tn
from keras_treenlp.data.spans import are_span_tags, find_spans
from tests.inputs import INPUTS

EXPECTED = [(["#", "5"], ["B-NP", "I-NP"]), (["(", "Go"], ["O", "B-VP"])]


@pytest.fixture
def read(tmp_path):
    def read(text, name="data.txt", **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tn.read_tagged(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("# # B-NP\n5 CD I-NP\n\n( ( O\nGo VB B-VP", None),
        (
            "\ufeff-DOCSTART- -X- O\r\n\r\n#\tB-NP \r\n5\tI-NP\r\n \r\n\r\n(  O\r\nGo  B-VP\r\n",
            None,
        ),
        ("# id = 1\n1 # B-NP x\n2 5 I-NP x\n\n1 -LRB- O x\n2 Go B-VP x\n", (2, 3)),
        ("Word\tNER tag\n#\tB-NP\n5\tI-NP\n\n(\tO\nGo\tB-VP", None),
        ("id token pos\n\n1 # B-NP\n2 5 I-NP\n\n1 ( O\n2 Go B-VP", (2, 3)),
        ("#\t\tB-NP\n5\tCD\tI-NP\n\n(\t\tO\nGo\t\tB-VP", None),
        ("#\t\tB-NP\t\n5\tI-NP\n\n(\tO\nGo\t\t\tB-VP", None),
        ('"#"\t"B-NP"\n5\tI-NP\n\n"("\tO\nGo\tB-VP', None),
        ("(S (B-NP #) (-NONE- *T*) (I-NP 5))\n( (S (O -LRB-) (B-VP Go)))", None),
    ],
)
@pytest.mark.parametrize("name", ["data.txt", "data.conll", "eng.testa"])
def test_every_layout_gives_the_same_sentences(read, text, columns, name):
    assert read(text, name, columns=columns) == EXPECTED


def test_a_column_file_may_begin_with_a_bracket(read):
    assert read("( ( O\nGo VB B-VP\n") == EXPECTED[1:]


def test_conllu_gives_upos_in_word_order_under_any_name(read):
    sentences = tn.read_tagged(INPUTS / "words.conllu")
    assert sentences[0] == (["I", "ca", "n't", "swim"], ["PRON", "AUX", "PART", "VERB"])
    assert read((INPUTS / "words.conllu").read_text()) == sentences


def test_words_may_lack_tags(read):
    assert read("Go\nhome\n") == read("Go _\nhome _\n") == [(["Go", "home"], [None, None])]


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("a DT O\ndog NN\n", None, "line 2: expected 3 columns, but 'dog NN' has 2"),
        ("a DT\n", (1, 3), "line 1: expected 3 columns"),
        ("a DT\n", (0, 1), "from 1"),
        ("a,DT\n", None, "line 1: no space or tab .*--separator ','"),
        ("1 a O\n2 b O\n3 c O\n4 d O\n", None, "first column numbers the words"),
        ("(S (N a) (V b))\n", (1, 2), "holds trees"),
        ("The dog barks\n", None, "line 1: cannot tell .*--format text.*--columns 1,3"),
        ("Dogs bark.\nCats purr.\n", None, "line 1: cannot tell"),
        ("id\tword\ttag\n7\tZoe\tO\n", None, "line 1: the word is not first"),
        ("word\ttag\tnote\nZoe\tO\tsure\n", None, "line 1: .*the tag not last"),
        ("My tags\n\nword\ttag\nZoe\tO\n", (1, 2), "line 3: a header must be the first line"),
        ("1\t\tO\n", (2, 3), "line 1: column 2 is empty"),
        ("-DOCSTART- O\n\n", None, "holds no words"),
    ],
)
def test_a_bad_file_names_its_cause(read, text, columns, message):
    with pytest.raises(tn.InputError, match=message):
        read(text, columns=columns)


@pytest.mark.parametrize(
    "tags",
    [
        "B-A I-A B-A O B-X-Y B-A",
        "I-A I-A B-A O I-X-Y I-A",
        "B-A E-A S-A O S-X-Y S-A",
        "I-A E-A I-A O E-X-Y E-A",
    ],
)
def test_all_schemes_mark_the_same_spans(tags):
    assert are_span_tags(tags.split())
    assert find_spans(tags.split()) == {("A", 0, 2), ("A", 2, 3), ("X-Y", 4, 5), ("A", 5, 6)}


def test_parts_of_speech_mark_no_spans():
    assert not are_span_tags(["O", "INTJ"])
    assert not are_span_tags(["O"])


def test_an_empty_cell_keeps_its_column(read):
    assert read("Zoe\t\tB-PER\n", columns=(1, 2)) == [(["Zoe"], [None])]
    assert read("Zoe\tNNP\t\nleft\tVBD\tO\n") == [(["Zoe", "left"], [None, "O"])]
    assert read("Zoe\t\nleft\tO\n") == [(["Zoe", "left"], [None, "O"])]


def test_trees_without_tags_give_their_words(read):
    assert read("1\t( Go home )\n", format="unlabelled") == [(["Go", "home"], [None, None])]


def test_plain_sentences_are_split_into_words(read):
    expected = [(["The", "dog", "barks", "."], [None] * 4), (["Go", "home"], [None] * 2)]
    assert read("The dog barks .\nGo home\n") == read("The dog barks.\nGo home") == expected
    assert read("Go home\n", format="text") == expected[1:]
