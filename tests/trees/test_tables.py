import pytest

from keras_treenlp import InputError, read_texts
from keras_treenlp.io.tables import merge_spellings, read_table
from tests.inputs import INPUTS


@pytest.fixture
def read(tmp_path):
    def read(text, columns=("text", "label"), **options):
        (tmp_path / "table").write_text(text, encoding="utf-8")
        return [row.cells for row in read_table(tmp_path / "table", columns, **options)]

    return read


def test_a_spreadsheets_export_reads_as_the_clean_file():
    clean = list(read_table(INPUTS / "reviews.csv", ["text", "label"]))
    saved = list(read_table(INPUTS / "reviews-excel.csv", ["text", "label"]))
    with pytest.warns(UserWarning, match="merged: 'Positive' as 'positive', 'NEGATIVE' as 'neg"):
        spellings = merge_spellings(row.cells[1] for row in saved)
    assert [[text, spellings[label]] for _, (text, label), _ in saved] == [
        row.cells for row in clean
    ]
    assert clean[2].cells[0] == 'He said "superb" and\nhe was right'
    assert [row.line for row in saved] == [4, 5, 6, 9]


@pytest.mark.parametrize(
    "text",
    [
        'text,label\n"""Oh"", no",1\n',
        'id, "Label", "TEXT"\n7, 1, """Oh"", no"\n',
        'sep=;\ntext;label;;\n"""Oh"", no";1;;\n;;;\ntext;label;;\n',
        'text\tlabel\n"Oh", no\t1\n',
        'text\tlabel\n"""Oh"", no"\t1\n',
        '\n{"Text": "\\"Oh\\", no", "label": 1, "other": []}\n\n',
    ],
)
def test_every_layout_gives_the_same_row(read, text):
    assert read(text) == [['"Oh", no', "1"]]


def test_a_bare_quote_between_tabs_does_not_swallow_the_next_row(read):
    assert read('text\tlabel\n"a\t1\nb"\t2\n') == [['"a', "1"], ['b"', "2"]]


def test_a_quoted_line_break_in_the_last_cell_between_tabs(read):
    text = 'label\ttext\n1\t"one\n\ntwo"\n2\t"bare\n\n3\t"last\n'
    assert read(text) == [["one\n\ntwo", "1"], ['"bare', "2"], ['"last', "3"]]


def test_nan_is_a_gap_and_a_quoted_gap_is_a_row(read):
    assert read('{"text": "a", "label": NaN}') == [["a", ""]]
    assert read('text\na\n""\n\nb\n', ["text"]) == [["a"], [""], ["b"]]


def test_optional_columns_and_nulls_are_empty(read):
    assert read("text\nhello\n", required=[["text"]]) == [["hello", ""]]
    assert read('{"text": "hello", "label": null}') == [["hello", ""]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "holds no rows"),
        ("Survey\ntext;mood\na, b, c;x\n", "line 2: no column is called 'label'.*'text', 'mood'"),
        ("text,label,Label\n", "two columns called 'label'"),
        ("text,label\nwell, no,1\n", "line 2: the row has 3 cells and the header 2"),
        ("text,label,\nNot bad, really,pos\n", "line 2: the row has 3 cells and the header 2"),
        ("text,label\nwell\n", "line 2: the row has 1 cells"),
        ('text,label\na,1\n"open,1\nb,2\n', "line 3: cannot split the row"),
        ('{"text": "a", "label": 1}\n{"text": "b",\n', "line 2: in JSON Lines"),
        ('{"text": ["a"], "label": 1}\n', "line 1: 'text' must be text"),
        ('{"text": "a"}\n', "line 1: no column is called 'label'"),
    ],
)
def test_a_bad_table_names_its_line_and_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_one_column_takes_bare_commas_and_quoted_line_breaks(read):
    text = 'Text\nwell, no\n"two\nlines"\n"Oh" no\n"a, ""b"""\n'
    assert read(text, ["text"]) == [["well, no"], ["two\nlines"], ['"Oh" no'], ['a, "b"']]


def test_a_whole_number_is_one_label_with_or_without_its_zero():
    with pytest.warns(UserWarning, match="'1.0' as '1'"):
        spellings = merge_spellings(["1.0", "1", "1.1", "1.10"])
    assert spellings == {"1.0": "1", "1": "1", "1.1": "1.1", "1.10": "1.10"}


def test_known_spellings_win_and_stay_apart():
    with pytest.warns(UserWarning, match="'yes' as 'Yes'"):
        spellings = merge_spellings(["yes", "yes", "a", "A"], known=["Yes", "a", "A"])
    assert spellings == {"yes": "Yes", "a": "a", "A": "A"}


def test_a_quote_over_two_whole_rows_is_pointed_out(read):
    with pytest.warns(UserWarning, match="line 2: a quote opens here and closes on line 3"):
        assert read('label\ttext\n1\t"one\n2\ttwo"\n') == [['"one', "1"], ['two"', "2"]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("cells", "ignored", "labels"),
    [
        (["_", "0"], None, [None, "0"]),
        (["Unknown", "unknown", "a"], "unknown", [None, None, "a"]),
        (["-1", "-1.00", "1"], -1.0, [None, None, "1"]),
        (["0", "1"], 0, [None, "1"]),
        (["ne\u0301g", "ne\u0301g", "n\xe9g"], (), ["n\xe9g"] * 3),
    ],
)
def test_labels_are_what_their_writer_meant(tmp_path, cells, ignored, labels):
    (path := tmp_path / "a.csv").write_text("\nword,".join(["text,label", *cells]), "utf-8")
    assert [text.label for text in read_texts(path, ignore_label=ignored)] == labels
