"""The description of a model, read with a check on every value.

A description is a nested dict. Its leaves are JSON values, programs, weights, and vocabularies as
tuples. A Keras model or layer gives its own with `describe`, and a saved file holds the same.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from keras_treenlp.errors import InputError
from keras_treenlp.native.checking import BadProgram, check_program
from keras_treenlp.native.program import Op, Program

Description = dict[str, Any]


class BadRecord(InputError):
    """A description lacks something, or holds something else than it should."""


class Equations(NamedTuple):
    """A checked program, and an array of the right shape for each of its weights."""

    program: Program
    weights: dict[str, np.ndarray]


class Record:
    """Each method gives the value of a key, or raises `BadRecord`."""

    def __init__(self, values: Any, name: str = "description") -> None:
        if not isinstance(values, dict):
            raise BadRecord(f"its `{name}` is missing or wrong")
        self._values, self._name = values, name

    @classmethod
    def of(
        cls,
        description: Description,
        read: Callable[[Any], np.ndarray] = lambda weight: np.array(weight.numpy()),
    ) -> "Record":
        """From a description in memory. `read` gives the present value of a weight."""
        arrays: dict[int, np.ndarray] = {}

        def copied(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: copied(each) for key, each in value.items()}
            if isinstance(value, list):
                return [copied(each) for each in value]
            if not hasattr(value, "numpy"):
                return value
            if id(value) not in arrays:
                arrays[id(value)] = read(value)
            return arrays[id(value)]

        return cls(copied(description))

    def _checked(self, key: str, is_right: bool) -> Any:
        if not is_right:
            raise BadRecord(f"the `{key}` of its `{self._name}` is missing or wrong")
        return self._values[key]

    def _typed(self, key: str, *types: type) -> Any:
        return self._checked(key, type(self._values.get(key)) in types)

    def has(self, key: str) -> bool:
        return self._values.get(key) is not None

    def text(self, key: str) -> str:
        return self._typed(key, str)

    def flag(self, key: str) -> bool:
        return self._typed(key, bool)

    def is_on(self, key: str) -> bool:
        """A flag that older files lack."""
        return self.has(key) and self.flag(key)

    def integer(self, key: str, low: int, high: int) -> int:
        """From `low` to `high`, both included."""
        return self._checked(key, low <= self._typed(key, int) <= high)

    def integers(self, key: str, count: int, low: int, high: int) -> list[int]:
        values = self._typed(key, list)
        fit = all(type(each) is int and low <= each <= high for each in values)
        return self._checked(key, fit and len(values) == count)

    def reals(self, key: str, count: int) -> list[float]:
        values = self._typed(key, list)
        fit = all(type(each) is float and math.isfinite(each) for each in values)
        return self._checked(key, fit and len(values) == count)

    def strings(self, key: str) -> tuple[str, ...]:
        return tuple(self._checked(key, set(map(type, self._typed(key, list, tuple))) <= {str}))

    def array(self, key: str, shape: tuple[int | None, ...], half_ok: bool = False) -> np.ndarray:
        """Of float32, or with `half_ok` also of float16. In `shape`, None allows any size."""
        array = self._typed(key, np.ndarray)
        has_type = array.dtype == np.float32 or (half_ok and array.dtype == np.float16)
        has_shape = array.ndim == len(shape) and all(
            wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
        )
        return self._checked(key, has_type and has_shape)

    def part(self, key: str) -> "Record":
        return Record(self._values.get(key), key)

    def optional(self, key: str) -> "Record | None":
        return self.part(key) if self.has(key) else None

    def parts(self, key: str) -> list["Record"]:
        return [Record(each, key) for each in self._typed(key, list)]

    def equations(self, key: str) -> Equations:
        """From `{"program": ..., "weights": ...}`. Whoever runs them must check their ports."""
        part = self.part(key)
        program, given = _as_program(part._values.get("program")), part.part("weights")
        check_program(program)
        ops, weights = list(program.ops), {}
        for place, op in enumerate(ops):
            if op.kind == "weight":
                # Code finds all its arrays by name, so a file must not choose one.
                weights[name := f"weight {place}"] = given.array(op.attributes[0], op.shape)
                ops[place] = op._replace(attributes=(name,))
        return Equations(program._replace(ops=tuple(ops)), weights)


def describe_equations(program: Program, weights: Mapping[str, Any]) -> Description:
    """What `Record.equations` reads. Weights that the program does not use are left out."""
    return {
        "program": program,
        "weights": {name: weights[name] for name in program.named("weight")},
    }


def _as_program(value: Any) -> Program:
    """In JSON, the tuples of a program have become lists."""
    try:
        ops, outputs = value
        return Program(
            tuple(
                Op(kind, tuple(operands), rows, tuple(shape), tuple(attributes))
                for kind, operands, rows, shape, attributes in ops
            ),
            tuple((name, place) for name, place in outputs),
        )
    except (TypeError, ValueError):
        raise BadProgram("a program is not a list of operations and results") from None
