"""CSV and TSV, as spreadsheets and scripts save them."""

import csv
import re
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from keras_treenlp.errors import error_at
from keras_treenlp.io.limits import MAX_LINE_LENGTH
from keras_treenlp.io.lines import Lines
from keras_treenlp.io.rows import (
    LINES_TO_HEADER,
    Required,
    Table,
    WholeRow,
    column_key,
    lacks_columns,
    missing_columns,
)

_DELIMITERS = "\t,;"
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def open_delimited(
    lines: Lines, source: str, required: Required, columns: Sequence[str], has_bom: bool
) -> Table:
    """The header is the first line with the `required` names, and it shows the delimiter.

    A row may stop short, but not before the last of `columns`.
    """
    delimiter, names = _find_header(lines, source, required)
    wanted = set(map(column_key, columns))
    needed = max((at for at, name in enumerate(names, 1) if column_key(name) in wanted), default=0)
    rows = _rows(lines, source, delimiter, names, needed)
    return Table(source, names, rows, delimiter if len(names) > 1 else ",", has_bom)


def _find_header(lines: Lines, source: str, required: Required) -> tuple[str, list[str]]:
    """Gives the delimiter and the names, and leaves `lines` just after them."""
    candidates = []
    for number, line in islice(lines, LINES_TO_HEADER):
        for delimiter in sorted(_DELIMITERS, key=lambda mark: mark not in line):
            names = line.split(delimiter)
            if '"' in line and len(line) < csv.field_size_limit():
                names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if not (missing := missing_columns(names, required)):
                return delimiter, [name.strip() for name in names]
            candidates.append((len(missing), -sum(map(bool, names)), number, names, missing))
    # Commas in the text of a row must not make it look more like a header than the first line.
    fewest = min(candidate[0] for candidate in candidates)
    best = [candidate for candidate in candidates if candidate[0] == fewest]
    wide = [candidate for candidate in best if candidate[1] < -1] or best
    _, _, number, names, missing = min(wide, key=lambda candidate: (candidate[2], candidate[1]))
    if any(name.startswith("( ") for name in names):
        raise error_at(source, number, "this has trees and no header. Pass --format unlabelled.")
    raise lacks_columns(source, number, names, missing)


def _rows(
    lines: Lines, source: str, delimiter: str, names: list[str], needed: int
) -> Iterator[WholeRow]:
    # Under a header that ends in a delimiter, a stray one in a text would shift cells unnoticed.
    width = max((place for place, name in enumerate(names, 1) if name), default=0)
    ahead: deque[tuple[int, str]] = deque()
    unread, lines = lines, iter(lambda: ahead.popleft() if ahead else next(unread, None), None)

    has_warned = False

    def next_is_a_row(number: int) -> bool:
        nonlocal has_warned
        while not (ahead and ahead[-1][1].strip()) and (following := next(unread, None)):
            ahead.append(following)
        if not (ahead and (text := ahead[-1][1].strip(" ")).strip()):
            return True
        is_row = text.count("\t") == len(names) - 1
        if is_row and text.endswith('"') and text.count('"') % 2 and not has_warned:
            has_warned = True
            warnings.warn(
                f"{source}, line {number}: a quote opens here and closes on line {ahead[-1][0]}, "
                "and each line is read as a row. If they are one cell, take the tab out of it.",
                stacklevel=2,
            )
        return is_row

    for number, line in lines:
        cells = line.split(delimiter)
        is_open = cells[-1].startswith('"') and cells[-1].count('"') % 2
        if len(names) == 1:
            cells = [_only_cell(line, lines, source, number)]
        elif (
            delimiter == "\t"
            and len(cells) == len(names)
            and (not is_open or next_is_a_row(number))
        ):
            # Corpora write a bare " between tabs, which a CSV reader would take for quoting.
            cells = list(map(unquoted, cells))
        elif '"' in line:
            cells = _quoted_row(line, lines, delimiter, source, number)
        values = [cell or None for cell in cells] if line else []
        cells = [cell.strip() for cell in cells]
        is_blank = not any(cells) and (len(names), line) != (1, '""')
        if is_blank or cells == names:  # Files that were joined repeat their header.
            yield WholeRow(number, names, values[: len(names)], is_example=False)
            continue
        if len(cells) < needed or any(cells[width:]):
            raise error_at(
                source,
                number,
                f"the row has {len(cells)} cells and the header {width}. Name every column, and "
                f"put a cell in double quotes if it holds {delimiter!r} or a line break.",
            )
        yield WholeRow(number, names, values[: len(names)])


def _only_cell(line: str, rest: Lines, source: str, number: int) -> str:
    """With one column, people leave commas and quotes bare. An open quote goes on below."""
    if line.startswith('"') and line.count('"') % 2:
        return "".join(_quoted_row(line, rest, "\t", source, number))
    return unquoted(line.strip())


def unquoted(cell: str) -> str:
    return match[1].replace('""', '"') if (match := _QUOTED.fullmatch(cell)) else cell


def _quoted_row(line: str, rest: Lines, delimiter: str, source: str, number: int) -> list[str]:
    """Takes more lines from `rest` while a quoted cell is open."""
    texts = (text + "\n" for text in chain([line.rstrip(" ")], (text for _, text in rest)))
    limit = csv.field_size_limit(MAX_LINE_LENGTH)
    try:
        return next(csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        advice = 'End a quoted cell with ", and write "" for a quote inside it.'
        raise error_at(source, number, f"cannot split the row ({error}). {advice}") from None
    finally:
        csv.field_size_limit(limit)
