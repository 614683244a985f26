"""What a setting is, and how a task or a user's cell adds its own to those of `Recipe`."""

import inspect
import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from keras_treenlp.errors import InputError

Value = bool | int | float | str | None
_KINDS: dict[type, tuple[type, str]] = {
    bool: (bool, "true or false"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    str: (str, "text in quotes"),
}


class Rule(NamedTuple):
    """A test of a value, and the words that complete "`name` must be ..." where it fails."""

    holds: Callable[[Any], bool]
    expected: str


POSITIVE = Rule(lambda value: value > 0, "above 0")
NOT_NEGATIVE = Rule(lambda value: value >= 0, "0 or more")
SHARE = Rule(lambda value: 0 <= value < 1, "from 0 to below 1")


def one_of(*choices: str) -> Rule:
    return Rule(lambda value: value in choices, "one of " + ", ".join(choices))


@dataclass(frozen=True)
class Setting:
    """One line of a recipe, as in `Setting(1.0, "The least gap between scores.", POSITIVE)`.

    Args:
        default: Its value where none is given. If that is None, None may be given too.
        meaning: The comment beside it in a saved recipe.
        rule: What a value must meet besides its type.
        kind: bool, int, float or str. The default's type, or any of them if there is neither.
    """

    default: Value
    meaning: str
    rule: Rule | None = None
    kind: type | None = None

    def checked(self, name: str, value: Any) -> Value:
        """Gives `value` as a plain Python value of the setting's type, or refuses it."""
        if value is None and self.default is None:
            return None
        kind = self.kind or _kind_of(value if self.default is None else self.default)
        accepted, expected = _KINDS[kind]
        valid = isinstance(value, accepted) and isinstance(value, bool) == (kind is bool)
        valid = valid and (kind is not float or math.isfinite(value))
        if valid and self.rule:
            valid, expected = self.rule.holds(value), self.rule.expected
        if not valid:
            raise InputError(f"`{name}` must be {expected}. Received: {name}={value!r}")
        return kind(value)


def _kind_of(value: Any) -> type:
    return next((kind for kind, (base, _) in _KINDS.items() if isinstance(value, base)), str)


@dataclass(frozen=True)
class TaskSettings:
    settings: Mapping[str, Setting] = field(default_factory=dict)
    defaults: Mapping[str, Value] = field(default_factory=dict)


# Ours have their settings as fields of `Recipe`, and their defaults in training/recipes/.
TASK_SETTINGS = dict.fromkeys(
    ("classify", "score", "multilabel", "pair", "tag", "parse", "pretrain", "multitask"),
    TaskSettings(),
)
CELL_SETTINGS: dict[str, dict[str, Setting]] = {}


def declare_task(
    name: str,
    settings: Mapping[str, Setting] | None = None,
    defaults: Mapping[str, Value] | None = None,
) -> None:
    """Lets recipes name a task.

    Args:
        name: The value of `task`.
        settings: Those that the task or its head adds. A recipe has them as attributes.
        defaults: The task's default recipe, which beats the cell's.

    Example:
        declare_task("rank", {"margin": Setting(1.0, "The least gap.")}, {"monitor": "loss"})
        assert Recipe(task="rank").margin == 1.0
    """
    TASK_SETTINGS[name] = TaskSettings(dict(settings or {}), dict(defaults or {}))


def declare_cell(name: str, constructors: Iterable[Callable[..., None]]) -> None:
    """Makes settings of the arguments that a line of TOML can hold. Later constructors win."""
    CELL_SETTINGS[name] = {}
    for constructor in constructors:
        _self, *arguments = inspect.signature(constructor).parameters.values()
        for argument in arguments:
            is_named = argument.kind in (argument.POSITIONAL_OR_KEYWORD, argument.KEYWORD_ONLY)
            default = None if argument.default is argument.empty else argument.default
            if is_named and isinstance(default, Value):
                kind = kind_from(argument.annotation) or (
                    None if default is None else type(default)
                )
                # None leaves the choice to the constructor.
                setting = Setting(None, f"An argument of the cell {name}.", kind=kind)
                CELL_SETTINGS[name][argument.name] = setting


def kind_from(annotation: Any) -> type | None:
    """The type in `float` or `float | None`, also where the annotation is a string."""
    for kind in _KINDS:
        if annotation in (kind, kind | None, kind.__name__, f"{kind.__name__} | None"):
            return kind
    return None
