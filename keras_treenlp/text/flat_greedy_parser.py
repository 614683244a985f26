"""Runs what `describe` gives for a `GreedyParser` or a `LatentParser`, in native code."""

import threading
from collections.abc import Iterator

import numpy as np

from keras_treenlp.native import crew
from keras_treenlp.native.checking import BadProgram
from keras_treenlp.native.frame import Frame, allocate
from keras_treenlp.native.row_functions import COLUMNS, Bindings, RowFunction, check_rows
from keras_treenlp.native.sentence_loops import sentence_loops
from keras_treenlp.stored.record import Equations, Record
from keras_treenlp.text.flat_parser import FlatParser
from keras_treenlp.text.lexicon import Lexicon, read_spelling
from keras_treenlp.trees.texts import MAX_SENTENCE_TOKENS

GREEDY = "greedy"
# The ports of the programs. A phrase has two sides: what it adds to its parent as either child.
VECTOR, SCORE = "node/vector", "node/score"
STATES, STATES_BEFORE = ("node/h", "node/c"), ("node/h before", "node/c before")
SIDES, CHILD_SIDES = ("node/as left", "node/as right"), ("node/left", "node/right")
EDGES = ("node/first of left", "node/last of left", "node/first of right", "node/last of right")
WAYS = ("forward", "backward")
# The columns of the picks in `sentence_loops`.
_SOURCE, _BEFORE, _OWN = range(3)
_LEFT, _RIGHT, _LAST, _GAP = range(4)
_ROWS = MAX_SENTENCE_TOKENS  # of each table. Whole sentences go through in pieces of this size.
_MOST_LANES = 16
_TOKENS_PER_LANE = 32


class FlatGreedyParser(FlatParser):
    """Checks the description at once, and compiles when it first parses."""

    edges: tuple[str, ...] = EDGES
    """What a merge reads of the first and the last words of its children."""

    def __init__(self, record: Record) -> None:
        self._lexicon, self._spelling = Lexicon(record.part("embedding")), read_spelling(record)
        self.reads_escapes, width = record.is_on("reads_escapes"), self._lexicon.width
        if self._spelling:
            width += self._spelling.width
        self._machine, self._in_use = _Machine(record, width, self.edges), threading.Lock()

    def familiarity(self, words: list[str]) -> float:
        return familiarity_of(self._lexicon.ids(words), self._lexicon.counts)

    def gap_order(self, tokens: list[str], sentence_splits: np.ndarray) -> np.ndarray:
        order = np.empty(len(tokens), np.int32)
        for splits in _pieces(sentence_splits):
            start, stop = splits[0], splits[-1]
            rows: dict[str, int] = {}
            sources = [rows.setdefault(token, len(rows)) for token in tokens[start:stop]]
            parts = [self._lexicon.vectors(rows)]
            if self._spelling:
                parts.append(self._spelling.vectors(rows))
            with self._in_use:
                order[start:stop] = self._machine.run(parts, sources, splits - start)
        return order


class FlatLatentParser(FlatGreedyParser):
    """It was trained on the model's own texts, so it doubts no language."""

    edges = ()
    longest_sentence = 128  # Training weighs every pair at every step.

    def familiarity(self, words: list[str]) -> float:
        return 1.0


def familiarity_of(ids: np.ndarray, counts: np.ndarray) -> float:
    """A word that was not met in training counts half.

    A large table of English vectors has many short words of other languages too.
    """
    known = ids[ids > 0]
    return (len(known) + int(np.count_nonzero(counts[known] > 0))) / (2 * len(ids))


def _pieces(splits: np.ndarray) -> Iterator[np.ndarray]:
    first = 0
    while first < len(splits) - 1:
        last = max(int(splits.searchsorted(splits[first] + _ROWS, "right")) - 1, first + 1)
        yield splits[first : last + 1]
        first = last


def _table(width: int, rows: int = _ROWS) -> np.ndarray:
    return allocate(rows * width).reshape(rows, width)


def _equations(record: Record, key: str) -> Equations:
    equations = record.equations(key)
    check_rows(equations.program)
    return equations


def _width(equations: Equations, port: str) -> int:
    if port not in (results := equations.program.results()):
        raise BadProgram(f"a program does not give {port}")
    return results[port].size


class _Machine:
    """The tables and the functions, for one thread at a time.

    Each layer of the BiLSTM has four functions: for either way the part of a step that needs only
    the word, and then for either way the rest. The last three start, merge and score phrases.
    """

    def __init__(self, record: Record, width: int, edges: tuple[str, ...]) -> None:
        self._lanes = min(crew.most_lanes(), _MOST_LANES)
        self._picks = [allocate(1 + _ROWS * COLUMNS, np.int32) for _ in range(max(self._lanes, 2))]
        self._functions: list[RowFunction] = []
        self._vectors = vectors = _table(width)
        self._layers = len(layers := record.parts("contexts"))
        for layer in layers:
            vectors = self._add_layer(layer, vectors)
        self._add_phrases(record, vectors, edges)
        self._frame: Frame | None = None

    def _add(self, equations: Equations, inputs: Bindings, outputs: Bindings) -> None:
        self._functions.append(RowFunction(*equations, inputs, outputs, self._picks))

    def _add_layer(self, layer: Record, vectors: np.ndarray) -> np.ndarray:
        """Gives the table of its output, where the states of the two ways lie side by side."""
        ways = [layer.part(way) for way in WAYS]
        steps, handed = [_equations(way, "step") for way in ways], []
        for way in ways:
            ahead = _equations(way, "ahead")
            results = ahead.program.results()
            if not all(name.startswith("node/ahead") for name in results):
                raise BadProgram("a program has an unknown port")
            handed.append({name: (_table(op.size), _SOURCE) for name, op in results.items()})
            self._add(ahead, {VECTOR: (vectors, _SOURCE)}, handed[-1])
        # The last two rows stay zero.
        states = [_table(_width(steps[0], port), 2 * _ROWS + 2) for port in STATES]
        before = {port: (table, _BEFORE) for port, table in zip(STATES_BEFORE, states, strict=True)}
        own = {port: (table, _OWN) for port, table in zip(STATES, states, strict=True)}
        for step, inputs in zip(steps, handed, strict=True):
            self._add(step, inputs | before, own)
        return states[0].reshape(_ROWS + 1, -1)

    def _add_phrases(self, record: Record, vectors: np.ndarray, edges: tuple[str, ...]) -> None:
        start = _equations(record, "start")
        tables = {port: _table(_width(start, port)) for port in (*SIDES, *edges)}
        outputs = {port: (table, _SOURCE) for port, table in tables.items()}
        self._add(start, {VECTOR: (vectors, _SOURCE)}, outputs)
        children = {
            child: (tables[side], column)
            for child, side, column in zip(CHILD_SIDES, SIDES, (_LEFT, _RIGHT), strict=True)
        }
        columns = dict(zip(EDGES, (_LEFT, _LAST, _LEFT, _LAST), strict=True))
        words = {port: (tables[port], columns[port]) for port in edges}
        sides = {port: (tables[port], _LEFT) for port in SIDES}
        self._add(_equations(record, "merge"), children | words, sides)
        self._scores = _table(1)
        self._add(_equations(record, "score"), children, {SCORE: (self._scores, _GAP)})

    def _compile(self) -> Frame:
        library, slots = sentence_loops()
        self._tasks, self._alone, frame = library.addresses, crew.Alone(), Frame(slots)
        frame.put("functions", np.array([each.compile() for each in self._functions], np.int64))
        frame.put("scores", self._scores)
        frame.set_integers(no_state=2 * _ROWS)
        for name in ("splits", "sources", "order", "first_of", "last_of", "starts", "stops"):
            frame.make(name, _ROWS + 1)
        frame.make("winners", 2 * _ROWS)
        for lane, picks in enumerate(self._picks):
            frame.put("picks", picks, lane)
            frame.make("active", _ROWS, lane)
            frame.make("stale", _ROWS, lane)
        return frame

    def run(self, parts: list[np.ndarray], sources: list[int], splits: np.ndarray) -> np.ndarray:
        """Gives the order of the gaps, in an array that the next run overwrites.

        Args:
            parts: Side by side, these are the vectors of the distinct tokens.
            sources: The row there of each token.
            splits: Where each sentence begins, and where the last one ends.
        """
        tokens, sentences, rows = len(sources), len(splits) - 1, len(parts[0])
        if splits[0] or splits[-1] != tokens or tokens > _ROWS or (splits[1:] <= splits[:-1]).any():
            raise ValueError(f"A sentence needs 1 to {_ROWS} tokens.")
        frame = self._frame = self._frame or self._compile()
        if not self._layers:
            parts, rows = [part[sources] for part in parts], tokens
        np.concatenate(parts, axis=1, out=self._vectors[:rows])
        frame.arrays["splits", 0][: sentences + 1] = splits
        frame.arrays["sources", 0][:tokens] = sources
        frame.set_integers(sentences=sentences)
        lanes = min(self._lanes, 2 + tokens // _TOKENS_PER_LANE)
        with crew.workers(lanes, self._alone) as workers:

            def run_job(task: str, function: int, rows: int, ways: int, lanes: int) -> None:
                frame.set_integers(function=function, rows=rows, ways=ways)
                workers.run(self._tasks[task], frame, max(lanes // ways, 1) * ways)

            for layer in range(self._layers):
                if layer == 1:
                    frame.arrays["sources", 0][:tokens] = np.arange(tokens)
                run_job("each", 4 * layer, tokens if layer else rows, 2, lanes)
                run_job("chains", 4 * layer + 2, tokens, 2, lanes)
            run_job("each", 4 * self._layers, tokens, 1, lanes)
            run_job("merges", 4 * self._layers + 1, tokens, 1, min(lanes, sentences))
        return frame.arrays["order", 0][:tokens]
