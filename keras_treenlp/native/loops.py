"""Writes the loops that compute one stage of a program on some rows."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from keras_treenlp.native import maths, products
from keras_treenlp.native.assembler import FLOAT, ID, INDEX, Array, Register, Variable
from keras_treenlp.native.frame import Task
from keras_treenlp.native.machine import Processor
from keras_treenlp.native.program import ROW_SUMS, Op, Program, Shape, strides_of
from keras_treenlp.native.storage import HAVE_ADDRESSES, Stage, Stored, stage_of_output

Ranges = Mapping[str, tuple[Register, Register]]
"""The start and stop of each kind of row."""
_Combine = Callable[[Register, Register], Register]


class Wiring(Protocol):
    """Says where a program's ports lie in memory, and which rows are whose children."""

    def source(self, name: str, size: int, row: Register) -> Array: ...

    def sink(self, name: str, size: int, row: Register) -> tuple[Array, bool]:
        """Also gives whether to add to what is there."""

    def parent(self, child: Register) -> Register: ...

    def children(self, node: Register) -> tuple[Register, Register]: ...

    def report_bad_index(self) -> None: ...


class _Spot(NamedTuple):
    """A place in a row, and `lanes` numbers from there along `axis`. With None, all are one."""

    indices: tuple[Register, ...]
    axis: int | None
    lanes: int


def _add(a: Register, b: Register) -> Register:
    return a + b


def _larger(a: Register, b: Register) -> Register:
    return ((a < b) | b.differs(b)).select(b, a)


# How two numbers combine, the number that changes nothing, and LLVM's name for it across lanes.
_REDUCTIONS = {"sum": (_add, 0.0, "fadd"), "max": (_larger, -math.inf, "fmaximum")}


def buffer_name(place: int) -> str:
    return f"value {place}"


def packed_name(op: Op) -> str:
    return f"packed {op.operands[1]} {op.attributes[0]}"


def holder(program: Program, place: int) -> int:
    """The value in whose memory this one lies."""
    op = program.ops[place]
    return op.operands[0] if op.kind == "reshape" else place


class Loops:
    """Writes into `code`, for the rows in `ranges`."""

    def __init__(
        self,
        code: Task,
        processor: Processor,
        program: Program,
        stored: Mapping[int, Stored],
        wiring: Wiring,
        ranges: Ranges,
    ) -> None:
        self.code, self.processor, self.wiring, self.ranges = code, processor, wiring, ranges
        self.program, self.ops, self.stored = program, program.ops, stored
        self._width = 2 * processor.lanes
        self._found: dict[int, Array] = {}
        self._keys: dict[int, Register] = {}

    def write_stage(self, stage: Stage) -> None:
        for place, storage in self.stored.items():
            rows = self._looped(place).rows
            if storage.stage == stage and (rows is None or rows in self.ranges):
                self._compute(place)
        for name, place in self.program.outputs:
            op = self.ops[place]
            if op.rows in self.ranges and stage_of_output(name, op) == stage:
                for row in self._rows(op):
                    target, adds = self.wiring.sink(name, op.size, row)
                    self._copy(place, row, target, combine=_add if adds else None)

    def _looped(self, place: int) -> Op:
        """The value whose rows are gone through to compute this one."""
        op = self.ops[place]
        return self.ops[op.operands[0]] if op.kind in ROW_SUMS else op

    def _rows(self, op: Op) -> Iterator[Register]:
        return self.code.range(*self.ranges[op.rows]) if op.rows else self.code.range(0, 1)

    def _compute(self, place: int) -> None:
        op = self.ops[place]
        if op.kind in ("matmul", "outer"):
            self._product(place)
            return
        for row in self._rows(self._looped(place)):
            target = (
                self.code.own(buffer_name(place))
                if op.kind in ROW_SUMS
                else self.address(place, row)
            )
            if op.kind in _REDUCTIONS:
                self._reduce(op, row, target)
            elif op.kind.startswith("children_"):
                self._over_children(op, row, target)
            elif op.kind == "concat":
                self._concat(op, row, target)
            elif op.kind in ROW_SUMS:
                if op.kind == "scatter":
                    target = self._entry(target, op.shape, op.operands[1], row)
                self._copy(op.operands[0], row, target, combine=_add)
            else:
                self._copy(place, row, target, afresh=True)

    def _product(self, place: int) -> None:
        op, code = self.ops[place], self.code
        left, right = op.operands
        start, stop = self.ranges[self.ops[left].rows or ""]
        per_row, depth = self.ops[left].shape
        sizes = (stop - start) * per_row, depth, op.shape[1]
        if op.kind == "matmul":
            arrays = (
                self.address(place, start),
                self.address(left, start),
                code.array(packed_name(op)),
            )
            products.multiply(code, self.processor, *arrays, *sizes)
        else:
            arrays = (
                code.own(buffer_name(place)),
                self.address(left, start),
                self.address(right, start),
            )
            products.add_outer(code, self.processor, *arrays, *sizes)

    def _concat(self, op: Op, row: Register, target: Array) -> None:
        (axis,), start, strides = op.attributes, 0, strides_of(op.shape)
        for part in op.operands:
            self._copy(part, row, target.at(start * strides[axis]), strides)
            start += self.ops[part].shape[axis]

    def _over_children(self, op: Op, row: Register, target: Array) -> None:
        first, stop = self.wiring.children(row)
        self._copy(op.operands[0], first, target)
        combine = _REDUCTIONS[op.kind.removeprefix("children_")][0]
        for child in self.code.range(first + 1, stop):
            self._copy(op.operands[0], child, target, combine=combine)

    def _copy(
        self,
        place: int,
        row: Register,
        target: Array,
        strides: Shape | None = None,
        combine: _Combine | None = None,
        afresh: bool = False,
    ) -> None:
        """Writes a value's row to `target`. `afresh` computes it, though it has memory."""
        shape = self.ops[place].shape
        strides = strides or strides_of(shape)
        self._begin_row(place, row, afresh)
        axis = _vector_axis(shape, strides)
        for spot in self._spots(shape, range(len(shape)), axis, self._width):
            numbers = self._computed(place, spot) if afresh else self._numbers(place, spot)
            offset = self._offset(spot, strides)
            target[offset] = (
                combine(target.load(offset, spot.lanes), numbers) if combine else numbers
            )

    def _reduce(self, op: Op, row: Register, target: Array) -> None:
        (operand,), code = op.operands, self.code
        shape = self.ops[operand].shape
        combine, neutral, across = _REDUCTIONS[op.kind]
        kept = [axis for axis, size in enumerate(shape) if op.shape[axis] == size]
        reduced = [axis for axis in range(len(shape)) if axis not in kept]
        axis = _vector_axis(shape, strides_of(shape))
        self._begin_row(operand, row)
        # Wide sums are several chains of additions, which need not wait for each other.
        for outer in self._spots(shape, kept, axis, 2 * self._width):
            lanes = _power_of_two(outer.lanes)
            if axis is not None and axis in reduced:
                lanes = min(self._width, _power_of_two(shape[axis]))
            total = Variable(code.constant(neutral, FLOAT, lanes))
            for spot in self._spots(shape, reduced, axis, lanes, outer):
                total.value = combine(
                    total.value, self._numbers(operand, spot).resized(lanes, neutral)
                )
            whole = total.value
            result = whole.across(across) if axis in reduced else whole.resized(outer.lanes)
            target[self._offset(outer, strides_of(op.shape))] = result

    def _spots(
        self,
        shape: Shape,
        axes: Sequence[int],
        along: int | None,
        width: int,
        start: _Spot | None = None,
    ) -> Iterator[_Spot]:
        """Loops over `axes`, and over the axis `along` in vectors of `width`."""
        spot = start or _Spot((self.code.index(0),) * len(shape), None, 1)
        if not axes:
            yield spot
            return
        axis = axes[0]
        for first, lanes in self.code.spans(shape[axis], width if axis == along else 1):
            index = (*spot.indices[:axis], first, *spot.indices[axis + 1 :])
            inner = _Spot(index, axis, lanes) if axis == along else spot._replace(indices=index)
            yield from self._spots(shape, axes[1:], along, width, inner)

    def _offset(self, spot: _Spot, strides: Shape) -> Register:
        terms = [
            i * stride for i, stride in zip(spot.indices, strides, strict=True) if i.name != "0"
        ]
        return sum(terms, self.code.index(0))

    def _has_address(self, place: int) -> bool:
        place = holder(self.program, place)
        return place in self.stored or self.ops[place].kind in HAVE_ADDRESSES

    def address(self, place: int, row: Register, afresh: bool = False) -> Array:
        """Where a value's row lies. With `afresh`, where it is to be copied from."""
        place = holder(self.program, place)
        op, code = self.ops[place], self.code
        if op.kind == "constant" or (place in self.stored and not afresh):
            if op.rows is None:
                return code.array(buffer_name(place))
            if not self.stored[place].is_saved:
                row = row - self.ranges[op.rows][0]
            return code.own(buffer_name(place)).at(row * op.size)
        if op.kind == "weight":
            return code.array(op.attributes[0])
        if op.kind == "input":
            return self.wiring.source(op.attributes[0], op.size, row)
        if op.kind == "gather":
            table, index = op.operands
            return self._entry(self.address(table, row), self.ops[table].shape, index, row)
        return self.address(op.operands[0], self.wiring.parent(row) if op.kind == "spread" else row)

    def _entry(self, table: Array, shape: Shape, index: int, row: Register) -> Array:
        """An index outside the table is reported, and reads the first entry."""
        number = self.address(index, row)[0]
        is_inside = (number >= 0) & (number < shape[0])
        with self.code.when(is_inside ^ 1):
            self.wiring.report_bad_index()
        return table.at(is_inside.select(number, 0.0).to(INDEX) * math.prod(shape[1:]))

    def _begin_row(self, place: int, row: Register, afresh: bool = False) -> None:
        """Finds the addresses that a value reads, ahead of the loops within the row."""
        self._found, self._keys = {}, {}
        waiting = [(place, afresh)]
        while waiting:
            place, afresh = waiting.pop()
            op = self.ops[place]
            if op.kind in HAVE_ADDRESSES or (self._has_address(place) and not afresh):
                self._found[place] = self.address(place, row, afresh)
            elif op.kind == "uniform":
                key = Array(self.address(op.operands[0], row).pointer, ID).load(0)
                stream = maths.mixed(self.code.integer("seed").to(ID) + op.attributes[0])
                self._keys[place] = maths.mixed(key ^ stream)
            else:
                waiting += [(operand, False) for operand in op.operands]

    def _numbers(self, place: int, spot: _Spot) -> Register:
        if place not in self._found:
            return self._computed(place, spot)
        strides = strides_of(self.ops[place].shape)
        array, offset = self._found[place], self._offset(spot, strides)
        if spot.axis is None:
            return array.load(offset).splat(spot.lanes)
        return array.load(offset, spot.lanes, strides[spot.axis])

    def _computed(self, place: int, spot: _Spot) -> Register:
        op, code = self.ops[place], self.code
        if op.kind in HAVE_ADDRESSES:
            return self._numbers(place, spot)
        if op.kind == "fill":
            return code.constant(op.attributes[0], FLOAT, spot.lanes)
        if op.kind == "uniform":
            strides = strides_of(op.shape)
            steps = code.counting(spot.lanes) * (0 if spot.axis is None else strides[spot.axis])
            return maths.uniform(self._keys[place], self._offset(spot, strides).to(ID) + steps)
        if op.kind in maths.POINTWISE:
            return maths.POINTWISE[op.kind](*(self._numbers(each, spot) for each in op.operands))
        return self._numbers(op.operands[0], self._behind_view(op, spot))

    def _behind_view(self, op: Op, spot: _Spot) -> _Spot:
        """The spot of a view's operand that shows at `spot`."""
        shape = self.ops[op.operands[0]].shape
        index = list(spot.indices)
        # For each axis of the view, the operand's axis that it runs along.
        origins = {axis: axis for axis, size in enumerate(shape) if size > 1}
        if op.kind == "slice":
            axis, start = op.attributes
            index[axis] = index[axis] + start
        elif op.kind == "transpose":
            origins = dict(enumerate(op.attributes))
        elif op.kind == "reshape":
            own_axes = [axis for axis, size in enumerate(op.shape) if size > 1]
            origins = dict(zip(own_axes, origins, strict=True))
        behind = [self.code.index(0)] * len(shape)
        for axis, origin in origins.items():
            behind[origin] = index[axis]
        return _Spot(
            tuple(behind), None if spot.axis is None else origins.get(spot.axis), spot.lanes
        )


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _vector_axis(shape: Shape, strides: Shape) -> int | None:
    """The axis whose numbers lie side by side, if there is one."""
    axes = [axis for axis, size in enumerate(shape) if size > 1 and strides[axis] == 1]
    return axes[0] if axes else None
