"""The bookkeeping of a search, with a formula in place of training."""

import dataclasses
import shutil
from pathlib import Path

import pytest

import keras_treenlp as tn
from keras_treenlp.tuning import TreeHyperModel, read_search, run_search

pytestmark = pytest.mark.usefixtures("no_plot")
SAVED = Path(__file__).parent / "saved_search"
TUNERS = ["random", "bayesian", "hyperband"]


@pytest.fixture
def search(trees, dev, tmp_path):
    def run(trials, tuner="random", out="out", trees=trees, dev=dev, model="rnn", **options):
        hypermodel = TreeHyperModel(trees, model, **{"epochs": 3} | options)
        return run_search(hypermodel, dev, tmp_path / out, trials, tuner)

    return run


def only_varying(**space):
    return {"recipe": tn.Recipe(model="rnn").to_dict(), "space": space}


@pytest.mark.parametrize("tuner", TUNERS)
def test_first_trial_is_the_default_and_wins_ties(search, pretend, tmp_path, tuner):
    pretend(lambda recipe: 0.5)
    assert search(3, tuner).best.number == 1
    default = tn.Recipe(model="rnn", epochs=3, seed=0, initializer="identity", init_scale=1)
    assert tn.Recipe.load(tmp_path / "out" / "best.toml") == default


@pytest.mark.parametrize("tuner", TUNERS)
def test_interrupted_and_extended_search_equals_an_unbroken_one(search, pretend, tuner):
    unbroken = pretend()
    search(7, tuner, out="unbroken")

    def stop_in_third(recipe):
        if len(before) == 3:
            raise KeyboardInterrupt
        return recipe.dropout

    before = pretend(stop_in_third)
    with pytest.raises(KeyboardInterrupt):
        search(4, tuner)
    after = pretend()
    search(4, tuner)
    search(7, tuner)
    assert before[:2] + after == unbroken
    assert len(search(2, tuner).trials) == 7
    assert len(after) == 5


def test_hyperband_gives_the_better_trials_more_epochs(search, pretend):
    asked = pretend()
    search(5, "hyperband")
    assert [recipe.epochs for recipe in asked] == [3, 1, 1, 1, 3]
    assert asked[4] == max(asked[1:4], key=lambda recipe: recipe.dropout).replace(epochs=3)


def test_bayesian_search_closes_in_on_the_best_past_diverged_trials(search, pretend):
    pretend(lambda recipe: None if recipe.dropout > 0.7 else 1 - (recipe.dropout - 0.3) ** 2)
    found = search(13, "bayesian", **only_varying(dropout={"min": 0, "max": 0.9}))
    assert "diverged" in {trial.status for trial in found.trials}
    assert found.best.number > 8
    assert found.recipe(found.best).dropout == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("tuner", TUNERS)
def test_any_number_of_trials_may_diverge(search, pretend, tmp_path, tuner):
    pretend(lambda recipe: None)
    found = search(9, tuner, **only_varying(dropout={"min": 0, "max": 0.9}))
    assert [trial.status for trial in found.trials] == ["diverged"] * 9
    assert not (tmp_path / "out" / "best.toml").exists()


def test_lowest_loss_wins_and_a_trial_out_of_memory_is_passed_over(search, pretend):
    def loss(recipe):
        if recipe.units == 99:
            raise MemoryError
        return float(recipe.units)

    pretend(loss)
    found = search(9, monitor="loss", **only_varying(units=[5, 30, 99]))
    assert [(trial.status, trial.score) for trial in found.ranked()] == [
        ("finished", 5),
        ("finished", 30),
        ("out of memory", None),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"trees": tn.toy_treebank(60, seed=5)}, "training data"),
        ({"dev": tn.toy_treebank(30, seed=5)}, "dev data"),
        ({"model": "rntn"}, "settings: `model` was rnn and is now rntn"),
        ({"epochs": 4}, "settings: `epochs` was 3 and is now 4"),
        ({"space": {"units": [2, 3]}}, r"space: `units` was not given and is now \[2, 3\]"),
        ({"tuner": "bayesian"}, "tuner: it was random"),
    ],
)
def test_folder_of_another_search_is_refused(search, pretend, tmp_path, change, message):
    pretend()
    search(1)
    before = (tmp_path / "out" / "search.json").read_bytes()
    with pytest.raises(tn.InputError, match=f"differs in its {message}"):
        search(2, **change)
    assert (tmp_path / "out" / "search.json").read_bytes() == before


def test_second_writer_is_refused(search, pretend):
    def intrude(recipe):
        with pytest.raises(tn.InputError, match="Another search is writing"):
            search(1)
        return 0.5

    pretend(intrude)
    assert search(1).best.score == 0.5


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("best.toml", "units = 3", "but no search.json"),
        ("search.json", '{"format_version": 1, "tri', "damaged"),
        ("search.json", '{"format_version": 2}', "later release"),
    ],
)
def test_files_that_are_not_ours_are_left_alone(search, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(tn.InputError, match=message):
        search(1, out=".")
    assert (tmp_path / name).read_text() == text


def test_nothing_to_search(search):
    with pytest.raises(tn.InputError, match="Every setting is fixed"):
        search(2, **only_varying())


def test_search_saved_in_format_1_is_read_and_extended(pretend, tmp_path):
    saved = read_search(SAVED)
    assert [(trial.number, trial.status) for trial in saved.trials] == [
        (1, "finished"),
        (2, "finished"),
    ]
    first = saved.recipe(saved.trials[0])
    assert (first.model, first.units, first.learning_rate) == ("rnn", 4, 0.01)

    shutil.copy(SAVED / "search.json", tmp_path)
    trees = tn.read_trees(SAVED / "trees.txt")
    hypermodel = TreeHyperModel(trees, "rnn", units=4, epochs=1, seed=0)
    # As if a later release had other defaults.
    hypermodel.space = dataclasses.replace(hypermodel.space, varied={"l1": [0.5, 0.6]})
    asked = pretend()
    assert run_search(hypermodel, trees, tmp_path, 3).trials[:2] == saved.trials
    assert [recipe.l1 for recipe in asked] == [0]
