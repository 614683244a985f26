"""A table with an object of JSON on each line."""

import json
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain

from keras_treenlp.errors import error_at
from keras_treenlp.io.lines import Lines
from keras_treenlp.io.rows import Required, Table, WholeRow, lacks_columns, missing_columns


def open_json_lines(lines: Lines, source: str, required: Required) -> Table:
    """The first row stands for a header. Later ones may leave a value out."""
    rows = _rows(lines, source)
    first = next(rows)
    if missing := missing_columns(first.names, required):
        raise lacks_columns(source, first.line, first.names, missing)
    return Table(source, first.names, chain([first], rows), last_wins=True)


def _rows(lines: Lines, source: str) -> Iterator[WholeRow]:
    for number, line in lines:
        if not line.strip():
            continue
        try:  # As a Decimal, the label 1.10 stays apart from 1.1.
            record = json.loads(line, parse_float=Decimal, parse_constant=lambda _: None)
        except (ValueError, ArithmeticError, RecursionError):
            record = None
        if not isinstance(record, dict):
            problem = "in JSON Lines, each line is one whole {...} object, with no [ ] around them."
            raise error_at(source, number, problem)
        yield WholeRow(number, list(record), list(record.values()))
