"""A table on its way to a file. Its rows wait on disk, since only the last settles the columns."""

import abc
import pickle
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, repeat
from pathlib import Path
from typing import IO, Any, NamedTuple

from keras_treenlp.errors import error_at
from keras_treenlp.io.rows import Table, WholeRow, column_key

_NUMERAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
MAX_DIGITS = 15  # A float holds no more, and neither does a spreadsheet.


@dataclass
class Column:
    """What is known of a column from the rows so far.

    Attributes:
        index: Its place among the columns in the order in which they turned up.
        is_new: Whether it holds results.
        is_untyped: Whether it comes from CSV or TSV, where a number is text too.
        types: Those of its values.
        has_only_numerals: Whether every value is a text that `as_number` reads.
        number_types: Then the types of those numbers.
        largest: The size of its largest whole number.
        width: The characters of its longest value.
    """

    name: str
    index: int
    is_new: bool
    is_untyped: bool
    types: set[type] = field(default_factory=set)
    has_only_numerals: bool = True
    number_types: set[type] = field(default_factory=set)
    largest: int = 0
    width: int = 0

    def note(self, value: Any) -> None:
        self.types.add(type(value))
        self.width = max(self.width, len(str(value)))
        if isinstance(value, int):
            self.largest = max(self.largest, abs(value))
        if self.has_only_numerals:
            number = as_number(value) if isinstance(value, str) else None
            self.has_only_numerals = number is not None
            self.number_types.add(type(number))

    @property
    def holds_numbers_as_text(self) -> bool:
        return self.is_untyped and self.has_only_numerals and bool(self.types)


class DraftRow(NamedTuple):
    """A value for each column, or none at all for an empty line, and how a workbook showed it."""

    values: Sequence[Any]
    formats: Sequence[str | None] = ()


class Writer(abc.ABC):
    """One kind of file. Making one imports its library, so that a missing one shows at once."""

    def objection(self, values: Iterable[Any], rows: int) -> str | None:
        """Why the file cannot hold these values of one row, or so many rows, with a remedy."""
        return None

    @abc.abstractmethod
    def write(self, draft: "Draft", path: Path) -> None: ...


class Draft:
    """Rows of one or several tables, whose columns are matched by name, and results for each.

    Attributes:
        tables: Those that the rows came from.
    """

    def __init__(self, spool: IO[bytes], writer: Writer) -> None:
        self.tables: list[Table] = []
        self._spool, self._writer, self._rows = spool, writer, 0
        self._columns: dict[tuple[str, int, bool], Column] = {}
        self._names: Sequence[str] = ()
        self._of_names: list[Column] = []

    def add(self, table: Table, row: WholeRow, results: Mapping[str, Any]) -> None:
        if not self.tables or self.tables[-1] is not table:
            self.tables.append(table)
        self._rows += 1
        height = len(self.tables[0].above) + 1 + self._rows
        if problem := self._writer.objection(chain(row.values, results.values()), height):
            raise error_at(table.source, row.line, problem)
        names = [*row.names, *[""] * (len(row.values) - len(row.names))]
        if names != self._names:
            self._names, self._of_names = names, list(self._columns_called(names, table))
        own = zip(self._of_names, row.values, chain(row.formats, repeat(None)), strict=False)
        new = ((self._column(name, 0, True, False), value, None) for name, value in results.items())
        cells = {}
        for column, value, format in chain(own, new):
            if value is not None:
                column.note(value)
                cells[column.index] = value, format
        pickle.dump(cells if row.values or row.is_example else None, self._spool)

    def _columns_called(self, names: Sequence[str], table: Table) -> Iterator[Column]:
        seen: Counter[str] = Counter()
        for name in names:
            yield self._column(name, seen[name], False, table.delimiter is not None)
            seen[name] += 1

    def _column(self, name: str, occurrence: int, is_new: bool, is_untyped: bool) -> Column:
        if (key := (name, occurrence, is_new)) not in self._columns:
            self._columns[key] = Column(name, len(self._columns), is_new, is_untyped)
        return self._columns[key]

    def columns(self) -> list[Column]:
        """The tables' own, less any at the end with neither name nor value, and then the new."""
        own = [column for column in self._columns.values() if not column.is_new]
        while own and not (own[-1].name or own[-1].types):
            own.pop()
        return [*own, *(column for column in self._columns.values() if column.is_new)]

    def header(self, distinct: bool = False) -> list[str]:
        """A new column whose name is taken is called `predicted_NAME`.

        With `distinct`, the tables' own columns get names too where they have none or share one.
        """
        columns, names = self.columns(), list[str]()
        taken = {column_key(column.name) for column in columns if not column.is_new}
        for place, column in enumerate(columns, 1):
            name = column.name
            if column.is_new and column_key(name) in taken:
                name = _unused(f"predicted_{name}", taken)
            elif distinct and (not name or name in names):
                name = _unused(name or f"column_{place}", taken)
            names.append(name)
            taken.add(column_key(name))
        return names

    def rows(self, typed: bool) -> Iterator[DraftRow]:
        """With `typed`, a column of CSV that holds only numbers gives them as numbers."""
        columns = self.columns()
        numeric = [at for at, each in enumerate(columns) if typed and each.holds_numbers_as_text]
        self._spool.seek(0)
        for _ in range(self._rows):
            if (cells := pickle.load(self._spool)) is None:  # Only `add` has written this file.
                yield DraftRow(())
                continue
            found = [cells.get(column.index, (None, None)) for column in columns]
            values = [value for value, _ in found]
            for at in numeric:
                values[at] = None if values[at] is None else as_number(values[at])
            yield DraftRow(values, [format for _, format in found])


def as_number(text: str) -> int | float | None:
    """None unless the number is written back as the same text, which 007 and 1.10 are not."""
    if not (match := _NUMERAL.fullmatch(text)) or len(text) > 2 * MAX_DIGITS:
        return None
    number = float(text) if match[1] else int(text)
    return number if str(number) == text and abs(number) < 10**MAX_DIGITS else None


def _unused(name: str, taken: set[str]) -> str:
    candidates = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(each for each in candidates if column_key(each) not in taken)
