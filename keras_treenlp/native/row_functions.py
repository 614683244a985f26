"""Programs on plain rows, for generated code to call on rows of its own choice.

Each port is a table. The caller lists *picks*: a few row numbers for each application of the
program. Each port takes its row from one column of the picks.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from keras_treenlp.native import products
from keras_treenlp.native.assembler import ID, Array, Module, Register
from keras_treenlp.native.building import Builder, Value
from keras_treenlp.native.checking import BadProgram, check_ports
from keras_treenlp.native.crew import Alone
from keras_treenlp.native.frame import Frame, Slots, Task
from keras_treenlp.native.loops import Loops, Ranges, buffer_name, packed_name
from keras_treenlp.native.machine import Library, host
from keras_treenlp.native.program import NODE, Op, Program
from keras_treenlp.native.storage import Stage, plan_storage

COLUMNS = 4
"""Of the picks. A lane's array `picks` holds their number, and then these for each."""
MOST_FLOATS_PER_ROW = 2**17
_ROWS_PER_CHUNK = 16 * products.TILE_ROWS

Bindings = Mapping[str, tuple[np.ndarray, int]]
"""For each port, its table and its column of the picks."""


def hoisted(program: Program, name: str) -> tuple[Program, Program]:
    """Splits off what needs no input but `name`, which can then be done for many rows at once.

    The second program reads the results of the first, by their names.
    """
    sources: list[set[str]] = []
    for op in program.ops:
        own = {op.attributes[0]} if op.kind == "input" else set()
        sources.append(own.union(*(sources[each] for each in op.operands)))
    late = [op for op, names in zip(program.ops, sources, strict=True) if names - {name}]
    read = {each for op in late for each in op.operands} | set(dict(program.outputs).values())
    handed = {f"{NODE}/ahead{each}": each for each in sorted(read) if sources[each] == {name}}
    ops = list(program.ops)
    for port, place in handed.items():
        ops[place] = Op("input", (), NODE, ops[place].shape, (port,))
    return _giving(program.ops, handed), _giving(ops, dict(program.outputs))


def _giving(ops: Sequence[Op], places: Mapping[str, int]) -> Program:
    builder = Builder(ops)
    return builder.program({name: Value(builder, place) for name, place in places.items()})


def check_rows(program: Program) -> None:
    """For a program that `check_program` has passed."""
    if any(op.rows not in (NODE, None) or op.kind == "uniform" for op in program.ops):
        raise BadProgram("a program of the parser works on other rows than it should")
    if sum(op.size for op in program.ops if op.rows) > MOST_FLOATS_PER_ROW:
        raise BadProgram("the values of a program are too large")


class RowFunction:
    """A program with its weights and tables. Raises `BadProgram` if its ports do not fit those.

    Args:
        program: One that `check_rows` has passed.
        weights: An array of the right shape for each of its weights. They must not change.
        inputs, outputs: The caller's picks must lie within these tables.
        picks: The array of each lane.
    """

    def __init__(
        self,
        program: Program,
        weights: Mapping[str, np.ndarray],
        inputs: Bindings,
        outputs: Bindings,
        picks: Sequence[np.ndarray],
    ) -> None:
        shapes = (
            {name: (NODE, table.shape[1:]) for name, (table, _) in each.items()}
            for each in (inputs, outputs)
        )
        check_ports(program, *shapes)
        self._program, self._weights, self._picks = program, weights, picks
        self._ports = {**inputs, **outputs}

    def compile(self) -> tuple[int, int]:
        """Gives the addresses of a `Task` that applies it, and of the frame to call that with."""
        program = self._program
        columns = tuple((name, column) for name, (_, column) in self._ports.items())
        self._library, slots = _compiled(program, columns)
        self._frame = frame = Frame(slots)
        frame.put_all({name: table for name, (table, _) in self._ports.items()})
        frame.put_all(self._weights)
        for lane, picks in enumerate(self._picks):
            frame.put("picks", picks, lane)
        for place, op in enumerate(program.ops):
            if op.kind == "constant":
                frame.put(buffer_name(place), np.array(op.attributes, np.float32))
            elif op.rows is None:
                frame.make(buffer_name(place), op.size)
            else:
                for lane in range(len(self._picks)):
                    frame.make(buffer_name(place), _ROWS_PER_CHUNK * op.size, lane)
            if op.kind == "matmul":
                frame.make(packed_name(op), products.packed_size(*_matrix(program, op), host()))
        Alone().run(self._library.addresses["prepare"], frame)
        return self._library.addresses["apply"], frame.address


def _matrix(program: Program, product: Op) -> tuple[int, int]:
    return program.ops[product.operands[0]].shape[1], product.shape[1]


class _PickedRows:
    """Implements `loops.Wiring`."""

    def __init__(self, code: Task, columns: Mapping[str, int]) -> None:
        self._code, self._columns = code, columns

    def source(self, name: str, size: int, row: Register) -> Array:
        pick = self._code.own("picks", ID)[1 + row * COLUMNS + self._columns[name]]
        return self._code.array(name).at(pick * size)

    def sink(self, name: str, size: int, row: Register) -> tuple[Array, bool]:
        return self.source(name, size, row), False

    def parent(self, child: Register) -> Register:
        raise NotImplementedError("Plain rows have no parents.")

    def children(self, node: Register) -> tuple[Register, Register]:
        raise NotImplementedError("Plain rows have no children.")

    def report_bad_index(self) -> None:
        """The first entry is read instead, and no parser looks anything up."""


@lru_cache(maxsize=32)
def _compiled(program: Program, columns: tuple[tuple[str, int], ...]) -> tuple[Library, Slots]:
    module, stored = Module(), plan_storage(program)
    slots: Slots = {}

    def loops(code: Task, ranges: Ranges) -> Loops:
        return Loops(code, host(), program, stored, _PickedRows(code, dict(columns)), ranges)

    code = Task(module, "prepare", slots)
    loops(code, {}).write_stage(Stage.PREPARE)
    for op in program.ops:
        if op.kind == "matmul":
            matrix = loops(code, {}).address(op.operands[1], code.index(0))
            packed = code.array(packed_name(op))
            products.pack(code, host(), packed, matrix, *_matrix(program, op), *op.attributes)
    code = Task(module, "apply", slots)
    count = code.own("picks", ID)[0]
    for first in code.range(0, count, _ROWS_PER_CHUNK):
        rows = first, (first + _ROWS_PER_CHUNK).at_most(count)
        loops(code, {NODE: rows}).write_stage(Stage.COMPOSE)
    return Library(module, host()), slots
