"""The DataFrames and Series of pandas, which is not imported: whoever has one has done that."""

import sys
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from keras_treenlp.errors import CountedInRows
from keras_treenlp.io.rows import (
    Required,
    Table,
    WholeRow,
    cell_text,
    lacks_columns,
    missing_columns,
)

DataFrame: TypeAlias = Any
FRAME_NAME = CountedInRows("the DataFrame")
_BATCH_ROWS = 4096
_ADVICE = "Rename the column, or name it with `columns=` in `tn.train` or `tn.read_texts`."


def is_frame(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def is_series(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("pandas"), "Series", ()))


def open_frame(frame: DataFrame, required: Required) -> Table:
    """Rows are counted from 1, whatever the index says. None is passed over as blank."""
    names = [str(name) for name in frame.columns]
    if missing := missing_columns(names, required):
        raise lacks_columns(FRAME_NAME, 0, names, missing, _ADVICE)

    def rows() -> Iterator[WholeRow]:
        for start in range(0, len(frame), _BATCH_ROWS):
            part = frame.iloc[start : start + _BATCH_ROWS]
            columns = (series_values(column) for _, column in part.items())
            for line, values in enumerate(zip(*columns, strict=True), start + 1):
                yield WholeRow(line, names, values)

    return Table(FRAME_NAME, names, rows())


def series_values(series: Any) -> list[Any]:
    """Plain values, with None for each kind of gap."""
    return [
        None if is_gap else value.tolist() if isinstance(value, np.ndarray) else value
        for value, is_gap in zip(series.tolist(), series.isna().tolist(), strict=True)
    ]


def series_texts(series: Any) -> list[Any]:
    """A gap is an empty text, and so is a number among texts a text. Other values stay."""
    values = series_values(series)
    has_texts = any(isinstance(value, str) for value in values)
    plain = (type(None), int, float) if has_texts else (type(None),)
    return [cell_text(value) if isinstance(value, plain) else value for value in values]
