"""Which settings a search varies, and how a point of the search becomes a recipe."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike, read_toml
from keras_treenlp.training.recipe import Recipe

RATE_FACTOR = "rate_factor"
"""Multiplies the optimizer's usual rate, so that one range suits every optimizer."""

Options = list[Any] | dict[str, Any]
"""Choices, or a range with the keys min, max and log."""

SpaceLike = Mapping[str, Any] | PathLike | None
_NEVER_VARIED = ("task", "model", "binary", "monitor")


@dataclass(frozen=True)
class Space:
    """A search space, in values that JSON can hold.

    Attributes:
        base: Every setting, as it is where the search does not vary it.
        varied: The options of each setting that it varies.
        rates: The rate of each optimizer at a `rate_factor` of 1.
        words_follow_units: `embedding_dim` is always `units`.
    """

    base: dict[str, Any]
    varied: dict[str, Options]
    rates: dict[str, float]
    words_follow_units: bool

    def declare(self, hp: Any) -> None:
        """Adds to keras-tuner's `hp` what it lacks. Each default is the nearest to `base`."""
        for name, options in self.varied.items():
            if name == RATE_FACTOR and "learning_rate" in hp:
                continue
            usual = 1.0 if name == RATE_FACTOR else self.base[name]
            if isinstance(options, dict):
                low, high = options["min"], options["max"]
                (hp.Int if isinstance(low, int) else hp.Float)(
                    name,
                    low,
                    high,
                    sampling="log" if options["log"] else "linear",
                    default=low if usual is None else min(max(usual, low), high),
                )
            elif isinstance(options[0], bool):
                hp.Boolean(name, default=bool(usual))
            else:
                hp.Choice(name, options, default=_nearest(options, usual))

    def recipe(self, values: Mapping[str, Any]) -> Recipe:
        """The recipe for the values of a trial's hyperparameters."""
        # Every setting is spelt out, or a drawn `dropout` of 0 would turn the other kinds off.
        settings = {name: values.get(name, usual) for name, usual in self.base.items()}
        if "learning_rate" not in values:
            rate = self.rates[settings["optimizer"]] * values.get(RATE_FACTOR, 1.0)
            settings["learning_rate"] = float(f"{rate:.15g}")
        if self.words_follow_units and "embedding_dim" not in values:
            settings["embedding_dim"] = settings["units"]
        settings["epochs"] = values.get("tuner/epochs", settings["epochs"])
        return Recipe(**settings)


def _nearest(choices: list[Any], usual: Any) -> Any:
    if usual is None or isinstance(usual, str):
        return usual if usual in choices else choices[0]
    return min(choices, key=lambda choice: abs(choice - usual))


def read_space(space: SpaceLike) -> dict[str, Options]:
    """Checks a user's dict or TOML file. A fixed value comes back as a single choice."""
    if space is None or isinstance(space, Mapping):
        entries = {name: _options(name, entry) for name, entry in (space or {}).items()}
        if {RATE_FACTOR, "learning_rate"} <= entries.keys():
            raise InputError(f"Give learning_rate or {RATE_FACTOR}, not both.")
        return entries
    good_lines = (
        'units = 30, optimizer = ["adam", "sgd"] or l2 = { min = 1e-6, max = 1e-3, log = true }'
    )
    return read_toml(space, read_space, "space", good_lines)


def _options(name: str, entry: Any) -> Options:
    options: Options
    if isinstance(entry, Mapping):
        options = _range(name, entry)
    else:
        values = entry if isinstance(entry, list | tuple) else [entry]
        options = list(dict.fromkeys(_checked(name, value) for value in values))
        if not options or None in options:
            raise InputError(f"`{name}` needs one or more values. Received: {name}={entry!r}")
    if name in _NEVER_VARIED and len(options) > 1:
        raise InputError(f"A search cannot vary `{name}`. Run one search for each value.")
    return options


def _range(name: str, entry: Mapping[str, Any]) -> Options:
    received = f"Received: {name}={dict(entry)!r}"
    log = entry.get("log", False)
    if entry.keys() - {"log"} != {"min", "max"} or not isinstance(log, bool):
        raise InputError(
            f"A range has min, max and optionally log = true, and nothing else. {received}"
        )
    low, high = _checked(name, entry["min"]), _checked(name, entry["max"])
    if {type(low), type(high)} - {int, float}:
        raise InputError(f"`{name}` is not a number, so give a list of choices. {received}")
    if low > high:
        raise InputError(f"A range's min cannot be above its max. {received}")
    if log and low <= 0:
        raise InputError(f"With log = true, min must be above 0. A list can hold 0. {received}")
    return [low] if low == high else {"min": low, "max": high, "log": log}


def _checked(name: str, value: Any) -> Any:
    if name != RATE_FACTOR:
        return getattr(Recipe(**{name: value}), name)
    if type(value) not in (int, float) or not 0 < value < math.inf:
        raise InputError(f"`{name}` must be a number above 0. Received: {name}={value!r}")
    return float(value)
