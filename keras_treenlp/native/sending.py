"""Multiplies each distinct child by its matrix once, however many parents share it.

Half of a binary tree's children are words, and a batch has the same words again and again. So a
product of the left child's state alone is moved to rows of its own, one for each distinct left
child, which *send* it to their parents as a *term*. Likewise on the right.
"""

from keras_treenlp.native import planning, ports
from keras_treenlp.native.assembler import ID, Register
from keras_treenlp.native.building import Builder, Value
from keras_treenlp.native.frame import Task
from keras_treenlp.native.program import NODE, SENDERS, Program

_LEAST_DEPTH = 64  # With a narrower state, passing a term on costs as much as computing it.
PER_ROW = (
    "sender_of_leaf",
    "sender_of_child",
    *(f"{s} {a}" for s in SENDERS for a in ("rows", "ends")),
)
"""The arrays of a lane that `write_plan` fills."""


def with_sent_products(program: Program) -> Program:
    """The same equations. `program` must have no gradients yet."""
    builder = Builder()
    outputs: dict[str, Value] = {}
    values: list[Value] = []
    for op in program.ops:
        operands = [values[place] for place in op.operands]
        parts = _children_in(operands[0]) if op.kind == "matmul" else []
        if not parts:
            values.append(builder.add(op.kind, operands, op.rows, op.shape, *op.attributes))
            continue
        (transposed,), start, total = op.attributes, 0, builder.fill(0)
        for part in parts:
            _, side, state = ports.parse(part.op.attributes[0])
            senders, term = SENDERS[ports.SIDES.index(side)], f"term{len(outputs)}"
            matrix = operands[1].slice(int(transposed), start, start := start + part.shape[1])
            own_state = builder.input(f"{senders}/{state}", senders, part.shape)
            outputs[f"{senders}/{term}"] = own_state.matmul(matrix, transposed)
            total += builder.input(f"{side}/{term}", NODE, op.shape)
        values.append(total)
    if not outputs:
        return program
    return builder.program({name: values[place] for name, place in program.outputs} | outputs)


def _children_in(factor: Value) -> list[Value]:
    """The states that a factor joins, if it is nothing but wide states of a node's two children."""
    is_joined = factor.op.kind == "concat" and factor.op.attributes == (1,)
    parts = factor.operands if is_joined else [factor]
    for part in parts:
        if part.op.kind != "input" or ports.parse(part.op.attributes[0])[1] not in ports.SIDES:
            return []
        if part.shape[1] < _LEAST_DEPTH or "/state" not in part.op.attributes[0]:
            return []
    return parts


def write_plan(code: Task) -> None:
    """Lists each side's senders, level by level. The first level's include all leaves."""
    for side, senders in enumerate(SENDERS):
        _list_senders(code, side, senders)


def _list_senders(code: Task, side: int, senders: str) -> None:
    level_ends, levels = code.own("level_ends", ID), code.own("extent", ID)[planning.LEVELS]
    of_leaf, of_child = code.own("sender_of_leaf", ID), code.own("sender_of_child", ID)
    rows, ends = code.own(f"{senders} rows", ID), code.own(f"{senders} ends", ID)
    leaves, count = level_ends[0], code.variable(0)

    def child_of(node: Register) -> tuple[Register, Register]:
        child = code.own("child_splits", ID)[node] + side
        return child, code.own("child_rows", ID)[child]

    for leaf in code.range(0, leaves):
        of_leaf[leaf] = -1
    for node in code.range(leaves, level_ends[levels - 1]):
        child, row = child_of(node)
        with code.when(row < leaves):
            with code.when(of_leaf[row] < 0):
                of_leaf[row], rows[count.value] = count.value, row
                count.value += 1
            of_child[child] = of_leaf[row]
    ends[0] = 0
    for level in code.range(1, levels):
        for node in code.range(level_ends[level - 1], level_ends[level]):
            child, row = child_of(node)
            with code.when(row >= leaves):
                of_child[child], rows[count.value] = count.value, row
                count.value += 1
        ends[level] = count.value
