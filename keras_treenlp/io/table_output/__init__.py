"""Writes a table that was read, with new columns. Each kind of file is an entry in `WRITERS`."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike, replacing
from keras_treenlp.io.table_output.draft import Draft, Writer
from keras_treenlp.io.table_output.parquet import ParquetWriter
from keras_treenlp.io.table_output.text import DelimitedWriter, JsonLinesWriter
from keras_treenlp.io.table_output.workbook import WorkbookWriter

WRITERS: dict[str, type[Writer]] = {
    ".csv": DelimitedWriter,
    ".tsv": DelimitedWriter,
    ".xlsx": WorkbookWriter,
    ".parquet": ParquetWriter,
    ".jsonl": JsonLinesWriter,
    ".ndjson": JsonLinesWriter,
}


@contextmanager
def writing_table(path: PathLike) -> Iterator[Draft]:
    """Yields a draft to add rows to, which becomes the file if the block succeeds."""
    if (kind := WRITERS.get(Path(path).suffix.lower())) is None:
        *others, last = WRITERS
        raise InputError(f"Cannot write {path}. End its name in {', '.join(others)} or {last}.")
    writer = kind()
    with replacing(path) as scratch, tempfile.TemporaryFile(dir=scratch.parent) as spool:
        draft = Draft(spool, writer)
        yield draft
        writer.write(draft, scratch)
