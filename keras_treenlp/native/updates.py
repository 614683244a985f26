"""The optimizer's step as machine code: penalties, clipping, weight averaging and the rule.

Each is the twin of its namesake in `training`, which tests hold it to.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from keras_treenlp.native import maths
from keras_treenlp.native.assembler import DOUBLE, FLOAT, ID, Array, Module, Register, Variable
from keras_treenlp.native.crew import Alone
from keras_treenlp.native.frame import MOST_LANES, Frame, Slots, Task, allocate
from keras_treenlp.native.machine import Library, Processor, host


class Trained(NamedTuple):
    """A weight, as a matrix.

    Attributes:
        rows: None for the word vectors, of which a step changes those of its batch.
        has_l1, has_l2: Which penalties it has.
    """

    rows: int | None
    width: int
    has_l1: bool = False
    has_l2: bool = False


class Method(NamedTuple):
    """`rule` is a key of `RULES`."""

    rule: str
    averages: bool = False
    clips_values: bool = False


class _Row:
    """What a rule sees of one row of one weight."""

    def __init__(self, code: Task, prefix: str, row: Register, width: int) -> None:
        self.code, self._prefix, self._row, self._width = code, prefix, row, width

    def array(self, name: str) -> Array:
        return self.code.array(self._prefix + name).at(self._row * self._width)

    def setting(self, name: str) -> Register:
        return self.code.real(name).to(FLOAT)

    def swap_stamp(self, name: str, now: Register) -> Register:
        """Gives what has passed since the row's stamp was set, and sets it."""
        stamps = self.code.array(self._prefix + name, now.element)
        passed = now - stamps[self._row]
        stamps[self._row] = now
        return passed.to(FLOAT)

    def running_mean(self, name: str, decay: str, steps: Register) -> "_Change":
        kept, share = maths.exp(steps * self.setting(f"log {decay}")), self.setting(f"1 - {decay}")
        means = self.array(name)

        def blend(start: Register, new: Register) -> Register:
            means[start] = blended = kept * means.load(start, new.lanes) + share * new
            return blended

        return blend


_Change = Callable[[Register, Register], Register]
"""From a place in the row and the gradient there, to the step for a rate of 1."""


def _adagrad(row: _Row) -> _Change:
    sums = row.array("sums")

    def change(start: Register, gradient: Register) -> Register:
        sums[start] = total = sums.load(start, gradient.lanes) + gradient * gradient
        return gradient / total.intrinsic("sqrt")

    return change


def _rmsprop(row: _Row) -> _Change:
    steps = row.swap_stamp("row_steps", row.code.integer("step"))
    square, epsilon = row.running_mean("squares", "rho", steps), row.setting("epsilon")
    return lambda start, g: g / (square(start, g * g) + epsilon).intrinsic("sqrt")


def _adam(row: _Row) -> _Change:
    steps, epsilon = row.swap_stamp("row_steps", row.code.integer("step")), row.setting("epsilon")
    mean = row.running_mean("means", "beta_1", steps)
    square = row.running_mean("squares", "beta_2", steps)
    return lambda start, g: mean(start, g) / (square(start, g * g).intrinsic("sqrt") + epsilon)


RULES: dict[str, Callable[[_Row], _Change]] = {
    "sgd": lambda row: lambda start, gradient: gradient,
    "adagrad": _adagrad,
    "rmsprop": _rmsprop,
    "adam": _adam,
}
# The columns of the table `settings`, which has a line per weight.
RATE_SCALE, L1, L2, CLIP_SCALE = range(4)


def update_module(weights: Sequence[Trained], method: Method, lanes: int, slots: Slots) -> Module:
    """`measure` sums the squares of each gradient, and `update` takes the step."""
    module = Module()
    for name in ("measure", "update"):
        code = Task(module, name, slots)
        for number, weight in enumerate(weights):
            total = _write_weight(code, number, weight, method if name == "update" else None, lanes)
            code.array("totals", DOUBLE)[code.part * len(weights) + number] = total
    return module


def _write_weight(
    code: Task, number: int, weight: Trained, method: Method | None, width: int
) -> Register:
    """Gives the penalty. Without a `method`, it changes nothing and gives the squared norm."""
    prefix, settings = f"{number} ", code.array("settings").at(4 * number)
    total = Variable(code.constant(0, DOUBLE))
    for place in code.range(*code.share(weight.rows or code.integer("word_count"))):
        index = place if weight.rows else code.array("word_ids", ID)[place]
        with code.when(index < (weight.rows or code.integer("trained_words"))):
            row, row_total = (
                _Row(code, prefix, index, weight.width),
                Variable(code.constant(0, FLOAT, width)),
            )
            values = row.array("values")
            gradients = code.array(prefix + "gradient").at(place * weight.width)
            l1, l2 = settings[L1], settings[L2]
            step = _stepper(row, method, settings) if method else None
            for start, lanes in code.spans(weight.width, width):
                value, gradient = values.load(start, lanes), gradients.load(start, lanes)
                penalty = code.constant(0, FLOAT, lanes)
                if weight.has_l1:
                    gradient += (value > 0).select(l1, (value < 0).select(0 - l1, 0.0))
                    penalty += l1 * value.intrinsic("fabs")
                if weight.has_l2:
                    gradient += 2 * l2 * value
                    penalty += l2 * value * value
                row_total.value += (penalty if step else gradient * gradient).resized(width)
                if step:
                    values[start] = value - step(start, value, gradient)
            if not step or weight.has_l1 or weight.has_l2:
                total.value += row_total.value.across("fadd").to(DOUBLE)
    return total.value


def _stepper(row: _Row, method: Method, settings: Array) -> Callable[..., Register]:
    rate, scale = row.setting("rate") * settings[RATE_SCALE], settings[CLIP_SCALE]
    change, limit = RULES[method.rule](row), row.setting("clip_value")
    if method.averages:
        kept = maths.exp(row.swap_stamp("row_clocks", row.code.real("clock")))
        averages = row.array("averages")

    def step(start: Register, value: Register, gradient: Register) -> Register:
        if method.averages:
            averages[start] = value + kept * (averages.load(start, value.lanes) - value)
        gradient = (
            gradient.at_least(0 - limit).at_most(limit) if method.clips_values else gradient * scale
        )
        return rate * change(start, gradient)

    return step


@lru_cache(maxsize=16)
def _compiled(
    weights: tuple[Trained, ...], method: Method, processor: Processor
) -> tuple[Library, Slots]:
    slots: Slots = {}
    return Library(update_module(weights, method, processor.lanes, slots), processor), slots


class Updater:
    """Changes weights and the optimizer's state where they lie.

    Attributes:
        settings: For each weight its `RATE_SCALE`, `L1`, `L2` and `CLIP_SCALE`.
    """

    def __init__(
        self, weights: Sequence[Trained], method: Method, processor: Processor | None = None
    ) -> None:
        self._weights = tuple(weights)
        self._library, slots = _compiled(self._weights, method, processor or host())
        self._frame = Frame(slots)
        self._has_penalties = any(weight.has_l1 or weight.has_l2 for weight in weights)
        self._word_memory: object = self
        self.settings = allocate(4 * len(weights)).reshape(-1, 4)
        self.settings[:, [RATE_SCALE, CLIP_SCALE]] = 1
        self._totals = allocate(MOST_LANES * len(weights), np.float64).reshape(MOST_LANES, -1)
        self._frame.put_all({"settings": self.settings, "totals": self._totals})

    def use(self, number: int, arrays: Mapping[str, np.ndarray]) -> None:
        """Takes a weight's `values`, its `gradient`, and what the method keeps for it."""
        weight = self._weights[number]
        rows = weight.rows or len(arrays["values"])
        for name, array in arrays.items():
            if array.size != rows * (1 if name.startswith("row_") else weight.width):
                raise ValueError(f"`{name}` does not have the shape of its weight.")
            self._frame.put(f"{number} {name}", array)
        if weight.rows is None:
            self._frame.set_integers(trained_words=rows)
            self._word_gradient = f"{number} gradient"

    def use_words(self, ids: np.ndarray, gradients: np.ndarray) -> None:
        """Takes what `Walker.word_gradients` gives."""
        if gradients.base is not self._word_memory:  # Mostly, only their number has changed.
            self._frame.put("word_ids", ids)
            self._frame.put(self._word_gradient, gradients)
            self._word_memory = gradients.base
        self._frame.set_integers(word_count=len(ids))

    def set_rule(self, clip_value: float = 0.0, epsilon: float = 0.0, **decays: float) -> None:
        numbers = {"clip_value": clip_value, "epsilon": epsilon}
        for name, decay in decays.items():
            numbers[f"log {name}"] = math.log(decay) if decay else -math.inf
            numbers[f"1 - {name}"] = 1 - decay
        self._frame.set_reals(**numbers)

    def squared_norms(self, workers: Alone, parts: int) -> np.ndarray:
        """Of each gradient, with its penalty's."""
        workers.run(self._library.addresses["measure"], self._frame, parts)
        return self._totals[:parts].sum(axis=0)

    def update(self, workers: Alone, parts: int, rate: float, step: int, clock: float) -> float:
        """Takes step number `step`, from 1. Gives the penalty on the weights as they were."""
        frame = self._frame
        frame.set_reals(rate=rate, clock=clock)
        frame.set_integers(step=step)
        workers.run(self._library.addresses["update"], frame, parts)
        return float(self._totals[:parts].sum()) if self._has_penalties else 0.0
