"""Makes the cell or the baseline that a recipe names."""

import difflib
import inspect
from typing import Any, TypeVar

import keras

from keras_treenlp.cells.cell import CELLS, Cell
from keras_treenlp.errors import InputError
from keras_treenlp.layers.baseline import Baseline
from keras_treenlp.layers.baseline_readers import Convolutional, Recurrent
from keras_treenlp.layers.baseline_sums import BagOfWords, Feedforward
from keras_treenlp.training.recipe import Recipe

BASELINES: dict[str, type[Baseline]] = {
    "bag": BagOfWords,
    "feedforward": Feedforward,
    "convolutional": Convolutional,
    "recurrent": Recurrent,
}
_Layer = TypeVar("_Layer", bound=keras.layers.Layer)


def counts_words(recipe: Recipe) -> bool:
    """Whether the recipe's model is linear in word counts, with no use for vectors or `units`."""
    return recipe.model in BASELINES and BASELINES[recipe.model].counts_words


def make_baseline(recipe: Recipe) -> Baseline:
    if recipe.model not in BASELINES:
        raise InputError(
            f"{recipe.model!r} is not a baseline. Name one of {', '.join(BASELINES)}; "
            "for a cell, use `tn.TreeClassifier.from_trees`."
        )
    width = {} if counts_words(recipe) else {"units": recipe.units}
    return _make_layer(BASELINES[recipe.model], "baseline", recipe, name="baseline", **width)


def make_cell(recipe: Recipe) -> Cell:
    if recipe.model in CELLS:
        return _make_layer(CELLS[recipe.model], "cell", recipe, units=recipe.units)
    if recipe.model in BASELINES:
        raise InputError(
            f"{recipe.model} is a baseline, not a cell. It only classifies nodes: "
            f'use --task classify, or `tn.BaselineClassifier.from_trees(trees, "{recipe.model}")`.'
        )
    (nearest,) = difflib.get_close_matches(recipe.model, [*CELLS, *BASELINES], n=1, cutoff=0)
    raise InputError(
        f"Unknown model {recipe.model!r}. Did you mean {nearest!r}? "
        f"The cells are {', '.join(sorted(CELLS))}. The baselines are {', '.join(BASELINES)}."
    )


def arguments_of(kind: type[keras.layers.Layer]) -> dict[str, Any]:
    """Those of its constructor and its parents', each with its default or else None."""
    parents = kind.__mro__[: kind.__mro__.index(keras.layers.Layer)]
    constructors = [inspect.getattr_static(parent, "__init__") for parent in reversed(parents)]
    return {
        name: None if argument.default is argument.empty else argument.default
        for constructor in constructors
        for name, argument in inspect.signature(constructor).parameters.items()
    }


def _make_layer(kind: type[_Layer], noun: str, recipe: Recipe, **arguments: Any) -> _Layer:
    """Makes a cell or a baseline with the recipe's options, and refuses those that it lacks."""
    options = recipe.cell_options()
    if refused := sorted(options.keys() - arguments_of(kind).keys()):
        raise InputError(f"The {noun} {recipe.model} has no setting `{refused[0]}`. Leave it out.")
    try:
        return kind(**arguments, **options)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot make the {noun} {recipe.model}: {error}") from error
