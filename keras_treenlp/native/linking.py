"""Machine code that turns parent arrays into *units*: the leaves and inner nodes that a cell sees.

A tree's units lie together, children first. For a cell of any arity they are the tree's nodes. For
a binary cell they are the nodes of `trees.binarize`, and each node has a unit to stand in for it.
"""

from collections.abc import Iterator

from keras_treenlp.native.assembler import ID, Integer, Module, Register
from keras_treenlp.native.frame import Slots, Task
from keras_treenlp.native.machine import Library, host, made_once

_NO_PLACE = 2**31 - 1


@made_once
def linker(is_binary: bool) -> tuple[Library, Slots]:
    slots: Slots = {}
    return Library(linking_module(is_binary, slots), host()), slots


def linking_module(is_binary: bool, slots: Slots) -> Module:
    module = Module()
    _Linker(Task(module, "link", slots)).write(is_binary)
    return module


class _Linker:
    def __init__(self, code: Task) -> None:
        self.code = code
        self.first_child, self.next_sibling = (code.array(n, ID) for n in ("first", "next"))
        self.items, self.stand_ins = code.array("items", ID), code.array("stand_ins", ID)
        self.units, self.links = code.variable(0), code.variable(0)

    def write(self, is_binary: bool) -> None:
        code = self.code
        splits, order = code.array("splits", ID), code.array("order", ID)
        for tree in code.range(0, code.integer("trees")):
            start, stop = splits[tree], splits[tree + 1]
            reached = self._list_from_the_top(start, stop)
            code.array("reached", ID).add(0, reached)
            for step in code.range(0, reached):
                node = order[reached - 1 - step]
                self.stand_ins[node] = self._join(node) if is_binary else self._keep(node)
            code.array("unit_splits", ID)[tree + 1] = self.units.value

    def _list_from_the_top(self, start: Register, stop: Register) -> Register:
        """Fills `order` from the root down, and gives its length. A cycle is never reached."""
        code = self.code
        parents, order = code.array("parents", ID), code.array("order", ID)
        for node in code.range(start, stop):
            self.first_child[node] = -1
        for step in code.range(0, stop - start):
            node = stop - 1 - step
            with code.when(parents[node] < 0):
                order[0] = node
            with code.when(parents[node] >= 0):
                self.next_sibling[node] = self.first_child[start + parents[node]]
                self.first_child[start + parents[node]] = node
        listed, seen = code.variable(1), code.variable(0)
        with code.as_long_as(lambda: seen.value < listed.value):
            for child in self._children(order[seen.take_next()]):
                order[listed.take_next()] = child
        return listed.value

    def _children(self, node: Register) -> Iterator[Register]:
        child = self.code.variable(self.first_child[node])
        with self.code.as_long_as(lambda: child.value >= 0):
            yield child.value
            child.value = self.next_sibling[child.value]

    def _add_unit(self, node: Register, first: Integer, stop: Integer) -> Register:
        """Its children are the `items` from `first` to `stop`."""
        code, height = self.code, self.code.variable(0)
        heights = code.array("unit_heights", ID)
        for item in code.range(code.index(first), stop):
            code.array("unit_children", ID)[self.links.take_next()] = self.items[item]
            height.value = height.value.at_least(heights[self.items[item]] + 1)
        unit = self.units.take_next()
        heights[unit], code.array("unit_origins", ID)[unit] = height.value, node
        code.array("unit_child_splits", ID)[unit + 1] = self.links.value
        return unit

    def _keep(self, node: Register) -> Register:
        count = self.code.variable(0)
        for child in self._children(node):
            self.items[count.take_next()] = self.stand_ins[child]
        return self._add_unit(node, 0, count.value)

    def _join(self, node: Register) -> Register:
        """Pairs neighbours until one unit is left. A node's own word goes among its children."""
        code, count = self.code, self.code.variable(0)
        word_at = self._place_of_own_word(node)
        for child in self._children(node):
            count.value += count.value.equals(word_at).select(1, 0)
            self.items[count.take_next()] = self.stand_ins[child]
        with code.when(word_at >= 0):
            self.items[word_at] = self._add_unit(node, 0, 0)
            count.value = count.value.at_least(word_at + 1)
        with code.as_long_as(lambda: count.value > 1):
            for pair in code.range(0, count.value // 2):
                self.items[pair] = self._add_unit(node, 2 * pair, 2 * pair + 2)
            with code.when((count.value & 1).equals(1)):
                self.items[count.value // 2] = self.items[count.value - 1]
            count.value = (count.value + 1) // 2
        return self.items[0]

    def _place_of_own_word(self, node: Register) -> Register:
        """After the last child that comes earlier in the text. -1 if the node makes no leaf."""
        code = self.code
        words, positions = code.array("words", ID), code.array("positions", ID)
        earliest = code.array("earliest", ID)
        own = (words[node] >= 0).select(positions[node], _NO_PLACE)
        least, count, place = code.variable(own), code.variable(0), code.variable(0)
        for child in self._children(node):
            count.value += 1
            least.value = least.value.at_most(earliest[child])
            begins = (words[child] >= 0).select(positions[child], earliest[child])
            place.value = (begins < own).select(count.value, place.value)
        earliest[node] = least.value
        return ((words[node] >= 0) | count.value.equals(0)).select(place.value, -1)
