"""Copies to experiment on, so that a check leaves the user's object as it is."""

import contextlib
import copy
import random
from collections.abc import Iterator, Mapping
from typing import Any

import keras
import numpy as np

from keras_treenlp.compat.keras_internals import layers_of

_LIBRARIES = ("keras.", "keras_treenlp.")  # Keras finds their classes and functions by itself.


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[np.random.Generator]:
    """Fixes the seeds that new layers draw, and afterwards restores the user's random sequence."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield np.random.default_rng(seed)
    finally:
        random.setstate(state)


@contextlib.contextmanager
def in_float64() -> Iterator[None]:
    """Keras sums losses in its default type, and so do layers that a user's layer makes."""
    floatx, policy = keras.config.floatx(), keras.config.dtype_policy()
    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("float64")
    try:
        yield
    finally:
        keras.config.set_floatx(floatx)
        keras.config.set_dtype_policy(policy)


def clone(
    layer: keras.Layer, changes: Mapping[str, Any] | None = None, *, built: bool = True
) -> Any:
    """A layer with new weights and the default float type, which is not compiled.

    Args:
        layer: The original.
        changes: New values for config keys, at any depth.
        built: False leaves the copy unbuilt.
    """
    parts = layers_of(layer)
    objects = [*map(type, parts), *(getattr(part, "activation", None) for part in parts)]
    known = {
        keras.saving.get_registered_name(custom): custom
        for custom in objects
        if hasattr(custom, "__name__") and not custom.__module__.startswith(_LIBRARIES)
    }
    config = _edited(keras.saving.serialize_keras_object(layer), changes or {})
    config.pop("compile_config", None)
    if not built:
        config.pop("build_config", None)
    with keras.saving.custom_object_scope(known):
        # The config comes from an object in memory, not from a file, so lambdas may pass.
        return keras.saving.deserialize_keras_object(config, safe_mode=False)


def _edited(config: Any, changes: Mapping[str, Any]) -> Any:
    if isinstance(config, list | tuple):
        return type(config)(_edited(item, changes) for item in config)
    if not isinstance(config, dict):
        return config
    edited = {key: changes.get(key, _edited(value, changes)) for key, value in config.items()}
    if isinstance(dtype := edited.get("dtype"), dict) or "float" in str(dtype):
        edited["dtype"] = keras.config.floatx()
    return edited


def clone_loss(model: keras.Model) -> Any:
    """The loss that `model` was compiled with, in the default float type, or None."""
    loss = model.loss if model.compiled else None
    if isinstance(loss, keras.losses.Loss):
        loss = copy.copy(loss)
        keras.losses.Loss.__init__(loss, loss.name, loss.reduction)
    return loss


def mirror_weights(source: keras.Layer, target: keras.Layer) -> None:
    for old, new in zip(source.weights, target.weights, strict=True):
        new.assign(keras.ops.cast(old.value, new.dtype))
        new.trainable = old.trainable
