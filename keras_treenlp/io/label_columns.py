"""Reads labels that are scores or sets: finds their columns, and writes each in one way."""

import abc
import re
import shlex
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from keras_treenlp.errors import InputError, error_at, shorten
from keras_treenlp.io.formats.text_rows import as_forms, tidy_rows
from keras_treenlp.io.frames import FRAME_NAME, is_frame
from keras_treenlp.io.options import DEFAULTS, ReadingOptions, column_names
from keras_treenlp.io.reading import from_pandas, iter_examples
from keras_treenlp.io.rows import Row, Table, WholeRow, column_key, lacks_columns
from keras_treenlp.io.tables import label_form, merge_spellings
from keras_treenlp.trees.label_sets import comma_lists, is_joined, join_labels, split_labels
from keras_treenlp.trees.labels import are_numbers, check_score, sort_classes, unseen_label
from keras_treenlp.trees.texts import COLUMNS, Example, Text, map_labels, text_or_tree

Read = Callable[[ReadingOptions], Iterable[Example]]
_LABEL = "label"
_SCORE_COLUMNS, _SET_COLUMNS = ("label", "score", "rating"), ("label", "labels")
_GAPS = {"", "_", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_YES, _NO = {"1", "true", "yes", "y", "x", "✓"}, {"0", "false", "no", "n", ""}
_DECIMAL_COMMA, _THOUSANDS = re.compile(r"[-+]?\d*,\d+"), re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_MOSTLY = 0.9  # A column in which so many cells fit is meant so, and the other cells are slips.


class LabelReader(abc.ABC):
    """Gives each table a column of labels in place of those that it has, and checks all labels.

    Args:
        known: The classes of the training data, if this is other data.

    Attributes:
        role: What `columns` may also call the role "label".
    """

    role: str

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known = list(known)

    def read(self, examples: Read, options: ReadingOptions, source: str) -> list[Example]:
        """The labelled examples. `examples(options)` reads them, with optional labels."""
        columns = self.columns(options)
        named = columns.get(_LABEL)
        if named and re.search("[;|,]", named):  # Only the table can tell one name from several.
            del columns[_LABEL]
        self._ignored = as_forms(options.ignore_label)

        def watch(table: Table) -> Table:
            table = options.watch(table) if options.watch else table
            return self._relabelled(table, named, columns)

        found = [*map(self._checked, examples(replace(options, columns=columns, watch=watch)))]
        if any(map(_has_only_phrase_labels, found)):
            return found
        return tidy_rows(found, source, "required", {each.label or "" for each in found})

    def columns(self, options: ReadingOptions) -> dict[str, str]:
        """As `column_names`."""
        given = options.columns
        if isinstance(given, str):
            given = re.sub(rf"(^|,)\s*{self.role}\s*=", rf"\1{_LABEL}=", given)
        elif isinstance(given, Mapping):
            given = {_LABEL if role == self.role else role: name for role, name in given.items()}
        return column_names(given, COLUMNS)

    def of_frame(self, x: Any, y: Any) -> Any:
        """As `from_pandas`, for the `x` of `fit`. Without `y`, a DataFrame must have labels."""
        if y is not None or not is_frame(x):
            return from_pandas(x)
        found = self.read(lambda options: iter_examples(x, options), DEFAULTS, FRAME_NAME)
        return [text_or_tree(each) for each in found]

    @abc.abstractmethod
    def _labels(self, table: "_HeldTable", named: str | None) -> list[str]:
        """A label for each example of the table, or "" for none."""

    @abc.abstractmethod
    def _spelling(self, label: str, place: str) -> str:
        """Checks a label of any source."""

    def _relabelled(self, table: Table, named: str | None, columns: dict[str, str]) -> Table:
        held = _HeldTable(table, columns)
        labels, target = iter(self._labels(held, named)), columns.get(_LABEL, _LABEL)
        kept = [name for name in held.names if column_key(name) != column_key(target)]
        names = [*kept, target]

        def rows() -> Iterator[WholeRow]:
            for row in held.rows:
                cells = dict(zip(row.names, row.values, strict=False))
                yield WholeRow(row.line, names, [*map(cells.get, kept), next(labels)])

        return replace(table, names=names, rows=rows())

    def _checked(self, example: Example) -> Example:
        place = str(example.place)
        return map_labels(example, lambda label: label and self._spelling(label, place))


class _HeldTable:
    """A table whose rows can be read again.

    Attributes:
        others: The names of the columns that are no text, parse or id.
        named: The user's entries of `--columns` for those three.
    """

    def __init__(self, table: Table, columns: Mapping[str, str]) -> None:
        self.source, self._table = table.source, table
        self.rows = [_padded(row) for row in table.rows if row.is_example]
        further = dict.fromkeys(name for row in self.rows for name in row.names)
        self.names = [*table.names, *(name for name in further if name not in table.names)]
        self.named = [f"{role}={name}" for role, name in columns.items() if role != _LABEL]
        taken = {"", *(column_key(columns.get(role, role)) for role in COLUMNS if role != _LABEL)}
        self.others = [name for name in self.names if column_key(name) not in taken]

    def has(self, name: str) -> bool:
        return column_key(name) in map(column_key, self.names)

    def cells(self, name: str) -> list[str]:
        rows: Iterator[Row] = replace(self._table, rows=iter(self.rows)).select([name], [name])
        return [row.cells[0] for row in rows]

    def lacks(self, names: Sequence[str], advice: str) -> InputError:
        return lacks_columns(self.source, 0, self.names, [names], advice)


class ScoreReader(LabelReader):
    """Takes the column `label`, `score` or `rating`: the first of them that holds numbers."""

    role = "score"

    def _labels(self, table: _HeldTable, named: str | None) -> list[str]:
        names = [named] if named else _SCORE_COLUMNS
        if not (found := [_scores(table.cells(name)) for name in names if table.has(name)]):
            numeric = [
                name for name in table.others if _are_mostly(_scores(table.cells(name)), _is_number)
            ]
            entries = [*table.named, f"label={numeric[-1] if numeric else 'NAME'}"]
            typed = shlex.quote(",".join(entries))
            raise table.lacks(names, f"Pass --columns {typed} if that column holds the scores.")
        return next((cells for cells in found if _are_mostly(cells, _is_number)), found[0])

    def _spelling(self, label: str, place: str) -> str:
        check_score(label, place)
        return label


class LabelSetReader(LabelReader):
    """Takes the column `label` or `labels`, or else each column that holds only yes and no.

    Attributes:
        has_seen_sets: Whether a table was laid out for several labels to a row.
    """

    role = "labels"
    has_seen_sets = False

    def _labels(self, table: _HeldTable, named: str | None) -> list[str]:
        if named is None:
            single = next(filter(table.has, _SET_COLUMNS), None)
            sets = self._of_cells(table, single) if single else self._of_marks(table, [])
        elif not table.has(named):
            sets = self._of_marks(table, [name.strip() for name in re.split("[;|,]", named)])
        else:
            sets = self._of_cells(table, named)
        spellings = merge_spellings((name for each in sets for name in each or ()), self._known)
        return [
            "" if each is None else join_labels(map(spellings.__getitem__, each)) for each in sets
        ]

    def _of_cells(self, table: _HeldTable, name: str) -> list[list[str] | None]:
        sets: list[list[str] | None] = []
        cells = table.cells(name)
        has_joins = any(map(is_joined, cells))
        with_commas = {} if has_joins else comma_lists(cells, self._known)
        self.has_seen_sets |= has_joins or bool(with_commas)
        for row, cell in zip(table.rows, cells, strict=True):
            try:
                labels = with_commas.get(cell) or split_labels(cell)
            except InputError as error:
                raise error_at(table.source, row.line, error) from None
            kept = [label for label in labels if label_form(label) not in self._ignored]
            sets.append(None if cell == "_" or (labels and not kept) else kept)
        if (blank := cells.count("")) > len(cells) / 2:
            warnings.warn(
                f"{table.source}: {blank:,} of {len(cells):,} rows have no label, and teach that "
                "none applies. Write _ for a row that is not labelled yet.",
                stacklevel=2,
            )
        return sets

    def _of_marks(self, table: _HeldTable, named: Sequence[str]) -> list[list[str] | None]:
        names = named or self._known or table.others
        if missing := [name for name in names if not table.has(name)]:
            raise table.lacks(missing if named else [*_SET_COLUMNS, missing[0]], _HOW_TO_NAME)
        marks = {name: [*map(label_form, table.cells(name))] for name in names}
        if not (named or self._known):
            marks = {name: cells for name, cells in marks.items() if _are_marks(cells)}
        if not marks:
            raise table.lacks(_SET_COLUMNS, _HOW_TO_NAME)
        self.has_seen_sets |= len(marks) > 1
        sets: list[list[str] | None] = []
        for row, cells in zip(table.rows, zip(*marks.values(), strict=True), strict=True):
            odd = {
                cell: name for name, cell in zip(marks, cells, strict=True) if not _is_mark(cell)
            }
            for cell in odd.keys() - self._ignored - {"_"}:
                problem = (
                    f"the column {shorten(odd[cell])} must hold 1 or 0, or yes or no. Received: "
                    f"{shorten(cell)}. Correct it, or name the columns as in --columns 'label=a;b'."
                )
                raise error_at(table.source, row.line, problem)
            chosen = [name for name, cell in zip(marks, cells, strict=True) if cell in _YES]
            sets.append(None if odd else chosen)
        return sets

    def _spelling(self, label: str, place: str) -> str:
        try:
            labels = split_labels(label)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if self._known and (unknown := set(labels).difference(self._known)):
            raise InputError(
                f"{place}: the {unseen_label(min(unknown), sort_classes(self._known))}"
            )
        return join_labels(labels)


_HOW_TO_NAME = "Name the labels' column, or several of 0 and 1, as in --columns 'label=a;b'."


def _padded(row: WholeRow) -> WholeRow:
    return row._replace(values=[*row.values, *[None] * (len(row.names) - len(row.values))])


def _has_only_phrase_labels(example: Example) -> bool:
    if example.label:
        return False
    if isinstance(example, Text):
        return any(label for _, label in example.phrases)
    return any(node.label for node in example.tree.nodes())


def _scores(cells: Sequence[str]) -> list[str]:
    """A comma is a decimal one, unless it could part thousands in every cell that has one."""
    cells = ["" if cell.casefold() in _GAPS else cell.replace("\u2212", "-") for cell in cells]
    with_comma = list(filter(_DECIMAL_COMMA.fullmatch, cells))
    if not all(map(_THOUSANDS.fullmatch, with_comma)):
        cells = [
            cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell for cell in cells
        ]
    return [str(float(cell)).removesuffix(".0") if _is_number(cell) else cell for cell in cells]


def _is_number(cell: str) -> bool:
    return are_numbers([cell])


def _is_mark(cell: str) -> bool:
    return cell in _YES or cell in _NO


def _are_marks(cells: Sequence[str]) -> bool:
    return _are_mostly([cell for cell in cells if cell != "_"], _is_mark) and not _YES.isdisjoint(
        cells
    )


def _are_mostly(cells: Sequence[str], fits: Callable[[str], bool]) -> bool:
    filled = list(filter(None, cells))
    return bool(filled) and sum(map(fits, filled)) >= _MOSTLY * len(filled)
