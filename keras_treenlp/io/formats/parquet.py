"""A Parquet file, read a batch at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from keras_treenlp.errors import CountedInRows, InputError
from keras_treenlp.io.limits import check_unpacked
from keras_treenlp.io.lines import File, name_of, seekable
from keras_treenlp.io.rows import Table, WholeRow

_BATCH_ROWS = 512
_BUFFER_BYTES = 1 << 20  # Without a buffer, pyarrow reads a whole row group at once.


def open_parquet(file: File) -> Table:
    import pyarrow.parquet

    source = CountedInRows(name_of(file))
    with _reporting_damage(source):
        stored, size = seekable(file)
        reader = pyarrow.parquet.ParquetFile(stored, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        groups = map(reader.metadata.row_group, range(reader.num_row_groups))
        check_unpacked(source, size, sum(group.total_byte_size for group in groups))
        schema = reader.schema_arrow
    return Table(source, schema.names, _rows(reader, source), schema=schema)


def _rows(reader: Any, source: str) -> Iterator[WholeRow]:
    names, numbers = reader.schema_arrow.names, count(1)
    with reader, _reporting_damage(source):
        for batch in reader.iter_batches(_BATCH_ROWS, use_threads=False):
            for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                yield WholeRow(next(numbers), names, values)


@contextmanager
def _reporting_damage(source: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        reason = str(error).strip().removesuffix(".")
        raise InputError(f"Cannot read {source} as Parquet: {reason}. Export it anew.") from error
