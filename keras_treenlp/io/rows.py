"""A table of any kind as it is read: its header, its rows, and the rules for columns and cells."""

import datetime
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

from keras_treenlp.errors import InputError, error_at, place_at, shorten

Required = Sequence[Sequence[str]]
"""Groups of column names. A table must have at least one of each group."""

LINES_TO_HEADER = 20
_NAMES_SHOWN = 3
RECALCULATE = "Open the workbook in a spreadsheet program, and save it with the formulas' values."


class Formula(str):
    """A formula as it was typed, where the workbook holds no value for it."""


class ErrorCode(str):
    """A spreadsheet's `#N/A` or the like, which is read as a gap."""


class WholeRow(NamedTuple):
    """A row with all that it holds.

    Attributes:
        names: Those of its values. Only in JSON Lines do they change from row to row.
        values: None stands for a gap. An empty line has no values, and a short row too few.
        is_example: False for a blank row or a repeated header, which `select` passes over.
        formats: In a workbook, how each value is displayed.
    """

    line: int
    names: Sequence[str]
    values: Sequence[Any]
    is_example: bool = True
    formats: Sequence[str | None] = ()


class Row(NamedTuple):
    """The line where a row starts, and its cells in the order asked for, less outer spaces."""

    line: int
    cells: list[str]
    missing: frozenset[str] = frozenset()
    """The columns that the table, or this line of JSON, does not have. Their cells are empty."""


@dataclass(frozen=True)
class Table:
    """An open table, whose rows can be read once.

    Attributes:
        source: What messages call it.
        names: The header, or the keys of the first row of JSON. Without a header, "1", "2", "3".
        delimiter: That of a CSV or TSV file, where even a number is text.
        has_bom: Whether such a file starts with a byte-order mark.
        sheet: The name of a workbook's sheet.
        above: The sheet's rows above the header.
        schema: The types of a Parquet file's columns.
        last_wins: Of names that match alike, the last is read, as is usual for keys in JSON.
        line: That of the header, or 0.
        other_sheets: The titles of a workbook's other sheets that hold anything.
    """

    source: str
    names: Sequence[str]
    rows: Iterator[WholeRow]
    delimiter: str | None = None
    has_bom: bool = False
    sheet: str | None = None
    above: Sequence[WholeRow] = ()
    schema: Any = None
    last_wins: bool = False
    line: int = 0
    other_sheets: Sequence[str] = ()

    def select(self, columns: Sequence[str], lists: Sequence[str] = ()) -> Iterator[Row]:
        """Streams some columns as text. Those in `lists` may hold lists, which come as JSON."""
        names, has_warned = self.names, False
        places = self._places(names, columns)
        for row in self.rows:
            if not row.is_example:
                continue
            if row.names != names:
                names, places = row.names, self._places(row.names, columns)
            width = len(row.values)
            values = [None if at is None or at >= width else row.values[at] for at in places]
            for name, value in zip(columns, values, strict=True):
                if isinstance(value, list | tuple | dict) and name not in lists:
                    problem = f"{shorten(name)} must be text or a number."
                    raise error_at(self.source, row.line, problem)
                if isinstance(value, Formula) and not has_warned:
                    has_warned = True
                    warnings.warn(
                        f"{place_at(self.source, row.line)}: the formula {shorten(value)} has no "
                        f"value. Such cells are read as they were typed. {RECALCULATE}",
                        stacklevel=2,
                    )
            absent = (name for name, at in zip(columns, places, strict=True) if at is None)
            yield Row(row.line, [cell_text(value) for value in values], frozenset(absent))

    def _places(self, names: Sequence[str], columns: Sequence[str]) -> list[int | None]:
        keys = list(map(column_key, names))
        for name in columns:
            if keys.count(column_key(name)) > 1 and not self.last_wins:
                problem = f"has two columns called {shorten(name)}. Rename one."
                raise InputError(f"{self.source} {problem}")
        places = {key: place for place, key in enumerate(keys)}
        return [places.get(column_key(name)) for name in columns]


def cell_text(value: Any) -> str:
    """A value as a spreadsheet would save it in a CSV file, so that 4.0 is the label 4."""
    if value is None or isinstance(value, ErrorCode):
        return ""
    if isinstance(value, Formula):
        return value
    if isinstance(value, float):
        return "" if value != value else f"{value:.15g}"
    return as_text(value).strip()


def as_text(value: Any) -> str:
    """Any value in full. Dates follow ISO 8601, and lists JSON."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def column_key(name: str) -> str:
    """Names match in any letter case, and spaces, hyphens and underscores in them are alike."""
    return "_".join(re.findall(r"[^\s_-]+", name.casefold()))


def missing_columns(names: Iterable[str], required: Required) -> list[Sequence[str]]:
    keys = set(map(column_key, names))
    return [group for group in required if keys.isdisjoint(map(column_key, group))]


def positions(count: int) -> list[str]:
    """What the columns of a table without a header are called."""
    return [str(position) for position in range(1, count + 1)]


def are_positions(required: Required) -> bool:
    return all(map(str.isdecimal, chain(*required)))


def lacks_columns(
    source: str, line: int, names: Sequence[str], missing: Required, advice: str
) -> InputError:
    present = ", ".join(shorten(name) for name in islice(filter(None, names), 20)) or "none"
    wanted = " or ".join(map(shorten, chain(*(group[:_NAMES_SHOWN] for group in missing))))
    return error_at(source, line, f"no column is called {wanted}. Found: {present}. {advice}")
