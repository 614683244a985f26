"""Machine code that numbers the words of a batch, and orders a piece of it into levels.

A piece is some whole trees. Its *rows* are its distinct leaves, and then its inner nodes by height,
so that all rows of a level can be computed at once. Each distinct word of the batch has a *slot*,
from 1; slot 0 stands for no word.
"""

from collections.abc import Iterator

from keras_treenlp.native import maths
from keras_treenlp.native.assembler import FLOAT, ID, INDEX, Module, Register
from keras_treenlp.native.frame import Slots, Task
from keras_treenlp.native.machine import Library, host, made_once

PER_ROW = (
    *("unit_rows", "level_ends", "row_slots", "row_words", "row_categories", "row_units"),
    *("child_splits", "child_rows", "child_parents", "child_units", "head_rows", "head_nodes"),
)
"""The arrays of a lane that a plan fills. Each needs an entry per unit or node, and two more."""
LEVELS, HEAD_ROWS, PIECE = 0, 1, 2
"""Places in a lane's array `extent`."""
_WORD_DROPOUT_STREAM = -1


@made_once
def planner() -> tuple[Library, Slots]:
    slots: Slots = {}
    return Library(planning_module(slots), host()), slots


def planning_module(slots: Slots) -> Module:
    module = Module()
    begin = Task(module, "begin", slots)
    _cut_into_pieces(begin)
    _number_words(begin)
    _Plan(Task(module, "plan", slots)).write()
    return module


def _cut_into_pieces(code: Task) -> None:
    """Fills `cuts`. Pieces are equally long, and a tree goes to the one that has its middle."""
    cuts, count, pieces = (
        code.array("cuts", INDEX),
        code.integer("tree_count"),
        code.integer("pieces"),
    )
    passed, piece = code.variable(0), code.variable(0)
    for place in code.range(0, count):
        size = code.array("extents", INDEX)[code.array("trees", ID)[place]]
        own_piece = (2 * passed.value + size) * pieces // (2 * code.integer("units"))
        with code.as_long_as(lambda: piece.value <= own_piece):  # noqa: B023
            cuts[piece.take_next()] = place
        passed.value += size
    for rest in code.range(piece.value, pieces + 1):
        cuts[rest] = count


def _number_words(code: Task) -> None:
    """Fills `word_slots` and `slot_words`. A word that is dropped takes the unknown word's slot."""
    splits, words, trees = (code.array(name, ID) for name in ("splits", "words", "trees"))
    word_slots, slot_words = code.array("word_slots", ID), code.array("slot_words", ID)
    # A word's slot counts only if it was given in this batch, which spares clearing the table.
    seen_in, batch = code.array("seen_in", INDEX), code.integer("batch")
    strength, count = code.real("word_dropout").to(FLOAT), code.variable(1)
    key = maths.mixed(code.integer("seed").to(ID) + _WORD_DROPOUT_STREAM)
    slot_words[0] = -1
    for place in code.range(0, code.integer("tree_count")):
        for node in code.range(splits[trees[place]], splits[trees[place] + 1]):
            word = words[node].at_least(0)
            with code.when(seen_in[word].differs(batch)):
                kept = code.variable(word)
                with code.when(strength > 0):
                    scale = strength + code.array("word_counts")[word]
                    is_hidden = maths.uniform(key, word.to(ID)) * scale < strength
                    kept.value = is_hidden.select(0, word)
                with code.when(seen_in[kept.value].differs(batch)):
                    seen_in[kept.value], word_slots[kept.value] = batch, count.value
                    slot_words[count.take_next()] = kept.value
                seen_in[word], word_slots[word] = batch, word_slots[kept.value]
    code.array("slot_count", ID)[0] = count.value


class _Plan:
    def __init__(self, code: Task) -> None:
        self.code, self.own = code, {name: code.own(name, ID) for name in PER_ROW}
        self.heights, self.extent = code.array("unit_heights", ID), code.own("extent", ID)
        self.child_splits = code.array("unit_child_splits", ID)

    def _trees(self) -> Iterator[tuple[Register, Register]]:
        """Gives each tree, and what to add to one of its units to count it within the piece."""
        code, counted = self.code, self.code.variable(0)
        cuts, splits = code.array("cuts", INDEX), code.array("unit_splits", ID)
        for place in code.range(cuts[self.extent[PIECE]], cuts[self.extent[PIECE] + 1]):
            tree = code.array("trees", ID)[place]
            yield tree, counted.value - splits[tree]
            counted.value += splits[tree + 1] - splits[tree]

    def _units(self) -> Iterator[tuple[Register, Register]]:
        splits = self.code.array("unit_splits", ID)
        for tree, shift in self._trees():
            for unit in self.code.range(splits[tree], splits[tree + 1]):
                yield unit, shift

    def _slot_and_category(self, unit: Register) -> tuple[Register, Register]:
        code = self.code
        node = code.array("unit_origins", ID)[unit]
        word = code.array("words", ID)[node]
        slot = (word < 0).select(0, code.array("word_slots", ID)[word.at_least(0)])
        return slot, code.array("categories", ID)[node]

    def _fill_row(self, row: Register, unit: Register, slot: Register, category: Register) -> None:
        own = self.own
        own["row_slots"][row], own["row_categories"][row] = slot, category.to(FLOAT).recast(ID)
        own["row_words"][row], own["row_units"][row] = self.code.array("slot_words", ID)[slot], unit

    def write(self) -> None:
        levels, leaves = self._place_leaves_and_count_levels()
        rows = self._place_inner_nodes(levels, leaves)
        self._link_children(leaves, rows)
        self._list_head_rows()

    def _place_leaves_and_count_levels(self) -> tuple[Register, Register]:
        """Leaves in `level_ends` how many inner nodes each level has."""
        code, own = self.code, self.own
        levels, leaves = code.variable(1), code.variable(0)
        latest = code.own("slot_leaves", ID)  # may be left from an earlier piece, so it is checked
        for unit, shift in self._units():
            height = self.heights[unit]
            # Children come first, so no level is skipped.
            with code.when(height >= levels.value):
                own["level_ends"][levels.take_next()] = 0
            with code.when(height > 0):
                own["level_ends"].add(height, code.index(1))
            with code.when(height.equals(0)):
                slot, category = self._slot_and_category(unit)
                twin = latest[slot].at_most(leaves.value)
                same_category = (
                    own["row_categories"].load(twin).recast(FLOAT).equals(category.to(FLOAT))
                )
                is_twin = (
                    (twin < leaves.value) & own["row_slots"][twin].equals(slot) & same_category
                )
                with code.when(is_twin ^ 1):
                    latest[slot] = leaves.take_next()
                    self._fill_row(latest[slot], unit, slot, category)
                own["unit_rows"][unit + shift] = latest[slot]
        self.extent[LEVELS] = levels.value
        return levels.value, leaves.value

    def _place_inner_nodes(self, levels: Register, leaves: Register) -> Register:
        code, own, rows = self.code, self.own, self.code.variable(leaves)
        ends = own["level_ends"]
        ends[0] = leaves
        for level in code.range(1, levels):
            start = rows.value
            rows.value += ends[level]
            ends[level] = start
        for unit, shift in self._units():
            with code.when(self.heights[unit] > 0):
                row = ends[self.heights[unit]]
                ends[self.heights[unit]], own["unit_rows"][unit + shift] = row + 1, row
                self._fill_row(row, unit, *self._slot_and_category(unit))
                own["child_splits"][row + 1] = self.child_splits[unit + 1] - self.child_splits[unit]
        return rows.value

    def _link_children(self, leaves: Register, rows: Register) -> None:
        code, own = self.code, self.own
        splits = own["child_splits"]
        splits[leaves] = 0
        for row in code.range(leaves, rows):
            splits.add(row + 1, splits[row])
        for unit, shift in self._units():
            row, first = own["unit_rows"][unit + shift], self.child_splits[unit]
            for link in code.range(first, self.child_splits[unit + 1]):
                child, place = code.array("unit_children", ID)[link], splits[row] + link - first
                own["child_rows"][place] = own["unit_rows"][child + shift]
                own["child_parents"][place], own["child_units"][place] = row, child

    def _list_head_rows(self) -> None:
        code, own, count = self.code, self.own, self.code.variable(0)
        splits = code.array("splits", ID)
        for tree, shift in self._trees():
            for node in code.range(splits[tree], splits[tree + 1]):
                own["head_nodes"][count.value] = node
                own["head_rows"][count.value] = own["unit_rows"][
                    code.array("stand_ins", ID)[node] + shift
                ]
                count.value += code.array("scored", ID)[node].at_most(1)
        self.extent[HEAD_ROWS] = count.value
