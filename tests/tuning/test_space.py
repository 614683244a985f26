import keras_tuner
import pytest

import keras_treenlp as tn
from keras_treenlp.tuning import TreeHyperModel
from keras_treenlp.tuning.space import read_space


def recipe_at(hypermodel, **values):
    hp = keras_tuner.HyperParameters()
    hypermodel.declare_hyperparameters(hp)
    hp.values |= values
    return hypermodel.recipe(hp)


@pytest.mark.parametrize(
    ("model", "present", "absent"),
    [
        ("rnn", {"initializer", "init_scale", "units"}, {"forget_bias", "tensor_l2"}),
        ("rntn", {"tensor_rate_scale", "tensor_l2"}, {"forget_bias"}),
        ("tree_lstm", {"forget_bias", "init_scale"}, {"initializer", "tensor_rate_scale"}),
        ("bag", {"dropout", "optimizer", "batch_size", "l2"}, {"units", "init_scale"}),
    ],
)
def test_space_suits_the_model_and_starts_at_its_default(trees, model, present, absent):
    hypermodel = TreeHyperModel(trees, model)
    assert present <= hypermodel.space.varied.keys()
    assert not absent & hypermodel.space.varied.keys()
    first, default = recipe_at(hypermodel).to_dict(), tn.Recipe(model=model).to_dict()
    if model == "bag":
        default["embedding_dim"] = 5  # a column per class
    assert {k: v for k, v in default.items() if v is not None}.items() <= first.items()


def test_rate_suits_the_optimizer(trees):
    hypermodel = TreeHyperModel(trees, "rnn")
    own = tn.Recipe(model="rnn")
    doubled = recipe_at(hypermodel, optimizer=own.optimizer, rate_factor=2.0)
    assert doubled.learning_rate == pytest.approx(2 * own.learning_rate)
    assert recipe_at(hypermodel, optimizer="rmsprop", rate_factor=2.0).learning_rate == 0.002


def test_a_fixed_rate_fixes_the_optimizer(trees):
    hypermodel = TreeHyperModel(trees, "rnn", learning_rate=0.3)
    assert not {"optimizer", "rate_factor"} & hypermodel.space.varied.keys()
    assert recipe_at(hypermodel).learning_rate == 0.3


def test_keywords_beat_the_space_which_beats_the_recipe(trees):
    hypermodel = TreeHyperModel(
        trees,
        "rnn",
        recipe={"units": 7, "l2": 0.5, "batch_size": 9},
        space={"units": [64, 128], "l2": 0.25, "root_weight": {"min": 1, "max": 9}},
        root_weight=6,
    )
    assert hypermodel.space.varied["units"] == [64, 128]
    assert not {"l2", "batch_size", "root_weight"} & hypermodel.space.varied.keys()
    first = recipe_at(hypermodel)
    assert (first.units, first.l2, first.batch_size, first.root_weight) == (64, 0.25, 9, 6)


def test_only_a_fixed_dropout_of_zero_turns_the_other_kinds_off(trees):
    drawn = recipe_at(TreeHyperModel(trees, "rnn"), dropout=0.0, embedding_dropout=0.2)
    assert (drawn.embedding_dropout, drawn.word_dropout > 0) == (0.2, True)
    hypermodel = TreeHyperModel(trees, "rnn", dropout=0)
    assert "embedding_dropout" not in hypermodel.space.varied
    assert recipe_at(hypermodel).word_dropout == 0


def test_word_vectors_follow_the_units_unless_they_are_pretrained(trees, tmp_path):
    assert recipe_at(TreeHyperModel(trees, "rnn"), units=11).embedding_dim == 11
    (tmp_path / "vectors.txt").write_text("the 1 2 3\n. 4 5 6\nwas 7 8 9\n")
    hypermodel = TreeHyperModel(trees, "rnn", vectors=tmp_path / "vectors.txt")
    (tmp_path / "vectors.txt").unlink()
    model = hypermodel.build(keras_tuner.HyperParameters())
    assert [1, 2, 3] in model.embedding.words.numpy().tolist()
    assert recipe_at(hypermodel, units=11).embedding_dim == 3


def test_terms_of_the_loss_stay_fixed_when_it_is_the_score(trees):
    varied = TreeHyperModel(trees, "rntn", monitor="loss").space.varied
    assert not {"l2", "tensor_l2", "root_weight"} & varied.keys()


def test_space_file_as_windows_saves_it(tmp_path):
    path = tmp_path / "space.toml"
    lines = ["units = 8", "l2 = [0, 1e-4]", "[dropout]", "min = 0", "max = 0.5"]
    path.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert read_space(path) == {
        "units": [8],
        "l2": [0.0, 1e-4],
        "dropout": {"min": 0.0, "max": 0.5, "log": False},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dropuot = [0.1, 0.2]", "Did you mean 'dropout'"),
        ("dropout = [0.1, 1.5]", "from 0 to below 1"),
        ("units = []", "one or more values"),
        ("units = { min = 1.5, max = 9 }", "whole number"),
        ("units = { min = 9, max = 2 }", "min cannot be above"),
        ("l2 = { min = 0, max = 1, log = true }", "min must be above 0"),
        ("l2 = { low = 0, high = 1 }", "has min, max"),
        ('optimizer = { min = "adam", max = "sgd" }', "list of choices"),
        ("optimizer = [adam]", "line 1"),
        ('model = ["rnn", "rntn"]', "cannot vary `model`"),
        ("rate_factor = [0, 1]", "above 0"),
        ("rate_factor = 2\nlearning_rate = 0.1", "not both"),
    ],
)
def test_bad_space_file(tmp_path, text, message):
    (tmp_path / "space.toml").write_text(text)
    with pytest.raises(tn.InputError, match=rf"space\.toml: .*{message}"):
        read_space(tmp_path / "space.toml")


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"forget_bias": [0, 1]}, "no setting `forget_bias`"),
        ({"activation": ["tanh", "rleu"]}, "rleu"),
        ({"clip_norm": [0, 5], "clip_value": [0, 1]}, "not both"),
    ],
)
def test_what_a_later_trial_would_fail_on_is_refused_at_once(trees, space, message):
    with pytest.raises(tn.InputError, match=message):
        TreeHyperModel(trees, "rnn", space=space)


@pytest.mark.parametrize("model", ["rnn", "rntn", "tree_lstm"])
def test_ready_spaces_fit_their_models(trees, jobs, model):
    hypermodel = TreeHyperModel(trees, model, space=jobs / f"sst_{model}.toml")
    assert hypermodel.space.varied["batch_size"] == [25, 50]
