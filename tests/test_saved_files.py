"""Files that a release wrote must open in every later one. Add to `saved/`; never replace."""

import json
from pathlib import Path

import numpy as np
import pytest

import keras_treenlp as tn
from keras_treenlp.models.phrase_vectors import root_features

SAVED = Path(__file__).with_name("saved")
FIRST = tn.Tree.from_parents([1, -1, 1], tokens=["Not", "bad", "!"], categories=["mod", "", "end"])
SECOND = tn.Tree.from_string("(_ (_ very) (_ novel))")


def predictions(model):
    if model.recipe.task == "multitask":
        return [value for head in model.heads.values() for value in predictions(head)]
    if model.recipe.task == "pretrain":
        weights = [weight.numpy().sum().item() for weight in model.weights]
        if model.recipe.objective == "language_model":  # With the biases, which `embed` leaves out.
            return [*root_features(model, [FIRST, SECOND]).ravel().tolist(), *weights]
        return [*model.embed([FIRST, SECOND]).ravel().tolist(), *weights]
    if model.recipe.task in ("classify", "score", "multilabel") and model.parser:
        return model.predict(["Not bad, and very novel!"], verbose=0).ravel().tolist()
    if model.recipe.task == "pair" and model.parser:
        return model.predict([("Not bad!", "very novel")], verbose=0).ravel().tolist()
    examples = [(FIRST, SECOND)] if model.recipe.task == "pair" else [FIRST, SECOND]
    batch = next(iter(model.batch_examples(examples, 2, None, None)))
    outputs = model.predict_step(batch)
    outputs = outputs["margin"] if model.recipe.task == "parse" else outputs
    return np.ravel(getattr(outputs, "flat_values", outputs)).tolist()


@pytest.mark.filterwarnings("ignore:The parser knows few", "error:Skipping variable")
@pytest.mark.parametrize("path", sorted(SAVED.glob("*.keras")), ids=lambda path: path.stem)
def test_a_saved_model_predicts_what_it_did(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    model = tn.load_model(path)
    assert model.recipe.objective == "cooccurrence" or int(model.optimizer.iterations) == 1
    np.testing.assert_allclose(predictions(model), expected, atol=1e-5)


def test_a_saved_recipe_gives_what_it_did():
    recipe = tn.Recipe.load(SAVED / "v1-recipe.toml")
    assert (recipe.model, recipe.units, recipe.optimizer) == ("rntn", 7, "adam")
    assert recipe.tensor_rate_scale == 0.25


@pytest.mark.filterwarnings("ignore:The parser knows few")
@pytest.mark.parametrize("name", ["v1-with_parser", "v1-programs-with_parser"])
def test_a_released_model_reads_neither_escapes_nor_drawn_out_words(name):
    path = SAVED / f"{name}.keras"
    for model in (tn.load_model(path), tn.load_predictor(path)):
        (explained,) = model.explain(["bad &amp; good"])
        assert {"&", "amp", ";"} < {phrase.text for phrase in explained.phrases}
    known = tn.load_model(path).embedding.vocabulary[0]
    drawn_out, unknown = model.predict([known + known[-1] * 3, "zorblax"])
    np.testing.assert_array_equal(drawn_out, unknown)
