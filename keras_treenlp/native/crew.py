"""Threads that share the parts of a job. Which thread does a part never changes the result."""

import atexit
import ctypes
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from keras_treenlp.cores import count_cores
from keras_treenlp.native.assembler import ID, INDEX, POINTER, Array, Function, Module, Register
from keras_treenlp.native.frame import MOST_LANES, Frame, allocate
from keras_treenlp.native.machine import Library, Processor, host, made_once

# Places in the notice board of a job. Those that change often have a cache line each.
_UNCLAIMED, _DONE, _TASK, _TABLE, _PARTS = 0, 8, 16, 17, 18
_WANTED, _IN_STEP, _BOARD_SIZE = 24, 25, 32
_IDLE_ROUNDS = 50_000  # Half a millisecond or more, which bridges Python's work between steps.
_FLUSH_DENORMALS = 0x8040  # As TensorFlow does. They would slow some processors a hundredfold.
_WINDOW_SECONDS, _FIRST_REST_SECONDS, _LONGEST_REST_SECONDS = 0.06, 0.25, 4.0


def crew_module(processor: Processor) -> Module:
    module = Module()
    _write_run(Function(module, "run", [POINTER, INDEX, INDEX, INDEX]), processor)
    _write_serve(Function(module, "serve", [POINTER, INDEX]), processor)
    return module


def _read(board: Array, place: int) -> Register:
    pointer = board.at(place).pointer
    return pointer.code.emit(INDEX, 1, f"load atomic i64, {pointer} acquire, align 8")


def _pause(code: Function, processor: Processor) -> None:
    if processor.is_x86:
        code.call("llvm.x86.sse2.pause", [])
    elif processor.triple.startswith(("aarch64", "arm64")):
        code.call("llvm.aarch64.isb", [code.constant(15, ID)])  # Arm's `yield` takes no time.


@contextmanager
def _flushing_denormals(code: Function, processor: Processor) -> Iterator[None]:
    if not processor.is_x86:
        yield
        return
    modes = Array(code.on_stack("[2 x i32]"), ID)
    code.call("llvm.x86.sse.stmxcsr", [modes])
    modes[1] = modes[0] | _FLUSH_DENORMALS
    code.call("llvm.x86.sse.ldmxcsr", [modes.at(1)])
    yield
    code.call("llvm.x86.sse.ldmxcsr", [modes])


def _try_a_part(code: Function, board: Array, unclaimed: Register) -> None:
    """The job cannot end while a part is claimed, so its description is read after the claim."""
    exchange = f"cmpxchg {board.at(_UNCLAIMED).pointer}, {unclaimed}, {unclaimed - 1}"
    outcome = code.emit("{i64, i1}", 1, f"{exchange} acq_rel acquire")
    with code.when(code.emit("i1", 1, f"extractvalue {outcome}, 1")):
        parts = board[_PARTS]
        table = board[_TABLE].recast(POINTER, "inttoptr")
        code.call(board[_TASK], [table, parts - unclaimed, parts])
        code.emit(INDEX, 1, f"atomicrmw add {board.at(_DONE).pointer}, i64 1 acq_rel")


def _write_run(code: Function, processor: Processor) -> None:
    """Posts a job, and does every part that no helper takes first."""
    pointer, task, table, parts = code.arguments
    board = Array(pointer, INDEX)
    board[_TASK], board[_TABLE], board[_PARTS], board[_DONE] = task, table, parts, 0
    code.write(f"store atomic {parts}, {board.at(_UNCLAIMED).pointer} release, align 8")
    with _flushing_denormals(code, processor), code.as_long_as(lambda: _read(board, _DONE) < parts):
        unclaimed = _read(board, _UNCLAIMED)
        with code.when(unclaimed > 0):
            _try_a_part(code, board, unclaimed)
        with code.when(unclaimed <= 0):
            _pause(code, processor)


def _write_serve(code: Function, processor: Processor) -> None:
    """Takes parts until no step has come for a while, or fewer helpers are wanted."""
    pointer, number = code.arguments
    board, idle = Array(pointer, INDEX), code.variable(0)

    def stays() -> Register:
        return (idle.value < _IDLE_ROUNDS) & (number < _read(board, _WANTED))

    with _flushing_denormals(code, processor), code.as_long_as(stays):
        unclaimed = _read(board, _UNCLAIMED)
        is_busy = (unclaimed > 0) | (_read(board, _IN_STEP) > 0)
        idle.value = is_busy.select(0, idle.value + 1)
        with code.when(unclaimed > 0):
            _try_a_part(code, board, unclaimed)
        with code.when(unclaimed <= 0):
            _pause(code, processor)


@made_once
def _library() -> Library:
    return Library(crew_module(host()), host())


class Alone:
    """Runs jobs on the calling thread."""

    def __init__(self) -> None:
        self._board = allocate(_BOARD_SIZE, np.int64)
        self._address = self._board.ctypes.data
        self._run = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 4)(_library().addresses["run"])

    def run(self, task: int, frame: Frame, parts: int = 1) -> None:
        """Does all parts of the `Task` at the address `task`. Other Python threads go on."""
        self._run(self._address, task, frame.address, parts)


class Pace:
    """Says how many threads to use: fewer for a while, once they did not each get a core.

    A thread that loses its core in the middle of a part keeps all the others waiting.
    """

    def __init__(self) -> None:
        self._limit, self._limit_ends, self._rest = MOST_LANES, 0.0, _FIRST_REST_SECONDS
        self._seconds = self._asked = self._got = 0.0

    def threads(self, wanted: int, now: float) -> int:
        return min(wanted, self._limit) if now < self._limit_ends else wanted

    def record(self, threads: int, seconds: float, processor_seconds: float, now: float) -> None:
        self._seconds += seconds
        self._asked += threads * seconds
        self._got += processor_seconds
        if self._seconds < _WINDOW_SECONDS:
            return
        missing = (self._asked - self._got) / self._seconds
        if missing > 0.3:
            self._limit, self._limit_ends = max(threads - int(missing + 0.7), 1), now + self._rest
            self._rest = min(2 * self._rest, _LONGEST_REST_SECONDS)
        else:
            self._rest = _FIRST_REST_SECONDS
        self._seconds = self._asked = self._got = 0.0


class Crew(Alone):
    """Runs jobs with helper threads, for one caller at a time."""

    def __init__(self) -> None:
        super().__init__()
        self._start_afresh()
        self._serve = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 2)(_library().addresses["serve"])
        self._is_dismissed, self._threads = False, 1
        atexit.register(self._dismiss)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._start_afresh)

    def _start_afresh(self) -> None:
        """A forked process, such as a web server's worker, inherits none of the threads."""
        self.in_use, self._pace = threading.Lock(), Pace()
        self._helpers: list[tuple[threading.Thread, threading.Event]] = []
        self._board[:] = 0

    def _help(self, number: int, called: threading.Event) -> None:
        while called.wait():
            called.clear()  # first, so that a call made while this thread leaves is not lost
            if self._is_dismissed:
                return
            self._serve(self._address, number)

    def _dismiss(self) -> None:
        """No thread may be in machine code when Python frees it."""
        self._is_dismissed, self._board[_WANTED] = True, 0
        for thread, called in self._helpers:
            called.set()
            thread.join(1)

    def begin(self, lanes: int) -> None:
        self._began = time.perf_counter(), time.process_time()
        self._threads = self._pace.threads(lanes, self._began[0])
        self._board[_WANTED] = helpers = self._threads - 1
        self._board[_IN_STEP] = 1
        while len(self._helpers) < helpers:
            arguments = len(self._helpers), threading.Event()
            thread = threading.Thread(target=self._help, args=arguments, daemon=True)
            self._helpers.append((thread, arguments[1]))
            thread.start()
        for _, called in self._helpers[:helpers]:
            if not called.is_set():
                called.set()

    def end(self) -> None:
        self._board[_IN_STEP] = 0
        if self._threads > 1:
            now, used = time.perf_counter(), time.process_time() - self._began[1]
            self._pace.record(self._threads, now - self._began[0], used, now)


@made_once
def _crew() -> Crew:
    return Crew()


def most_lanes() -> int:
    return min(count_cores(), MOST_LANES)


@contextmanager
def workers(lanes: int, alone: Alone) -> Iterator[Alone]:
    """The process's crew, if there are several lanes and no other thread is using it."""
    if lanes == 1 or not (crew := _crew()).in_use.acquire(blocking=False):
        yield alone
        return
    try:
        crew.begin(lanes)
        yield crew
    finally:
        crew.end()
        crew.in_use.release()
