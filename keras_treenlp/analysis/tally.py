"""Counts the rows of each class, phrase and aspect, in all and by group, and keeps examples."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from keras_treenlp.analysis.choosing import Driver, overlaps, wording
from keras_treenlp.analysis.verdicts import Clause, Verdict
from keras_treenlp.drawing.aspects import Span
from keras_treenlp.drawing.phrases import LEVELS

_MOST_EXAMPLES = 3
_SHORT = 40  # characters
_MOST_WORDINGS = 200  # It bounds the memory. A common wording is among the first to come.


class Count:
    """The rows that hold something.

    Attributes:
        by_group: How many there are in each group.
        wordings: How many have each wording.
    """

    def __init__(self) -> None:
        self.by_group: Counter[str | None] = Counter()
        self.wordings: Counter[str] = Counter()
        self._examples: dict[str, tuple[float, dict[str, Any]]] = {}

    @property
    def rows(self) -> int:
        return self.by_group.total()

    @property
    def examples(self) -> list[dict[str, Any]]:
        """Different texts, the fittest first, and of equally fit ones the earliest."""
        return [each for _, each in sorted(self._examples.values(), key=lambda pair: -pair[0])]

    def add(self, row: Verdict, span: Span, fitness: float) -> None:
        self.by_group[row.group] += 1
        words = wording(row.text, span)
        if words in self.wordings or len(self.wordings) < _MOST_WORDINGS:
            self.wordings[words] += 1
        example = {"place": str(row.place), "line": row.place.line, "id": row.place.id}
        example |= {"text": row.text, "start": span[0], "stop": span[1]}
        self._examples.setdefault(row.text.casefold(), (fitness, example))
        if len(self._examples) > _MOST_EXAMPLES:
            del self._examples[min(reversed(self._examples), key=lambda at: self._examples[at][0])]


class Tally:
    """A row counts once for each phrase, and each of its words for one phrase at most.

    Args:
        drivers: For each class. Of two that overlap in a row, the earlier one counts.

    Attributes:
        rows: How many each group has. Without groups, the only one is None.
        classes: For each class, and for None, how many rows each group has.
        phrases: For each class, the `Count` of each of its drivers.
        aspects: For each aspect, the `Count` of each class and of None.
    """

    def __init__(
        self, rows: Iterable[Verdict], drivers: Sequence[Sequence[Driver]], aspects: Sequence[str]
    ) -> None:
        self.drivers = drivers
        self.rows: Counter[str | None] = Counter()
        self.classes: defaultdict[int | None, Counter[str | None]] = defaultdict(Counter)
        self.phrases = [[Count() for _ in own] for own in drivers]
        self.aspects: dict[str, defaultdict[int | None, Count]] = {
            aspect: defaultdict(Count) for aspect in aspects
        }
        self._ranks = [
            {key: rank for rank, each in enumerate(own) for key in (each.key, *each.longer)}
            for own in drivers
        ]
        for row in rows:
            self.rows[row.group] += 1
            self.classes[None][row.group] += not row.sides
            for side in row.sides:
                self.classes[side][row.group] += 1
            self._count_phrases(row)
            self._count_aspects(row)

    def _count_phrases(self, row: Verdict) -> None:
        found: dict[tuple[int, int], Span] = {}
        for clause in row.clauses:
            for rank, span in self._drivers_in(clause):
                found.setdefault((clause.side, rank), span)
        for (side, rank), span in found.items():
            self.phrases[side][rank].add(row, span, fitness=side in row.sides)

    def _drivers_in(self, clause: Clause) -> list[tuple[int, Span]]:
        ranks = self._ranks[clause.side]
        uses = [(ranks[key], -len(key), span) for key, span in clause.phrases() if key in ranks]
        kept: list[tuple[int, Span]] = []
        for rank, _, span in sorted(uses):
            if not overlaps(span, [taken for _, taken in kept]):
                kept.append((rank, span))
        return kept

    def _count_aspects(self, row: Verdict) -> None:
        for aspect, counts in self.aspects.items():
            if (node := row.toward(aspect)) is not None:
                strength = row.strengths[node]
                side = row.node_sides[node] if strength >= LEVELS[0] else None
                start, stop = row.spans[node]
                # A short phrase with a clear opinion is the least likely to be of something else.
                fitness = min(strength, LEVELS[1]) / max(stop - start, _SHORT)
                counts[side].add(row, (start, stop), fitness)
