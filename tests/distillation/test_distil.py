import json
from pathlib import Path

import numpy as np
import pytest

import keras_treenlp as tn
from keras_treenlp.distillation import distil, lessons, scoring
from keras_treenlp.distillation.learners import make_learner, make_student
from keras_treenlp.experiments.progress import Progress
from keras_treenlp.experiments.run import compile_model
from keras_treenlp.tasks import ReadingOptions, Source

TEXTS = [
    f"{subject} {negation}{opinion}"
    for subject in ("tea", "cake", "soup", "it", "that")
    for negation in ("", "not ")
    for opinion in ("good", "bad", "is good", "is bad")
]
SMALL = {"parser": "balanced", "units": 12, "embedding_dim": 8, "dropout": 0, "verbose": False}


class Rules:
    """Its classes are not in the order of the alphabet."""

    def __init__(self, fails_after=None, version="1"):
        self.classes, self.asked = ["pos", "neg"], []
        self.fails_after, self.version = fails_after, version

    def digest(self):
        return self.version

    def score(self, texts):
        if self.fails_after is not None and len(self.asked) >= self.fails_after:
            raise KeyboardInterrupt
        self.asked += texts
        sides = [(("good" in t) - ("bad" in t)) * (-1 if "not" in t else 1) for t in texts]
        return 0.5 + 0.3 * np.outer(sides, [1, -1])


class WordCounts(Rules):
    def __init__(self):
        super().__init__()
        self.classes = []

    def score(self, texts):
        return np.array([[word in t for word in ("tea", "cake", "good", "not")] for t in texts])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def planned(examples, labels=(), share=1.0):
    source = Source(examples, ReadingOptions(parser="balanced"))
    return lessons.plan_lessons(source.parsing(source.examples()), labels, share)


def test_each_distinct_phrase_is_listed_once_as_it_was_typed():
    (first, second), phrases = planned(["It isn't  so", "It is"])
    assert phrases == ["It isn't  so", "It is", "It", "is", "n't  so", "n't", "so"]
    assert (first.rows.tolist(), second.rows.tolist()) == ([1, 2, 3, 4, 5, 6, 7], [2, 3, 4])


def test_words_and_whole_texts_are_scored_whatever_the_share():
    none, some, every = (set(planned(TEXTS, share=share)[1]) for share in (0, 0.5, 1))
    assert none == {*TEXTS, *" ".join(TEXTS).split()}
    assert none < some < every


def test_long_phrases_and_empty_texts_are_not_scored(monkeypatch):
    monkeypatch.setattr(lessons, "MOST_WORDS", 2)
    (lesson,), phrases = planned(["a b c d", ""])
    assert lesson.rows[0] == lessons.UNTAUGHT
    assert phrases == ["a b", "a", "b", "c d", "c", "d"]


def test_a_label_stands_in_for_a_score_only_if_asked():
    tree = tn.Tree.from_string("(neg (_ not) (pos good))")
    (lesson,), phrases = planned([tree], ["pos", "neg"])
    assert (lesson.rows.tolist(), phrases) == ([2, 3, 1], ["not"])
    assert planned([tree])[1] == ["not good", "not", "good"]


def test_scoring_goes_on_where_it_was_stopped(monkeypatch):
    monkeypatch.setattr(scoring, "_CHARACTERS_PER_PIECE", 100)
    stopped, resumed, changed = Rules(fails_after=10), Rules(), Rules(version="2")
    with pytest.raises(KeyboardInterrupt):
        scoring.score_phrases(stopped, TEXTS, Path("scores"), Progress(False))
    found = scoring.score_phrases(resumed, TEXTS, Path("scores"), Progress(False))
    assert stopped.asked and sorted(stopped.asked + resumed.asked) == sorted(TEXTS)
    np.testing.assert_allclose(found, Rules().score(TEXTS), atol=1e-3)
    scoring.score_phrases(changed, TEXTS, Path("scores"), Progress(False))
    assert len(changed.asked) == len(TEXTS)


@pytest.mark.parametrize(
    ("row", "message"),
    [([0.5, np.nan], "finite"), ([2.0, -1.0], "probability"), ([1.0], "probability"), (1, "row")],
)
def test_scores_that_are_no_probabilities_are_refused(row, message):
    teacher = Rules()
    teacher.score = lambda texts: [row] * len(texts)
    with pytest.raises(tn.InputError, match=message):
        scoring.score_phrases(teacher, TEXTS, Path("scores"), Progress(False))


def test_a_student_learns_the_probabilities_of_every_phrase():
    teacher = Rules()
    tn.distil(TEXTS, teacher, "m.keras", epochs=30, batch_size=4, learning_rate=0.2, **SMALL)
    predictor, phrases = tn.load_predictor("m.keras"), ["tea", "good", "cake not", "soup not bad"]
    assert predictor.classes == ["neg", "pos"]
    np.testing.assert_allclose(predictor.predict(phrases)[:, 1], [0.5, 0.8, 0.5, 0.8], atol=0.08)
    assert len(teacher.asked) == len(set(teacher.asked))
    assert [path.name for path in Path().iterdir()] == ["m.keras"]


def test_a_student_of_an_encoder_keeps_its_likenesses_and_serves_as_a_start():
    tn.distil(TEXTS, WordCounts(), "m.keras", epochs=30, batch_size=4, **SMALL)
    vectors = tn.load_predictor("m.keras").embed(["tea good", "tea is good", "cake not bad"])
    first, *others = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    alike, unlike = np.dot(others, first)
    assert alike > 0.9 and unlike < 0
    started = tn.TreeClassifier.from_trees(tn.toy_treebank(5), init="m.keras")
    np.testing.assert_allclose(started.embed(["tea good"]), vectors[:1], atol=1e-5)


@pytest.mark.parametrize("teacher", [Rules(), WordCounts()], ids=["classifier", "encoder"])
def test_both_engines_take_the_same_steps(teacher):
    plan, phrases = planned(TEXTS, share=0.5)
    settings = {"units": 3, "embedding_dim": 4, "dropout": 0, "initial_accumulator": 0.1}
    recipe, found = tn.Recipe(model="rnn", seed=0, root_weight=2, l2=0.01, **settings), {}
    for engine in ("native", "tensorflow"):
        learner = make_learner(plan, teacher.classes, recipe, None, "balanced")
        student = make_student(learner, plan, teacher.classes, [], teacher.score(phrases))
        compile_model(student, engine)
        assert student.engine == engine
        logs = student.fit(plan, validation_data=plan[:5], epochs=2, verbose=0).history
        found[engine] = [logs["loss"], logs["val_loss"], *learner.get_weights()]
    for native, stock in zip(*found.values(), strict=True):
        np.testing.assert_allclose(native, stock, atol=1e-4, rtol=1e-4)


def test_a_run_that_is_stopped_twice_ends_as_a_whole_one(monkeypatch):
    class StopsInSecondEpoch(Progress):
        has_done_one = False

        def tell(self, line):
            self.has_done_one |= line.startswith("Epoch 1")

        def should_stop(self):
            return self.has_done_one

    monkeypatch.setattr(scoring, "_CHARACTERS_PER_PIECE", 100)
    options, teachers = {"epochs": 2, **SMALL}, [Rules(fails_after=10), Rules(), Rules()]
    with pytest.raises(KeyboardInterrupt):
        tn.distil(TEXTS, teachers[0], "m.keras", **options)
    tn.distil(TEXTS, teachers[1], "m.keras", progress=StopsInSecondEpoch(), **options)
    resumed = tn.distil(TEXTS, teachers[2], "m.keras", **options)
    assert set(teachers[0].asked).isdisjoint(teachers[1].asked) and not teachers[2].asked
    assert resumed.outcome.resumed_after == 1
    whole = tn.distil(TEXTS, Rules(), **options)
    np.testing.assert_allclose(resumed.predict(TEXTS), whole.predict(TEXTS), atol=1e-6)


@pytest.mark.parametrize(
    ("teacher", "options", "message"),
    [
        (Rules(), {"phrase_share": 2}, "from 0 to 1"),
        (Rules(), {"binary": True}, "no use for the setting `binary`"),
        (Rules(), {"model": "bag"}, "not a cell"),
        (Rules(), {"class_names": ["one"]}, "a name to each"),
        (Rules(), {"use_labels": True}, r"examples\[0\]: the label 'so-so'"),
        (Rules(), {"scores": "m.keras"}, "the same file"),
        (Rules(), {"scores": "notes.txt"}, "Cannot keep scores in notes.txt"),
        (WordCounts(), {"use_labels": True}, "is an encoder"),
    ],
)
def test_a_mistake_shows_before_the_teacher_works(teacher, options, message):
    Path("notes.txt").write_text("my notes")
    with pytest.raises(tn.InputError, match=message):
        tn.distil([tn.Text("tea good", "so-so")], teacher, "m.keras", **options, **SMALL)
    assert not teacher.asked
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"notes.txt": "my notes"}


def test_the_command_reads_lines_and_keeps_scores_if_asked(treenlp, monkeypatch):
    monkeypatch.setattr(distil, "HubModel", lambda name: Rules())
    Path("texts.txt").write_text("\n".join(TEXTS))
    command = "distil texts.txt --teacher a/b --out m.keras --scores kept --epochs 1 --model rnn"
    status, output, _ = treenlp(*command.split(), "--parser", "balanced", "--json")
    assert (status, json.loads(output)["classes"]) == (0, ["neg", "pos"])
    teacher = Rules()
    scoring.score_phrases(teacher, TEXTS, Path("kept"), Progress(False))
    assert not teacher.asked
