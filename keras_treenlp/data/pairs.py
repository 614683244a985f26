"""Pairs of trees with a score or a class: from folders like SICK's, or tables like SNLI's."""

import math
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, cast, get_args

from keras_treenlp.errors import InputError, error_at, shorten
from keras_treenlp.files import PathLike
from keras_treenlp.io.format_names import Format
from keras_treenlp.io.formats.parent_arrays import read_parent_arrays
from keras_treenlp.io.formats.table_trees import read_cell
from keras_treenlp.io.formats.text_rows import as_forms
from keras_treenlp.io.frames import DataFrame, is_frame
from keras_treenlp.io.lines import File, name_of, read_lines
from keras_treenlp.io.options import DEFAULTS, ReadingOptions, Target
from keras_treenlp.io.splits import files_or_frame
from keras_treenlp.io.tables import label_form, merge_spellings, open_table, read_table
from keras_treenlp.trees import Tree
from keras_treenlp.trees.examples import Pair
from keras_treenlp.trees.labels import are_numbers
from keras_treenlp.trees.texts import IgnoredLabels

SNLI_COLUMNS = ("sentence1_parse", "sentence2_parse", "gold_label")

_SNLI_BINARY_COLUMNS = ("sentence1_binary_parse", "sentence2_binary_parse", "gold_label")
_NO_LABEL = ("", "-", "_")
_FIRST_SIDES = ("a.parents", "a.cparents")
_SICK_COLUMNS = ("pair_ID", "entailment_judgment")
_WORD = re.compile(r"[^\s()]+", re.ASCII)
_DECIMAL_COMMA = re.compile(r"[-+]?(0,[0-9]+|[0-9]+,(?![0-9]{3}$)[0-9]+)")


class _Row(NamedTuple):
    """A pair whose label is still text, with the place of that label."""

    first: Tree
    second: Tree
    label: str
    source: str
    line: int


def read_pairs(
    path: PathLike | DataFrame,
    *,
    split: str | None = None,
    target: Target | None = None,
    format: Format | None = None,
    columns: Sequence[str] | None = None,
    classes: Iterable[str] = (),
    encoding: str = "utf-8",
    ignore_label: IgnoredLabels = (),
    sheet: str | None = None,
) -> list[Pair]:
    """Reads labelled pairs. Those whose label is empty, "-" or "_" are skipped, with a warning.

    Args:
        path: A folder laid out like SICK's, a table, a folder or zip with splits of either, or a
            DataFrame.
        split: "train" (the default), "dev" or "test".
        target: Whether a label is a "score" or a "class". By default a folder gives its scores,
            and a table its classes.
        format: A folder's "parents" (dependency trees, the default) or "cparents" (constituency).
            For a table, "unlabelled" says that its brackets have no tags.
        columns: A table's columns for the first tree, the second tree and the label.
        classes: Spellings to give the classes that differ from them only in case or spacing.
        encoding: The encoding of the text.
        ignore_label: As in `read_trees`.
        sheet: As in `read_texts`.
    """
    if target not in (None, *get_args(Target)):
        raise InputError(f'`target` must be "score" or "class". Received: target={target!r}')
    options = ReadingOptions(format, encoding=encoding, sheet=sheet)
    with files_or_frame(path, split, format or "parents") as (_, files):
        if folder := _folder_of_sides(files):
            target = target or "score"
            rows = _labelled_from_folder(folder, target, format, encoding)
        else:
            rows = list(_from_tables(files, columns, True, options))
        source = name_of(folder or files[0])
    absent = {*_NO_LABEL, *as_forms(ignore_label)}
    labelled = [row for row in rows if label_form(row.label) not in absent]
    if not labelled:
        raise InputError(f"{source} holds no pairs with a label.")
    if skipped := len(rows) - len(labelled):
        message = f"{source}: skipped {skipped:,} of {len(rows):,} pairs, which have no label."
        warnings.warn(message, stacklevel=2)
    if target == "score":
        return [Pair(row.first, row.second, _read_score(row)) for row in labelled]
    labels = [row.label for row in labelled]
    if target is None and _look_like_scores(set(labels)):
        raise InputError(
            f"The labels in {source} look like scores, such as {shorten(max(labels, key=len))}. "
            "Pass --target score, or --target class to make each number a class."
        )
    spellings = merge_spellings(labels, classes)
    return [Pair(row.first, row.second, spellings[row.label]) for row in labelled]


def iter_unlabelled_pairs(
    path: PathLike | DataFrame,
    options: ReadingOptions = DEFAULTS,
    split: str | None = None,
    columns: Sequence[str] | None = None,
) -> Iterator[Pair]:
    """Streams every pair, without reading labels. `columns` is as in `read_pairs`."""
    with files_or_frame(path, split, options.format or "parents") as (_, files):
        if folder := _folder_of_sides(files):
            yield from (pair for _, pair in _sides(folder, options.format, options.encoding))
        else:
            rows = _from_tables(files, columns, False, options)
            yield from (Pair(row.first, row.second) for row in rows)


def _look_like_scores(labels: set[str]) -> bool:
    numbers = [label.replace(",", ".") for label in labels]
    return are_numbers(numbers) and not all(float(number).is_integer() for number in numbers)


def _read_score(row: _Row) -> float:
    text = row.label.replace("\N{MINUS SIGN}", "-")
    if _DECIMAL_COMMA.fullmatch(text):  # Not 1,234, which may be a thousand.
        text = text.replace(",", ".")
    if are_numbers([text]) and math.isfinite(float(text)):
        return float(text)
    raise error_at(
        row.source,
        row.line,
        f"a score is a number with a decimal point, such as 3.5. Received: {shorten(row.label)}",
    )


def _folder_of_sides(files: list[File | DataFrame]) -> File | None:
    sides = [file for file in files if not is_frame(file) and file.name in _FIRST_SIDES]
    return cast(File, sides[0].parent) if sides else None


def _sides(folder: File, format: Format | None, encoding: str) -> Iterator[tuple[int, Pair]]:
    format = format or ("parents" if (folder / "a.parents").exists() else "cparents")
    if format not in ("parents", "cparents"):
        raise InputError(f"{folder} holds parent arrays. Pass --format parents or cparents.")
    files = [folder / f"{side}.{format}" for side in "ab"]
    sides = [read_parent_arrays(file, format, encoding) for file in files]
    for first, second in zip_longest(*sides):
        if not (first and second and first[0] == second[0]):
            line = min(side[0] for side in (first, second) if side)
            problem = f"only one of {files[0].name} and {files[1].name} has a tree here."
            raise error_at(str(folder), line, f"{problem} The files must match line by line.")
        yield first[0], Pair(first[1], second[1])


def _labelled_from_folder(
    folder: File, target: Target, format: Format | None, encoding: str
) -> list[_Row]:
    pairs = dict(_sides(folder, format, encoding))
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
    return [_Row(a, b, values[number], str(file), number) for number, (a, b, _) in pairs.items()]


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
    files: list[File | DataFrame],
    columns: Sequence[str] | None,
    labelled: bool,
    options: ReadingOptions,
) -> Iterator[_Row]:
    unlabelled = options.format == "unlabelled"
    if columns is None:
        columns = _SNLI_BINARY_COLUMNS if unlabelled else SNLI_COLUMNS
    if len(columns) != 3 and (labelled or len(columns) != 2):
        raise InputError(
            "Name the columns of the first tree, the second tree and the label, as in "
            f"--columns {','.join(SNLI_COLUMNS)}. Received: {shorten(','.join(columns))}"
        )
    wanted = columns if labelled else columns[:2]
    for file in files:
        table = open_table(file, wanted, options=options)
        source = table.source
        for line, cells, _ in table.select(wanted):
            try:
                first, second = map(_read_tree, cells[:2], columns, [unlabelled] * 2)
            except InputError as error:
                raise error_at(source, line, error) from None
            yield _Row(first, second, cells[2] if labelled else "", source, line)


def _read_tree(text: str, column: str, unlabelled: bool) -> Tree:
    may_be_a_word = unlabelled or "binary" in column.casefold()
    if not text.startswith("(") and not (may_be_a_word and _WORD.fullmatch(text)):
        raise InputError(
            f"the column {shorten(column)} holds {shorten(text)}, but pairs need trees, such as "
            "(S (N Dogs) (V bark)). Parse the sentences, and name their columns with --columns."
        )
    return read_cell(text, column, unlabelled)
