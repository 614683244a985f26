"""Decides which values of a program get memory, and in which stage of a walk each is computed.

A pointwise value with one reader gets none: it is computed inside its reader's loop. Any other
is computed in the first stage that needs it. So what only a weight's gradient needs waits until
the levels are done, and then takes the rows of all levels at once.
"""

from collections import Counter
from enum import IntEnum, auto
from typing import NamedTuple

from keras_treenlp.native import ports
from keras_treenlp.native.maths import POINTWISE
from keras_treenlp.native.program import HEAD, LEAF, ROW_SUMS, SENDERS, VIEWS, Op, Program, squeezed


class Stage(IntEnum):
    PREPARE = auto()
    """Work on weights alone."""
    LEAVES = auto()
    SEND = auto()
    COMPOSE = auto()
    HEAD = auto()
    """Forward and backward at once."""
    COMPOSE_BACK = auto()
    SEND_BACK = auto()
    COMPOSE_SUMS = auto()
    SEND_SUMS = auto()
    LEAVES_BACK = auto()
    FINISH = auto()
    """From the sums over rows back to the weights."""


class _Need(IntEnum):
    NUMBERS = 0
    ADDRESS = 1
    """Each row lies in memory in one piece."""
    BLOCK = 2
    """And the rows lie one after another."""


# What an operation asks of each operand, where that is more than its numbers.
_NEEDS = {
    "matmul": (_Need.BLOCK, _Need.BLOCK),
    "outer": (_Need.BLOCK, _Need.BLOCK),
    "gather": (_Need.BLOCK, _Need.ADDRESS),
    "scatter": (_Need.NUMBERS, _Need.ADDRESS),
    "spread": (_Need.ADDRESS,),
    "repeat": (_Need.ADDRESS,),
    "uniform": (_Need.ADDRESS,),
}
HAVE_ADDRESSES = ("weight", "constant", "input", "gather", "spread", "repeat")


class Stored(NamedTuple):
    stage: Stage
    is_saved: bool
    """Whether a later stage reads it. If not, the next rows use the same memory."""


def stage_of_output(name: str, op: Op) -> Stage:
    is_gradient, place, part = ports.parse(name)
    if op.rows is None:
        return Stage.FINISH
    if place == HEAD:
        return Stage.HEAD
    if place == LEAF:
        return Stage.LEAVES_BACK if is_gradient else Stage.LEAVES
    if place in SENDERS:
        return Stage.SEND_BACK if is_gradient else Stage.SEND
    if not is_gradient:
        return Stage.COMPOSE
    return Stage.COMPOSE_SUMS if part == "vector" else Stage.COMPOSE_BACK


def plan_storage(program: Program) -> dict[int, Stored]:
    """The values that get memory, by their places and in order."""
    ops = program.ops
    fixed_stages = _fixed_stages(program)
    reads: list[Counter[Stage]] = [Counter() for _ in ops]
    needs = [_Need.NUMBERS] * len(ops)
    for name, place in program.outputs:
        reads[place][stage_of_output(name, ops[place])] += 1
        needs[place] = _Need.NUMBERS if ops[place].rows else _Need.BLOCK

    stored = {}
    for place in reversed(range(len(ops))):
        op, own_reads = ops[place], reads[place]
        if _gets_memory(op, needs[place], own_reads.total()):
            stage = fixed_stages.get(place, min(own_reads))
            stored[place] = Stored(stage, max(own_reads) > stage)
            own_reads = Counter([stage])
        wanted = _NEEDS.get(op.kind, ())
        if op.kind == "reshape":
            regroups = squeezed(op.shape) != squeezed(ops[op.operands[0]].shape)
            wanted = (max(needs[place], _Need.ADDRESS if regroups else _Need.NUMBERS),)
        for operand, need in zip(op.operands, wanted, strict=False):
            needs[operand] = max(needs[operand], need)
        for operand in op.operands:
            reads[operand] += own_reads + own_reads if op.kind == "broadcast" else own_reads
    return dict(sorted(stored.items()))


def _gets_memory(op: Op, need: _Need, reads: int) -> bool:
    if op.kind in ("reshape", "weight", "constant"):
        return False
    if op.kind in HAVE_ADDRESSES:
        return need == _Need.BLOCK and not (op.kind == "input" and ports.is_block(op.attributes[0]))
    if op.kind in (*VIEWS, "fill", "stop_gradient"):
        return need > _Need.NUMBERS
    if op.kind in (*POINTWISE, "uniform"):
        return need > _Need.NUMBERS or reads > 1
    return True


def _fixed_stages(program: Program) -> dict[int, Stage]:
    """The stage of each shared value."""
    stages: dict[int, Stage] = {}
    for place, op in enumerate(program.ops):
        if op.kind in ROW_SUMS:
            rows = program.ops[op.operands[0]].rows
            by_rows = {HEAD: Stage.HEAD, LEAF: Stage.LEAVES_BACK}
            by_rows |= dict.fromkeys(SENDERS, Stage.SEND_SUMS)
            stages[place] = by_rows.get(rows or "", Stage.COMPOSE_SUMS)
        elif op.rows is None:
            is_late = any(stages[operand] > Stage.PREPARE for operand in op.operands)
            stages[place] = Stage.FINISH if is_late else Stage.PREPARE
    return stages
