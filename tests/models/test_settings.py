import subprocess
import sys

import keras_tuner
import pytest

import keras_treenlp as tn
from keras_treenlp import settings
from keras_treenlp.tuning import TreeHyperModel

TREES = tn.toy_treebank(6)
SMALL = {"units": 2, "embedding_dim": 2}


class LeakyCell(tn.cells.TreeRNNCell):
    def __init__(self, units, rate: float = 0.1, hops=1, **kwargs):
        super().__init__(units, **kwargs)
        self.rate, self.hops = rate, hops

    def get_config(self):
        return {**super().get_config(), "rate": self.rate, "hops": self.hops}


class NamedRateCell(tn.cells.TreeRNNCell):
    def __init__(self, units, hops: str, **kwargs):
        super().__init__(units, **kwargs)


def test_a_cells_argument_comes_from_a_keyword_or_a_file_and_is_saved(tmp_path):
    assert tn.TreeClassifier.from_trees(TREES, "leaky", **SMALL).encoder.cell.rate == 0.1
    (tmp_path / "r.toml").write_text("rate = 1\nhops = 2")
    model = tn.TreeClassifier.from_trees(
        TREES, "leaky", recipe=tmp_path / "r.toml", hops=3, **SMALL
    )
    model.save(tmp_path / "m.keras")
    loaded = tn.load_model(tmp_path / "m.keras")
    assert (loaded.encoder.cell.rate, loaded.encoder.cell.hops) == (1.0, 3)
    loaded.recipe.save(tmp_path / "copy.toml")
    assert tn.Recipe.load(tmp_path / "copy.toml") == model.recipe != model.recipe.replace(rate=2)


def test_a_search_varies_a_cells_argument_from_its_default():
    space = {"rate": {"min": 0, "max": 1}}
    hypermodel, hp = TreeHyperModel(TREES, "leaky", space=space), keras_tuner.HyperParameters()
    assert hypermodel.recipe(hp).rate == 0.1
    hp.values["rate"] = 0.75
    assert hypermodel.build(hp).encoder.cell.rate == 0.75


def test_another_value_of_a_cells_argument_is_not_lost_to_init():
    source = tn.TreeClassifier.from_trees(TREES, "leaky", **SMALL)
    with pytest.warns(UserWarning, match="has rate = 0.1"):
        model = tn.TreeClassifier.from_trees(TREES, "leaky", init=source, rate=0.5)
    assert model.encoder.cell.rate == 0.5


@pytest.mark.parametrize(
    ("cell", "given", "message"),
    [
        ("leaky", {"rate": "high"}, "`rate` must be a number"),
        ("leaky", {"hops": "far"}, "`hops` must be a whole number"),
        ("leaky", {"rat": 0.2}, "Did you mean 'rate'"),
        ("rnn", {"rate": 0.2}, "rnn has no setting `rate`"),
        ("named_rate", {"hops": 2}, "`hops` must be text"),
        ("named_rate", {}, "Cannot make the cell named_rate.*hops"),
    ],
)
def test_a_wrong_argument_is_named(cell, given, message):
    with pytest.raises(tn.InputError, match=message):
        tn.TreeClassifier.from_trees(TREES, cell, **given)


def test_a_task_adds_its_name_settings_and_default_recipe(request):
    with pytest.raises(tn.InputError, match="`task` must be one of classify"):
        tn.Recipe(task="ranking")
    margin = settings.Setting(1.0, "The least gap.", settings.POSITIVE)
    settings.declare_task("ranking", {"margin": margin}, {"model": "rnn", "epochs": 2})
    request.addfinalizer(lambda: settings.TASK_SETTINGS.pop("ranking"))
    recipe = tn.Recipe(task="ranking")
    assert (recipe.margin, recipe.epochs, recipe.units) == (1.0, 2, tn.Recipe(model="rnn").units)
    assert "margin = 3.0" in tn.Recipe(margin=3).replace(task="ranking").to_toml()
    assert "margin" not in recipe.cell_options().keys() | tn.Recipe().to_dict().keys()
    with pytest.raises(tn.InputError, match="`margin` must be above 0"):
        recipe.replace(margin=0)


def test_a_recipe_for_one_of_our_cells_needs_no_tensorflow():
    script = (
        "import sys, keras_treenlp as tn; tn.Recipe(model='mv_rnn', rank=2).to_toml(); "
        "sys.exit('tensorflow' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
