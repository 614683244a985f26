import copy
from pathlib import Path

import pytest

import keras_treenlp as tn
from keras_treenlp import Recipe


def test_an_argument_beats_the_recipe_which_beats_the_cell():
    recipe = Recipe.resolve(Recipe(units=7, epochs=2), model="rnn", epochs=3, l1=None)
    assert (recipe.units, recipe.epochs) == (7, 3)
    assert recipe.learning_rate == Recipe(model="rnn").learning_rate != Recipe().learning_rate


def test_no_dropout_means_none_at_all():
    recipe = Recipe(embedding_dropout=0.2, composition_dropout=0.1).replace(dropout=0)
    assert {value for key, value in recipe.to_dict().items() if "dropout" in key} == {0}
    assert Recipe(dropout=0, embedding_dropout=0.2).embedding_dropout == 0.2


@pytest.mark.parametrize(
    "path",
    sorted(Path(tn.__file__).parent.glob("training/recipes/**/*.toml")),
    ids=lambda path: path.stem,
)
def test_default_recipes_load_and_survive_saving(path, tmp_path):
    recipe = Recipe.load(path)
    recipe.save(tmp_path / "copy.toml")
    assert Recipe.load(tmp_path / "copy.toml") == recipe == copy.deepcopy(recipe)


@pytest.mark.parametrize("name", ["rbm", "language_model", "score"])
def test_a_cell_named_like_an_objective_or_a_task_does_not_get_its_defaults(name):
    assert Recipe(model=name).to_dict() == Recipe(model="own").to_dict() | {"model": name}


def test_a_file_from_windows_reads_the_same(tmp_path):
    (tmp_path / "r.toml").write_bytes(b"\xef\xbb\xbfunits = 7\r\n\r\nlearning_rate = 1\r\n")
    assert Recipe.load(tmp_path / "r.toml") == Recipe(units=7, learning_rate=1.0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("learning_rat = 0.1", "Did you mean 'learning_rate'"),
        ("self = 1", "Unknown setting 'self'"),
        ("units = 2.5", "whole number"),
        ("units = true", "whole number"),
        ("dropout = 1.0", "below 1"),
        ("l2 = nan", "a number"),
        ('optimizer = "adamw"', "one of adagrad"),
        ("units = 3\noptimizer = adam", "line 2"),
        ("[training]\nunits = 3", "no sections"),
        ("[model]\nunits = 3", "no sections"),
        ("clip_norm = 1\nclip_value = 1", "not both"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(text, message, tmp_path):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(tn.InputError, match=rf"r\.toml: .*{message}"):
        Recipe.load(tmp_path / "r.toml")


def test_the_default_of_rntn_is_the_result_of_its_search():
    found = Recipe.load(Path(__file__).parents[2] / "tuning" / "rntn_result" / "best.toml")
    default = Recipe.resolve(model="rntn", seed=found.seed, initializer="identity")
    assert default.to_dict() == found.to_dict()
