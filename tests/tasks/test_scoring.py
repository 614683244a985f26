import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

from keras_treenlp import InputError, Tree, toy_treebank
from keras_treenlp.reports.classification import ClassScores
from keras_treenlp.tasks.classify import report
from keras_treenlp.tasks.classify.scoring import score_trees

FIVE = list("01234")
IDS = {name: column for column, name in enumerate(FIVE)}
SIDES, SIDE_IDS = ["negative", "positive"], {"0": 0, "1": 0, "2": -2, "3": 1, "4": 1}


def trees_of(*texts):
    return [Tree.from_string(text) for text in texts]


def score_batch(trees, probabilities, classes, ids):
    return score_trees([(trees, probabilities)], classes, ids)


def score(texts, answers):
    """Scores a model that is sure of its answers, given as one digit per node."""
    columns = [int(digit) for digit in answers.replace(" ", "")]
    return score_batch(trees_of(*texts), np.eye(5)[columns], FIVE, IDS)


def counts(scores, name):
    case = scores.hard_cases[name]
    return case.correct, case.count


def test_class_scores_by_hand():
    scores = ClassScores("abcd", [0, 0, 0, 1, 1], [0, 0, 1, 1, 2])
    assert scores.to_dict() == {
        "accuracy": 3 / 5,
        # F1 is 4/5 for a, 2/4 for b and 0 for c, which is only predicted; d never occurs.
        "macro_f1": approx((0.8 + 0.5 + 0) / 3),
        "majority_baseline": 3 / 5,
        "majority_class": "a",
        "recall": {"a": 2 / 3, "b": 1 / 2, "c": None, "d": None},
        "confusion": [[2, 1, 0, 0], [0, 1, 1, 0], [0] * 4, [0] * 4],
    }


def test_unlabelled_nodes_are_left_out_and_nothing_to_count_is_none():
    figures = score(["(_ (2 a) (_ (3 b) (_ c)))"], "02010").to_dict()
    assert (figures["trees"], figures["roots"], figures["nodes"]) == (1, 0, 2)
    assert figures["node_accuracy"] == 0.5
    for key in ("accuracy", "macro_f1", "majority_baseline", "majority_class"):
        assert figures[f"root_{key}"] is None
    assert figures["binary_root_accuracy"] is None
    assert figures["binary_node_accuracy"] == 0
    assert [case["accuracy"] for case in figures["hard_cases"].values()] == [None] * 3


def test_roots_are_told_from_other_nodes():
    scores = score(["(3 (2 a) (3 b))", "(_ c)", "(1 (1 d) (2 e))", "(4 f)"], "322 0 012 4")
    assert scores.roots.correct.tolist() == [True, False, True]
    assert scores.nodes.accuracy == 5 / 7


def test_binary_sums_the_sides_and_skips_trees_with_a_middle_root():
    trees = trees_of("(3 (2 a) (0 b))", "(2 (4 c))")
    likeliest_low_but_mostly_high = [0, 0.3, 0.2, 0.25, 0.25]
    scores = score_batch(trees, [likeliest_low_but_mostly_high] * 5, FIVE, IDS)
    assert (scores.trees, scores.roots.accuracy) == (2, 0)
    assert (scores.binary_roots.count, scores.binary_roots.accuracy) == (1, 1)
    assert (scores.binary_nodes.count, scores.binary_nodes.accuracy) == (2, 0.5)


def test_a_binary_model_leaves_out_the_middle():
    trees = trees_of("(4 (2 a) (0 b))", "(2 (1 (2 not) (3 good)))", "(1 d)")
    figures = score_batch(trees, [[0.4, 0.6]] * 8, SIDES, SIDE_IDS).to_dict()
    assert (figures["trees"], figures["trees_left_out"], figures["nodes"]) == (2, 1, 3)
    assert figures["root_accuracy"] == figures["binary_root_accuracy"] == 1 / 2
    assert figures["node_accuracy"] == figures["binary_node_accuracy"] == 1 / 3
    assert figures["hard_cases"]["negated_positive"]["count"] == 0


def test_classes_that_are_words_have_no_sides():
    scores = score_batch(trees_of("(x a)"), [[1, 0]], ["x", "y"], {"x": 0, "y": 1})
    assert not {"binary_root_accuracy", "hard_cases"} & scores.to_dict().keys()


def test_length_counts_a_phrase_s_own_words_where_arcs_cross():
    tree = Tree.from_parents([2, 3, 3, -1], tokens="abcd", labels="2222")  # a-c spans b
    assert [node.token for node in tree.nodes()] == list("dbca")
    scores = score_batch([tree], np.eye(5)[[2, 2, 0, 0]], FIVE, IDS)
    assert scores.by_length == [(1, 1, 2, 0.5), (2, 2, 1, 0), (4, 4, 1, 1)]


def test_a_deep_chain_full_of_buts():
    tree = Tree("3", token="end")
    for _ in range(3000):
        rest = Tree("3", children=[Tree("2", token="but"), tree])
        tree = Tree("3", children=[Tree("1", token="x"), rest])
    scores = score_batch([tree], np.eye(5)[[int(n.label) for n in tree.nodes()]], FIVE, IDS)
    assert counts(scores, "x_but_y") == (3000, 3000)
    assert scores.by_length[-1][:2] == (41, None)


@pytest.mark.parametrize(
    ("text", "answers", "expected"),
    [
        ("(1 (2 Not) (3 good))", "024", (1, 1)),
        ("(1 (2 not) (3 good))", "323", (0, 1)),
        ("(1 (2 not) (3 good))", "121", (0, 1)),  # no reversal: the part was misread
        ("(1 (2 (2 is) (2 n\u2019t)) (3 good))", "12223", (1, 1)),
        ("(3 (2 not) (3 good))", "323", (0, 0)),
        ("(1 (3 good) (2 not))", "132", (0, 0)),
        ("(1 (2 (2 it) (2 is) (2 not)) (3 good))", "122223", (0, 0)),
    ],
)
def test_negated_positive(text, answers, expected):
    assert counts(score(["(2 first)", text], "2" + answers), "negated_positive") == expected


@pytest.mark.parametrize(
    ("text", "answers", "expected"),
    [
        ("(2 (2 not) (1 bad))", "221", (1, 1)),
        ("(1 (2 not) (0 awful))", "320", (1, 1)),
        ("(3 (2 not) (1 bad))", "120", (0, 1)),
        ("(1 (2 not) (1 bad))", "221", (0, 0)),
        ("(_ (2 not) (1 bad))", "221", (0, 0)),
    ],
)
def test_negated_negative(text, answers, expected):
    assert counts(score([text], answers), "negated_negative") == expected


@pytest.mark.parametrize(
    ("text", "answers", "expected"),
    [
        ("(3 (1 (1 slow) (2 but)) (3 fun))", "30103", (1, 1)),
        ("(3 (1 slow) (3 (2 but) (3 fun)))", "31003", (1, 1)),
        ("(3 (1 slow) (2 ,) (2 but) (3 fun))", "31003", (1, 1)),
        ("(3 (2 so) (3 (1 slow) (2 but) (3 fun)))", "003103", (1, 1)),
        ("(3 (1 slow) (2 but) (3 fun))", "4123", (0, 1)),
        ("(3 (1 slow) (2 but) (3 fun))", "3023", (0, 1)),
        ("(3 (1 slow) (2 but) (3 fun))", "3124", (0, 1)),
        ("(3 (2 long) (2 but) (3 fun))", "3223", (1, 1)),
        ("(3 (4 great) (2 but) (3 fun))", "3423", (0, 0)),
        ("(3 (_ slow) (2 but) (3 fun))", "3123", (0, 0)),
        ("(3 (2 But) (3 fun))", "323", (0, 0)),
    ],
)
def test_x_but_y(text, answers, expected):
    assert counts(score(["(2 first)", text], "2" + answers), "x_but_y") == expected


def test_probabilities_must_match_the_nodes():
    with pytest.raises(InputError, match=r"needs shape \(3, 5\)"):
        score(["(3 (2 a) (3 b))"], "3")


def test_batches_score_as_one_does():
    trees = toy_treebank(12)
    rows = [
        np.random.default_rng(i).dirichlet([1] * 5, len(t.nodes())) for i, t in enumerate(trees)
    ]
    apart = score_trees([([tree], own) for tree, own in zip(trees, rows, strict=True)], FIVE, IDS)
    assert apart.to_dict() == score_batch(trees, np.concatenate(rows), FIVE, IDS).to_dict()


def test_scoring_holds_the_probabilities_of_one_batch_at_a_time(monkeypatch):
    ids = {f"c{column}": column for column in range(200)}
    model = SimpleNamespace(classes=list(ids), columns=ids)
    monkeypatch.setattr(report, "as_predictor", lambda predictor: predictor)
    trees = [Tree("c0", children=[Tree(token="word") for _ in range(99)])] * 2000
    model.predict_nodes = lambda batch: [np.ones((100, 200)) for _ in batch]
    tracemalloc.start()
    try:
        assert report.score_model(model, trees).roots.count == 2000
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200_000 * 200 * 8 / 5
