import csv
import datetime
import io
import json
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import keras_treenlp as tn
from keras_treenlp.drawing.decisive import decisive_phrase
from keras_treenlp.trees.texts import LocatedTree
from tests.workbooks import sheet_values, write_workbook

SAVED = Path(__file__).parents[1] / "saved"
PRESET = "english_sentiment"
NEW = ["label", "label_name", "confidence", "decisive_phrase"]
GOOD, BAD = "A wonderful, lovely film.", "We went on Monday and the staff were horribly rude."
KINDS = ("csv", "xlsx", "parquet", "jsonl")


@pytest.fixture(scope="module")
def preset():
    return tn.load_predictor(PRESET)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch, preset):
    def load(path, **options):
        return preset if path == PRESET else real(path, **options)

    real = tn.load_predictor
    monkeypatch.setattr("keras_treenlp.runtime.loading.load_predictor", load)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def predict(treenlp):
    def predict(*arguments, model=PRESET):
        status, out, messages = treenlp("predict", model, *arguments)
        assert status == 0, messages
        return [json.loads(line) for line in out.splitlines()]

    return predict


def save(frame, name):
    options = {"orient": "records", "lines": True} if name.endswith("jsonl") else {"index": False}
    kind = Path(name).suffix[1:]
    getattr(frame, f"to_{ {'xlsx': 'excel', 'jsonl': 'json'}.get(kind, kind) }")(name, **options)


def load(name):
    if name.endswith("jsonl"):
        return pd.read_json(name, lines=True, precise_float=True)
    return getattr(pd, "read_" + Path(name).suffix[1:].replace("xlsx", "excel"))(name)


def csv_rows(name, **options):
    with Path(name).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, **options))


@pytest.mark.parametrize("out", KINDS)
@pytest.mark.parametrize("given", KINDS)
def test_the_table_comes_back_whole_with_the_printed_results(predict, given, out):
    texts = [GOOD, None, BAD, 'Awful, "truly"\nawful: 好']
    frame = pd.DataFrame({"n": [3, 1, 2, 2], "Text": texts, "price": [0.5, 2.25, None, -1.5]})
    save(frame, f"in.{given}")
    records = predict(f"in.{given}", "--out", f"out.{out}")
    assert records == predict(f"in.{given}")
    table = load(f"out.{out}")
    assert list(table) == [*frame, *NEW]
    pd.testing.assert_frame_equal(table[list(frame)], frame, check_dtype=False)
    assert table.loc[1, NEW].isna().all()
    for at in (0, 2, 3):
        row, record = table.loc[at], records[at]
        assert (int(row.label), row.label_name) == (int(record["label"]), record["name"])
        assert row.confidence == pytest.approx(max(record["probabilities"].values()), abs=1e-4)
        assert row.decisive_phrase in row.Text
    assert "rude" in table.decisive_phrase[2] and "Monday" not in table.decisive_phrase[2]


def test_rows_that_get_no_answer_keep_their_place(treenlp, predict):
    long = "word " * 20_001
    lines = ["id,text", f"1,{long}", "", ",", f'2,"{GOOD}"', "id,text", f"3,{BAD}", f"4,{long}"]
    Path("in.csv").write_text("\n".join(lines))
    status, _, messages = treenlp("predict", PRESET, "in.csv", "--out", "out.csv")
    assert status == 0 and "Skipped 2 texts past the limit" in messages
    rows = csv_rows("out.csv")
    assert [row[:2] for row in rows] == csv_rows("in.csv")
    sides = ["".join(row[3:4]).removeprefix("very ") for row in rows[1:]]
    assert sides == ["", "", "", "positive", "", "negative", ""]
    status, _, messages = treenlp("predict", PRESET, "in.csv", "--out", "out.xlsx")
    assert status == 2 and "line 2: a workbook's cell holds only 32,767" in messages
    predict("in.csv", "--out", "out.csv", "--too-long", "truncate")
    assert csv_rows("out.csv")[1][1] == long and csv_rows("out.csv")[1][2]


def test_rows_stay_with_their_answers_over_many_batches(predict):
    lines = [f'{at},"{[GOOD, BAD, ""][at % 3]}"' for at in range(1500)]
    Path("in.csv").write_text("\n".join(["id,text", *lines]))
    records = predict("in.csv", "--out", "out.csv")
    wanted = [[each["id"], each["label"] if each["text"] else ""] for each in records]
    assert [row[0:3:2] for row in csv_rows("out.csv")[1:]] == wanted


def test_no_cell_becomes_a_formula(predict):
    risky = ["=1+1 is awful", "+great", "-awful", "@you", " =A1"]
    harmless = ["-1.5", "-", "+5%", "a=b", "#N/A"]
    save(pd.DataFrame({"text": risky, "=x": harmless}), "in.parquet")
    predict("in.parquet", "--out", "out.csv")
    header, *rows = csv_rows("out.csv")
    assert header[1] == "'=x"
    assert [row[:2] for row in rows] == [[f"'{a}", b] for a, b in zip(risky, harmless, strict=True)]
    assert not any(row[-1].startswith(tuple("=+-@")) for row in rows)
    predict("in.parquet", "--out", "out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}
    assert [cell.value for cell in sheet["A"]] == ["text", *risky]


def test_a_sheet_keeps_its_name_title_gaps_types_and_number_formats(predict):
    day = datetime.datetime(2024, 3, 1)
    rows = [["Survey"], [], ["day", "text", "label"], [day, GOOD, 0.25], [], ["soon", BAD, 1, "!"]]
    book = openpyxl.load_workbook(write_workbook("in.xlsx", Notes=[["Read me"]], May=rows))
    book["May"]["C4"].number_format = book["May"]["C90"].number_format = "0%"
    book.save("in.xlsx")
    predict("in.xlsx", "--out", "out.xlsx")
    found, sheet = sheet_values("out.xlsx"), openpyxl.load_workbook("out.xlsx")["May"]
    assert [row[:4] for row in found] == [[*row, *[None] * (4 - len(row))] for row in rows]
    assert found[2][4:] == ["predicted_label", *NEW[1:]]
    assert found[3][4] >= 3 and found[5][4] <= 1 and sheet["C4"].number_format == "0%"
    predict("in.xlsx", "--out", "out.parquet")
    table = pq.read_table("out.parquet").to_pydict()
    assert (table["day"], table["column_4"]) == (["2024-03-01", None, "soon"], [None, None, "!"])


def test_parquet_keeps_its_types_and_other_files_hold_their_values(predict):
    moment = datetime.datetime(2024, 3, 1, 9, tzinfo=datetime.UTC)
    columns = {"text": ["a\x1b[0m\r\nb"], "id": [2**60 + 1], "tags": [["x"]], "at": [moment]}
    columns |= {"cost": [Decimal("1.10")], "small": pa.array([1], pa.int8()), "none": [None]}
    pq.write_table(given := pa.table(columns), "in.parquet")
    for kind in KINDS:
        predict("in.parquet", "--out", f"out.{kind}")
    assert pq.read_table("out.parquet").select(list(columns)).equals(given)
    written = [str(2**60 + 1), '["x"]', "2024-03-01 09:00:00+00:00"]
    assert sheet_values("out.xlsx")[1][1:4] == csv_rows("out.csv")[1][1:4] == written
    assert tn.read_texts("out.xlsx")[0].text == columns["text"][0]
    record = json.loads(Path("out.jsonl").read_text())
    assert (record["id"], record["tags"], record["cost"]) == (2**60 + 1, ["x"], 1.1)


def test_excel_s_csv_stays_one_and_codes_stay_text(predict):
    Path("in.csv").write_text("zip;text;n;n;\n007;Fine, café;1;1.10;\n12;dull;2;3;\n", "utf-8-sig")
    predict("in.csv", "--out", "out.csv")
    assert csv_rows("out.csv", delimiter=";")[0] == ["\ufeffzip", "text", "n", "n", *NEW]
    predict("in.csv", "--out", "out.parquet")
    table = pq.read_table("out.parquet").to_pydict()
    assert (table["zip"], table["n"], table["n_2"]) == (["007", "12"], [1, 2], ["1.10", "3"])


def test_columns_that_turn_up_late_are_kept(predict, monkeypatch):
    lines = '{"text": "fine"}\n{}\n{"extra": {"a": 1.5}, "text": "dull"}\n'
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines.encode())))
    predict("-", "--out", "out.jsonl")
    rows = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [row["extra"] for row in rows] == [None, None, {"a": 1.5}]
    Path("data").mkdir()
    Path("data/a.csv").write_text("text,x\nfine,1\n")
    Path("data/b.csv").write_text("y,text\n2,dull\n")
    predict("data", "--out", "out.tsv")
    found = [row[:3] for row in csv_rows("out.tsv", delimiter="\t")]
    assert found == [["text", "x", "y"], ["fine", "1", ""], ["dull", "", "2"]]


@pytest.mark.parametrize(
    ("content", "out", "message"),
    [
        ("text,id\nfine,1\nwell, no,2\n", "old.csv", "line 3: the row has 3 cells"),
        ("text\nfine\n", "in.csv", "is an input"),
        ("text\nfine\n", "out.xls", "End its name in .csv"),
        ("text\nfine\n", "nowhere/out.csv", "Choose a folder"),
    ],
)
def test_a_failure_changes_no_file(treenlp, content, out, message):
    Path("in.csv").write_text(content)
    Path("old.csv").write_text("old")
    status, _, messages = treenlp("predict", PRESET, "in.csv", "--out", out)
    assert status == 2 and message in messages
    files = {file.name: file.read_text() for file in Path().iterdir()}
    assert files == {"in.csv": content, "old.csv": "old"}


def test_a_terminal_gets_no_lines_of_json(predict, monkeypatch):
    Path("in.txt").write_text(f"{GOOD}\n{BAD}\n")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert predict("in.txt", "--out", "out.csv") == []
    assert [row[0] for row in csv_rows("out.csv")] == ["text", GOOD, BAD]


def test_pairs_and_tags_are_written_too(predict):
    Path("in.csv").write_text("a,n,b\n(S dogs),7,(S cats)\n,,\n(S cats),8,(S (N a) (N b))\n")
    model = SAVED / "v1-programs-pair_scorer.keras"
    first, second = predict("in.csv", "--columns", "a,b", "--out", "out.xlsx", model=model)
    found = [row[1::2] for row in sheet_values("out.xlsx")]
    assert found == [["n", "score"], [7, first["score"]], [None, None], [8, second["score"]]]
    Path("in.txt").write_text("The dog barks loudly .\n")
    (record,) = predict("in.txt", "--out", "out.csv", model=SAVED / "v1-programs-tagger.keras")
    header, row = csv_rows("out.csv")
    assert header[:3] == ["text", "tags", "confidence"]
    assert row[:2] == [record["text"], " ".join(record["tags"])]


@pytest.mark.parametrize(
    ("kind", "labels", "column"),
    [("TreeScorer", [4.5, -1], "score"), ("TreeMultiLabeler", ["fun;film", "staff"], "labels")],
)
def test_scores_and_label_sets_are_written_too(predict, kind, labels, column):
    frame = pd.DataFrame({"text": [GOOD, BAD], column: labels})
    getattr(tn, kind).from_texts(pd.concat([frame] * 10), seed=0).save("m.keras")
    save(frame.reindex([0, 9, 1]).assign(about=["film", "film", "wine"]), "in.xlsx")
    records = predict("in.xlsx", "--out", "out.parquet", model="m.keras")
    assert records == predict("in.xlsx", model="m.keras")
    table = pq.read_table("out.parquet").to_pydict()
    printed = [each[column] if column == "score" else ";".join(each[column]) for each in records]
    assert table[column] == [labels[0], None, labels[1]]
    assert table[f"predicted_{column}"] == [printed[0], None, printed[2]]
    good, empty, bad = table["decisive_phrase"]
    assert good in GOOD and empty is None and bad in BAD
    predict("in.xlsx", "--aspect-column", "about", "--out", "out.csv", model="m.keras")
    assert load("out.csv")[f"predicted_{column}"].notna().tolist() == [True, False, False]


def test_a_parser_s_trees_are_written_too(predict):
    Path("in.csv").write_text(f"n,text\n1,{'a ' * 20_001}\n2,not bad\n")
    (record,) = predict("in.csv", "--out", "out.csv", model=SAVED / "v1-parser.keras")
    assert [row[::2] for row in csv_rows("out.csv")] == [
        ["n", "tree"],
        ["1", ""],
        ["2", record["tree"]],
    ]


def test_each_row_gets_the_opinion_toward_its_aspect(treenlp, predict, preset):
    text = "The food was wonderful, but the service was terrible."
    save(pd.DataFrame({"text": text, "About": ["food", "Service", "wine", None]}), "in.xlsx")
    records = predict("in.xlsx", "--aspect-column", "about")
    food, service, *absent = records
    assert int(food["label"]) > 2 > int(service["label"])
    assert food["probabilities"] == pytest.approx(
        preset.explain([text])[0].toward("food").probabilities, abs=1e-5
    )
    assert {(each["label"], each["probabilities"], each["phrase"]) for each in absent} == {
        (None, None, None)
    }
    assert predict("in.xlsx", "--aspect-column", "about", "--out", "out.xlsx") == records
    rows = sheet_values("out.xlsx")
    assert [row[-1] for row in rows[1:]] == [food["phrase"], service["phrase"], None, None]
    status, _, messages = treenlp("predict", PRESET, "in.xlsx", "--aspect-column", "topic")
    assert status == 2 and "no column is called 'topic'" in messages
    tagger = SAVED / "v1-programs-tagger.keras"
    assert "is for --task" in treenlp("predict", tagger, "in.xlsx", "--aspect-column", "a")[2]


@pytest.mark.parametrize(
    ("tree", "phrase"),
    [
        ("(.8 (0 (0 we) (0 found)) (.9 (0 it) (.9 (.1 quite) (.9 dull))))", "it quite dull"),
        ("(.8 (.3 (0 too) (.3 small)) (.4 (0 too) (.4 dear)))", "too small too dear"),
        (
            "(.5 (0 (0 it) (0 's)) (.5 (0 not) (.9 (0 so) (.9 (0 very) (.9 bad)))))",
            "not so very bad",
        ),
        ("(.6 (.9 never) (.1 (0 got) (.1 (0 a) (0 reply))))", "never got a reply"),
    ],
)
def test_the_decisive_phrase_is_the_least_that_carries_the_verdict(tree, phrase):
    tree = tn.Tree.from_string(tree)
    support = [float(node.label) for node in tree.nodes()]
    assert decisive_phrase(LocatedTree(tree, "", 0), support) == phrase


@pytest.mark.parametrize("ending", ["closed pipe", "SIGTERM"])
def test_only_a_signal_keeps_the_file_from_being_written(ending):
    model = SAVED / "v1-programs-with_parser.keras"
    command = [sys.executable, "-m", "keras_treenlp", "predict", model, "-", "--out", "out.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b'{"text": "fine"}\n')
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["text"] == "fine"
        if ending == "SIGTERM":
            process.terminate()
            assert process.wait() == 143 and not any(Path().iterdir())
            return
        process.stdout.close()
        process.stdin.write(b'{"text": "dull"}\n' * 2)
    assert [row[0] for row in csv_rows("out.csv")] == ["text", "fine", "dull", "dull"]
