"""A network's equations as plain data: a flat list of typed operations on rows."""

import math
from typing import Any, NamedTuple

Shape = tuple[int, ...]

LEAF, NODE, CHILD, HEAD = "leaf", "node", "child", "head"
"""What a value has one row for: a distinct leaf, an inner node, a child of one, or a node to label.

A value whose `rows` is None is shared by all rows, as a weight is.
"""

SENDERS = ("left sender", "right sender")
"""Two more kinds of rows, which only `native.sending` makes."""

VIEWS = ("reshape", "slice", "transpose", "broadcast", "repeat")
"""Operations that only rearrange their operand."""

ROW_SUMS = ("total", "outer", "scatter")
"""Operations that add up all rows of a batch into a shared value. Only gradients have them."""


class Op(NamedTuple):
    """One value, and how it comes from earlier ones. All numbers are float32, ids and truths too.

    Attributes:
        kind: The operation. `native.building.Builder` has a method that describes each.
        operands: Places of earlier values in the program.
        rows: `LEAF`, `NODE`, `CHILD`, `HEAD` or None.
        shape: The shape of one row.
        attributes: Names and numbers that complete the operation.
    """

    kind: str
    operands: tuple[int, ...]
    rows: str | None
    shape: Shape
    attributes: tuple[Any, ...] = ()

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Program(NamedTuple):
    """Operations in the order of their use, and the places of the results by name.

    `native.ports` lists the names under which a walk over trees feeds and reads a program.
    """

    ops: tuple[Op, ...]
    outputs: tuple[tuple[str, int], ...]

    def named(self, kind: str) -> dict[str, Op]:
        """The operations of the kind "input" or "weight", by their names."""
        return {op.attributes[0]: op for op in self.ops if op.kind == kind}

    def results(self) -> dict[str, Op]:
        return {name: self.ops[place] for name, place in self.outputs}

    def is_random(self) -> bool:
        return any(op.kind == "uniform" for op in self.ops)

    def __str__(self) -> str:
        lines = [_line(place, op) for place, op in enumerate(self.ops)]
        return "\n".join(lines + [f"{name} = v{place}" for name, place in self.outputs])


def _line(place: int, op: Op) -> str:
    sizes = [*([op.rows] if op.rows else []), *map(str, op.shape)]
    attributes = ["..."] if op.kind == "constant" else map(str, op.attributes)
    words = [op.kind, *(f"v{operand}" for operand in op.operands), *attributes]
    return f"v{place}: f32[{', '.join(sizes)}] = {' '.join(words)}"


def strides_of(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def squeezed(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)
