import json
import math
import random
from collections import Counter

import pandas as pd
import pytest

import keras_treenlp as tn
from keras_treenlp.tasks.classify import Classify
from tests.analysis.keywords import keyword_model

TOPICS = {
    "card": ["my card is lost", "the card was swallowed", "a new card please", "block my card"],
    "fee": ["why this fee", "the fee is too high", "refund the fee", "a fee on my bill"],
    "loan": ["I need a loan", "the rate of my loan", "repay a loan early", "a loan for a car"],
}
LABELS = {
    "classify": ["card", "fee", "loan"],
    "score": ["1.5", "5", "9"],
    "multilabel": ["card", "fee;money", "loan;money"],
}
WRONG = 7  # a row about a card, with the label of a loan


def table(task):
    generator = random.Random(0)
    rows = [
        (f"{generator.choice(['hello', 'hi', 'please', 'sorry'])} {text}", label)
        for texts, label in zip(TOPICS.values(), LABELS[task], strict=True)
        for text in texts * 5
    ]
    rows[WRONG] = rows[WRONG][0], LABELS[task][2]
    return pd.DataFrame(rows, columns=["text", "label"])


def test_each_row_is_judged_by_a_model_that_has_not_seen_it(monkeypatch):
    seen = []

    def build(self, trees, recipe, parser):
        seen.extend(tree.tokens()[0] for tree in trees)
        return keyword_model(card="card", fee="fee")

    monkeypatch.setattr(Classify, "build", build)
    texts = [*["card"] * 5, "fee", "fee fee", *["fee"] * 5]
    rows = [tn.Text(f"{at} {text}", "card" if at < 7 else "fee") for at, text in enumerate(texts)]
    report = tn.suspects(rows, folds=3, parser="balanced")
    assert Counter(seen) == {str(at): 2 for at in range(12)}
    assert (report.rows, report.disputed) == (12, 2)
    assert [(each["text"], each["suggested"], each["doubt"]) for each in report.suspects] == [
        ("6 fee fee", "fee", pytest.approx(math.log10(900), abs=1e-4)),
        ("5 fee", "fee", pytest.approx(math.log10(30), abs=1e-4)),
    ]


def test_the_command_puts_a_changed_label_and_a_misspelt_one_first(treenlp, tmp_path):
    frame = table("classify")
    frame.loc[30, "label"] = "fees"
    frame.to_csv(path := tmp_path / "questions.csv", index=False)
    status, output, _ = treenlp("suspects", path, "--folds", 2, "--top", 2, "--json")
    found = json.loads(output)
    assert (status, found["rows"]) == (0, 60)
    assert [(each["line"], each["label"], each["suggested"]) for each in found["suspects"]] == [
        (32, "fees", "fee"),
        (WRONG + 2, "loan", "card"),
    ]
    assert found["suspects"][1]["text"] == frame.text[WRONG]


@pytest.mark.parametrize("task", ["score", "multilabel"])
def test_other_tasks_have_suspects_and_drivers(task):
    frame = table(task)
    report = tn.suspects(frame, task=task, folds=2)
    assert report.suspects[0]["line"] == WRONG + 1 and f"row {WRONG + 1}" in repr(report)

    kind = tn.TreeScorer if task == "score" else tn.TreeMultiLabeler
    report = tn.drivers(kind.from_texts(frame.text, frame.label), frame)
    found = {each["name"]: [one["phrase"] for one in each["drivers"]] for each in report.classes}
    low, high = ("low", "high") if task == "score" else ("card", "loan")
    assert "card" in found[low][0] and "loan" in found[high][0]
    assert found[low][0] in report._repr_html_()


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (slice(17, 23), {}, "has 6 labelled rows, and 5 folds need at least 10"),
        (slice(20, 40), {}, "needs two different labels"),
        (slice(None), {"task": "tag"}, "takes --task classify or score or multilabel"),
    ],
)
def test_mistakes_are_named(rows, options, message):
    with pytest.raises(tn.InputError, match=message):
        tn.suspects(table("classify")[rows], **options)
