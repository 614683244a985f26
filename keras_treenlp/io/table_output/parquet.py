"""Writes Parquet, a row group at a time."""

import datetime
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

from keras_treenlp.io.rows import as_text
from keras_treenlp.io.table_output.draft import MAX_DIGITS, Column, Draft, Writer
from keras_treenlp.trees.grouping import node_batches

_GROUP_CHARACTERS = 2_000_000
_CHARACTERS_OF_A_VALUE = 16


class ParquetWriter(Writer):
    """A column of a Parquet file keeps its type. Another gets the one that all its values fit."""

    def __init__(self) -> None:
        import pyarrow.parquet

        self._arrow = pyarrow

    def write(self, draft: Draft, path: Path) -> None:
        arrow = self._arrow
        types, converters = zip(*(self._type(each, draft) for each in draft.columns()), strict=True)
        metadata = getattr(draft.tables[0].schema, "metadata", None)  # It names pandas's index.
        schema = arrow.schema(zip(draft.header(distinct=True), types, strict=True), metadata)
        rows = (row.values for row in draft.rows(typed=True) if row.values)
        with arrow.parquet.ParquetWriter(path, schema) as writer:
            for group in node_batches(rows, _GROUP_CHARACTERS, size_of=_size):
                columns = zip(zip(*group, strict=True), converters, types, strict=True)
                arrays = [
                    arrow.array([None if each is None else convert(each) for each in values], kind)
                    for values, convert, kind in columns
                ]
                writer.write_table(arrow.Table.from_arrays(arrays, schema=schema))

    def _type(self, column: Column, draft: Draft) -> tuple[Any, Callable[[Any], Any]]:
        """The column's type, and what makes each of its values fit."""
        arrow = self._arrow
        declared = {_declared_type(table.schema, column.name) for table in draft.tables}
        if not column.is_new and len(declared) == 1 and None not in declared:
            return declared.pop(), _same
        types = column.number_types if column.holds_numbers_as_text else column.types
        if types == {int} and column.largest < 2**63:
            return arrow.int64(), _same
        if types and types <= {int, float, Decimal} and column.largest < 10**MAX_DIGITS:
            return arrow.float64(), float
        plain = {
            bool: arrow.bool_(),
            datetime.datetime: arrow.timestamp("us"),
            datetime.time: arrow.time64("us"),
            datetime.timedelta: arrow.duration("us"),
        }
        for kind, arrow_type in plain.items():
            if types == {kind}:
                return arrow_type, _same
        return arrow.string(), lambda value: as_text(value).encode(errors="backslashreplace")


def _declared_type(schema: Any, name: str) -> Any:
    return schema.field(name).type if schema and schema.names.count(name) == 1 else None


def _same(value: Any) -> Any:
    return value


def _size(values: list[Any]) -> int:
    return sum(len(each) if hasattr(each, "__len__") else _CHARACTERS_OF_A_VALUE for each in values)
