"""Names the task that could read a table which `classify` cannot."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from keras_treenlp.data.pairs import iter_unlabelled_pairs
from keras_treenlp.errors import InputError
from keras_treenlp.io.label_columns import LabelSetReader, ScoreReader
from keras_treenlp.tasks.phrases import read_with
from keras_treenlp.tasks.source import Source
from keras_treenlp.trees import Text
from keras_treenlp.trees.other_tasks import FOR_SCORES, FOR_SETS, other_task_warning


@contextmanager
def naming_other_tasks(source: Source, split: str | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if source.in_memory or source.is_stream or not (advice := _advice(source, split)):
            raise
        raise InputError(f"{error} {advice}") from None


def _advice(source: Source, split: str | None) -> str | None:
    with warnings.catch_warnings(action="ignore"):
        with suppress(InputError):
            read_with(sets := LabelSetReader(), source, split)
            if sets.has_seen_sets:
                return f"If a text can have several labels, {FOR_SETS}."
        with suppress(InputError):
            rows = read_with(ScoreReader(), source, split)
            if other_task_warning(row.label for row in rows if isinstance(row, Text)):
                return f"To predict a number, {FOR_SCORES}."
    if holds_pairs(source, split):
        return "If each row holds two texts to compare, pass --task pair."
    return None


def holds_pairs(source: Source, split: str | None) -> bool:
    """Whether the names of its columns or files say so."""
    if source.in_memory or source.is_stream or source.options.columns or source.options.no_header:
        return False
    with warnings.catch_warnings(action="ignore"), suppress(InputError):
        return next(iter_unlabelled_pairs(source.data, source.options, split), None) is not None
    return False
