"""Named columns of CSV, TSV and JSON Lines files, as spreadsheets and scripts save them."""

import csv
import json
import re
import warnings
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple
from unicodedata import normalize

from keras_treenlp.errors import InputError, error_at, shorten
from keras_treenlp.io.format_names import extension_of
from keras_treenlp.io.limits import MAX_LINE_LENGTH
from keras_treenlp.io.lines import File, Lines, name_of, read_lines

Required = Sequence[Sequence[str]]
"""Groups of column names. A table must have at least one of each group."""

_DELIMITERS = "\t,;"
_JSON_EXTENSIONS = (".jsonl", ".ndjson", ".json")
LINES_TO_HEADER = 20
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


class Row(NamedTuple):
    """The line where a row starts, and its cells in the order asked for, less outer spaces."""

    line: int
    cells: list[str]
    missing: frozenset[str] = frozenset()
    """The columns that the table, or this line of JSON, does not have. Their cells are empty."""


def read_table(
    file: File,
    columns: Sequence[str],
    required: Required | None = None,
    encoding: str = "utf-8",
    lines: Lines | None = None,
) -> Iterator[Row]:
    """Streams the rows that are not empty. By default all `columns` are required.

    Names match in any letter case, and spaces, hyphens and underscores in them are alike. The
    header is the first line with those names, and it shows which delimiter the file uses.
    `lines` are those of the file, if it is open already.
    """
    source, lines = name_of(file), lines or read_lines(file, encoding)
    first = next((line for line in lines if line[1].strip()), None)
    if first is None:
        raise InputError(f"{source} holds no rows.")
    is_json = extension_of(file.name) in _JSON_EXTENSIONS or first[1].lstrip().startswith("{")
    read = _json_rows if is_json else _delimited_rows
    required = [[name] for name in columns] if required is None else required
    return read(chain([first], lines), source, columns, required)


def _key(name: str) -> str:
    return "_".join(re.findall(r"[^\s_-]+", name.casefold()))


def _missing(names: Iterable[str], required: Required) -> list[Sequence[str]]:
    keys = set(map(_key, names))
    return [group for group in required if keys.isdisjoint(map(_key, group))]


def _lacks_columns(source: str, line: int, names: Sequence[str], missing: Required) -> InputError:
    if any(name.startswith("( ") for name in names):
        return error_at(source, line, "this has trees and no header. Pass --format unlabelled.")
    present = ", ".join(shorten(name) for name in islice(filter(None, names), 20))
    return error_at(
        source,
        line,
        f"no column is called {' or '.join(map(shorten, chain(*missing)))}. Found: {present}. "
        "Name the columns to read with --columns.",
    )


def _json_rows(
    lines: Lines, source: str, columns: Sequence[str], required: Required
) -> Iterator[Row]:
    for number, line in lines:
        if not line.strip():
            continue
        try:
            record = json.loads(line, parse_int=str, parse_float=str, parse_constant=lambda _: None)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            problem = "in JSON Lines, each line is one whole {...} object, with no [ ] around them."
            raise error_at(source, number, problem)
        if missing := _missing(record, required):
            raise _lacks_columns(source, number, list(record), missing)
        required = ()  # The first row stands for a header. Later ones may leave a value out.
        values = {_key(name): value for name, value in record.items()}
        cells = []
        for name in columns:
            value = values.get(_key(name))
            if isinstance(value, list | dict):
                raise error_at(source, number, f"{shorten(name)} must be text or a number.")
            cells.append("" if value is None else str(value).strip())
        yield Row(number, cells, frozenset(name for name in columns if _key(name) not in values))


def _find_header(lines: Lines, source: str, required: Required) -> tuple[str, list[str]]:
    """Gives the delimiter and the names, and leaves `lines` just after them."""
    candidates = []
    for number, line in islice(lines, LINES_TO_HEADER):
        for delimiter in sorted(_DELIMITERS, key=lambda mark: mark not in line):
            names = line.split(delimiter)
            if '"' in line and len(line) < csv.field_size_limit():
                names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if not (missing := _missing(names, required)):
                return delimiter, [name.strip() for name in names]
            candidates.append((len(missing), -sum(map(bool, names)), number, names, missing))
    # Commas in the text of a row must not make it look more like a header than the first line.
    fewest = min(candidate[0] for candidate in candidates)
    best = [candidate for candidate in candidates if candidate[0] == fewest]
    wide = [candidate for candidate in best if candidate[1] < -1] or best
    _, _, number, names, missing = min(wide, key=lambda candidate: (candidate[2], candidate[1]))
    raise _lacks_columns(source, number, names, missing)


def _delimited_rows(
    lines: Lines, source: str, columns: Sequence[str], required: Required
) -> Iterator[Row]:
    delimiter, names = _find_header(lines, source, required)
    keys = list(map(_key, names))
    for name in columns:
        if keys.count(_key(name)) > 1:
            raise InputError(f"{source} has two columns called {shorten(name)}. Rename one.")
    places = [keys.index(_key(name)) if _key(name) in keys else None for name in columns]
    # Under a header that ends in a delimiter, a stray one in a text would shift cells unnoticed.
    width = max((place for place, name in enumerate(names, 1) if name), default=0)
    needed = max((place + 1 for place in places if place is not None), default=0)
    missing = frozenset(name for name in columns if _key(name) not in keys)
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
        cells = [cell.strip() for cell in cells]
        is_blank = not any(cells) and (len(names), line) != (1, '""')
        if is_blank or cells == names:  # Files that were joined repeat their header.
            continue
        if len(cells) < needed or any(cells[width:]):
            raise error_at(
                source,
                number,
                f"the row has {len(cells)} cells and the header {width}. Name every column, and "
                f"put a cell in double quotes if it holds {delimiter!r} or a line break.",
            )
        yield Row(number, ["" if place is None else cells[place] for place in places], missing)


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
