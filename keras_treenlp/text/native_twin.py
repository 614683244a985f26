"""Keeps a native parser in step with the weights of a Keras one."""

import threading
from functools import cached_property

import numpy as np
import tensorflow as tf

from keras_treenlp.compat.variable_memory import read_in_place
from keras_treenlp.engine.choice import check_native_is_wanted
from keras_treenlp.engine_names import AUTO
from keras_treenlp.native.building import Unsupported
from keras_treenlp.native.checking import BadProgram
from keras_treenlp.stored.record import BadRecord, Description, Record
from keras_treenlp.text.flat_parser import FlatParser
from keras_treenlp.text.parser import Parser
from keras_treenlp.text.stored_parsers import read_parser


class NativeTwin:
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
