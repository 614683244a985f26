"""Has a teacher score phrases, and keeps each score, so that none is asked for twice."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Protocol

import numpy as np

from keras_treenlp.errors import InputError, counted
from keras_treenlp.experiments.progress import Progress

_CHARACTERS_PER_PIECE = 16_000  # Some seconds of work, which a kill can cost.
_SECONDS_BETWEEN_LINES = 60
_TABLE = """CREATE TABLE IF NOT EXISTS scores (
    teacher TEXT, phrase TEXT, score BLOB, PRIMARY KEY (teacher, phrase)
) WITHOUT ROWID"""


class Teacher(Protocol):
    """What `tn.distil` needs of a teacher. One without `classes` is an encoder."""

    classes: list[str]

    def digest(self) -> str:
        """Changes whenever the scores would."""

    def score(self, texts: Sequence[str]) -> np.ndarray:
        """Gives `[text, class]` probabilities, or `[text, unit]` vectors."""


def score_phrases(
    teacher: Teacher, phrases: Sequence[str], file: Path, progress: Progress
) -> np.ndarray:
    """Gives a row of float16 for each of the distinct `phrases`. `file` keeps them."""
    try:
        with closing(sqlite3.connect(file)) as store:
            return _score(teacher, phrases, store, progress)
    except sqlite3.Error as error:
        raise InputError(f"Cannot keep scores in {file}: {error}. Name another file.") from error


def _score(
    teacher: Teacher, phrases: Sequence[str], store: sqlite3.Connection, progress: Progress
) -> np.ndarray:
    key, wanted = teacher.digest()[:16], set(phrases)
    store.execute(_TABLE)
    kept = store.execute("SELECT phrase, score FROM scores WHERE teacher = ?", [key])
    scores = {phrase: score for phrase, score in kept if phrase in wanted}
    line = f"The teacher scores {counted(len(phrases), 'distinct phrase')}"
    progress.tell(f"{line}, of which {len(scores):,} are done already." if scores else f"{line}.")
    pieces = list(_pieces([phrase for phrase in phrases if phrase not in scores]))
    started = told = time.monotonic()
    for done, piece in enumerate(progress.track(pieces, "Scoring"), 1):
        rows = [row.tobytes() for row in _checked(teacher, piece)]
        with store:
            entries = zip([key] * len(piece), piece, rows, strict=True)
            store.executemany("INSERT OR REPLACE INTO scores VALUES (?, ?, ?)", entries)
        scores.update(zip(piece, rows, strict=True))
        if (now := time.monotonic()) > told + _SECONDS_BETWEEN_LINES:
            told, minutes = now, round((now - started) * (len(pieces) / done - 1) / 60)
            progress.tell(f"Scored {done / len(pieces):.0%}; {counted(minutes, 'minute')} to go.")
    table = b"".join([scores[phrase] for phrase in phrases])
    return np.frombuffer(table, np.float16).reshape(len(phrases), -1)


def _pieces(phrases: list[str]) -> Iterator[list[str]]:
    """Of about equal work. Phrases of like length come together, to make full batches."""
    piece, size = [], 0
    for phrase in sorted(phrases, key=len):
        piece.append(phrase)
        size += len(phrase) + 8  # A transformer adds a token at each end.
        if size >= _CHARACTERS_PER_PIECE:
            yield piece
            piece, size = [], 0
    if piece:
        yield piece


def _checked(teacher: Teacher, phrases: list[str]) -> np.ndarray:
    scores = np.asarray(teacher.score(phrases), np.float16)
    if scores.ndim != 2 or len(scores) != len(phrases) or not np.isfinite(scores).all():
        raise InputError(
            "The teacher must give a row of finite numbers for each phrase. For "
            f"{counted(len(phrases), 'phrase')} it gave the shape {scores.shape}."
        )
    if teacher.classes and not (
        scores.shape[1] == len(teacher.classes)
        and scores.min() >= 0
        and np.allclose(scores.sum(axis=1), 1, atol=0.01)
    ):
        raise InputError(f"The teacher must give a probability for each of {teacher.classes}.")
    return scores
