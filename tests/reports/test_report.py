import re
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import pytest
from rich.cells import cell_len

from keras_treenlp import InputError, Tree
from keras_treenlp.drawing.phrases import Scale
from keras_treenlp.tasks.classify.report import tree_report
from keras_treenlp.tasks.classify.scoring import score_trees
from keras_treenlp.tasks.phrases.records import answer_records
from keras_treenlp.tasks.tag.report import tag_report
from keras_treenlp.trees.grouping import node_batches
from keras_treenlp.trees.texts import LocatedTree


def report_on(classes, targets, answers, subject="Evaluation"):
    trees = [Tree(classes[target], token="word") for target in targets]
    ids = {name: column for column, name in enumerate(classes)}
    return tree_report(score_trees([(trees, np.eye(len(classes))[answers])], classes, ids), subject)


def rows_of(report):
    return [re.split(r"\s{2,}", line.strip()) for line in repr(report).splitlines()]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append((self.lasttag, data))


def test_text_shows_the_figures_and_the_rules():
    report = report_on("123", [0, 0, 0, 2], [0, 0, 2, 2])
    rows = rows_of(report)
    assert ["Accuracy", "75.0%"] in rows
    assert ["Macro-F1", "73.3%"] in rows  # (4/5 + 2/3) / 2
    assert ["1", "3", "66.7%"] in rows
    assert ["2", "0", "-"] in rows
    assert ["1", "2", "0", "1"] in rows
    assert ["X but Y", "0", "0", "-"] in rows
    text = " ".join(repr(report).split())
    assert 'most frequent in the scored data: "1" for roots' in text
    assert all(case["rule"] in text for case in report.hard_cases.values())
    assert report.root_accuracy == report["root_accuracy"] == 0.75


def test_roots_and_all_nodes_stand_side_by_side():
    trees = [Tree.from_string("(1 (2 a) (3 b))")]
    scores = score_trees([(trees, np.eye(3)[[0, 0, 0]])], "123", {"1": 0, "2": 1, "3": 2})
    rows = rows_of(tree_report(scores))
    assert ["Accuracy", "100.0%", "33.3%"] in rows
    assert ["Binary accuracy", "100.0%", "50.0%"] in rows
    assert ["3", "0", "-", "1", "0.0%"] in rows


def test_fifty_long_classes_fit_80_columns():
    classes = [f"{'topic-' * (index % 20)}{index}" for index in range(50)]
    report = report_on(classes, [*range(50), 1, 1, 2], [*range(50), 0, 0, 1])
    assert max(map(cell_len, repr(report).splitlines())) <= 80
    assert "…" not in repr(report)
    rows = rows_of(report)
    first = rows.index(["Label", "Predicted", "Count"]) + 1
    assert rows[first : first + 2] == [[classes[1], "0", "2"], [classes[2], classes[1], "1"]]


def test_labels_stay_text_in_the_terminal():
    text = repr(report_on(["[red]", ":smile:", "\x1b[2J"], [0, 1, 2], [0, 1, 1]))
    assert "[red]" in text and ":smile:" in text and "\\x1b[2J" in text
    assert "\x1b" not in text


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_page_stands_alone_and_labels_stay_text(tmp_path):
    classes = ["$\\bad{x$", "<b>", "a&amp;", "好"]
    report_on(classes, [0, 1, 2, 3], [0, 1, 1, 3], "</title><i>").save_html(tmp_path / "a.html")
    page = Page((tmp_path / "a.html").read_text(encoding="utf-8"))
    assert page.tags.count("svg") == 3
    assert not {"b", "i", "script"} & {*page.tags}
    assert all(link.startswith(("#", "data:")) for link in page.links)
    for name in classes:
        assert ("td", name) in page.texts and ("text", name) in page.texts


def chain_of(size):
    return Tree.from_parents(range(-1, size - 1))


def test_batches_are_capped_by_nodes():
    batches = node_batches(map(chain_of, [9, 2, 3, 1, 9, 1]), max_nodes=5)
    sizes = [[len(tree.nodes()) for tree in batch] for batch in batches]
    assert sizes == [[9], [2, 3], [1], [9], [1]]


def test_a_batch_comes_out_before_the_rest_is_read_and_before_an_error():
    def trees():
        yield from map(chain_of, [3, 3])
        raise InputError("bad line")

    batches = node_batches(trees(), max_nodes=5)
    assert [next(batches), next(batches)] == [[chain_of(3)]] * 2
    with pytest.raises(InputError, match="bad line"):
        next(batches)


def test_a_phrase_holds_only_its_own_words_where_arcs_cross():
    tree = Tree.from_parents([2, 3, 3, -1], tokens="abcd")
    predictor = SimpleNamespace(
        classes="xy",
        class_names="xy",
        scale=Scale("xy", "xy"),
        predict_nodes=lambda trees: [np.eye(2)[[0, 1, 1, 0]]],
    )
    ((record, _),) = answer_records(predictor, [LocatedTree(tree, "", 0)], phrases=True)
    assert [(p["text"], p["label"], p["span"], p["parent"]) for p in record["phrases"]] == [
        ("a b c d", "x", [0, 4], -1),
        ("b", "y", [1, 2], 0),
        ("a c", "y", [0, 3], 0),
        ("a", "x", [0, 1], 2),
    ]
    places = [record["text"][p["start"] : p["stop"]] for p in record["phrases"]]
    assert places == ["a b c d", "b", "a b c", "a"]


def test_calibration_compares_confidence_with_accuracy_in_bands():
    trees = [Tree(label, token="word") for label in "aabab"]
    sure = np.array([1.0, 0.9, 0.95, 0.7, 0.3], np.float32)  # of "a"
    scores = score_trees([(trees, np.stack([sure, 1 - sure], 1))], "ab", {"a": 0, "b": 1})
    report = tree_report(scores)
    assert [list(band.values()) for band in report.root_calibration] == [
        pytest.approx([0.7, 0.8, 2, 0.7, 1]),
        pytest.approx([0.9, 1.0, 3, 0.95, 2 / 3]),
    ]
    assert report.root_calibration_error == pytest.approx((2 * 0.3 + 3 * (0.95 - 2 / 3)) / 5)
    assert report.root_mean_confidence == pytest.approx(0.85)
    assert ["90-100%", "3", "95.0%", "66.7%"] in rows_of(report)
    assert "85.0% sure, and right 80.0%" in repr(report)


def test_a_tagger_s_calibration_leaves_out_the_words_without_a_tag():
    true, guesses = [["N", None], ["V"]], [["N", "N"], ["N"]]
    report = tag_report("Tags", true, guesses, ["N", "V"], [[0.95, 0.75], [0.55]])
    found = [(band["confidence"], band["accuracy"]) for band in report.calibration]
    assert found == [(0.55, 0), (0.95, 1)]
