"""The verdicts on a corpus, in a temporary file: the model runs once, and memory stays flat."""

import pickle
import random
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO

from keras_treenlp.analysis.verdicts import Clause, Verdict

_SAMPLE_TERMS, _LEAST_TERMS_PER_CLASS, _SAMPLE_CHARACTERS = 100_000, 3000, 1_000_000


class Spool:
    """Writes all `rows` to `file`, which no one else may see, and reads them at each iteration.

    Attributes:
        rows: How many there are.
    """

    def __init__(self, rows: Iterable[Verdict], file: IO[bytes]) -> None:
        self._file = file
        self.rows = self._characters = 0
        self._terms: Counter[int] = Counter()
        for row in rows:
            pickle.dump(row, file)
            self.rows += 1
            self._characters += len(row.text)
            for clause in row.clauses:
                self._terms[clause.side] += len(clause.terms)

    def __len__(self) -> int:
        return self.rows

    def __iter__(self) -> Iterator[Verdict]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self.rows))

    def sample(self) -> tuple[dict[int, list[tuple[str, Clause]]], list[str]]:
        """Clauses of each class with their texts, and texts. Of a small corpus it takes all.

        Each class gets the same room, so that a rare one is not lost among the others.
        """
        room = max(_SAMPLE_TERMS / max(len(self._terms), 1), _LEAST_TERMS_PER_CLASS)
        clauses: dict[int, list[tuple[str, Clause]]] = {side: [] for side in self._terms}
        texts, generator = [], random.Random(0)
        for row in self:
            draw = generator.random()
            if draw * self._characters < _SAMPLE_CHARACTERS:
                texts.append(row.text)
            for clause in row.clauses:
                if draw * self._terms[clause.side] < room:
                    clauses[clause.side].append((row.text, clause))
        return clauses, texts
