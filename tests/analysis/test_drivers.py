import csv
import json
import random
from itertools import permutations

import pandas as pd
import pytest

import keras_treenlp as tn
from keras_treenlp.analysis import drivers, spool
from keras_treenlp.analysis.terms import term_of
from tests.analysis.keywords import keyword_model

MOODS = keyword_model(negative="bad rude cold", positive="good kind")


def counts(report, side=0):
    return {each["phrase"]: each["count"] for each in report.classes[side]["drivers"]}


def test_near_duplicates_are_one_phrase_and_a_row_counts_once():
    texts = [
        "Rude waiter.",
        "rude  WAITERS!",
        "The waiter was very rude",
        "Rude waiter, rude waiter",
    ]
    (driver,) = tn.drivers(MOODS, [*texts, "A kind waiter."]).classes[0]["drivers"]
    assert (driver["phrase"], driver["count"]) == ("rude waiter", 4)
    assert driver["wordings"] == {"rude waiter": 2, "rude waiters": 1, "waiter was very rude": 1}
    assert driver["strength"] == pytest.approx(29 / 31)
    quoted = [each["text"][each["start"] : each["stop"]] for each in driver["examples"]]
    assert quoted == ["Rude waiter", "rude  WAITERS", "waiter was very rude"]


@pytest.mark.parametrize(
    "forms",
    [
        "crash crashes crashed crashing",
        "die dies died",
        "battery batteries",
        "stop stopped",
        "40 55",
    ],
)
def test_the_forms_of_a_word_are_one_term(forms):
    assert len({term_of(word) for word in forms.split()}) == 1


def test_other_words_are_other_terms():
    words = ["hat", "hated", "rat", "rated", "car", "caring", "los", "loss", "1", "5"]
    assert len({*map(term_of, words)}) == len(words)


def test_a_phrase_is_not_listed_again_inside_a_longer_one():
    texts = ["cold soup"] * 20 + ["cold fries"] * 15 + ["cold"] * 5 + ["cold soup at lunch"] * 4
    assert counts(tn.drivers(MOODS, texts)) == {"cold soup": 24, "cold fries": 15}


def test_a_word_stays_whole_if_it_goes_with_many_others():
    texts = [f"bad thing{number % 15}" for number in range(30)]
    assert counts(tn.drivers(MOODS, texts)) == {"bad": 30}


def test_a_negated_word_is_not_counted_even_by_a_model_that_misreads_it():
    negated = [
        "not bad",
        "It isn't bad.",
        "never that bad",
        "could be bad",
        "I don't think the soup was bad",
    ]
    found = counts(tn.drivers(MOODS, ["bad"] * 5 + ["No salt, bad"] + negated * 5))
    assert found["bad"] == 6


def test_a_word_that_the_tree_overturns_is_not_counted():
    model = keyword_model("nicht", negative="schlecht", positive="gut")
    report = tn.drivers(model, ["schlecht"] * 3 + ["nicht schlecht"] * 8)
    assert (counts(report, 0), counts(report, 1)) == ({"schlecht": 3}, {"nicht schlecht": 8})


def test_a_new_line_ends_a_phrase_and_a_negation():
    assert counts(tn.drivers(MOODS, ["No salt\nCold soup\nTable nine"] * 2)) == {"cold soup": 2}


def test_a_row_may_praise_one_thing_and_blame_another():
    report = tn.drivers(MOODS, ["good wine but cold soup , rude waiter"] * 3)
    assert (counts(report, 0), counts(report, 1)) == (
        {"cold soup": 3, "rude waiter": 3},
        {"good wine": 3},
    )


def test_a_phrase_counts_for_a_topic_only_in_the_rows_of_that_topic():
    model = keyword_model(card="card pin", fee="fee charge", loan="loan")
    report = tn.drivers(model, ["lost card"] * 3 + ["lost card, a fee, a charge"] * 2)
    assert [each["count"] for each in report.classes] == [3, 2, 0]
    assert (counts(report, 0), counts(report, 1)) == ({"lost card": 3}, {"fee": 2, "charge": 2})
    assert "loan" not in repr(report) + report._repr_html_()


def test_stars_make_two_sides():
    model = keyword_model(**{"1": "vile", "2": "poor", "3": "okay", "4": "good", "5": "superb"})
    report = tn.drivers(model, ["vile", "poor", "okay", "good"] * 2)
    assert {each["name"]: each["count"] for each in report.classes} == {"1 to 2": 4, "4 to 5": 2}
    assert (counts(report), report.neutral) == ({"vile": 2, "poor": 2}, 2)


def test_a_phrase_with_a_word_put_in_is_still_that_phrase():
    texts = ["rude waiter"] * 20 + ["rude young waiter"] * 8
    assert counts(tn.drivers(MOODS, texts)) == {"rude waiter": 28}


@pytest.fixture
def shops():
    north = ["The soup was cold.", "The soup was good.", "The wine was good."] * 10
    south = ["A rude waiter.", "A rude waiter.", "The wine was good."] * 10
    names = ["North"] * 29 + [" north"] + ["South"] * 29 + [None]
    return pd.DataFrame({"text": north + south, "Shop": names})


def test_groups_are_compared(shops):
    report = tn.drivers(MOODS, shops, by="shop")
    north, south, empty = report.groups
    assert [(each["name"], each["count"]) for each in report.groups] == [
        *(("North", 30), ("South", 29), ("(empty)", 1))
    ]
    assert north["classes"] == {"negative": 10, "positive": 20}
    assert report.classes[0]["drivers"][0]["groups"] == {"North": 0, "South": 20, "(empty)": 0}
    assert south["stands_out"] == [
        {"phrase": "rude waiter", "class": "negative", "count": 20}
        | {"share": 20 / 29, "share_elsewhere": 0}
    ]
    assert not empty["stands_out"]


def test_nothing_stands_out_in_groups_that_were_drawn_by_lot():
    generator = random.Random(0)
    rows = [(f"bad item{generator.randrange(4)}", at % 10) for at in range(400)]
    report = tn.drivers(MOODS, pd.DataFrame(rows, columns=["text", "lot"]), by="lot")
    assert len(counts(report)) == 4 and not any(each["stands_out"] for each in report.groups)


def test_aspects_are_found_or_named(shops):
    soup, wine = tn.drivers(MOODS, shops, by="Shop").aspects
    assert (soup["aspect"], soup["classes"]) == ("soup", {"negative": 10, "positive": 10})
    assert (wine["aspect"], wine["groups"]["North"]["count"]) == ("wine", 10)
    report = tn.drivers(MOODS, shops, aspects=["Waiters", "parking"])
    assert [each["count"] for each in report.aspects] == [20, 0]
    assert "No row names it" in report._repr_html_()


def test_a_users_text_stays_text(tmp_path):
    typed = "<script>x</script> [bold] \x1b[31m"
    frame = pd.DataFrame({"text": [f"bad soup, {typed}"] * 2, typed: typed})
    report = tn.drivers(MOODS, frame, by=typed, aspects="<script>")
    report.save_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "&lt;script&gt;x" in page and "<script" not in page and "<svg" in page
    assert "[bold]" in repr(report) and "\x1b" not in page + repr(report)


def test_mistakes_are_named(shops, monkeypatch):
    monkeypatch.setattr(drivers, "MOST_GROUPS", 2)
    with pytest.raises(tn.InputError, match=r"'Shop' of the DataFrame has over 2 different"):
        tn.drivers(MOODS, shops, by="Shop")
    with pytest.raises(tn.InputError, match="no column is called 'Town'"):
        tn.drivers(MOODS, shops, by="Town")
    with pytest.raises(tn.InputError, match="no row with a text"), pytest.warns(match="2 rows"):
        tn.drivers(MOODS, ["", " "])


def test_the_counts_are_exact_where_the_phrases_are_chosen_from_a_sample(monkeypatch):
    monkeypatch.setattr(spool, "_SAMPLE_TERMS", 100)
    monkeypatch.setattr(spool, "_LEAST_TERMS_PER_CLASS", 0)
    report = tn.drivers(MOODS, ["cold soup"] * 300 + ["kind waiter"] * 3 + ["rude waiter"] * 100)
    assert counts(report, 0) == {"cold soup": 300, "rude waiter": 100}
    assert counts(report, 1) == {"kind waiter": 3}


PLANTED = {"terrible battery": 30, "waste of money": 20, "bad": 10}
LIKED = {"wonderful screen": 25, "excellent support": 15}
FRAMES = ["{}", "{}!", "I got it in May. {}.", "{}, to be honest.", "My verdict: {}."]
NOISE = ["It came in a box.", "I use it at work.", "We ordered two.", "Not bad.", "It is not bad."]


def test_the_command_finds_planted_phrases(treenlp, tmp_path):
    generator = random.Random(0)
    texts = [
        generator.choice(FRAMES).format(phrase).capitalize()
        for phrase, count in (PLANTED | LIKED).items()
        for _ in range(count)
    ] + NOISE * 20
    generator.shuffle(texts)
    with (data := tmp_path / "reviews.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["text"], *zip(texts)])
    arguments = "drivers", "english_sentiment", data, "--html"
    status, output, _ = treenlp(*arguments, tmp_path / "page.html", "--json")
    low, high = json.loads(output)["classes"]
    assert status == 0 and "terrible battery" in (tmp_path / "page.html").read_text("utf-8")
    assert {each["phrase"]: each["count"] for each in low["drivers"][:3]} == PLANTED
    assert {each["phrase"]: each["count"] for each in high["drivers"]}.items() >= LIKED.items()
    for each in (low, high):
        listed = [f" {driver['phrase']} " for driver in each["drivers"]]
        assert not any(short in long for short, long in permutations(listed, 2))
    example = low["drivers"][0]["examples"][0]
    assert texts[example["line"] - 2] == example["text"]
    assert "would be overwritten" in treenlp(*arguments, data)[2]
