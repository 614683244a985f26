"""Reads trees or texts from a file, folder or zip, in any format."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, get_args

from keras_treenlp.collector import collector_paused
from keras_treenlp.errors import InputError, shorten
from keras_treenlp.files import PathLike
from keras_treenlp.io.detect import sniff
from keras_treenlp.io.format_names import Format, TreeFormat, choose_format
from keras_treenlp.io.formats.brackets import read_brackets
from keras_treenlp.io.formats.conllu import read_conllu
from keras_treenlp.io.formats.parent_arrays import read_parent_arrays
from keras_treenlp.io.formats.text_rows import (
    as_forms,
    read_phrases,
    read_plain,
    read_rows,
    tidy_rows,
    without_labels,
)
from keras_treenlp.io.formats.unlabelled import read_unlabelled
from keras_treenlp.io.frames import DataFrame, is_frame, is_series, series_texts
from keras_treenlp.io.lines import File, Lines, name_of, read_lines
from keras_treenlp.io.options import DEFAULTS, ReadingOptions, column_names
from keras_treenlp.io.splits import files_or_frame
from keras_treenlp.trees.texts import COLUMNS, Example, IgnoredLabels, Labels, LocatedTree, Text
from keras_treenlp.trees.tree import Brackets, Tree


def read_trees(
    path: PathLike,
    *,
    split: str | None = None,
    format: Format | None = None,
    brackets: Brackets = "label",
    encoding: str = "utf-8",
    ignore_label: IgnoredLabels = (),
) -> list[Tree]:
    """Reads all trees of a file, or of one split of a folder or zip.

    Args:
        path: A file, gzipped or not; a folder or zip; or "-" for standard input.
        split: "train" (the default), "dev" or "test", for a folder or zip that is so divided.
        format: "brackets", "unlabelled", "conllu", "parents", "cparents", or "table" for a column
            of parses. By default the extension decides.
        brackets: Whether the tag of a bracket is its node's "label" or its "category".
        encoding: The encoding of the text.
        ignore_label: A label, or several, that stands for none, such as -1.

    Raises:
        InputError: If the data is missing, malformed or empty.
    """
    options = ReadingOptions(format, brackets, encoding=encoding, ignore_label=ignore_label)
    with collector_paused():
        return list(iter_trees(path, options, split))


def iter_trees(
    path: PathLike, options: ReadingOptions = DEFAULTS, split: str | None = None
) -> Iterator[Tree]:
    """Like `read_trees`, but holds one tree in memory at a time."""
    return (located.tree for located in only_trees(iter_examples(path, options, split)))


def read_texts(
    path: PathLike | DataFrame,
    *,
    split: str | None = None,
    format: Format | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    ignore_label: IgnoredLabels = (),
    sheet: str | None = None,
) -> list[Text]:
    """Reads texts with their labels, if they have any. A tree gives its words and root label.

    Args:
        path: A DataFrame, or as in `read_trees`, and so are `split`, `encoding` and `ignore_label`.
        format: "table", "phrases", or "text" for a text on each line.
        columns: Other names for a table's columns, such as `{"text": "review"}`.
        sheet: The one to read of a workbook. By default the one that has the columns.
    """
    options = ReadingOptions(
        format, columns=columns, encoding=encoding, ignore_label=ignore_label, sheet=sheet
    )
    return [
        each if isinstance(each, Text) else Text(" ".join(each.tree.tokens()), each.tree.label)
        for each in iter_examples(path, options, split, lines=True)
    ]


def only_trees(examples: Iterable[Example]) -> Iterator[LocatedTree]:
    for example in examples:
        if isinstance(example, Text):
            raise InputError(
                f"{example.place} has a text, where a tree is needed. `treenlp convert` and "
                "`tn.parse` build trees, and `tn.read_texts` reads texts."
            )
        yield example


def iter_examples(
    path: PathLike | DataFrame,
    options: ReadingOptions = DEFAULTS,
    split: str | None = None,
    *,
    labels: Labels = "optional",
    known: Iterable[str] = (),
    lines: bool = False,
) -> Iterator[Example]:
    """Streams trees or texts, each with its place for use in messages.

    Args:
        labels: Whether a table needs them. Unless they are ignored, it is read whole.
        known: Spellings that a table's labels should take.
        lines: Without a format, a file that does not open with a bracket has a text on each line.
    """
    empty, spellings = True, set(known)
    format, ignored = options.format, as_forms(options.ignore_label)
    has_columns = bool(column_names(options.columns, COLUMNS))
    with files_or_frame(path, split, format) as (whole, files):
        for file in files:
            source, numbered = name_of(file), None
            chosen = "table" if is_frame(file) else choose_format(file.name, format)
            if chosen == "brackets" and format is None:
                numbered = read_lines(file, options.encoding)
                chosen, numbered = sniff(numbered, source, lines, has_columns)
            examples: Iterable[Example]
            is_table = chosen == "table" or (chosen == "unlabelled" and has_columns)
            if is_table:
                examples = read_rows(file, numbered, options, labels)
            elif has_columns:
                raise InputError(
                    f"{source} is not read as a table. Leave out --columns, or add --format table."
                )
            elif options.keep:
                raise InputError(
                    f"{source} is not read as a table, so it has no column "
                    f"{shorten(options.keep[0])}. If it is one, add --format table."
                )
            else:
                numbered = numbered or read_lines(file, options.encoding)
                examples = read_file(file, numbered, chosen, options.brackets, options.encoding)
            if ignored:
                examples = (without_labels(example, ignored) for example in examples)
            if is_table and labels != "ignored":
                examples = tidy_rows(list(examples), source, labels, spellings)
            for example in examples:
                empty = False
                yield example
        if empty:
            what = "trees" if chosen in (*get_args(TreeFormat), "unlabelled") else "texts"
            what = "trees or texts" if (chosen, format) == ("text", None) else what
            raise InputError(f"{whole} holds no {what}.")


def from_pandas(data: Any, labels: Labels = "ignored", known: Iterable[str] = ()) -> Any:
    """The texts or trees of a DataFrame or a Series, as a list. Other data comes back as it is.

    `labels` and `known` are as in `iter_examples`.
    """
    if is_series(data):
        return series_texts(data)
    if not is_frame(data):
        return data
    examples = iter_examples(data, labels=labels, known=known)
    return [each if isinstance(each, Text) else each.tree for each in examples]


def read_file(
    file: File, lines: Lines, format: Format, brackets: Brackets, encoding: str
) -> Iterator[Example]:
    """The examples in the `lines` of `file`, in any format but a table."""
    source = name_of(file)
    if format == "text":
        return read_plain(lines, source)
    if format == "phrases":
        return read_phrases(lines, source)
    if format == "brackets":
        trees = read_brackets(lines, source, brackets)
    elif format == "unlabelled":
        trees = read_unlabelled(lines, source)
    elif format == "conllu":
        trees = read_conllu(lines, source)
    else:
        trees = read_parent_arrays(file, format, encoding)
    return (LocatedTree(tree, source, line) for line, tree in trees)
