"""Writes programs. Values have operators and methods, so that equations read as in NumPy."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from keras_treenlp.native.program import CHILD, NODE, Op, Program, Shape, squeezed

Operand: TypeAlias = "Value | float"


class Unsupported(Exception):
    """The native engine cannot run something. The message says what, for the user."""


class Builder:
    """Collects operations, each only once."""

    def __init__(self, ops: Iterable[Op] = ()) -> None:
        self.ops = list(ops)
        self._places = {op: place for place, op in enumerate(self.ops)}

    def add(
        self,
        kind: str,
        operands: Sequence["Value"],
        rows: str | None,
        shape: Iterable[int],
        *rest: Any,
    ) -> "Value":
        op = Op(kind, tuple(value.place for value in operands), rows, tuple(map(int, shape)), rest)
        if not op.size:
            raise Unsupported("it has a tensor without any element")
        if op not in self._places:
            self._places[op] = len(self.ops)
            self.ops.append(op)
        return Value(self, self._places[op])

    def input(self, name: str, rows: str, shape: Shape) -> "Value":
        return self.add("input", [], rows, shape, name)

    def weight(self, name: str, shape: Shape) -> "Value":
        return self.add("weight", [], None, shape, name)

    def fill(self, number: float, rows: str | None = None, shape: Shape = ()) -> "Value":
        return self.add("fill", [], rows, shape, float(number))

    def constant(self, array: Any) -> "Value":
        array = np.asarray(array, np.float32)
        if array.size and (array == array.flat[0]).all():
            return self.fill(array.flat[0], None, array.shape)
        return self.add("constant", [], None, array.shape, *array.ravel().tolist())

    def uniform(self, key: "Value", shape: Shape, stream: int) -> "Value":
        """Draws from 0 to below 1, the same for the same step, `key` and `stream`."""
        return self.add("uniform", [key], key.rows, shape, stream)

    def pointwise(self, kind: str, *operands: Operand) -> "Value":
        """One of `native.maths.POINTWISE`, on operands that broadcast as in NumPy."""
        values = self._on_same_rows(operands)
        shape = np.broadcast_shapes(*(value.shape for value in values))
        values = [value.broadcast(shape) for value in values]
        neutral = {"add": 0.0, "multiply": 1.0}.get(kind)
        for place, value in enumerate(values):
            if neutral is not None and value.number == neutral:
                return values[1 - place]
        return self.add(kind, values, values[0].rows, shape)

    def concat(self, parts: Sequence["Value"], axis: int) -> "Value":
        parts = self._on_same_rows(parts)
        if len(parts) == 1:
            return parts[0]
        shape = _with(parts[0].shape, axis, sum(part.shape[axis] for part in parts))
        return self.add("concat", parts, parts[0].rows, shape, axis)

    def _on_same_rows(self, operands: Sequence[Operand]) -> list["Value"]:
        values = [each if isinstance(each, Value) else self.fill(each) for each in operands]
        kinds = {value.rows for value in values if value.rows}
        if len(kinds) > 1:
            raise Unsupported("it mixes a row per node with a row per child")
        rows = kinds.pop() if kinds else None
        return [value.repeat(rows) for value in values]

    def program(self, outputs: Mapping[str, "Value"]) -> Program:
        """Leaves out what no output needs."""
        needed = {value.place for value in outputs.values()}
        for place in reversed(range(len(self.ops))):
            if place in needed:
                needed.update(self.ops[place].operands)
        moved = {old: new for new, old in enumerate(sorted(needed))}
        ops = [self.ops[old] for old in moved]
        ops = [op._replace(operands=tuple(moved[old] for old in op.operands)) for op in ops]
        return Program(tuple(ops), tuple((name, moved[v.place]) for name, v in outputs.items()))


@dataclass(frozen=True)
class Value:
    """A place in a builder. Shapes and axes are those of one row."""

    builder: Builder
    place: int

    @property
    def op(self) -> Op:
        return self.builder.ops[self.place]

    @property
    def rows(self) -> str | None:
        return self.op.rows

    @property
    def shape(self) -> Shape:
        return self.op.shape

    @property
    def operands(self) -> list["Value"]:
        return [Value(self.builder, place) for place in self.op.operands]

    @property
    def number(self) -> float | None:
        """The number that this is filled with, if it is."""
        return self.op.attributes[0] if self.op.kind == "fill" else None

    def apply(self, kind: str, *others: Operand) -> "Value":
        return self.builder.pointwise(kind, self, *others)

    def __add__(self, other: Operand) -> "Value":
        return self.apply("add", other)

    def __sub__(self, other: Operand) -> "Value":
        return self.apply("subtract", other)

    def __rsub__(self, other: Operand) -> "Value":
        return self.builder.pointwise("subtract", other, self)

    def __mul__(self, other: Operand) -> "Value":
        return self.apply("multiply", other)

    def __truediv__(self, other: Operand) -> "Value":
        return self.apply("divide", other)

    def __rtruediv__(self, other: Operand) -> "Value":
        return self.builder.pointwise("divide", other, self)

    def __neg__(self) -> "Value":
        return self * -1.0

    def __lt__(self, other: Operand) -> "Value":
        return self.apply("less", other)

    def __le__(self, other: Operand) -> "Value":
        return self.apply("less_equal", other)

    def __gt__(self, other: Operand) -> "Value":
        return self.builder.pointwise("less", other, self)

    def __ge__(self, other: Operand) -> "Value":
        return self.builder.pointwise("less_equal", other, self)

    __radd__, __rmul__ = __add__, __mul__

    def select(self, if_true: Operand, if_false: Operand) -> "Value":
        return self.apply("select", if_true, if_false)

    def _view(self, kind: str, rows: str | None, shape: Sequence[int], *attributes: Any) -> "Value":
        if self.number is not None:
            return self.builder.fill(self.number, rows, tuple(shape))
        return self.builder.add(kind, [self], rows, shape, *attributes)

    def reshape(self, shape: Sequence[int]) -> "Value":
        if math.prod(shape) != self.op.size:
            raise Unsupported("it reshapes across nodes")
        source = self.operands[0] if self.op.kind == "reshape" else self
        return source if source.shape == tuple(shape) else source._view("reshape", self.rows, shape)

    def slice(self, axis: int, start: int, stop: int) -> "Value":
        if stop - start == self.shape[axis]:
            return self
        shape = _with(self.shape, axis, stop - start)
        return self._view("slice", self.rows, shape, axis, int(start))

    def transpose(self, order: Sequence[int]) -> "Value":
        shape = [self.shape[axis] for axis in order]
        moved = [axis for axis in order if self.shape[axis] != 1]
        if moved == sorted(moved):
            return self.reshape(shape)
        return self._view("transpose", self.rows, shape, *map(int, order))

    def broadcast(self, shape: Sequence[int]) -> "Value":
        ranked = self.reshape((1,) * (len(shape) - len(self.shape)) + self.shape)
        if squeezed(ranked.shape) == squeezed(tuple(shape)):
            return ranked
        return ranked._view("broadcast", self.rows, shape)

    def repeat(self, rows: str | None) -> "Value":
        """Gives a shared value to each of `rows`."""
        return self if self.rows == rows else self._view("repeat", rows, self.shape)

    def reduce(self, kind: str, axes: Iterable[int]) -> "Value":
        """The "sum" or the "max" over `axes`, which stay with size 1."""
        axes = {axis % len(self.shape) for axis in axes}
        shape = tuple(1 if axis in axes else size for axis, size in enumerate(self.shape))
        return self if shape == self.shape else self.builder.add(kind, [self], self.rows, shape)

    def matmul(self, matrix: "Value", transposed: bool = False) -> "Value":
        """Each row's `(m, k)` times a shared `(k, n)`, or `(n, k)` if that is `transposed`."""
        shape = self.shape[0], matrix.shape[0 if transposed else 1]
        return self.builder.add("matmul", [self, matrix], self.rows, shape, transposed)

    def gather(self, index: "Value") -> "Value":
        """For each row, the entry of this shared table that its one `index` names."""
        return self.builder.add("gather", [self, index], index.rows, self.shape[1:])

    def over_children(self, kind: str) -> "Value":
        """A row per node: the "children_sum" or "children_max" of these rows of its children."""
        return self.builder.add(kind, [self], NODE, self.shape)

    def spread(self) -> "Value":
        """A row per child: its parent's."""
        return self._view("spread", CHILD, self.shape)


def _with(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])
