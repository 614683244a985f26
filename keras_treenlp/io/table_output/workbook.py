"""Writes an Excel workbook of one sheet, a row at a time."""

import datetime
import math
import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from keras_treenlp.io.formats.workbook import MAX_ROWS
from keras_treenlp.io.rows import as_text
from keras_treenlp.io.table_output.draft import MAX_DIGITS, Draft, Writer, as_number

_MAX_CHARACTERS = 32_767
_NARROWEST, _WIDEST = 8, 60
_ESCAPE = "_x{:04X}_"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_REMEDY = "Write a .csv, .parquet or .jsonl file."


class WorkbookWriter(Writer):
    def __init__(self) -> None:
        import openpyxl

        self._openpyxl = openpyxl

    def objection(self, values: Iterable[Any], rows: int) -> str | None:
        if rows > MAX_ROWS:
            return f"a sheet holds only {MAX_ROWS:,} rows. {_REMEDY}"
        stored = (_storable(value) for value in values)
        if any(isinstance(each, str) and len(each) > _MAX_CHARACTERS for each in stored):
            return f"a workbook's cell holds only {_MAX_CHARACTERS:,} characters. {_REMEDY}"
        return None

    def write(self, draft: Draft, path: Path) -> None:
        first, columns, names = draft.tables[0], draft.columns(), draft.header()
        book = self._openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet(first.sheet or "Predictions")
        for place, (column, name) in enumerate(zip(columns, names, strict=True), 1):
            width = min(max(column.width, len(name), _NARROWEST), _WIDEST) + 2
            sheet.column_dimensions[self._openpyxl.utils.get_column_letter(place)].width = width
        sheet.freeze_panes = f"A{len(first.above) + 2}"

        def cells(values: Iterable[Any], formats: Iterable[str | None] = ()) -> list[Any]:
            pairs = zip(values, chain(formats, repeat(None)), strict=False)
            return [self._cell(sheet, value, format) for value, format in pairs]

        for title in first.above:
            sheet.append(cells(title.values, title.formats))
        for cell in (header := cells(names)):
            cell.font = self._openpyxl.styles.Font(bold=True)
        sheet.append(header)
        # A spreadsheet takes the label "4" and the rating 4 to differ.
        numeric = [at for at, each in enumerate(columns) if each.is_new and each.has_only_numerals]
        for row in draft.rows(typed=True):
            values = list(row.values)
            for at in numeric if values else ():
                values[at] = values[at] and as_number(values[at])
            sheet.append(cells(values, row.formats))
        book.save(path)

    def _cell(self, sheet: Any, value: Any, format: str | None) -> Any:
        cell = self._openpyxl.cell.WriteOnlyCell(sheet, value := _storable(value))
        if isinstance(value, str):
            cell.data_type = "s"  # openpyxl takes a text that starts with = for a formula.
        if format and format != "General":
            cell.number_format = format
        return cell


def _storable(value: Any) -> Any:
    """The value if a cell can hold it, and else its text."""
    if value is None or value != value:
        return None
    if isinstance(value, int) and abs(value) < 10**MAX_DIGITS:
        return value
    if isinstance(value, float | Decimal) and math.isfinite(value):
        return value
    is_time = isinstance(value, datetime.date | datetime.time | datetime.timedelta)
    if is_time and not getattr(value, "tzinfo", None) and getattr(value, "year", 1900) >= 1900:
        return value
    return _NOT_IN_XML.sub(lambda match: _ESCAPE.format(ord(match[0])), as_text(value))
