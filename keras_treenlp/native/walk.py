"""Writes the machine code that takes a program over a batch of trees, forward and backward."""

from collections.abc import Iterator
from functools import lru_cache

from keras_treenlp.native import maths, planning, ports, products, sending, wiring
from keras_treenlp.native.assembler import DOUBLE, FLOAT, HALF, ID, Array, Module, Register
from keras_treenlp.native.frame import Task
from keras_treenlp.native.loops import Loops, Ranges, buffer_name, packed_name
from keras_treenlp.native.machine import Library, Processor
from keras_treenlp.native.program import CHILD, HEAD, LEAF, NODE, ROW_SUMS, SENDERS, Program
from keras_treenlp.native.storage import Stage, plan_storage

_FLOATS_PER_CHUNK = 64_000  # What a stage makes and reads again should stay in the second cache.
_FEWEST_ROWS, _MOST_ROWS = 48, 120


class Walk:
    """The tasks for one program.

    `prepare` computes what depends on the weights alone, and `pack` packs the matrices. In `walk`
    each part is a lane, which goes through its pieces. `collect` adds the lanes' sums up in lane 0,
    and `finish` turns those into the gradients of the weights.

    Attributes:
        tables: The floats per row of each array that holds states, their gradients or vectors.
        sums: The floats of each array in which a lane sums a gradient.
        matrices: For each packed matrix, its place in the program, its depth and its width.
        word_width, classes: The width of a word vector, and of the scores or 0.
    """

    def __init__(self, program: Program, processor: Processor) -> None:
        if not any(ports.parse(name)[0] for name in program.results()):
            program = sending.with_sent_products(program)
        self.program, self.processor = program, processor
        self.stored, self.results = plan_storage(program), program.results()
        self.inputs = program.named("input")
        self.goes_back = ports.gradient(ports.FEATURES) in self.results
        vectors = [op.size for name, op in self.inputs.items() if name.endswith("/vector")]
        self.word_width = max(vectors, default=0)
        self.has_word_gradients = any(name.endswith("/vector") for name in self.results)
        self.classes = self.results[ports.SCORES].size if ports.SCORES in self.results else 0
        self.tables = {"vector": self.word_width}
        self._senders: dict[str, str] = {}  # of each term
        for name, op in self.results.items():
            is_gradient, place, part = ports.parse(name)
            if place in SENDERS and not is_gradient:
                self._senders[part] = place
            if place in (LEAF, *SENDERS) and not is_gradient:
                self.tables |= {part: op.size, ports.gradient(part): op.size * self.goes_back}
        ops = program.ops
        self.sums = {buffer_name(p): ops[p].size for p in self.stored if ops[p].kind in ROW_SUMS}
        self.matrices = {
            packed_name(op): (op, ops[op.operands[0]].shape[1], op.shape[1])
            for op in ops
            if op.kind == "matmul"
        }
        self.slots = dict(planning.planner()[1])
        self.module = Module()
        self._write_shared("prepare", Stage.PREPARE)
        self._write_pack()
        self._write_walk()
        self._write_collect()
        self._write_shared("finish", Stage.FINISH)

    def has_work(self, stage: Stage) -> bool:
        return any(each.stage == stage for each in self.stored.values())

    def _loops(self, code: Task, ranges: Ranges) -> Loops:
        return Loops(
            code, self.processor, self.program, self.stored, wiring.PlanWiring(code), ranges
        )

    def _write_shared(self, name: str, stage: Stage) -> None:
        self._loops(Task(self.module, name, self.slots), {}).write_stage(stage)

    def _write_pack(self) -> None:
        code = Task(self.module, "pack", self.slots)
        for name, (op, depth, width) in self.matrices.items():
            matrix = self._loops(code, {}).address(op.operands[1], code.index(0))
            products.pack(
                code, self.processor, code.array(name), matrix, depth, width, *op.attributes
            )

    def _summed(self, code: Task) -> dict[str, Register]:
        """How many floats of each array a lane sums into."""
        sizes = {name: code.index(size) for name, size in self.sums.items()}
        if self.has_word_gradients:
            sizes["word_gradients"] = code.array("slot_count", ID)[0] * self.word_width
        return sizes

    def _write_collect(self) -> None:
        code, width = Task(self.module, "collect", self.slots), 2 * self.processor.lanes
        for name, size in self._summed(code).items():
            first, last = code.share((size + width - 1) // width)  # The arrays have room for that.
            for lane in code.range(1, code.parts):
                total, own = code.array(name), code.array(name, lane=lane)
                for span in code.range(first, last):
                    total.add(span * width, own.load(span * width, width))

    def _write_walk(self) -> None:
        code = Task(self.module, "walk", self.slots)
        with code.when(code.integer("first_piece").equals(0)):
            code.own("tally", DOUBLE).clear(wiring.COUNTS + 6 * self.classes)
            for name, size in self._summed(code).items():
                code.own(name).clear(size)
        first, last = code.integer("first_piece") + code.part, code.integer("last_piece")
        for piece in code.range(first, last, code.parts):
            code.own("extent", ID)[planning.PIECE] = piece
            code.call(planning.planner()[0].addresses["plan"], code.arguments)
            if self._senders:
                sending.write_plan(code)
            self._write_piece(code)

    def _write_piece(self, code: Task) -> None:
        extent, ends = code.own("extent", ID), code.own("level_ends", ID)
        levels = extent[planning.LEVELS]
        leaves, rows, zero = ends[0], ends[levels - 1], code.index(0)
        self._stage(code, Stage.LEAVES, LEAF, zero, leaves)
        for level in code.range(1, levels):
            self._send(code, Stage.SEND, level - 1, level)
            self._stage(code, Stage.COMPOSE, NODE, ends[level - 1], ends[level])
        for name, size in self.tables.items():
            is_gradient, part, _ = ports.parse(name)
            if size and is_gradient:
                senders = self._senders.get(part)
                count = code.own(f"{senders} ends", ID)[levels - 1] if senders else rows
                code.own(name).clear(count * size)
        self._stage(code, Stage.HEAD, HEAD, zero, extent[planning.HEAD_ROWS])
        if self.goes_back:
            for step in code.range(1, levels):
                level = levels - step
                self._stage(code, Stage.COMPOSE_BACK, NODE, ends[level - 1], ends[level])
                self._send(code, Stage.SEND_BACK, level - 1, level)
            self._stage(code, Stage.COMPOSE_SUMS, NODE, leaves, rows)
            self._send(code, Stage.SEND_SUMS, zero, levels - 1)
            self._stage(code, Stage.LEAVES_BACK, LEAF, zero, leaves)

    def _send(self, code: Task, stage: Stage, below: Register, top: Register) -> None:
        """Takes the senders of the levels above `below`, up to `top`."""
        for senders in dict.fromkeys(self._senders.values()):
            ends = code.own(f"{senders} ends", ID)
            self._stage(code, stage, senders, ends[below], ends[top])

    def _stage(
        self, caller: Task, stage: Stage, rows: str, start: Register, stop: Register
    ) -> None:
        """A function of its own compiles sooner, and has its name in a profile."""
        code = Task(self.module, f"{stage.name.lower()}.{rows.split()[0]}", self.slots, further=2)
        caller.call(code, [*caller.arguments, start, stop])
        for first, last in self._chunks(code, stage, *code.further):
            ranges = {rows: (first, last)}
            if rows == NODE:
                splits = code.own("child_splits", ID)
                ranges[CHILD] = splits[first], splits[last]
            if stage in (Stage.LEAVES, Stage.COMPOSE) and f"{rows}/vector" in self.inputs:
                self._load_vectors(code, first, last)
            self._loops(code, ranges).write_stage(stage)
            if stage == Stage.HEAD:
                self._tally(code, first, last)

    def _chunks(
        self, code: Task, stage: Stage, start: Register, stop: Register
    ) -> Iterator[tuple[Register, Register]]:
        ops = [
            self.program.ops[place] for place, each in self.stored.items() if each.stage == stage
        ]
        per_row = sum(op.size for op in ops if op.rows) + 1
        most = min(max(_FLOATS_PER_CHUNK // per_row, _FEWEST_ROWS), _MOST_ROWS)
        count = ((stop - start + most - 1) // most).at_least(1)
        tiles = ((stop - start) // count + products.TILE_ROWS) // products.TILE_ROWS
        for first in code.range(start, stop, size := tiles * products.TILE_ROWS):
            yield first, (first + size).at_most(stop)

    def _load_vectors(self, code: Task, first: Register, last: Register) -> None:
        width, trained = self.word_width, code.integer("trained_words")
        for row in code.range(first, last):
            word, target = code.own("row_words", ID)[row], code.own("vector").at(row * width)
            is_fixed, is_half = word >= trained, code.integer("fixed_is_half").equals(1)
            with code.when(word < 0):
                target.clear(width)
            with code.when((word >= 0) & (word < trained)):
                self._copy_vector(code, target, code.array("word_vectors").at(word * width))
            for element, applies in (FLOAT, is_half ^ 1), (HALF, is_half):
                with code.when(is_fixed & applies):
                    table = code.array(f"fixed_{element}", element)
                    self._copy_vector(code, target, table.at((word - trained) * width))

    def _copy_vector(self, code: Task, target: Array, source: Array) -> None:
        for start, lanes in code.spans(self.word_width, self.processor.lanes):
            numbers = source.load(start, lanes)
            target[start] = numbers if source.element == FLOAT else maths.from_half(numbers)

    def _tally(self, code: Task, first: Register, last: Register) -> None:
        tally, classes = code.own("tally", DOUBLE), self.classes
        for row in code.range(first, last):
            if ports.LOSS in self.results:
                tally.add(wiring.LOSS, code.own(ports.LOSS)[row])
            if not classes:
                continue
            node = code.own("head_nodes", ID)[row]
            label, scores = code.array("labels", ID)[node], code.own(ports.SCORES).at(row * classes)
            best, highest = code.variable(0), code.variable(scores[0])
            for column in code.range(1, classes):
                best.value = (scores[column] > highest.value).select(column, best.value)
                highest.value = highest.value.at_least(scores[column])
            scopes = (label >= 0).select(1 + (code.array("parents", ID)[node] < 0).select(1, 0), 0)
            for scope in code.range(0, scopes):
                counts = tally.at(wiring.COUNTS + scope * 3 * classes)
                counts.add(label, best.value.equals(label).select(1, 0))
                counts.add(classes + label, code.index(1))
                counts.add(2 * classes + best.value, code.index(1))


@lru_cache(maxsize=16)  # Each holds megabytes, and each trial of a search makes new ones.
def compiled(program: Program, processor: Processor) -> tuple[Walk, Library]:
    walk = Walk(program, processor)
    return walk, Library(walk.module, processor)
