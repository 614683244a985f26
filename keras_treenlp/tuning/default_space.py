"""The space around a model's default recipe, and the user's changes to it."""

from collections.abc import Iterable
from typing import Any

from keras_treenlp.cells.cell import CELLS
from keras_treenlp.cells.plain import INITIALIZERS
from keras_treenlp.errors import InputError
from keras_treenlp.models.named_layers import arguments_of, counts_words, make_cell
from keras_treenlp.tasks import get_task
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.tuning.space import RATE_FACTOR, Options, Space
from keras_treenlp.weight_groups import TENSOR, Group

_USUAL_RATES = {"adagrad": 0.03, "sgd": 0.01, "rmsprop": 0.001, "adam": 0.001}
# They are part of the loss, so the losses of trials that differ in them cannot be compared.
_LOSS_TERMS = ("l2", "tensor_l2", "root_weight")


def make_space(
    recipe: Recipe,
    entries: dict[str, Options],
    groups: set[Group | None],
    started: Recipe | None = None,
) -> Space:
    """What `recipe` was given is fixed, `entries` beat that, and the rest varies as usual.

    `started` is the whole recipe of a model with `head_first`, whose cell is to stay as it is.
    """
    base = recipe.to_dict() | _cell_defaults(recipe, entries) | recipe.cell_options()
    chosen = recipe.given().keys() | entries.keys()
    settled = set(chosen)
    if started is not None:
        base = {name: base[name] for name in entries if name in base} | started.to_dict()
        settled |= {"units", "word_init_scale"}
    if "learning_rate" in chosen:
        settled |= {RATE_FACTOR, "optimizer"}  # A rate suits one optimizer only.
    if "clip_value" in entries or recipe.clip_value:
        settled.add("clip_norm")
    if recipe.monitor == "loss":
        settled.update(_LOSS_TERMS)
    if counts_words(recipe):
        settled.add("units")  # It has no hidden layer.
    if "phrases" not in get_task(recipe.task).options:
        settled.add("root_weight")
    if TENSOR not in groups:
        settled |= {"tensor_rate_scale", "tensor_l2"}
    varied = {name: each for name, each in _usual_options(base).items() if name not in settled}
    varied |= {name: each for name, each in entries.items() if len(each) > 1}
    _check_combinations(recipe, varied)

    default = Recipe(task=recipe.task, model=recipe.model)
    rates = _USUAL_RATES | {default.optimizer: default.learning_rate}
    if started is not None:
        rates[default.optimizer] = started.learning_rate
    if "learning_rate" in recipe.given() and RATE_FACTOR not in entries:
        rates = dict.fromkeys(rates, recipe.learning_rate)
    elif "learning_rate" in recipe.given():
        rates[recipe.optimizer] = recipe.learning_rate
    if isinstance(factors := entries.get(RATE_FACTOR), list) and len(factors) == 1:
        rates = {optimizer: rate * factors[0] for optimizer, rate in rates.items()}
    tied = "embedding_dim" not in chosen and default.embedding_dim == default.units
    # With `units` fixed, the first trial must be what `treenlp train` would make.
    return Space(base, varied, rates, tied and "units" in varied)


def _usual_options(base: dict[str, Any]) -> dict[str, Options]:
    """Each holds the value in `base`, so that the default recipe is a point of the space."""

    def among(name: str, *choices: Any) -> Options:
        return sorted({base[name], *choices})

    def times(name: str, *factors: float) -> Options:
        return among(name, *(max(int(base[name] * factor), 1) for factor in factors))

    def around(name: str, factor: float) -> Options:
        low, high = base[name] / factor, base[name] * factor
        return {"min": low, "max": high, "log": True} if low > 0 else among(name, 1.0)

    def up_to(name: str, limit: float) -> Options:
        return {"min": 0.0, "max": max(limit, base[name]), "log": False}

    options: dict[str, Options] = {}
    if base["initializer"] in INITIALIZERS:
        options["initializer"] = list(INITIALIZERS)
    if base["init_scale"] is not None:
        options["init_scale"] = around("init_scale", 4)
    if base["forget_bias"] is not None:
        options["forget_bias"] = among("forget_bias", 0.0, 1.0, 2.0)
    return options | {
        "word_init_scale": among("word_init_scale", 0.001, 0.01, 0.05),
        "dropout": up_to("dropout", 0.5),
        "embedding_dropout": up_to("embedding_dropout", 0.5),
        "optimizer": list(_USUAL_RATES),
        RATE_FACTOR: {"min": 0.25, "max": 4.0, "log": True},
        "word_rate_scale": around("word_rate_scale", 4),
        "tensor_rate_scale": around("tensor_rate_scale", 10),
        "schedule": ["constant", "halving", "inverse_time", "plateau"],
        "clip_norm": among("clip_norm", 0.0, 5.0, 25.0),
        "units": times("units", 2 / 3, 4 / 3),
        "batch_size": times("batch_size", 2 / 3, 2, 4),
        "l2": among("l2", 0.0, 1e-5, 1e-4, 1e-3),
        "tensor_l2": among("tensor_l2", 1e-4, 1e-3, 1e-2, 1e-1),
        "root_weight": among("root_weight", 1.0, 2.0, 4.0, 8.0),
        "average_steps": among("average_steps", 0, 200, 1000),
    }


def _cell_defaults(recipe: Recipe, searched: Iterable[str]) -> dict[str, Any]:
    """The constructor's own defaults for the cell settings that a search varies."""
    defaults = arguments_of(CELLS[recipe.model]) if recipe.model in CELLS else {}
    usable: dict[str, Any] = {
        name: float(defaults[name])
        for name in ("init_scale", "forget_bias")
        if isinstance(defaults.get(name), int | float)
    }
    for name in set(searched) - {RATE_FACTOR, *recipe.to_dict()}:  # of a user's cell
        usable[name] = defaults.get(name)
    if defaults.get("initializer") in INITIALIZERS:
        return usable | {"initializer": defaults["initializer"]}
    return usable


def _check_combinations(recipe: Recipe, varied: dict[str, Options]) -> None:
    """Refuses now what would otherwise stop the search at some later trial."""
    extremes = {
        name: each if isinstance(each, list) else [each["min"], each["max"]]
        for name, each in varied.items()
        if name != RATE_FACTOR
    }
    if all(
        any(extremes.get(name, [getattr(recipe, name)])) for name in ("clip_norm", "clip_value")
    ):
        raise InputError("A search can use clip_norm or clip_value, not both.")
    for name, values in extremes.items():
        for value in values:
            if recipe.model in CELLS and Recipe(**{name: value}).cell_options():
                make_cell(recipe.replace(**{name: value}))
