"""CSV and TSV, as spreadsheets and scripts save them."""

import csv
import re
import warnings
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from keras_treenlp.errors import InputError, error_at, shorten
from keras_treenlp.io.limits import MAX_LINE_LENGTH
from keras_treenlp.io.lines import Lines, sample
from keras_treenlp.io.options import ReadingOptions
from keras_treenlp.io.rows import (
    LINES_TO_HEADER,
    Required,
    Table,
    WholeRow,
    are_positions,
    column_key,
    missing_columns,
    positions,
)

DELIMITERS = ("\t", "|", ";", ",")
"""The rarer a mark is in prose, the earlier it stands."""
_SPELT_OUT = {"tab": "\t", "\\t": "\t", "space": " "}
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_MOST_ROWS = 0.9


def open_delimited(
    lines: Lines,
    source: str,
    required: Required,
    columns: Sequence[str],
    options: ReadingOptions,
    has_bom: bool,
) -> Table:
    """A row may stop short, but not before the last of `columns`."""
    delimiters = DELIMITERS if options.separator is None else [separator_called(options.separator)]
    if options.no_header:
        first_lines, lines = sample(lines)
        delimiter, width = find_delimiter(first_lines, delimiters)
        number, names = 0, positions(width)
    else:
        number, delimiter, names, lines = _find_header(lines, required, delimiters)
    wanted = set(map(column_key, columns))
    needed = max((at for at, name in enumerate(names, 1) if column_key(name) in wanted), default=0)
    rows = _rows(lines, source, delimiter, names, needed, options.no_header)
    return Table(source, names, rows, delimiter if len(names) > 1 else ",", has_bom, line=number)


def separator_called(name: str) -> str:
    if not name or re.search('["\r\n]', name):
        raise InputError(f"--separator takes a mark such as @ or tab. Received: {name!r}")
    return _SPELT_OUT.get(name, name)


def find_delimiter(lines: Sequence[str], delimiters: Sequence[str]) -> tuple[str, int]:
    """The one that splits the most rows alike, and into how many cells. That may be 1."""
    best = 0.0, delimiters[0], 1
    for delimiter in delimiters:
        if delimiter == "\t":  # Quotes between tabs are mostly part of the text.
            widths = [line.count("\t") + 1 for line in lines if line.strip()]
            if 2 * widths.count(1) < len(widths):
                return delimiter, Counter(each for each in widths if each > 1).most_common(1)[0][0]
        widths = [len(row) for row in _split_loosely(lines, delimiter) if "".join(row).strip()]
        split = [width for width in widths if width > 1]
        if split and len(split) >= min(_MOST_ROWS * len(widths), max(len(widths) - 1, 2)):
            ((width, count),) = Counter(split).most_common(1)
            if count / len(widths) > best[0]:
                best = count / len(widths), delimiter, width
    return best[1:]


def _split_loosely(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    if len(delimiter) == 1:
        with suppress(csv.Error):
            return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    return [list(map(unquoted, line.split(delimiter))) for line in lines]


def _find_header(
    lines: Lines, required: Required, delimiters: Sequence[str]
) -> tuple[int, str, list[str], Lines]:
    """Its number, delimiter and names, and the lines after it.

    It is the first line with the `required` names. Failing that, it is the one with the most of
    them, or the first that is as wide as the rows.
    """
    seen: list[tuple[int, str]] = []
    fewest, best = len(required), None
    for number, line in islice(lines, LINES_TO_HEADER):
        seen.append((number, line))
        for delimiter in sorted(delimiters, key=lambda mark: mark not in line):
            names = split_line(line, delimiter)
            # Further down, a number is a cell, unless the row counts the columns as pandas does.
            if seen[1:] and are_positions(required) and not _counts_from_0(names):
                continue
            if not (missing := missing_columns(names, required)):
                return number, delimiter, names, lines
            if len(missing) < fewest and not are_positions(required):
                fewest, best = len(missing), (len(seen) - 1, delimiter)
    if best is None:
        first_lines, lines = sample(chain(seen, lines))
        delimiter, width = find_delimiter(first_lines, delimiters)
        fitting = (
            at for at, (_, line) in enumerate(seen) if len(split_line(line, delimiter)) == width
        )
        best, lines = (next(fitting, 0), delimiter), islice(lines, len(seen), None)
    place, delimiter = best
    number, line = seen[place]
    return number, delimiter, split_line(line, delimiter), chain(seen[place + 1 :], lines)


def _counts_from_0(names: Sequence[str]) -> bool:
    filled = list(filter(None, names))
    return len(filled) > 1 and filled == ["0", *positions(len(filled) - 1)]


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells of one line, less outer spaces. A quote that is never closed is no error."""
    cells = _split_loosely([line], delimiter)[0] if '"' in line else line.split(delimiter)
    return [cell.strip() for cell in cells]


def _rows(
    lines: Lines, source: str, delimiter: str, names: list[str], needed: int, no_header: bool
) -> Iterator[WholeRow]:
    # Under a header that ends in a delimiter, a stray one in a text would shift cells unnoticed.
    width = max((place for place, name in enumerate(names, 1) if name), default=0)
    ahead: deque[tuple[int, str]] = deque()
    unread, lines = lines, iter(lambda: ahead.popleft() if ahead else next(unread, None), None)

    has_warned = has_warned_of_width = is_padded = False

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
        elif len(delimiter) > 1:
            cells = [unquoted(cell.strip()) for cell in cells]
        elif no_header and delimiter == "\t" and len(cells) > len(names):
            quoted = split_line(line, "\t")
            cells = quoted if len(quoted) == len(names) else list(map(unquoted, cells))
        elif '"' in line:
            cells = _quoted_row(line, lines, delimiter, source, number)
        values = [cell or None for cell in cells] if line else []
        cells = [cell.strip() for cell in cells]
        is_blank = not any(cells) and (len(names), line) != (1, '""')
        if is_blank or (cells == names and not no_header):  # Joined files repeat their header.
            yield WholeRow(number, names, values[: len(names)], is_example=False)
            continue
        is_long = any(cells[width:])
        is_padded = is_padded or (not is_long and len(cells) == len(names) > width)
        # Some rows of STS end in notes. Among padded rows, one of full width has not shifted.
        if is_long and (delimiter == "\t" if no_header else is_padded and len(cells) == len(names)):
            if not has_warned_of_width:
                has_warned_of_width = True
                warnings.warn(
                    f"{source}, line {number}: the row has more than the usual {width} cells. In "
                    f"such rows the rest, here {shorten(' '.join(cells[width:]))}, is not read.",
                    stacklevel=2,
                )
            yield WholeRow(number, names, values)
            continue
        if len(cells) < needed or is_long:
            others = (
                f"most have {width}. Put"
                if no_header
                else f"the header {width}. Name every column, and put"
            )
            raise error_at(
                source,
                number,
                f"the row has {len(cells)} cells and {others} a cell in double quotes if it holds "
                f"{delimiter!r} or a line break.",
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

    def texts() -> Iterator[str]:
        quotes = 0
        for text in chain([line], (text for _, text in rest)):
            quotes += text.count('"')
            # Strict CSV allows no spaces after the closing quote. Those inside a cell stay.
            is_closed = quotes % 2 == 0 and text.rstrip(" ").endswith('"')
            yield (text.rstrip(" ") if is_closed else text) + "\n"

    limit = csv.field_size_limit(MAX_LINE_LENGTH)
    try:
        return next(csv.reader(texts(), delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        advice = 'End a quoted cell with ", and write "" for a quote inside it.'
        raise error_at(source, number, f"cannot split the row ({error}). {advice}") from None
    finally:
        csv.field_size_limit(limit)
