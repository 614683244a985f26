"""Turns a recipe into an optimizer and callbacks."""

from collections.abc import Sequence
from typing import Any

import keras
from keras.callbacks import Callback

from keras_treenlp.training.callbacks import ResetAdagrad
from keras_treenlp.training.optimizers import SGD, Adagrad, Adam, RMSprop, RowOptimizer, unwrapped
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.training.schedules import InverseTimeDecay
from keras_treenlp.weight_groups import TENSOR, WORDS, group_of

_OPTIMIZERS = {"sgd": SGD, "adagrad": Adagrad, "rmsprop": RMSprop, "adam": Adam}
# Marks the optimizer that a recipe made, also through saving and loading.
_OWN_NAME = "recipe_optimizer"
_ERRORS = ("loss", "error", "mse", "mae", "perplexity")


def monitor_mode(metric: str) -> str:
    """Keras's `mode` for a metric's name."""
    return "min" if metric.endswith(_ERRORS) else "max"


def make_optimizer(recipe: Recipe, weights: Sequence[keras.Variable]) -> RowOptimizer:
    rate: Any = recipe.learning_rate
    if recipe.schedule == "inverse_time":
        rate = InverseTimeDecay(rate, recipe.decay_start)
    of_group = {TENSOR: recipe.tensor_rate_scale, WORDS: recipe.word_rate_scale}
    scales = {group: of_group[group] for weight in weights if (group := group_of(weight))}
    options: dict[str, Any] = {
        "name": _OWN_NAME,
        "rate_scales": scales,
        "global_clipnorm": recipe.clip_norm or None,
        "clipvalue": recipe.clip_value or None,
    }
    if recipe.optimizer == "adagrad":
        options["initial_accumulator_value"] = recipe.initial_accumulator
    return _OPTIMIZERS[recipe.optimizer](rate, **options)


def make_callbacks(
    recipe: Recipe, optimizer: keras.optimizers.Optimizer, has_dev: bool
) -> list[Callback]:
    """Without dev data, a plateau is that of the training loss and nothing stops early."""
    callbacks = []
    monitor = f"val_{recipe.monitor}" if has_dev else "loss"
    watch = {"monitor": monitor, "mode": monitor_mode(monitor)}
    optimizer = unwrapped(optimizer)
    # An optimizer of the user's own is left as it is.
    if optimizer.name == _OWN_NAME:
        if recipe.reset_adagrad and isinstance(optimizer, Adagrad):
            callbacks.append(ResetAdagrad())
        if recipe.schedule == "halving":
            callbacks.append(keras.callbacks.LearningRateScheduler(_halved))
        elif recipe.schedule == "plateau":
            callbacks.append(keras.callbacks.ReduceLROnPlateau(factor=0.5, patience=1, **watch))
    if recipe.patience and has_dev:
        callbacks.append(
            keras.callbacks.EarlyStopping(
                patience=recipe.patience, restore_best_weights=True, **watch
            )
        )
    return callbacks


def unless_replaced(own: Sequence[Callback], given: Sequence[Callback]) -> list[Callback]:
    """A user's callback replaces the recipe's of the same class."""
    return [callback for callback in own if type(callback) not in map(type, given)]


def _halved(epoch: int, rate: float) -> float:
    return rate / 2 if epoch else rate
