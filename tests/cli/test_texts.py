"""The commands on tables, plain lines and parsers."""

import csv
import functools
import io
import json
from pathlib import Path

import pytest

import keras_treenlp as tn
from keras_treenlp.models import loading
from tests.commands import run
from tests.release import assert_released_keys

TREES = tn.toy_treebank(80)
INPUTS = Path(__file__).parents[1] / "inputs"
TINY = ("--epochs", 1, "--units", 4, "--set", "embedding_dim=4")
COLUMNS = ("--columns", "text=Review,label=Stars")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    with (folder / "reviews.csv").open("w", newline="") as stream:
        rows = [(f"r{at}", " ".join(tree.tokens()), tree.label) for at, tree in enumerate(TREES)]
        csv.writer(stream).writerows([("ID", "Review", "Stars"), *rows])
    tn.write_trees(TREES, folder / "trees.txt")
    options = ("--parser", "balanced", "--class-names", "0=awful,4=superb", *COLUMNS, *TINY)
    options += ("--model", "rnn")
    assert run("train", folder / "reviews.csv", "--out", folder / "m.keras", *options) == 0
    return folder


@pytest.fixture(scope="module")
def load_once():
    """Spares the tests the tracing of the same model."""
    return functools.cache(loading.load_model)


@pytest.fixture
def treenlp(treenlp, files, monkeypatch, load_once):
    monkeypatch.setattr(loading, "load_model", load_once)
    monkeypatch.chdir(files)
    return treenlp


def records(output):
    return [json.loads(line) for line in output.splitlines()]


def test_predict_carries_the_id_and_agrees_with_evaluate(treenlp):
    found = records(treenlp("predict", "m.keras", "reviews.csv", *COLUMNS)[1])
    assert_released_keys("predict classify", found[0])
    assert [each["id"] for each in found] == [f"r{at}" for at in range(len(TREES))]
    assert found[0].keys() == {"id", "text", "label", "name", "probabilities"}
    right = sum(each["label"] == tree.label for each, tree in zip(found, TREES, strict=True))
    scores = json.loads(treenlp("evaluate", "m.keras", "reviews.csv", *COLUMNS, "--json")[1])
    assert scores["root_accuracy"] == pytest.approx(right / len(TREES))


def test_evaluate_takes_display_names_for_labels(treenlp):
    Path("named.csv").write_text("text,label\ngood,superb\nbad,0\n")
    scores = json.loads(treenlp("evaluate", "m.keras", "named.csv", "--json")[1])
    assert [*map(sum, scores["root_confusion"])] == [1, 0, 0, 0, 1]


def test_predict_keeps_a_row_without_text_and_the_words_as_typed(treenlp):
    Path("odd.csv").write_text("id,text\n1,\n2,It isn't  good\n")
    empty, full = records(treenlp("predict", "m.keras", "odd.csv", "--phrases")[1])
    assert (empty["id"], empty["text"]) == ("1", "")
    assert [each["text"] for each in full["phrases"]][:2] == ["It isn't  good", "It is"]


def test_predict_reads_plain_lines_from_a_pipe(treenlp, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"Good soup.\nBad cake.\n")))
    found = records(treenlp("predict", "m.keras", "-")[1])
    assert [each["text"] for each in found] == ["Good soup.", "Bad cake."]


def test_a_long_text_is_refused_before_any_output_unless_told_otherwise(treenlp):
    Path("long.csv").write_text("text\n" + "fine\n" * 9000 + "a " * 20_001)
    code, output, message = treenlp("predict", "m.keras", "long.csv")
    assert (code, output) == (2, "")
    assert "long.csv, line 9002" in message
    Path("long.csv").write_text("text\nfine\n" + "a " * 20_001)
    for choice, count in {"skip": 1, "truncate": 2}.items():
        _, output, message = treenlp("predict", "m.keras", "long.csv", "--too-long", choice)
        assert len(records(output)) == count
        assert "line 3" in message


def test_explain_gives_offsets_and_sentences_in_the_text_as_it_was_typed(treenlp):
    typed = '  Not 👍 "bad". \nIt isn\'t   good!\n\nfine'
    result = json.loads(treenlp("explain", typed, "--model", "m.keras", "--json")[1])
    phrases = result["phrases"]
    assert result["text"] == typed
    assert all(typed[each["start"] : each["stop"]] == each["text"] for each in phrases)
    sentences = [phrases[each["phrase"]]["text"] for each in result["sentences"]]
    assert sentences == ['Not 👍 "bad".', "It isn't   good!", "fine"]


def test_explain_draws_prints_json_and_writes_a_page(treenlp):
    code, drawing, _ = treenlp("explain", "not", "bad", "--model", "m.keras", "--html", "e.html")
    assert code == 0
    assert "└ bad" in drawing
    assert "<svg" in Path("e.html").read_text(encoding="utf-8")
    result = json.loads(treenlp("explain", "not bad", "--model", "m.keras", "--json")[1])
    assert_released_keys("explain", result)
    assert tn.Tree.from_string(result["tree"]).label == result["label"]
    assert [each["text"] for each in result["phrases"]] == ["not bad", "not", "bad"]


def test_a_parser_is_trained_scored_and_carried(treenlp):
    small = (*TINY, "--set", "context_layers=0", "--json")
    code, output, _ = treenlp("train", "trees.txt", "--task", "parse", "--out", "p.keras", *small)
    assert_released_keys("train parse", json.loads(output))
    assert code == 0
    scores = json.loads(treenlp("evaluate", "p.keras", "trees.txt", "--json")[1])
    assert_released_keys("evaluate parse", scores)
    assert 0 < scores["bracket_f1"] == scores["bracket_precision"] <= 1
    first = records(treenlp("predict", "p.keras", "reviews.csv", *COLUMNS)[1])[0]
    assert_released_keys("predict parse", first)
    assert (first["id"], tn.Tree.from_string(first["tree"]).tokens()) == ("r0", TREES[0].tokens())
    assert treenlp("convert", "reviews.csv", "out.txt", "--parser", "p.keras", *COLUMNS)[0] == 0
    converted = tn.read_trees("out.txt")[0]
    assert converted.spans() == tn.Tree.from_string(first["tree"]).spans()
    assert converted.label == TREES[0].label
    assert "needs a classifier" in treenlp("explain", "good", "--model", "p.keras")[2]


@pytest.mark.parametrize(
    ("name", "options", "labelled"),
    [("parsed.jsonl", (), 2), ("phrases.txt", ("--format", "phrases"), 5), ("reviews.csv", (), 4)],
)
def test_each_kind_of_file_gives_its_labels(treenlp, name, options, labelled):
    output = treenlp("stats", INPUTS / name, "--parser", "balanced", "--json", *options)[1]
    assert json.loads(output)["labelled_nodes"] == labelled


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("explain", " "), "The text is empty"),
        (("explain", "good", "--model", "m.keras", "--html", "m.keras"), "would be overwritten"),
        (("train", "reviews.csv", "--out", "x.keras"), "Review"),
        (("train", "reviews.csv", "--out", "x.keras", "--parser", "gone"), "no parser gone"),
        (("train", "reviews.csv", "--out", "x.keras", "--task", "parse", *COLUMNS), "line 2"),
        (("train", "trees.txt", "--out=x.keras", "--task=tag", "--parser=balanced"), "Leave"),
        (("stats", "reviews.csv", "--columns", "words=Review"), "any of text, label"),
    ],
)
def test_mistakes_get_one_message(treenlp, arguments, message):
    code, output, told = treenlp(*arguments)
    assert (code, output) == (2, "")
    assert message in told
