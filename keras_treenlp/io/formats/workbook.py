"""The sheet of an Excel workbook that holds a table."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice, zip_longest
from operator import eq
from typing import Any, NamedTuple

from keras_treenlp.errors import CountedInRows, InputError, shorten
from keras_treenlp.io.limits import check_unpacked
from keras_treenlp.io.lines import File, name_of, seekable
from keras_treenlp.io.rows import (
    LINES_TO_HEADER,
    ErrorCode,
    Formula,
    Required,
    Table,
    WholeRow,
    cell_text,
    column_key,
    missing_columns,
    positions,
)

MAX_ROWS = 1_048_576
_ROWS_AT_ONCE = 256
_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-F])_")  # Excel writes a carriage return as _x000D_.


class _Sheet(NamedTuple):
    """A sheet that was read as far as the row that is most like the wanted header."""

    title: str
    names: list[str]
    missing: Required
    line: int
    above: list[WholeRow]
    rest: Iterator[WholeRow]


def open_workbook(file: File, required: Required, sheet: str | None, no_header: bool) -> Table:
    """Opens `sheet`, or else the visible sheet that comes nearest to the `required` columns."""
    name = name_of(file)
    with ExitStack() as stack:
        with _through_openpyxl(name):
            stored, size = seekable(file)
            with zipfile.ZipFile(stored) as archive:
                check_unpacked(name, size, sum(part.file_size for part in archive.infolist()))

        def load(values: bool) -> Any:
            import openpyxl

            with _through_openpyxl(name):
                book = openpyxl.load_workbook(stored, True, data_only=values, keep_links=False)
            books.append(book)
            return book

        books: list[Any] = []
        stack.callback(lambda: [book.close() for book in books])
        start = _numbered if no_header else _up_to_header
        sheets = [
            start(each.title, _sheet_rows(each, name, load), required)
            for each in _candidates(load(values=False), name, sheet)
        ]
        chosen = _choose(sheets, name)
        source = _source(name, chosen.title)
        rows = _table_rows(chosen, stack.pop_all())
    others = [each.title for each in sheets if each is not chosen and any(each.names)]
    return Table(
        source,
        chosen.names,
        rows,
        sheet=chosen.title,
        above=chosen.above,
        line=chosen.line,
        other_sheets=others,
    )


def _source(name: str, title: str) -> str:
    return CountedInRows(f"{name}, sheet {title!r}")


def _titles(sheets: Sequence[Any]) -> str:
    return ", ".join(shorten(each.title) for each in sheets)


def _candidates(book: Any, name: str, sheet: str | None) -> list[Any]:
    if sheet is None:
        return [each for each in book.worksheets if each.sheet_state == "visible"]
    exact = [each for each in book.worksheets if each.title == sheet]
    alike = [each for each in book.worksheets if column_key(each.title) == column_key(sheet)]
    if not (exact or alike):
        raise InputError(f"{name} has no sheet {shorten(sheet)}, only {_titles(book.worksheets)}.")
    return exact or alike


def _choose(sheets: list[_Sheet], name: str) -> _Sheet:
    if not (filled := [each for each in sheets if any(each.names)]):
        raise InputError(f"{name} holds no rows.")
    fitting = [each for each in filled if not each.missing]
    if len(fitting) > 1:
        raise InputError(
            f"{name} has the columns on several sheets: {_titles(fitting)}. "
            "Choose one with --sheet."
        )
    return min(filled, key=lambda each: _unlikeness(each.names, each.missing))


def _unlikeness(names: Sequence[str], missing: Required) -> tuple[int, int]:
    return len(missing), -sum(map(bool, names))


def _up_to_header(title: str, rows: Iterator[WholeRow], required: Required) -> _Sheet:
    seen: list[WholeRow] = []
    best, tried = _Sheet(title, [], required, 0, [], rows), 0
    for row in rows:
        seen.append(row)
        if row.is_example:
            names = [cell_text(value) for value in row.values]
            missing, tried = missing_columns(names, required), tried + 1
            if _unlikeness(names, missing) < _unlikeness(best.names, best.missing):
                best = _Sheet(title, names, missing, row.line, seen[:-1], rows)
            if not missing or tried == LINES_TO_HEADER:
                break
    return best._replace(rest=chain(seen[len(best.above) + 1 :], rows))


def _numbered(title: str, rows: Iterator[WholeRow], required: Required) -> _Sheet:
    seen = list(islice((row for row in rows if row.is_example), LINES_TO_HEADER))
    names = positions(max((len(row.values) for row in seen), default=0))
    return _Sheet(title, names, missing_columns(names, required), 0, [], chain(seen, rows))


def _table_rows(sheet: _Sheet, resources: ExitStack) -> Iterator[WholeRow]:
    """Blank rows count only before a filled one, since formatting reaches far below the data."""
    names, last = sheet.names, sheet.line
    with resources:
        for row in sheet.rest:
            if not row.is_example:
                continue
            yield from (WholeRow(at, names, [None], False) for at in range(last + 1, row.line))
            values, last = [*row.values, *[None] * (len(names) - len(row.values))], row.line
            repeats_header = sheet.line and all(map(eq, map(cell_text, values), names))
            yield WholeRow(row.line, names, values, not repeats_header, row.formats)


def _sheet_rows(sheet: Any, name: str, load: Callable[[bool], Any]) -> Iterator[WholeRow]:
    """openpyxl gives either formulas or their values, so the first formula opens a second pass."""
    computed: Iterator[tuple[int, Any]] | None = None
    for line, cells in _numbered_cells(sheet, name):
        results: Sequence[Any] = ()
        if any(cell.data_type == "f" for cell in cells):
            computed = computed or _numbered_cells(load(True)[sheet.title], name)
            results = next(found for at, found in computed if at == line)
        values = [_value(cell, result) for cell, result in zip_longest(cells, results)]
        while values and values[-1] is None:
            values.pop()
        with _through_openpyxl(name):
            formats = [cell.number_format for cell in cells[: len(values)]]
        is_blank = all(value is None or not str(value).strip() for value in values)
        yield WholeRow(line, (), values, not is_blank, formats)


def _value(cell: Any, result: Any) -> Any:
    if cell.data_type == "f":
        # Excel takes a text that starts with = or - for a formula, and computes #NAME? from it.
        if (result.value is None and result.data_type != "str") or result.value == "#NAME?":
            return Formula(getattr(cell.value, "text", cell.value))
        cell = result
    if cell.value is not None and cell.data_type == "e":
        return ErrorCode(cell.value)
    if isinstance(cell.value, str):
        return _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), cell.value)
    return cell.value


def _numbered_cells(sheet: Any, name: str) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # Many programs declare a wrong size, which would cut rows off.
    rows = enumerate(sheet.iter_rows(), 1)

    def next_rows() -> list[tuple[int, Any]]:
        with _through_openpyxl(name):
            found = list(islice(rows, _ROWS_AT_ONCE))
        if found and found[-1][0] > MAX_ROWS:
            raise InputError(f"{name} has a row past {MAX_ROWS:,}, where a sheet ends.")
        return found

    return chain.from_iterable(iter(next_rows, []))


@contextmanager
def _through_openpyxl(name: str) -> Iterator[None]:
    """It warns of features that no value depends on, and raises errors of any kind on damage."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")
            yield
    except (InputError, ImportError):
        raise
    except Exception as error:
        raise InputError(
            f"Cannot read {name} as a workbook ({error}). It may be damaged, have a password, or "
            "be another kind of file. Save it anew as .xlsx without a password, or as CSV."
        ) from error
