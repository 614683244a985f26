"""Makes a recipe from `--recipe`, `--set` and the options that stand for settings."""

import tomllib
from collections.abc import Iterable
from typing import Any

from keras_treenlp.errors import InputError
from keras_treenlp.experiments.arguments import seeded
from keras_treenlp.training.recipe import Recipe


def recipe_from_options(
    file: str | None, assignments: Iterable[str] | None = None, **options: Any
) -> Recipe:
    """The `typed_settings` beat the file. There is always a seed."""
    return seeded(Recipe.resolve(file, **typed_settings(assignments, **options)))


def typed_settings(assignments: Iterable[str] | None, **options: Any) -> dict[str, Any]:
    """The options that are not None, and each `--set`."""
    settings = {key: value for key, value in options.items() if value is not None}
    for key, value in map(_read_assignment, assignments or ()):
        if settings.setdefault(key, value) != value:
            raise InputError(f"`{key}` is given twice, as {settings[key]} and {value}. Keep one.")
    return settings


def read_class_names(option: str | None) -> list[str] | dict[str, str] | None:
    if option is None:
        return None
    names = [name.strip() for name in option.split(",")]
    if not all("=" in name for name in names):
        return names
    return {label.strip(): name.strip() for label, _, name in (n.partition("=") for n in names)}


def _read_assignment(assignment: str) -> tuple[str, Any]:
    key, _, text = map(str.strip, assignment.partition("="))
    if not key or not text:
        raise InputError(f"--set takes KEY=VALUE, such as l2=1e-4. Received: {assignment!r}")
    key = key.replace("-", "_")
    try:
        return key, tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        pass
    # A shell takes the quotes off text, and people type True and .5 though TOML does not.
    if text.lower() in ("true", "false"):
        return key, text.lower() == "true"
    try:
        return key, float(text)
    except ValueError:
        return key, text
