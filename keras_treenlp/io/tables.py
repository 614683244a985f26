"""Opens a table of any kind, and gives its labels one spelling."""

import codecs
import re
import shlex
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from unicodedata import normalize

from keras_treenlp.errors import InputError, error_at, shorten
from keras_treenlp.io.column_advice import Roles, advise, evident_roles
from keras_treenlp.io.detect import is_json
from keras_treenlp.io.format_names import JSON_LINES, PARQUET, WORKBOOKS, extension_of
from keras_treenlp.io.formats.delimited import open_delimited
from keras_treenlp.io.formats.json_rows import open_json
from keras_treenlp.io.formats.parquet import open_parquet
from keras_treenlp.io.formats.workbook import open_workbook
from keras_treenlp.io.frames import DataFrame, is_frame, open_frame
from keras_treenlp.io.lines import File, Lines, name_of, read_lines
from keras_treenlp.io.options import DEFAULTS, ReadingOptions
from keras_treenlp.io.rows import (
    LINES_TO_HEADER,
    Required,
    Row,
    Table,
    WholeRow,
    are_positions,
    cell_text,
    lacks_columns,
    missing_columns,
)
from keras_treenlp.trees.labels import are_numbers

_ROWS_FOR_ADVICE = 2000  # Corpora are often sorted, so that the first labels are all alike.
_GAP_MARKS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N", "?"}


def read_table(
    file: File | DataFrame,
    columns: Sequence[str],
    required: Required | None = None,
    options: ReadingOptions = DEFAULTS,
) -> Iterator[Row]:
    """Streams some columns of the rows that are not blank, as text. See `open_table`."""
    return open_table(file, columns, required, options).select(columns)


def open_table(
    file: File | DataFrame,
    columns: Sequence[str],
    required: Required | None = None,
    options: ReadingOptions = DEFAULTS,
    lines: Lines | None = None,
    roles: Roles | None = None,
) -> Table:
    """Opens CSV, TSV, JSON, a workbook, Parquet or a DataFrame, and checks its columns.

    The header is the first row that has the `required` names. With `no_header` there is none, and
    the columns go by their positions.

    Args:
        columns: Those that will be read. By default all of them are `required`.
        options: Of these, `encoding`, `sheet`, `no_header`, `separator` and `watch` count.
        lines: Those of the file, if it is open already.
        roles: What the columns are for, so that a refusal can say which to name.
    """
    required = [[name] for name in columns] if required is None else required
    if is_frame(file):
        table = open_frame(file, required)
    elif extension_of(file.name) in WORKBOOKS:
        table = open_workbook(file, required, options.sheet, options.no_header)
    elif extension_of(file.name) in PARQUET:
        table = open_parquet(file)
    else:
        lines = lines or read_lines(file, options.encoding)
        table = _open_text(file, lines, columns, required, options)
    if options.no_header and not _is_grid(table):
        raise InputError(f"{table.source} names its own columns. Leave out --no-header.")
    if options.no_header and roles and not roles.named:
        table = _with_evident_roles(table, roles)
    if missing := missing_columns(table.names, required):
        raise _refusal(table, missing, roles, options)
    if table.line and _is_grid(table) and are_positions(required):
        table = _unless_header_is_data(table, required, roles, options)
    return options.watch(table) if options.watch else table


def _open_text(
    file: File, lines: Lines, columns: Sequence[str], required: Required, options: ReadingOptions
) -> Table:
    source = name_of(file)
    first = next((line for line in lines if line[1].strip()), None)
    if first is None:
        raise InputError(f"{source} holds no rows.")
    lines = chain([first], lines)
    if extension_of(file.name) in JSON_LINES or is_json(first[1]):
        return open_json(lines, source, required)
    return open_delimited(lines, source, required, columns, options, _has_bom(file))


def _is_grid(table: Table) -> bool:
    """Whether its header, if it has one, is a row like any other."""
    return bool(table.delimiter or table.sheet)


def _cells(rows: Iterable[WholeRow]) -> list[list[str]]:
    return [list(map(cell_text, row.values)) for row in rows if row.is_example]


def _with_evident_roles(table: Table, roles: Roles) -> Table:
    first_rows = list(islice(table.rows, LINES_TO_HEADER))
    names = evident_roles(_cells(first_rows), len(table.names), roles) or table.names
    rows = (row._replace(names=names) for row in chain(first_rows, table.rows))
    return replace(table, names=names, rows=rows)


def _unless_header_is_data(
    table: Table, required: Required, roles: Roles | None, options: ReadingOptions
) -> Table:
    """A number can be a heading, as pandas writes them, but then one stands above texts."""
    first_rows = list(islice(table.rows, LINES_TO_HEADER))
    names = [name for name in chain(*required) if name in table.names]
    below = [row.cells for row in replace(table, rows=iter(first_rows)).select(names)]
    table = replace(table, rows=chain(first_rows, table.rows))
    if 2 * sum(are_numbers(filter(None, cells)) for cells in below) >= len(below):
        problem = f"{shorten(names[0])} seems to be data, and no heading."
        raise error_at(table.source, table.line, f"{problem} {_advice(table, roles, options)}")
    return table


def _refusal(
    table: Table, missing: Required, roles: Roles | None, options: ReadingOptions
) -> InputError:
    if any(name.startswith("( ") for name in table.names):
        problem = "this has trees and no header. Pass --format unlabelled."
        return error_at(table.source, table.line, problem)
    advice = _advice(table, roles, options)
    if table.other_sheets:
        advice += f" The other sheets lack them too: {', '.join(map(shorten, table.other_sheets))}."
    return lacks_columns(table.source, table.line, table.names, missing, advice)


def _advice(table: Table, roles: Roles | None, options: ReadingOptions) -> str:
    rows: list[WholeRow] = []
    with suppress(InputError), warnings.catch_warnings(action="ignore"):
        rows.extend(islice(table.rows, _ROWS_FOR_ADVICE))
    may_lack_header = _is_grid(table) and not options.no_header
    typed = advise(table.names, _cells(rows), roles, may_lack_header) if roles else None
    advice = f"Pass {typed} to read it." if typed else "Name the columns to read with --columns."
    if may_lack_header and "--no-header" not in advice:
        advice += " If that row is no header, pass --no-header and number the columns."
    if table.delimiter and not typed:
        advice += " If another mark separates the cells, name it with --separator."
    if table.delimiter and roles and roles.label != "required" and len(roles.texts) == 1:
        advice += " If each whole line is a text, pass --format text."
    return advice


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


def warn_of_gap_marks(labels: Iterable[str], source: str, known: Iterable[str] = ()) -> None:
    """R, SQL and pandas write a missing value as a word, which could as well be a class."""
    if marks := sorted(_GAP_MARKS.intersection(labels).difference(known)):
        warnings.warn(
            f"{source}: the label {marks[0]} is read as a class. Pass --ignore-label "
            f"{shlex.quote(marks[0])} if it marks a missing label.",
            stacklevel=2,
        )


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
