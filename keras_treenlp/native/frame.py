"""How Python hands arrays and numbers to generated code: by name, through one table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from keras_treenlp.native.assembler import (
    DOUBLE,
    FLOAT,
    ID,
    INDEX,
    POINTER,
    Array,
    Function,
    Integer,
    Module,
    Register,
)

MOST_LANES = 64
"""A batch is dealt into lanes, which threads can run side by side."""
_CACHE_LINE = 64
_DTYPES = {FLOAT: "float32", DOUBLE: "float64", ID: "int32", INDEX: "int64", "half": "float16"}

Slots = dict[str, tuple[int, str | None]]
"""For each name, its line of the table, and for an array the type of its numbers."""


def allocate(count: int, dtype: Any = np.float32) -> np.ndarray:
    """Zeros that begin on a cache line. Pages that are never used take no memory."""
    size = count * np.dtype(dtype).itemsize
    room = np.zeros(size + 2 * _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start + size].view(dtype)


class Task(Function):
    """A function that does one of several parts of a job, and finds its data in a `Frame`.

    Attributes:
        part, parts: Which part this is, and how many there are.
        further: Any further arguments, of a task that another calls.
    """

    def __init__(self, module: Module, name: str, slots: Slots, further: int = 0) -> None:
        super().__init__(module, name, [POINTER, INDEX, INDEX] + [INDEX] * further)
        self.table, self.part, self.parts, *self.further = self.arguments
        self._slots = slots

    def _slot(self, name: str, lane: Integer, element: str, holds: str | None) -> Register:
        line, _ = self._slots.setdefault(name, (len(self._slots), holds))
        return Array(self.table, element).load(lane + line * MOST_LANES)

    def array(self, name: str, element: str = FLOAT, lane: Integer = 0) -> Array:
        """An array that all lanes share, or that of `lane`."""
        return Array(self._slot(name, lane, POINTER, _DTYPES[element]), element)

    def own(self, name: str, element: str = FLOAT) -> Array:
        """The array of this part's lane."""
        return self.array(name, element, self.part)

    def integer(self, name: str) -> Register:
        return self._slot(name, 0, INDEX, None)

    def real(self, name: str) -> Register:
        return self._slot(name, 0, DOUBLE, None)

    def share(self, count: Integer) -> tuple[Register, Register]:
        """This part's start and stop among `count` items."""
        return self.part * count // self.parts, (self.part + 1) * count // self.parts


class Frame:
    """The table. It keeps its arrays alive, and passes over names that the code does not read."""

    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        table = allocate(len(slots) * MOST_LANES, np.int64)
        self.address = table.ctypes.data
        # Plain memory views take a number several times sooner than NumPy does.
        self._integers, self._reals = table.data, table.data.cast("B").cast("d")
        self.arrays: dict[tuple[str, int], np.ndarray] = {}

    def put(self, name: str, array: np.ndarray, lane: int = 0) -> None:
        self.arrays[name, lane] = array
        if name in self._slots:
            line, dtype = self._slots[name]
            if array.dtype != dtype or not array.flags.c_contiguous:
                raise TypeError(f"`{name}` must be a dense {dtype} array. Received: {array.dtype}")
            self._integers[line * MOST_LANES + lane] = array.ctypes.data

    def put_all(self, arrays: Mapping[str, np.ndarray]) -> None:
        for name, array in arrays.items():
            self.put(name, array)

    def put_parts(self, name: str, block: np.ndarray, starts: Mapping[str, int]) -> None:
        """Puts arrays of ids that lie in one `block`, far sooner than one by one."""
        if block.dtype != np.int32 or not block.flags.c_contiguous:
            raise TypeError(f"`{name}` must be a dense int32 array. Received: {block.dtype}")
        self.arrays[name, 0], address = block, block.ctypes.data
        for part, start in starts.items():
            if part in self._slots:
                self._integers[self._slots[part][0] * MOST_LANES] = address + 4 * start

    def make(self, name: str, count: int, lane: int = 0) -> None:
        """Puts new zeros there, if the code reads them."""
        if name in self._slots:
            self.put(name, allocate(count, self._slots[name][1]), lane)

    def set_integers(self, **numbers: int) -> None:
        for name, number in numbers.items():
            if name in self._slots:
                self._integers[self._slots[name][0] * MOST_LANES] = int(number)

    def set_reals(self, **numbers: float) -> None:
        for name, number in numbers.items():
            if name in self._slots:
                self._reals[self._slots[name][0] * MOST_LANES] = number
