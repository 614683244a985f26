"""Runs a compiled program on batches: checks them, deals them into lanes, and owns the memory."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from keras_treenlp.errors import InputError
from keras_treenlp.native import crew, planning, ports, products, sending, wiring
from keras_treenlp.native.forest import Forest
from keras_treenlp.native.frame import Frame, allocate
from keras_treenlp.native.loops import buffer_name, holder
from keras_treenlp.native.machine import Processor, host
from keras_treenlp.native.program import HEAD, Program
from keras_treenlp.native.storage import Stage
from keras_treenlp.native.walk import compiled

_WORK_PER_LANE = 400_000  # multiplications; less does not repay handing it to a thread
_UNITS_PER_LANE = 64  # Fewer would not repay the lane's own copy of the gradients.
_WORK_PER_CALL = 4e9  # Python hears of Ctrl-C between calls.
_FLOATS_PER_PIECE, _MOST_FLOATS_PER_PIECE, _PIECE_TO_MATRICES = 100_000, 20_000_000, 50
_SPARE_SHARE = 0.25  # of new arrays, for the next batch that is a little larger
_SLACK = 64  # floats after a sum, which is added up in whole vectors


class Words(NamedTuple):
    """The word vectors. Ids count through `trained`, and then through `fixed`.

    Attributes:
        counts, dropout: A word is taken for id 0 with the chance `dropout / (dropout + count)`.
    """

    trained: np.ndarray
    fixed: np.ndarray | None = None
    counts: np.ndarray | None = None
    dropout: float = 0.0


class Tally(NamedTuple):
    """What the head found in a batch. `wiring.COUNTS` describes `counts`."""

    loss: float
    counts: np.ndarray


class Walker:
    """For one thread at a time. Give it weights and a forest, and then `run` it on batches.

    Args:
        program: With gradients or without.
        is_binary: Whether its cell takes two children.
        processor: What to generate code for, if not for all that this machine has.
    """

    def __init__(
        self, program: Program, is_binary: bool, processor: Processor | None = None
    ) -> None:
        self._walk, self._library = compiled(program, processor or host())
        self.program, self._is_binary = self._walk.program, is_binary
        self._tasks, self._planning = self._library.addresses, planning.planner()[0].addresses
        self._frame, self._alone, self._most_lanes = (
            Frame(self._walk.slots),
            crew.Alone(),
            crew.most_lanes(),
        )
        self._forest: Forest | None = None
        self._vocabulary = self._batch = self._lanes = self._rows = self._slots = self._pieces = 0
        self._trees = np.zeros(0, np.uint32)
        self._has_weights = self._is_packed = False
        self._lent: set[str] = set()
        self._prepares, self._finishes = map(self._walk.has_work, (Stage.PREPARE, Stage.FINISH))
        self._make_shared_arrays()
        self._measure()

    def _make_shared_arrays(self) -> None:
        walk, frame = self._walk, self._frame
        for place, op in enumerate(self.program.ops):
            if op.kind == "constant":
                frame.put(buffer_name(place), np.array(op.attributes, np.float32))
            elif place in walk.stored and op.rows is None:
                frame.make(buffer_name(place), op.size + _SLACK)
        for name, (_, depth, width) in walk.matrices.items():
            frame.make(name, products.packed_size(depth, width, walk.processor))
        frame.make("slot_count", 1)

    def _measure(self) -> None:
        """Finds the work per unit, and how many units make a piece."""
        walk, ops = self._walk, self.program.ops
        self._per_row = {
            buffer_name(place): ops[place].size for place in walk.stored if ops[place].rows
        }
        work = sum(op.size * depth for op, depth, _ in walk.matrices.values())
        # Half of the units are leaves, and the other half inner nodes.
        self._work = (work + 8 * sum(self._per_row.values())) / 2 + 100
        saved = [ops[place] for place, each in walk.stored.items() if each.is_saved]
        floats = sum(op.size for op in saved if op.rows) / 2 + sum(walk.tables.values()) + 1
        # A piece should fit the cache. But each reads all matrices at each of its levels, so
        # where those are large, pieces grow with them, and more of their words repeat.
        matrices = sum(depth * width for _, depth, width in walk.matrices.values())
        room = min(max(_FLOATS_PER_PIECE, _PIECE_TO_MATRICES * matrices), _MOST_FLOATS_PER_PIECE)
        self._piece = max(int(room / floats), 2 * _UNITS_PER_LANE)
        self._per_row |= walk.tables | {ports.LOSS: 1, ports.SCORES: walk.classes}

    def use_weights(self, weights: Mapping[str, np.ndarray], words: Words) -> None:
        """They are read where they lie. Call this again if they change, unless `run` updates."""
        frame, width, self._has_weights = self._frame, self._walk.word_width, False
        for name, op in self.program.named("weight").items():
            if weights[name].shape != op.shape:
                raise ValueError(f"`{name}` must be {op.shape}. Received: {weights[name].shape}")
            self._put_lent(name, weights[name])
        tables = [words.trained] if words.fixed is None else [words.trained, words.fixed]
        vocabulary = max(sum(map(len, tables)), 1)
        if width and any(table.shape[1:] != (width,) for table in tables):
            raise ValueError(f"Word vectors must be {width} wide.")
        self._put_lent("word_vectors", words.trained)
        frame.set_integers(trained_words=len(words.trained))
        if words.fixed is not None:
            is_half = words.fixed.dtype == np.float16
            self._put_lent("fixed_half" if is_half else "fixed_float", words.fixed)
            frame.set_integers(fixed_is_half=is_half)
        if words.dropout:
            if words.counts is None or words.counts.shape != (vocabulary,):
                raise ValueError("Word dropout needs a count for each word.")
            self._put_lent("word_counts", words.counts)
        frame.set_reals(word_dropout=words.dropout)
        if vocabulary > self._vocabulary:
            frame.make("seen_in", vocabulary)
            frame.make("word_slots", vocabulary)
        self._vocabulary, self._words, self._is_packed = vocabulary, sum(map(len, tables)), False
        self._has_weights = True

    def use_forest(self, forest: Forest) -> np.ndarray:
        """Gives the array in which `run` will leave each node's `ports.OUTPUT`."""
        if forest is not self._forest:
            self._output = self._take_forest(forest)
        return self._output

    def forget(self) -> None:
        """Lets go of the caller's arrays."""
        self._forest, self._has_weights, self._output = None, False, np.zeros(0)
        self._frame.arrays = {
            key: a for key, a in self._frame.arrays.items() if key[0] not in self._lent
        }

    def _put_lent(self, name: str, array: np.ndarray) -> None:
        self._frame.put(name, array)
        self._lent.add(name)

    def _take_forest(self, forest: Forest) -> np.ndarray:
        walk, self._forest = self._walk, None
        if forest.is_binary != self._is_binary:
            raise ValueError("The forest was linked for a cell of another arity.")
        if walk.classes and forest.limits["labels"] > walk.classes:
            raise InputError(f"A label is not below {walk.classes}, the number of classes.")
        for name, op in walk.inputs.items():
            if op.rows == HEAD and name not in (ports.FEATURES, "head/key"):
                if forest.columns[name].size != forest.nodes * op.size:
                    raise InputError("Inputs differ in their nodes.")
                self._put_lent(name, forest.columns[name])
        self._frame.put_parts("forest", forest.block, forest.starts)
        self._lent.add("forest")
        self._forest = forest
        self._extents = np.maximum(
            forest.sizes, forest.splits[1:] - forest.splits[:-1], dtype=np.int64
        )
        self._put_lent("extents", self._extents)
        self._largest = int(self._extents.max(initial=0))
        width = walk.results[ports.OUTPUT].size if ports.OUTPUT in walk.results else 0
        self._put_lent(ports.OUTPUT, output := allocate(forest.nodes * width))
        return output.reshape(forest.nodes, width)

    def run(
        self,
        trees: np.ndarray,
        seed: int = 0,
        then: Callable[[crew.Alone, int], None] | None = None,
    ) -> Tally:
        """Takes the program over some trees of the forest.

        Args:
            trees: Their indices.
            seed: Decides the random draws.
            then: Changes the weights, once the gradients are there. It gets the threads, and how
                many parts to give them.
        """
        lanes, pieces, pieces_per_call = self._deal(trees)
        frame, tasks = self._frame, self._tasks
        self._batch += 1
        frame.set_integers(batch=self._batch, seed=seed)
        with crew.workers(lanes, self._alone) as workers:
            workers.run(self._planning["begin"], frame)
            if not self._is_packed:
                if self._prepares:
                    workers.run(tasks["prepare"], frame)
                workers.run(tasks["pack"], frame, lanes)
            self._is_packed = then is None
            for first in range(0, pieces, pieces_per_call):
                last = min(first + pieces_per_call, pieces)
                frame.set_integers(first_piece=first, last_piece=last)
                workers.run(tasks["walk"], frame, lanes)
            tally = np.add.reduce(self._tallies[:lanes])
            if tally[wiring.BAD_INDEX]:
                raise InputError("The cell looks up an index that lies outside its table.")
            if lanes > 1 and (self._walk.sums or self._walk.has_word_gradients):
                workers.run(tasks["collect"], frame, lanes)
            if self._finishes:
                workers.run(tasks["finish"], frame)
            if then is not None:
                then(workers, lanes)
        counts = tally[wiring.COUNTS : wiring.COUNTS + 6 * self._walk.classes]
        return Tally(float(tally[wiring.LOSS]), counts.reshape(2, 3, -1 if len(counts) else 0))

    def _deal(self, trees: np.ndarray) -> tuple[int, int, int]:
        """Gives the lanes, the pieces that they take in turn, and the pieces for one call."""
        forest = self._forest
        if forest is None or not self._has_weights:
            raise ValueError("A walker needs weights and a forest first.")
        if forest.limits["words"] > self._words:
            raise InputError(f"A word id is not below {self._words}, the number of words.")
        count = len(trees)
        if count > len(self._trees):
            self._frame.make("trees", count)
            self._trees = self._frame.arrays["trees", 0].view(np.uint32)
        self._trees[:count] = trees
        units = int(np.add.reduce(self._extents.take(self._trees[:count])))  # checks the indices
        affordable = min(units // _UNITS_PER_LANE, int(units * self._work / _WORK_PER_LANE))
        lanes = max(min(self._most_lanes, count, affordable), 1)
        pieces = lanes * max(math.ceil(units / (lanes * self._piece)), 1)
        rows = min(units // pieces + self._largest, units) + 4
        self._make_room(lanes, rows, min(units, self._vocabulary) + 2)
        if pieces > self._pieces:
            self._frame.make("cuts", pieces + 1)
            self._pieces = pieces
        self._frame.set_integers(tree_count=count, units=units, pieces=pieces)
        rounds = _WORK_PER_CALL // (self._work * (units // pieces + 1))
        return lanes, pieces, lanes * max(int(rounds), 1)

    def _make_room(self, lanes: int, rows: int, slots: int) -> None:
        if lanes <= self._lanes and rows <= self._rows and slots <= self._slots:
            return
        frame, walk = self._frame, self._walk
        lanes = max(lanes, self._lanes)
        rows, slots = (
            have if need <= have else need + int(need * _SPARE_SHARE)
            for need, have in ((rows, self._rows), (slots, self._slots))
        )
        width = -(-(wiring.COUNTS + 6 * walk.classes) // 8) * 8  # in whole cache lines
        self._tallies = allocate(lanes * width, np.float64).reshape(lanes, width)
        frame.make("slot_words", slots)
        for lane in range(lanes):
            frame.put("tally", self._tallies[lane], lane)
            sizes = dict.fromkeys(planning.PER_ROW + sending.PER_ROW, rows) | {
                "extent": 3,
                "slot_leaves": slots,
            }
            sizes |= {name: rows * floats for name, floats in self._per_row.items()}
            sizes["word_gradients"] = slots * walk.word_width + _SLACK
            if lane >= max(self._lanes, 1):
                sizes |= {name: size + _SLACK for name, size in walk.sums.items()}
            for name, count in sizes.items():
                frame.make(name, count, lane)
        self._lanes, self._rows, self._slots = lanes, rows, slots

    def gradient(self, weight: str) -> np.ndarray | None:
        """The array in which each `run` leaves it. None if the loss does not depend on it."""
        place = dict(self.program.outputs).get(ports.gradient(weight))
        if place is None:
            return None
        op = self.program.ops[place]
        array = self._frame.arrays[buffer_name(holder(self.program, place)), 0]
        return array[: op.size].reshape(op.shape)

    def word_gradients(self) -> tuple[np.ndarray, np.ndarray]:
        """The ids of the last batch's distinct words, and a gradient for each."""
        arrays = self._frame.arrays
        width = arrays["word_vectors", 0].shape[1]
        count = int(arrays["slot_count", 0][0])
        ids = arrays["slot_words", 0][1:count]
        if not self._walk.has_word_gradients:
            return ids, allocate(len(ids) * width).reshape(-1, width)
        return ids, arrays["word_gradients", 0][width : count * width].reshape(-1, width)


class Walkers:
    """Walkers of one program, for any number of threads. It is compiled when first used."""

    def __init__(self, program: Program, is_binary: bool) -> None:
        self._program, self._is_binary = program, is_binary
        self._idle: list[Walker] = []

    @contextmanager
    def lend(self) -> Iterator[Walker]:
        try:
            walker = self._idle.pop()
        except IndexError:
            walker = Walker(self._program, self._is_binary)
        yield walker
        walker.forget()
        self._idle.append(walker)
