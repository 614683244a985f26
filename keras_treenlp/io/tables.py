"""Opens a table of any kind, and gives its labels one spelling."""

import codecs
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from unicodedata import normalize

from keras_treenlp.errors import InputError, shorten
from keras_treenlp.io.format_names import JSON_LINES, PARQUET, WORKBOOKS, extension_of
from keras_treenlp.io.formats.delimited import open_delimited
from keras_treenlp.io.formats.json_lines import open_json_lines
from keras_treenlp.io.formats.parquet import open_parquet
from keras_treenlp.io.formats.workbook import open_workbook
from keras_treenlp.io.frames import DataFrame, is_frame, open_frame
from keras_treenlp.io.lines import File, Lines, name_of, read_lines
from keras_treenlp.io.options import DEFAULTS, ReadingOptions
from keras_treenlp.io.rows import Required, Row, Table


def read_table(
    file: File | DataFrame,
    columns: Sequence[str],
    required: Required | None = None,
    options: ReadingOptions = DEFAULTS,
    lines: Lines | None = None,
) -> Iterator[Row]:
    """Streams some columns of the rows that are not blank, as text. See `open_table`."""
    return open_table(file, columns, required, options, lines).select(columns)


def open_table(
    file: File | DataFrame,
    columns: Sequence[str],
    required: Required | None = None,
    options: ReadingOptions = DEFAULTS,
    lines: Lines | None = None,
) -> Table:
    """Finds the header of CSV, TSV, JSON Lines, a workbook, Parquet or a DataFrame.

    Args:
        columns: Those that will be read. By default all of them are `required`.
        options: Of these, `encoding`, `sheet` and `watch` count.
        lines: Those of the file, if it is open already.
    """
    required = [[name] for name in columns] if required is None else required
    if is_frame(file):
        table = open_frame(file, required)
    elif extension_of(file.name) in WORKBOOKS:
        table = open_workbook(file, required, options.sheet)
    elif extension_of(file.name) in PARQUET:
        table = open_parquet(file, required)
    else:
        table = _open_text(file, lines or read_lines(file, options.encoding), columns, required)
    return options.watch(table) if options.watch else table


def _open_text(file: File, lines: Lines, columns: Sequence[str], required: Required) -> Table:
    source = name_of(file)
    first = next((line for line in lines if line[1].strip()), None)
    if first is None:
        raise InputError(f"{source} holds no rows.")
    lines = chain([first], lines)
    if extension_of(file.name) in JSON_LINES or first[1].lstrip().startswith("{"):
        return open_json_lines(lines, source, required)
    return open_delimited(lines, source, required, columns, _has_bom(file))


def _has_bom(file: File) -> bool:
    if not (isinstance(file, Path) and file.is_file()):
        return False
    with file.open("rb") as stream:
        return stream.read(3).startswith((codecs.BOM_UTF8, codecs.BOM_LE, codecs.BOM_BE))


@lru_cache(1024)
def label_form(label: str) -> str:
    """Alike for labels that differ only in case, spacing, a final ".0" or the coding of accents."""
    words = normalize("NFC", label.casefold()).split()
    return re.sub(r"^(-?\d+)\.0+$", r"\1", " ".join(words))


def merge_spellings(labels: Iterable[str], known: Iterable[str] = ()) -> dict[str, str]:
    """Maps labels of one `label_form` to one spelling, and warns if they look different.

    That spelling is the `known` one, else the commonest, else the one in lower case.
    """
    counts, known = Counter(labels), list(known)
    ranked = sorted(counts, key=lambda label: (counts[label], label.islower(), -len(label)))
    chosen = {label_form(label): normalize("NFC", label) for label in ranked}
    chosen |= {label_form(label): label for label in known}
    spellings = {label: label if label in known else chosen[label_form(label)] for label in counts}
    if merged := [
        f"{shorten(label)} as {shorten(spelling)}"
        for label, spelling in spellings.items()
        if normalize("NFC", label) != normalize("NFC", spelling)
    ]:
        warnings.warn(
            "Labels that differ only in case, spaces or a final .0 were merged: "
            f"{', '.join(merged[:10])}.",
            stacklevel=2,
        )
    return spellings
