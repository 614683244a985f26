"""Machine code that makes a text's binary tree from the order in which its gaps close."""

import ctypes
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from keras_treenlp.native.assembler import ID, INDEX, POINTER, Array, Function, Module, Register
from keras_treenlp.native.machine import Library, host, made_once
from keras_treenlp.trees.texts import MAX_TOKENS

BAND = 1 << MAX_TOKENS.bit_length()
"""Is above any order within a sentence."""
# The lines of the one table that the code reads and writes.
_SPLITS, _ORDER, _ENDS, _BONDS, _STACK, _LEFT, _RIGHT, _GAP, _PARENTS, _LEAVES, _FIRST, _LAST = (
    _LINES
) = range(12)


def bracket(splits: np.ndarray, order: ArrayLike, ends: ArrayLike, bonds: ArrayLike) -> np.ndarray:
    """Gives four rows over the nodes in pre-order: parents, leaves, first tokens and last tokens.

    Args:
        splits: Where the tokens of each text begin, and where those of the last one end.
        order: For each token, when the gap after it closes. Of equal ones, the left closes first.
        ends: Whether it ends a sentence. Such gaps close last, in the order of a balanced tree.
        bonds: How many phrases hold both it and the next. Gaps in more of them close first.
    """
    texts, tokens = len(splits) - 1, int(splits[-1])
    if splits[0] != 0 or (splits[1:] <= splits[:-1]).any() or tokens >= 2**30:
        raise ValueError("Each text needs a token.")
    table = np.empty((len(_LINES), 2 * tokens + 1), np.int32)
    table[_SPLITS, : texts + 1] = splits
    for line, given in (_ORDER, order), (_ENDS, ends), (_BONDS, bonds):
        table[line, :tokens] = given
    run, _ = _compiled()
    run(table.ctypes.data, table.shape[1], texts)
    return table[_PARENTS:, : 2 * tokens - texts]


@made_once
def _compiled() -> tuple[Callable[..., None], Library]:
    """The code lives only as long as its library."""
    library = Library(bracketing_module(), host())
    return ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)(library.addresses["bracket"]), library


def bracketing_module() -> Module:
    module = Module()
    code = Function(module, "bracket", [POINTER, INDEX, INDEX])
    table, width, texts = code.arguments
    lines = [Array(table, ID).at(width * line) for line in _LINES]
    for text in code.range(0, texts):
        start, stop = lines[_SPLITS][text], lines[_SPLITS][text + 1]
        _adjust_order(code, lines, start, stop)
        _link_gaps(code, lines, start, stop)
        _list_nodes(code, lines, start, stop, 2 * start - text)
    return module


def _adjust_order(code: Function, lines: list[Array], start: Register, stop: Register) -> None:
    order, sentences = lines[_ORDER], code.variable(0)
    for gap in code.range(start, stop - 1):
        with code.when(lines[_ENDS][gap] > 0):
            number = sentences.take_next() + 1
            order[gap] = BAND + (number & (0 - number))
        order[gap] = order[gap] - 2 * BAND * lines[_BONDS][gap]


def _link_gaps(code: Function, lines: list[Array], start: Register, stop: Register) -> None:
    """Each gap makes a node. Finds those of its children, and leaves the root's on the stack."""
    order, stack, height = lines[_ORDER], lines[_STACK], code.variable(0)
    stack[0] = start

    def top() -> Register:
        return stack[(height.value - 1).at_least(0)]

    for gap in code.range(start, stop - 1):
        with code.as_long_as(lambda: (height.value > 0) & (order[top()] <= order[gap])):  # noqa: B023
            lines[_LEFT][gap] = top()
            height.value -= 1
        with code.when(height.value > 0):
            lines[_RIGHT][top()] = gap
        stack[height.take_next()] = gap


def _list_nodes(
    code: Function, lines: list[Array], start: Register, stop: Register, root: Register
) -> None:
    """A node writes down its children, which come after it. A leaf's gap is never read."""
    gaps, parents, leaves, firsts, lasts = (line.at(root) for line in lines[_GAP:])
    gaps[0], parents[0], firsts[0], lasts[0] = lines[_STACK][0], -1, 0, stop - start - 1
    for node in code.range(0, 2 * (stop - start) - 1):
        first, last = firsts[node], lasts[node]
        leaves[node] = (first < last).select(-1, start + first)
        with code.when(first < last):
            gap = gaps[node]
            middle = gap - start
            left, right = node + 1, node + 2 * (middle - first + 1)
            gaps[left], firsts[left], lasts[left] = lines[_LEFT][gap], first, middle
            gaps[right], firsts[right], lasts[right] = lines[_RIGHT][gap], middle + 1, last
            parents[left] = parents[right] = node
