"""Texts that have no tree yet, from tables, from lines with or without labels, and from phrases."""

import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from keras_treenlp.errors import InputError, error_at
from keras_treenlp.io.column_advice import Roles
from keras_treenlp.io.detect import FASTTEXT_LABEL
from keras_treenlp.io.formats.table_trees import read_cell
from keras_treenlp.io.frames import DataFrame
from keras_treenlp.io.lines import File, Lines
from keras_treenlp.io.options import ReadingOptions, column_names
from keras_treenlp.io.rows import RECALCULATE, Formula
from keras_treenlp.io.tables import label_form, merge_spellings, open_table, warn_of_gap_marks
from keras_treenlp.trees.label_sets import join_labels
from keras_treenlp.trees.texts import (
    COLUMNS,
    Example,
    IgnoredLabels,
    Labels,
    LocatedTree,
    Place,
    Text,
    map_labels,
)
from keras_treenlp.trees.transforms import with_root_label


def read_rows(
    file: File | DataFrame, lines: Lines | None, options: ReadingOptions, labels: Labels
) -> Iterator[Example]:
    """A table's texts or, from a column of parses, its trees."""
    columns = column_names(options.columns, COLUMNS)
    contents = [role for role in ("text", "parse") if role in columns] or ["text", "parse"]
    roles = [*contents, "id"] if labels == "ignored" else [*contents, "id", "label"]
    names = {role: columns.get(role, role) for role in roles}
    needed = [role for role in roles if role in columns or (role, labels) == ("label", "required")]
    required: list[Sequence[str]] = [[names[role]] for role in needed]
    required += [] if contents[0] in columns else [contents]
    required += [[name] for name in options.keep]
    wanted = [*names.values(), *options.keep]
    table = open_table(file, wanted, required, options, lines, Roles(contents[:1], labels, columns))
    source = table.source
    for line, found, missing in table.select(wanted):
        cells, kept = dict(zip(roles, found, strict=False)), tuple(found[len(roles) :])
        label = None if cells.get("label") in ("", "_") else cells.get("label")
        if isinstance(label, Formula):
            raise error_at(source, line, f"the label is a formula without a value. {RECALCULATE}")
        id = None if names["id"] in missing else cells["id"]
        if cells.get("parse"):
            try:
                tree = read_cell(cells["parse"], names["parse"], options.format == "unlabelled")
            except InputError as error:
                raise error_at(source, line, error) from None
            yield LocatedTree(with_root_label(tree, label), source, line, id, kept=kept)
        else:
            yield Text(str(cells.get("text", "")), label, place=Place(source, line, id, kept))


def tidy_rows(
    rows: Sequence[Example], source: str, labels: Labels, known: set[str]
) -> list[Example]:
    """Gives labels one spelling, which joins `known`. Drops rows that teach nothing."""
    if labels == "required":
        usable = [row for row in rows if row.label and (not isinstance(row, Text) or row.text)]
        if rows and not usable:
            raise InputError(f"{source} has no row with both a text and a label.")
        if skipped := len(rows) - len(usable):
            reason = "which lack a text or a label"
            warnings.warn(
                f"{source}: skipped {skipped:,} of {len(rows):,} rows, {reason}.", stacklevel=2
            )
        rows = usable
    found = [row.label for row in rows if row.label]
    warn_of_gap_marks(found, source, known)
    spellings = merge_spellings(found, known)
    known.update(spellings.values())
    return [_relabelled(row, spellings.get(row.label or "")) for row in rows]


def as_forms(ignored: IgnoredLabels) -> set[str]:
    """The `label_form` of each label given."""
    if isinstance(ignored, str) or not isinstance(ignored, Iterable):
        ignored = [] if ignored is None else [ignored]
    return {label_form(str(label)) for label in ignored}


def without_labels(example: Example, forms: Collection[str]) -> Example:
    """Takes off the labels that only mark a missing one."""

    def kept(label: str | None) -> str | None:
        return None if label and label_form(label) in forms else label

    return map_labels(example, kept)


def _relabelled(row: Example, label: str | None) -> Example:
    if isinstance(row, Text):
        return replace(row, label=label)
    return row._replace(tree=with_root_label(row.tree, label))


def read_plain(lines: Lines, source: str) -> Iterator[Text]:
    """One text on each line that is not empty."""
    return (Text(line.strip(), place=Place(source, at)) for at, line in lines if line.strip())


def read_label_first(lines: Lines, source: str) -> Iterator[Text]:
    """A line's first word is its label. In fastText's files, each word with `__label__` is one."""
    is_fasttext = False
    for number, line in lines:
        if not line.strip():
            continue
        labels = FASTTEXT_LABEL.findall(line)
        if is_fasttext := is_fasttext or bool(labels):
            text = FASTTEXT_LABEL.sub("", line)
            label = join_labels(labels) if labels[1:] else "".join(labels)
        else:
            label, text, *_ = *line.split(maxsplit=1), ""
        yield Text(text.strip(), None if label in ("", "_") else label, place=Place(source, number))


def read_phrases(lines: Lines, source: str) -> Iterator[Text]:
    """Blocks of `LABEL words`: first a sentence, then phrases of it."""
    for is_block, block in groupby(lines, key=lambda numbered: bool(numbered[1].strip())):
        if not is_block:
            continue
        entries = []
        for number, line in block:
            label, *words = line.split(maxsplit=1)
            if label == "#":
                continue
            if not words:
                raise error_at(source, number, "write a label, a space, and then the words.")
            entries.append((number, words[0].strip(), None if label == "_" else label))
        if entries:
            (number, text, name), *phrases = entries
            yield Text(text, name, tuple(phrase[1:] for phrase in phrases), Place(source, number))
