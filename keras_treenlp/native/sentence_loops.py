"""Machine code that takes row functions through a batch of sentences: the loops of a parser.

The frame's `splits` says where each sentence begins. No sentence may be empty. A job with two
`ways`, forward and backward, has an even number of parts, which take the two in turn.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from keras_treenlp.native.assembler import ID, INDEX, POINTER, Array, Integer, Module, Register
from keras_treenlp.native.frame import Slots, Task
from keras_treenlp.native.machine import Library, host, made_once
from keras_treenlp.native.row_functions import COLUMNS

_LOWEST = float(np.finfo(np.float32).min)


@made_once
def sentence_loops() -> tuple[Library, Slots]:
    slots: Slots = {}
    return Library(sentence_module(slots), host()), slots


def sentence_module(slots: Slots) -> Module:
    module = Module()
    _write_each(Task(module, "each", slots))
    _write_chains(Task(module, "chains", slots))
    _Merges(Task(module, "merges", slots)).write()
    return module


class _Picks:
    def __init__(self, code: Task) -> None:
        self._array, self._count = code.own("picks", ID), code.variable(0)

    def add(self, *rows: Register) -> None:
        start = 1 + self._count.take_next() * COLUMNS
        for column, row in enumerate(rows):
            self._array[start + column] = row

    def count(self) -> Register:
        return self._count.value


@contextmanager
def _applying(code: Task, function: Integer) -> Iterator[_Picks]:
    """Calls one of the frame's `functions`, which are pairs of addresses, on the rows picked."""
    yield (picks := _Picks(code))
    code.own("picks", ID)[0] = picks.count()
    addresses = code.array("functions", INDEX).at(2 * function)
    code.call(addresses[0], [addresses[1].recast(POINTER, "inttoptr"), code.part, code.parts])


def _share(code: Task, ways: Integer) -> tuple[Register, Register, Register]:
    """This part's way, and its start and stop among the `rows`."""
    group, groups, rows = code.part // ways, code.parts // ways, code.integer("rows")
    return code.part - group * ways, group * rows // groups, (group + 1) * rows // groups


def _own_sentences(code: Task, start: Register, stop: Register) -> Iterator[Register]:
    """Those whose middle is from `start` to `stop`."""
    splits = code.array("splits", ID)
    for sentence in code.range(0, code.integer("sentences")):
        middle = (splits[sentence] + splits[sentence + 1]) >> 1
        with code.when((middle >= start) & (middle < stop)):
            yield sentence


class _Steps:
    """Goes through a part's sentences side by side. Each drops out when it has no step left."""

    def __init__(self, code: Task, start: Register, stop: Register) -> None:
        self._code, self._active, self._count = code, code.own("active", ID), code.variable(0)
        for sentence in _own_sentences(code, start, stop):
            self._active[self._count.take_next()] = sentence

    def counting_from(self, first: int) -> Iterator[Register]:
        step = self._code.variable(first)
        with self._code.as_long_as(lambda: self._count.value > 0):
            yield step.take_next()

    def longer_than(self, step: Register) -> Iterator[tuple[Register, Register]]:
        """Gives the start and the stop of each."""
        code, count, splits = self._code, self._count.value, self._code.array("splits", ID)
        self._count.value = 0
        for place in code.range(0, count):
            sentence = self._active[place]
            start, stop = splits[sentence], splits[sentence + 1]
            with code.when(stop - start > step):
                self._active[self._count.take_next()] = sentence
                yield start, stop


def _write_each(code: Task) -> None:
    """Applies each way's function to all `rows`."""
    way, start, stop = _share(code, code.integer("ways"))
    with _applying(code, code.integer("function") + way) as picks:
        for row in code.range(start, stop):
            picks.add(row)


def _write_chains(code: Task) -> None:
    """Reads each sentence in both directions. A word's state lies in row `2 * word + way`.

    The picks are a word's entry in `sources`, the state before it, and its own state. A first word
    has the row `no_state` before it.
    """
    way, *share = _share(code, 2)
    steps, stride = _Steps(code, *share), 1 - 2 * way
    for step in steps.counting_from(0):
        with _applying(code, code.integer("function") + way) as picks:
            for start, stop in steps.longer_than(step):
                word = way.equals(0).select(start, stop - 1) + stride * step
                before = (step > 0).select(2 * (word - stride) + way, code.integer("no_state"))
                picks.add(code.array("sources", ID)[word], before, 2 * word + way)


class _Merges:
    """Merges the best pair of neighbouring phrases in each sentence, until one is left.

    A phrase lies in the row of its first word, and a gap in that of the word before it. The
    function `function` merges, and the next one writes `scores`. The picks of both are the rows of
    the left and the right phrase, the last word of the right one, and the gap between them.
    """

    def __init__(self, code: Task) -> None:
        self.code, self.scores = code, code.array("scores")
        self.first_of, self.last_of = code.array("first_of", ID), code.array("last_of", ID)
        # The two ends of each gap's sentence, and the gaps whose scores are out of date.
        self.starts, self.stops = code.array("starts", ID), code.array("stops", ID)
        self.stale, self.stale_count = code.own("stale", ID), code.variable(0)

    def write(self) -> None:
        code, splits = self.code, self.code.array("splits", ID)
        _, *share = _share(code, 1)
        for sentence in _own_sentences(code, *share):
            self._begin(splits[sentence], splits[sentence + 1])
        steps = _Steps(code, *share)
        for step in steps.counting_from(1):
            self._score_stale_gaps()
            with _applying(code, code.integer("function")) as picks:
                for start, _ in steps.longer_than(step):
                    gap = self._winners(start)[1]
                    code.array("order", ID)[gap] = step
                    self._merge(picks, gap, start)

    def _begin(self, start: Register, stop: Register) -> None:
        for word in self.code.range(start, stop):
            self.first_of[word] = self.last_of[word] = word
            self.starts[word], self.stops[word] = start, stop
            self._winners(start)[word - start] = word
            self._winners(start)[word - start + stop - start] = word
            self.stale[self.stale_count.take_next()] = word

    def _pick(self, picks: _Picks, gap: Register) -> None:
        picks.add(self.first_of[gap], gap + 1, self.last_of[gap + 1], gap)

    def _merge(self, picks: _Picks, gap: Register, start: Register) -> None:
        self._pick(picks, gap)
        first, last = self.first_of[gap], self.last_of[gap + 1]
        self.first_of[last], self.last_of[first] = first, last
        self._rank(gap, -math.inf)
        with self.code.when(first > start):
            self.stale[self.stale_count.take_next()] = first - 1
        self.stale[self.stale_count.take_next()] = last

    def _is_inner(self, gap: Register) -> Register:
        return gap + 1 < self.stops[gap]

    def _score_stale_gaps(self) -> None:
        code = self.code
        with _applying(code, code.integer("function") + 1) as picks:
            for place in code.range(0, self.stale_count.value):
                with code.when(self._is_inner(self.stale[place])):
                    self._pick(picks, self.stale[place])
        for place in code.range(0, self.stale_count.value):
            gap = self.stale[place]
            # Even weights that are NaN must give a tree.
            score = (self.scores[gap] > _LOWEST).select(self.scores[gap], _LOWEST)
            self._rank(gap, self._is_inner(gap).select(score, -math.inf))
        self.stale_count.value = 0

    def _winners(self, start: Register) -> Array:
        """A sentence's tournament: entry `i` is the better gap of those at `2 * i` and after it."""
        return self.code.array("winners", ID).at(2 * start)

    def _rank(self, gap: Register, score: Register | float) -> None:
        """Of two gaps with one score, the left wins."""
        code, start = self.code, self.starts[gap]
        self.scores[gap], winners = score, self._winners(start)
        entry = code.variable(gap - start + self.stops[gap] - start)
        with code.as_long_as(lambda: entry.value > 1):
            entry.value >>= 1
            a, b = winners[2 * entry.value], winners[2 * entry.value + 1]
            of_a, of_b = self.scores[a], self.scores[b]
            winners[entry.value] = ((of_a > of_b) | (of_a.equals(of_b) & (a < b))).select(a, b)
