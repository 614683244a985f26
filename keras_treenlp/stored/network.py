"""Runs checked equations on forests, with weights that never change."""

import threading
from collections.abc import Mapping

import numpy as np

from keras_treenlp.native import ports
from keras_treenlp.native.checking import BadProgram, check_walk
from keras_treenlp.native.forest import Forest
from keras_treenlp.native.machine import host
from keras_treenlp.native.planning import planner
from keras_treenlp.native.products import compile_panel_kernel
from keras_treenlp.native.program import Shape
from keras_treenlp.native.walker import Walker, Words
from keras_treenlp.stored.record import Equations

_NO_WORDS = Words(np.zeros((1, 1), np.float32))
_STARTING = threading.Lock()  # Threads that start together then compile a program only once.


def compile_shared_code() -> None:
    """Compiles now what nearly every network will need, whatever its program."""
    planner()
    Forest([0, 1], [-1], [-1], is_binary=True)
    compile_panel_kernel(host())


class Network:
    """For any number of threads. It is checked at once, and compiled when it first runs.

    Args:
        equations: They give `ports.OUTPUT`.
        is_binary: Whether their cell takes two children.
        words: The word vectors, if they read any.
        columns: For each column of the forest that they read, the shape of a row.

    Attributes:
        shape: Of the output for one node.
    """

    def __init__(
        self,
        equations: Equations,
        is_binary: bool = False,
        words: Words = _NO_WORDS,
        columns: Mapping[str, Shape] | None = None,
    ) -> None:
        check_walk(equations.program, is_binary, words.trained.shape[1], columns)
        self._equations, self.is_binary, self._words = equations, is_binary, words
        output = equations.program.results()[ports.OUTPUT]
        if output.shape[:1] != (1,):
            raise BadProgram("a program does not give one row for each node")
        self.shape = output.shape[1:]
        self._idle: list[Walker] = []

    def run(self, forest: Forest) -> np.ndarray:
        """Gives `(nodes, *shape)`, with zeros for the nodes that the forest does not score."""
        try:
            walker = self._idle.pop()
        except IndexError:
            with _STARTING:
                walker = Walker(self._equations.program, self.is_binary)
            walker.use_weights(self._equations.weights, self._words)
        output = walker.use_forest(forest)
        walker.run(np.arange(len(forest)))
        self._idle.append(walker)
        return output.reshape(-1, *self.shape)

    def on_rows(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        """For equations that read only `columns`, which have equally many rows."""
        count = len(next(iter(columns.values())))
        nothing = np.full(count, -1)
        return self.run(
            Forest(np.arange(count + 1), nothing, nothing, self.is_binary, columns=columns)
        )
