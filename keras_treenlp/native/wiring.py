"""Where the ports of a program lie in a lane's memory, given the plan of a piece."""

from keras_treenlp.native import ports
from keras_treenlp.native.assembler import DOUBLE, FLOAT, ID, Array, Register
from keras_treenlp.native.frame import Task
from keras_treenlp.native.program import CHILD, HEAD, SENDERS

LOSS, BAD_INDEX, COUNTS = 0, 1, 2
"""Places in a lane's `tally`. From `COUNTS` on it holds `[all nodes or roots, kind, class]`, and
the kinds count the right predictions, the labels and the predictions."""

_PER_ROW = {"category": "row_categories", "word": "row_words", "key": "row_units"}


def table_name(part: str, is_gradient: bool) -> str:
    """The array of a lane that holds one part of the states, or its gradient."""
    return ports.gradient(part) if is_gradient else part


class PlanWiring:
    """Implements `loops.Wiring`."""

    def __init__(self, code: Task) -> None:
        self.code = code

    def _ids(self, name: str) -> Array:
        return self.code.own(name, ID)

    def _row(self, place: str, part: str, row: Register) -> Register:
        """The row in the table of `part`."""
        is_term = part.startswith("term")
        if place in ports.SIDES:
            child = self._ids("child_splits")[row] + ports.SIDES.index(place)
            return self._ids("sender_of_child" if is_term else "child_rows")[child]
        if place in (CHILD, HEAD):
            return self._ids(f"{place}_rows")[row]
        return self._ids(f"{place} rows")[row] if place in SENDERS and not is_term else row

    def source(self, name: str, size: int, row: Register) -> Array:
        is_gradient, place, part = ports.parse(name)
        if part == "key" and place in (CHILD, HEAD):
            keys = self._ids("child_units" if place == CHILD else "head_nodes")
            return Array(keys.at(row).pointer, FLOAT)
        if place == HEAD and part != "features":
            return self.code.array(name).at(self._ids("head_nodes")[row] * size)
        row = self._row(place, part, row)
        if part in _PER_ROW:  # A category is stored as a float, and the others serve as mere bits.
            return Array(self._ids(_PER_ROW[part]).at(row).pointer, FLOAT)
        part = "state0" if part == "features" else part
        return self.code.own(table_name(part, is_gradient)).at(row * size)

    def sink(self, name: str, size: int, row: Register) -> tuple[Array, bool]:
        is_gradient, _, part = ports.parse(name)
        if name == ports.OUTPUT:
            return self.code.array(name).at(self._ids("head_nodes")[row] * size), False
        if name in (ports.LOSS, ports.SCORES):
            return self.code.own(name).at(row * size), False
        if part == "vector":
            return self.code.own("word_gradients").at(self._ids("row_slots")[row] * size), True
        return self.source(name, size, row), is_gradient

    def parent(self, child: Register) -> Register:
        return self._ids("child_parents")[child]

    def children(self, node: Register) -> tuple[Register, Register]:
        return self._ids("child_splits")[node], self._ids("child_splits")[node + 1]

    def report_bad_index(self) -> None:
        self.code.own("tally", DOUBLE)[BAD_INDEX] = 1
