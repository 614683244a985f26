"""What the parsers with weights share: a twin in native code, which keeps in step with them."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.compat.variable_memory import read_in_place
from keras_treenlp.engine.choice import check_native_is_wanted
from keras_treenlp.engine.programs import row_program
from keras_treenlp.engine_names import AUTO
from keras_treenlp.native.building import Unsupported
from keras_treenlp.native.checking import BadProgram, check_program, unsupported_past_limits
from keras_treenlp.native.row_functions import check_rows
from keras_treenlp.stored.record import BadRecord, Description, Record, describe_equations
from keras_treenlp.text.flat_parser import FlatParser
from keras_treenlp.text.parser import Parser
from keras_treenlp.text.stored_parsers import read_parser


class LearntParser(Parser):
    """Its `describe` gives the equations for the twin."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._native_twin = _NativeTwin(self)

    def flat(self) -> FlatParser:
        return self._native_twin.current() or super().flat()

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config))


def describe_function(
    function: Callable[..., Any],
    widths: Mapping[str, int],
    outputs: Sequence[str],
    weights: Mapping[str, keras.Variable],
) -> Description:
    """The arguments are those of `row_program`."""
    program = row_program(function, widths, outputs, weights)
    with unsupported_past_limits():
        check_program(program)
        check_rows(program)
    return describe_equations(program, weights)


class _NativeTwin:
    """Holds views of the weights. A variable that is viewed moves when it changes."""

    def __init__(self, parser: Parser) -> None:
        self._parser, self._lock = parser, threading.Lock()
        self._twin: FlatParser | None = None
        self._views: list[np.ndarray] = []

    @cached_property
    def _description(self) -> Description:
        return self._parser.describe()

    def current(self) -> FlatParser | None:
        """None if the native engine does not apply."""
        weights = self._parser.weights
        if any(isinstance(weight.value, tf.distribute.DistributedValues) for weight in weights):
            return None
        try:
            check_native_is_wanted(AUTO, False, tf.distribute.get_strategy())
            with self._lock:
                description, views = self._description, [*map(read_in_place, weights)]
                if _addresses(views) != _addresses(self._views):
                    self._twin = read_parser(Record.of(description, read_in_place))
                    self._views = views
                return self._twin
        except (Unsupported, BadProgram, BadRecord):  # The last two, if it is too large.
            return None


def _addresses(arrays: list[np.ndarray]) -> list[int]:
    return [array.ctypes.data for array in arrays if array.size]
