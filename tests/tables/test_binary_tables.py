import datetime
import zipfile

import openpyxl
import pandas as pd
import pytest

import keras_treenlp as tn
from keras_treenlp.io.options import ReadingOptions
from keras_treenlp.io.tables import read_table
from keras_treenlp.tasks import Source
from tests.inputs import INPUTS
from tests.workbooks import edit_sheet, write_workbook

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
HEADER = ["text", "label"]
SAVERS = {"xlsx": pd.DataFrame.to_excel, "parquet": pd.DataFrame.to_parquet}


@pytest.fixture
def book(tmp_path):
    return tmp_path / "a.xlsx"


def pairs_in(path, **options):
    return [(each.text, each.label) for each in tn.read_texts(path, **options)]


@pytest.mark.parametrize("kind", SAVERS)
def test_a_file_reads_as_its_csv_alone_in_a_folder_and_in_a_zip(tmp_path, kind):
    frame, wanted = pd.read_csv(INPUTS / "reviews.csv"), pairs_in(INPUTS / "reviews.csv")
    (folder := tmp_path / "data").mkdir()
    SAVERS[kind](frame, folder / f"train.{kind}")
    SAVERS[kind](frame[:1], folder / f"test.{kind}")
    (folder / "~$train.xlsx").write_text("Excel's lock")
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.write(folder / f"train.{kind}", f"train.{kind}")
    assert pairs_in(folder / f"train.{kind}") == pairs_in(folder) == wanted
    assert pairs_in(tmp_path / "data.zip") == wanted
    assert pairs_in(folder, split="test") == wanted[:1]


@pytest.mark.parametrize("kind", SAVERS)
def test_numbers_dates_and_gaps_read_as_they_are_shown(tmp_path, kind):
    days = [datetime.datetime(2024, 3, 1), datetime.datetime(2024, 3, 1, 9, 30), None]
    frame = pd.DataFrame({"stars": [4.0, None, 0.1 + 0.2], "day": days, "n": [10**12, 7, -1]})
    SAVERS[kind](frame, path := tmp_path / f"a.{kind}")
    assert [row.cells for row in read_table(path, ["Stars", "day", "n"])] == [
        ["4", "2024-03-01", "1000000000000"],
        ["", "2024-03-01 09:30:00", "7"],
        ["0.3", "", "-1"],
    ]


@pytest.mark.parametrize("kind", SAVERS)
def test_pairs_are_read_too(tmp_path, kind):
    frame = pd.DataFrame({"a": ["(S dogs)"], "b": ["(S cats)"], "y": [3.5]})
    SAVERS[kind](frame, path := tmp_path / f"a.{kind}")
    for data in (path, frame):
        (pair,) = tn.read_pairs(data, columns=["a", "b", "y"], target="score")
        assert (pair.second.tokens(), pair.label) == (["cats"], 3.5)


def test_a_title_blank_rows_and_side_notes_are_passed_over(book):
    rows = [["Survey"], [], [None, "Text ", "LABEL"], [None, "a", 1, "note"], [], [None, " "]]
    write_workbook(book, *rows, [None, "Text ", "LABEL"], [None, 5], [None, "b_x000D_\nc", True])
    texts = tn.read_texts(book)
    assert pairs_in(book) == [("a", "1"), ("5", None), ("b\r\nc", "True")]
    assert str(texts[1].place) == f"{book}, sheet 'Data', row 8"


def test_the_sheet_is_the_one_with_the_columns_or_the_one_named(book):
    write_workbook(book, Notes=[["Read me"]], Empty=[], May=[HEADER, ["a", 1]], June=[HEADER])
    with pytest.raises(tn.InputError, match=r"several sheets: 'May', 'June'.*--sheet"):
        tn.read_texts(book)
    assert pairs_in(book, sheet="may") == [("a", "1")]
    with pytest.raises(tn.InputError, match="no sheet 'July', only 'Notes', 'Empty', 'May'"):
        tn.read_texts(book, sheet="July")
    (opened := openpyxl.load_workbook(book))["June"].sheet_state = "hidden"
    opened.save(book)
    assert pairs_in(book) == [("a", "1")]
    with pytest.raises(tn.InputError, match=r"'May', row 1: no column is called 'y'.*too: 'Notes'"):
        tn.read_texts(book, columns={"label": "y"})


def test_a_formula_gives_its_value_and_an_error_is_a_gap(book):
    write_workbook(book, HEADER, ["a", "=2+2"], ["b", "#N/A"], ["c", "=T(1)"], ["d", 2])
    values = {"2+2</f><v />": "2+2</f><v>4</v>", '<c r="B4">': '<c r="B4" t="str">'}
    edit_sheet(book, values | {'ref="A1:B5"': 'ref="A1:A1"'})  # A wrong size cuts nothing off.
    assert pairs_in(book) == [("a", "4"), ("b", None), ("c", None), ("d", "2")]


def test_a_formula_without_a_value_is_a_text_but_no_label(book):
    write_workbook(book, [*HEADER, "unread"], ["a", 1, "=1+1"], ["=great", 1])
    with pytest.warns(UserWarning, match="row 3: the formula '=great' has no value"):
        assert pairs_in(book) == [("a", "1"), ("=great", "1")]
    write_workbook(book, HEADER, ["a", "=1+1"])
    with pytest.warns(UserWarning), pytest.raises(tn.InputError, match="row 2: the label is a fo"):
        tn.read_texts(book)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.xls", r"save it as \.xlsx or as CSV"),
        ("a.ods", r"save it as \.xlsx or as CSV"),
        ("a.xlsx", "as a workbook .* have a password"),
        ("a.parquet", "as Parquet"),
        ("a.keras", "is a model, and data is needed"),
    ],
)
def test_a_file_that_cannot_be_read_gets_a_remedy(tmp_path, name, message):
    (tmp_path / name).write_bytes(b"\xd0\xcf\x11\xe0" * 100)
    with pytest.raises(tn.InputError, match=message):
        tn.read_texts(tmp_path / name)


def test_damage_far_down_a_sheet_is_an_error_and_not_its_end(book):
    write_workbook(book, HEADER, *[["a", 1]] * 600)
    edit_sheet(book, {'<row r="600">': "<row r=600>"})
    with pytest.raises(tn.InputError, match="may be damaged"):
        tn.read_texts(book)


def test_a_workbook_that_unpacks_past_the_limit_is_refused(book, monkeypatch):
    monkeypatch.setattr("keras_treenlp.io.limits.unpacked_limit", lambda packed: 100)
    with pytest.raises(tn.InputError, match="unpacks to more than"):
        tn.read_texts(write_workbook(book, HEADER, ["a", 1]))


def test_a_folder_s_csv_wins_over_the_workbook_beside_it(tmp_path):
    (tmp_path / "train.csv").write_text("text,label\nplain,1\n")
    write_workbook(tmp_path / "train.xlsx", HEADER, ["book", 1])
    with pytest.warns(UserWarning, match=r"train\.csv is read, and not train\.xlsx"):
        assert pairs_in(tmp_path) == [("plain", "1")]


def test_kept_columns_stay_with_their_text_through_parsing(book):
    write_workbook(book, ["Region", "text"], ["north", "fine"], [7, "dull"])
    source = Source(book, ReadingOptions(parser="balanced", keep=["region"]))
    assert [each.kept for each in source.parsing(source.to_label())] == [("north",), ("7",)]
    for data in (book, INPUTS / "clean.txt", ["fine"]):
        with pytest.raises(tn.InputError, match=r"no column (is called )?'shop'"):
            list(source.at(data, keep=["shop"]).to_label())
