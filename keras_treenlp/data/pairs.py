"""Pairs of trees or texts with a score or a class: from folders like SICK's, or from tables."""

import math
import re
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple, cast, get_args

from keras_treenlp.errors import InputError, error_at, shorten
from keras_treenlp.files import PathLike
from keras_treenlp.io.column_advice import Roles
from keras_treenlp.io.format_names import Format
from keras_treenlp.io.formats.parent_arrays import read_parent_arrays
from keras_treenlp.io.formats.table_trees import read_cell
from keras_treenlp.io.formats.text_rows import as_forms
from keras_treenlp.io.frames import DataFrame, is_frame
from keras_treenlp.io.lines import File, read_lines
from keras_treenlp.io.options import DEFAULTS, Columns, ReadingOptions, Target, column_names
from keras_treenlp.io.rows import Table, missing_columns
from keras_treenlp.io.splits import find_files
from keras_treenlp.io.tables import (
    label_form,
    merge_spellings,
    open_table,
    read_table,
    warn_of_gap_marks,
)
from keras_treenlp.presets import ENGLISH
from keras_treenlp.text.batches import parse_examples
from keras_treenlp.text.flat_parser import AnyParser
from keras_treenlp.text.stored_parsers import find_parser
from keras_treenlp.trees import Tree
from keras_treenlp.trees.examples import Pair
from keras_treenlp.trees.labels import are_numbers
from keras_treenlp.trees.texts import Example, IgnoredLabels, LocatedTree, Place, Text

Parse = Callable[[Iterable[Example]], Iterable[LocatedTree]]

_ROLES = ("first", "second", "label")
# What the two sides are called, in the order of preference.
_SIDES = (
    ("sentence1_parse", "sentence2_parse"),
    ("sentence1", "sentence2"),
    ("first", "second"),
    ("text1", "text2"),
    ("text_a", "text_b"),
    ("sentence_A", "sentence_B"),
    ("premise", "hypothesis"),
    ("question1", "question2"),
    ("#1 String", "#2 String"),
)
_BINARY_SIDES = (("sentence1_binary_parse", "sentence2_binary_parse"),)
_CLASSES = (
    "gold_label",
    "label",
    "entailment_judgment",
    "entailment_label",
    "is_duplicate",
    "Quality",
)
_SCORES = ("score", "relatedness_score", "similarity_score", "similarity")
_NO_LABEL = ("", "-", "_")
_FIRST_SIDES = ("a.parents", "a.cparents")
_SICK_COLUMNS = ("pair_ID", "entailment_judgment")
_WORD = re.compile(r"[^\s()]+", re.ASCII)
_DECIMAL_COMMA = re.compile(r"[-+]?(0,[0-9]+|[0-9]+,(?![0-9]{3}$)[0-9]+)")


class PairRow(NamedTuple):
    """A pair as it was read: each side is a tree or a text, and `place` is that of the label.

    Attributes:
        is_score: Whether the name of its file or column says that the label is a score.
    """

    first: Example
    second: Example
    place: Place
    label: Any = None
    is_score: bool = False


def read_pairs(
    path: PathLike | DataFrame,
    *,
    split: str | None = None,
    target: Target | None = None,
    format: Format | None = None,
    columns: Columns = None,
    classes: Iterable[str] = (),
    encoding: str = "utf-8",
    ignore_label: IgnoredLabels = (),
    sheet: str | None = None,
    no_header: bool = False,
    separator: str | None = None,
    parser: PathLike = ENGLISH,
) -> list[Pair]:
    """Reads labelled pairs. Those whose label is empty, "-" or "_" are skipped, with a warning.

    Args:
        path: A folder laid out like SICK's, a table, a folder or zip with splits of either, or a
            DataFrame.
        split: "train" (the default), "dev" or "test".
        target: Whether a label is a "score" or a "class". By default a folder gives its scores,
            and a table its classes, if it has any.
        format: A folder's "parents" (dependency trees, the default) or "cparents" (constituency).
            For a table, "unlabelled" says that its brackets have no tags, and "text" that its
            cells are texts even if they stand in brackets.
        columns: A table's columns for the roles "first", "second" and "label".
        classes: Spellings to give the classes that differ from them only in case or spacing.
        encoding: The encoding of the text.
        ignore_label: As in `read_trees`.
        sheet: As in `read_texts`, and so are `no_header` and `separator`.
        parser: What gives plain texts their trees, as in `tn.parse`.
    """
    options = ReadingOptions(
        format,
        columns=columns,
        encoding=encoding,
        ignore_label=ignore_label,
        target=target,
        sheet=sheet,
        no_header=no_header,
        separator=separator,
    )
    return parsed_pairs(labelled_rows(path, options, split, classes), lambda: find_parser(parser))


def labelled_rows(
    path: PathLike | DataFrame, options: ReadingOptions, split: str | None, classes: Iterable[str]
) -> list[PairRow]:
    """As `read_pairs`, but texts stay as they are."""
    if (target := options.target) not in (None, *get_args(Target)):
        raise InputError(f'`target` must be "score" or "class". Received: target={target!r}')
    with find_files(path, split, _for_folders(options)) as (source, found):
        if folder := _folder_of_sides(found.files):
            rows = _labelled_from_folder(folder, target or "score", options)
        else:
            rows = list(_from_tables(found.files, True, options))
    absent = {*_NO_LABEL, *as_forms(options.ignore_label)}
    labelled = [row for row in rows if label_form(row.label) not in absent and _is_filled(row)]
    if not labelled:
        raise InputError(f"{source} holds no pairs with a label.")
    if skipped := len(rows) - len(labelled):
        message = f"skipped {skipped:,} of {len(rows):,} pairs, which lack a label or a text."
        warnings.warn(f"{source}: {message}", stacklevel=2)
    if target == "score" or (target is None and labelled[0].is_score):
        return [row._replace(label=_read_score(row)) for row in labelled]
    labels, classes = [row.label for row in labelled], list(classes)
    if target is None and _look_like_scores(set(labels)):
        raise InputError(
            f"The labels in {source} look like scores, such as {shorten(max(labels, key=len))}. "
            "Pass --target score, or --target class to make each number a class."
        )
    warn_of_gap_marks(labels, source, classes)
    spellings = merge_spellings(labels, classes)
    return [row._replace(label=spellings[row.label]) for row in labelled]


def iter_unlabelled_pairs(
    path: PathLike | DataFrame, options: ReadingOptions = DEFAULTS, split: str | None = None
) -> Iterator[PairRow]:
    """Streams every pair, without reading labels."""
    with find_files(path, split, _for_folders(options)) as (_, found):
        if folder := _folder_of_sides(found.files):
            yield from _sides(folder, options)
        else:
            yield from _from_tables(found.files, False, options)


def rows_in_memory(examples: Iterable[Any]) -> list[PairRow]:
    """From `Pair`s or tuples, whose sides are trees or texts."""
    rows: list[PairRow] = []
    for index, pair in enumerate(examples):
        fits = isinstance(pair, tuple | list) and len(pair) in (2, 3)
        if not fits or not all(isinstance(side, Tree | Text | str) for side in pair[:2]):
            raise InputError(
                f"Item {index} is not (tree, tree) or (tree, tree, label), or the like with texts. "
                "Make pairs with `tn.read_pairs` or `tn.Pair`."
            )
        place = Place(f"pairs[{index}]")
        first, second = (_located(side, place) for side in pair[:2])
        rows.append(PairRow(first, second, place, *pair[2:]))
    return rows


def has_texts(rows: Iterable[PairRow]) -> bool:
    return any(isinstance(side, Text) for row in rows for side in (row.first, row.second))


def parsed_pairs(rows: list[PairRow], parser: Callable[[], AnyParser]) -> list[Pair]:
    """`parser` is called only if there are texts."""
    if has_texts(rows):
        return as_pairs(with_trees(rows, lambda sides: parse_examples(sides, parser())))
    return as_pairs(rows)


def with_trees(rows: Iterable[PairRow], parse: Parse) -> Iterator[PairRow]:
    """Parses the texts. If `parse` leaves one out for its length, its pair is left out."""
    waiting: deque[PairRow] = deque()

    def sides() -> Iterator[Example]:
        for row in rows:
            waiting.append(row)
            yield from row[:2]

    first = None
    for side in parse(sides()):
        while waiting[0].first.place != side.place:
            waiting.popleft()
            first = None
        if first is None:
            first = side
        else:
            yield waiting.popleft()._replace(first=first, second=side)
            first = None


def as_pairs(rows: Iterable[PairRow]) -> list[Pair]:
    """For rows that have their trees."""
    return [
        Pair(cast(LocatedTree, row.first).tree, cast(LocatedTree, row.second).tree, row.label)
        for row in rows
    ]


def _located(side: Tree | Text | str, place: Place) -> Example:
    if isinstance(side, Tree):
        return LocatedTree(side, place.source, place.line)
    return Text(side.text if isinstance(side, Text) else side, place=place)


def _is_filled(row: PairRow) -> bool:
    return all(side.text for side in row[:2] if isinstance(side, Text))


def _for_folders(options: ReadingOptions) -> ReadingOptions:
    """Of a folder's files, parent arrays are chosen before tables."""
    return (
        options if options.format in ("cparents", "table") else replace(options, format="parents")
    )


def _look_like_scores(labels: set[str]) -> bool:
    numbers = [label.replace(",", ".") for label in labels]
    return are_numbers(numbers) and not all(float(number).is_integer() for number in numbers)


def _read_score(row: PairRow) -> float:
    text = row.label.replace("\N{MINUS SIGN}", "-")
    if _DECIMAL_COMMA.fullmatch(text):  # Not 1,234, which may be a thousand.
        text = text.replace(",", ".")
    if are_numbers([text]) and math.isfinite(float(text)):
        return float(text)
    raise error_at(
        row.place.source,
        row.place.line,
        f"a score is a number with a decimal point, such as 3.5. Received: {shorten(row.label)}. "
        "Correct it, or pass --ignore-label with it.",
    )


def _folder_of_sides(files: Sequence[File | DataFrame]) -> File | None:
    sides = [file for file in files if not is_frame(file) and file.name in _FIRST_SIDES]
    return cast(File, sides[0].parent) if sides else None


def _sides(folder: File, options: ReadingOptions) -> Iterator[PairRow]:
    format = options.format or ("parents" if (folder / "a.parents").exists() else "cparents")
    if format not in ("parents", "cparents"):
        raise InputError(f"{folder} holds parent arrays. Pass --format parents or cparents.")
    files = [folder / f"{side}.{format}" for side in "ab"]
    sides = [read_parent_arrays(file, format, options.encoding) for file in files]
    for first, second in zip_longest(*sides):
        if not (first and second and first[0] == second[0]):
            line = min(side[0] for side in (first, second) if side)
            problem = f"only one of {files[0].name} and {files[1].name} has a tree here."
            raise error_at(str(folder), line, f"{problem} The files must match line by line.")
        place = Place(str(folder), first[0])
        yield PairRow(_located(first[1], place), _located(second[1], place), place)


def _labelled_from_folder(folder: File, target: Target, options: ReadingOptions) -> list[PairRow]:
    pairs, encoding = {row.place.line: row for row in _sides(folder, options)}, options.encoding
    file = folder / ("sim.txt" if target == "score" else "id.txt")
    values = {number: line.strip() for number, line in read_lines(file, encoding)}
    filled = {number for number, value in values.items() if value}
    if unmatched := (pairs.keys() - values.keys()) | (filled - pairs.keys()):
        raise error_at(
            str(file), min(unmatched), "this file and the trees must match line by line."
        )
    if target == "class":
        judgments = _judgments_beside(folder, encoding)
        if unknown := [number for number in pairs if values[number] not in judgments]:
            problem = f"no SICK*.txt table has the pair_ID {shorten(values[unknown[0]])}."
            raise error_at(str(file), unknown[0], f"{problem} Put the tables beside {folder.name}.")
        values = {number: judgments[values[number]] for number in pairs}
    return [
        row._replace(place=Place(str(file), at), label=values[at], is_score=target == "score")
        for at, row in pairs.items()
    ]


def _judgments_beside(folder: File, encoding: str) -> dict[str, str]:
    above = (folder.resolve() if isinstance(folder, Path) else folder).parent
    entries: list[File] = [*cast(File, above).iterdir(), *folder.iterdir()]
    return {
        row.cells[0]: row.cells[1]
        for file in entries
        if re.fullmatch(r"sick.*\.txt", file.name, re.IGNORECASE)
        for row in read_table(file, _SICK_COLUMNS, options=ReadingOptions(encoding=encoding))
    }


def _from_tables(
    files: Sequence[File | DataFrame], labelled: bool, options: ReadingOptions
) -> Iterator[PairRow]:
    named = column_names(options.columns, _ROLES, needed=2)
    sides = _BINARY_SIDES if options.format == "unlabelled" else _SIDES
    labels = (*_SCORES, *_CLASSES) if options.target == "score" else (*_CLASSES, *_SCORES)
    usual = [*zip(*sides, strict=True), labels][: 3 if labelled else 2]
    required = [
        [named[role]] if role in named else names
        for role, names in zip(_ROLES, usual, strict=False)
    ]
    roles = Roles(_ROLES[:2], "required" if labelled else "ignored", named)
    for file in files:
        table = open_table(file, [*chain(*required)], required, options, roles=roles)
        columns = [_first_present(table, names) for names in required]
        is_score = labelled and "label" not in named and columns[2] in _SCORES
        readers = [_CellReader(name, options.format) for name in columns[:2]]
        for line, cells, _ in table.select(columns):
            place = Place(table.source, line)
            try:
                first, second = (
                    _located(read(cell), place) for read, cell in zip(readers, cells, strict=False)
                )
            except InputError as error:
                raise error_at(table.source, line, error) from None
            yield PairRow(first, second, place, cells[2] if labelled else None, is_score)


def _first_present(table: Table, names: Sequence[str]) -> str:
    return next(name for name in names if not missing_columns(table.names, [[name]]))


class _CellReader:
    """A column holds trees if its name says so or its first cell is in brackets, and else texts."""

    def __init__(self, column: str, format: Format | None) -> None:
        self._column, self._unlabelled = column, format == "unlabelled"
        self._may_be_a_word = self._unlabelled or "binary" in column.casefold()
        self._has_trees: bool | None = None
        if format == "text" or self._may_be_a_word or "parse" in column.casefold():
            self._has_trees = format != "text"

    def __call__(self, cell: str) -> Tree | str:
        if self._has_trees is None and cell:
            self._has_trees = cell.startswith("(") and cell.endswith(")")
        if not self._has_trees:
            return cell
        if not cell.startswith("(") and not (self._may_be_a_word and _WORD.fullmatch(cell)):
            raise InputError(
                f"the column {shorten(self._column)} holds trees, but {shorten(cell)} is none. "
                "If its cells are all texts, pass --format text."
            )
        return read_cell(cell, self._column, self._unlabelled)
