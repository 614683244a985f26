"""A table in JSON: an object on each line, or one array of objects."""

import json
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain
from typing import Any

from keras_treenlp.errors import CountedInRows, InputError, error_at, shorten
from keras_treenlp.io.lines import Lines, look_ahead
from keras_treenlp.io.rows import Required, Table, WholeRow, missing_columns

# As a Decimal, the label 1.10 stays apart from 1.1.
_decode = json.JSONDecoder(parse_float=Decimal, parse_constant=lambda _: None).decode
_NOT_JSON = (ValueError, ArithmeticError, RecursionError)
_ADVICE = 'Write the rows as [{"text": ...}, {"text": ...}], or one {...} on each line.'


def open_json(lines: Lines, source: str, required: Required) -> Table:
    """In JSON Lines, the first row stands for a header. Later ones may leave a value out."""
    number, line = next(lines)
    record = _object_in(line)
    if record and missing_columns(record, required) and (_arrays_in(record) or _is_nest(record)):
        is_followed, _, lines = look_ahead(lines, str.strip)
        record = record if is_followed else None  # Alone, it only wraps the rows.
    lines = chain([(number, line)], lines)
    if record is not None:
        return Table(
            source, list(record), _rows_of_lines(lines, source), last_wins=True, line=number
        )
    if not (rows := list(_rows_of_array(lines, source, number))):
        raise InputError(f"{source} holds no rows.")
    names = list(dict.fromkeys(name for row in rows for name in row.names))
    return Table(CountedInRows(source), names, iter(rows), last_wins=True)


def _object_in(line: str) -> dict[str, Any] | None:
    try:
        return _decode(line) if line.lstrip().startswith("{") else None
    except _NOT_JSON:
        return None


def _arrays_in(record: dict[str, Any]) -> list[list[Any]]:
    lists = (value for value in record.values() if isinstance(value, list))
    return [each for each in lists if each and isinstance(each[0], dict)]


def _is_nest(record: dict[str, Any]) -> bool:
    """Such an object holds whole columns or splits, and is no row."""
    return bool(record) and all(isinstance(value, list | dict) for value in record.values())


def _rows_of_lines(lines: Lines, source: str) -> Iterator[WholeRow]:
    for number, line in lines:
        if not line.strip():
            continue
        if (record := _object_in(line)) is None:
            raise error_at(source, number, "in JSON Lines, each line is one whole {...} object.")
        yield WholeRow(number, list(record), list(record.values()))


def _rows_of_array(lines: Lines, source: str, first_line: int) -> Iterator[WholeRow]:
    """The array may be the only one in an object, as in `{"data": [...]}`."""
    try:
        records = _decode("\n".join(line for _, line in lines))
    except _NOT_JSON as error:
        number = first_line + getattr(error, "lineno", 1) - 1
        raise error_at(source, number, f"this is not a table in JSON. {_ADVICE}") from None
    if isinstance(records, dict) and len(arrays := _arrays_in(records)) == 1:
        records = arrays[0]
    if isinstance(records, dict) and _is_nest(records):
        keys = shorten(", ".join(records))
        raise InputError(f"{source} holds whole columns or splits ({keys}), not rows. {_ADVICE}")
    for number, record in enumerate(records if isinstance(records, list) else [records], 1):
        if not isinstance(record, dict):
            raise error_at(CountedInRows(source), number, f"this is no object. {_ADVICE}")
        yield WholeRow(number, list(record), list(record.values()))
