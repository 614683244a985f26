"""Pairs of plain texts, laid out as public corpora are."""

import json

import numpy as np
import pytest

import keras_treenlp as tn
from keras_treenlp.tasks import ReadingOptions, Source, get_task
from keras_treenlp.trees.texts import MAX_TOKENS
from tests.corpora.layouts import following_advice, write

TEXTS = [
    ("A cat naps on the sill.", "A cat is asleep."),
    ('"Snow fell, he said.', "The tea went cold."),
    ("We left early.", "We went home at six."),
]
SCORES, CLASSES = [4.5, 0.25, 4.0], ["1", "0", "1"]


def table(template, header=""):
    rows = enumerate(zip(TEXTS, SCORES, CLASSES, strict=True), 700)
    return header + "".join(
        template.format(a=a, b=b, score=score, label=label, id=id) + "\n"
        for id, ((a, b), score, label) in rows
    )


def reading(path):
    return lambda options: get_task("pair").read(Source(path, options))


@pytest.mark.parametrize(
    ("name", "content", "labels", "typed"),
    [
        ("a.tsv", table("{a}\t{b}\t{score}", "sentence1\tsentence2\tscore\n"), SCORES, ""),
        (
            "a.txt",
            table(
                "{label}\t{id}\t7\t{a}\t{b}", "\ufeffQuality\t#1 ID\t#2 ID\t#1 String\t#2 String\n"
            ),
            CLASSES,
            "",
        ),
        ("a.tsv", table("{a}\t{b}\t{label}", "premise\thypothesis\tlabel\n"), CLASSES, ""),
        (
            "a.tsv",
            table("{a}\t{b}\t{label}", "left\tright\tsame\n"),
            CLASSES,
            "--columns first=left,second=right,label=same",
        ),
        (
            "a.csv",
            table("news\t2012test\t0{id}\t{score}\t{a}\t{b}"),
            SCORES,
            "--no-header --columns first=5,second=6,label=4 --target score",
        ),
    ],
)
def test_texts_are_parsed_as_single_texts_are(tmp_path, name, content, labels, typed):
    pairs, advice = following_advice(reading(write(tmp_path, {name: content})), parser="balanced")
    trees = [tn.parse(each, "balanced") for each in TEXTS]
    assert (pairs, advice) == ([(*two, y) for two, y in zip(trees, labels, strict=True)], typed)


def test_the_target_chooses_between_a_class_and_a_score(tmp_path):
    header = "sentence_A\tsentence_B\trelatedness_score\tentailment_judgment\n"
    path = write(tmp_path, {"a.txt": table("{a}\t{b}\t{score}\t{label}", header)})
    for target, labels in [(None, CLASSES), ("score", SCORES)]:
        assert [p.label for p in tn.read_pairs(path, target=target, parser="balanced")] == labels


def test_a_classifier_points_to_the_task_for_pairs(tmp_path):
    path = write(tmp_path, {"a.tsv": table("{a}\t{b}\t{label}", "premise\thypothesis\tlabel\n")})
    with pytest.raises(tn.InputError, match="pass --task pair"):
        get_task("classify").read(Source(path))


def test_notes_after_some_rows_are_pointed_out(tmp_path):
    path = write(tmp_path, {"a.csv": table("{score}\t{a}\t{b}") + '1\tA "b\tc\tnote\tlink\n'})
    with pytest.warns(UserWarning, match="line 4: the row has more than the usual 3"):
        pairs = tn.read_pairs(path, no_header=True, target="score", parser="balanced")
    assert (len(pairs), pairs[3].second.token) == (4, "c")


@pytest.mark.parametrize("long_side", [0, 1])
def test_a_text_past_the_limit_takes_its_pair_along(long_side):
    long = ["short", "short", "no"]
    long[long_side] = "a " * (MAX_TOKENS + 1)
    source = Source(
        [("a", "b", "x"), long, ("c", "d", "y")], ReadingOptions(parser="balanced", too_long="skip")
    )
    with pytest.warns(UserWarning, match="Skipped 1 text"):
        pairs = get_task("pair").read(source)
    assert [(a.token, b.token, label) for a, b, label in pairs] == [
        ("a", "b", "x"),
        ("c", "d", "y"),
    ]


def test_a_model_of_text_pairs_answers_alike_everywhere(tmp_path, treenlp):
    import tensorflow as tf

    path = write(tmp_path, {"a.tsv": "first\tsecond\tscore\n" + table("{a}\t{b}\t{score}") * 4})
    model, out = tmp_path / "m.keras", tmp_path / "served"
    options = ["--task", "pair", "--model", "rnn", "--units", "4", "--epochs", "1"]
    assert treenlp("train", path, "--out", model, *options)[0] == 0
    records = [*map(json.loads, treenlp("predict", model, path)[1].splitlines())][:3]
    assert [(each["first"], each["second"]) for each in records] == TEXTS
    scores = [each["score"] for each in records]
    assert len(set(scores)) == 3

    assert treenlp("export", model, out)[0] == 0
    served = tf.saved_model.load(out / "1")
    assert {"trees", "tree_vectors", "vectors"} < set(served.signatures)
    request = {"first_text": [a for a, _ in TEXTS], "second_text": [b for _, b in TEXTS]}
    reply = served.signatures["serving_default"](**{k: tf.constant(v) for k, v in request.items()})
    predictor = tn.load_predictor(model)
    reader, answer = get_task("pair").endpoints(predictor)["serving_default"]
    answers = [reply["score"], answer(reader.read(request).examples)["score"]]
    answers += [predictor.predict(TEXTS), tn.load_model(model).predict(TEXTS, verbose=0)]
    np.testing.assert_allclose(answers, [scores] * 4, atol=1e-4)


def test_the_whole_sick_table_has_its_own_name_for_the_class(tmp_path, treenlp):
    header = "sentence_A\tsentence_B\tentailment_label\trelatedness_score\n"
    path = write(tmp_path, {"SICK.txt": header + "Dogs run\tCats nap\tNEUTRAL\t1.5\n"})
    assert tn.read_pairs(path, target="class", parser="balanced")[0].label == "NEUTRAL"
    assert "--task pair" in treenlp("stats", path)[2]
