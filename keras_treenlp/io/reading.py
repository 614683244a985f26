"""Reads trees or texts from a file, folder or zip, in any format."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from keras_treenlp.collector import collector_paused
from keras_treenlp.errors import InputError, shorten
from keras_treenlp.files import PathLike
from keras_treenlp.io.detect import detect
from keras_treenlp.io.folders import Found
from keras_treenlp.io.format_names import Format, TreeFormat, extension_of
from keras_treenlp.io.formats.conllu import read_conllu
from keras_treenlp.io.formats.layouts import read_layout
from keras_treenlp.io.formats.parent_arrays import read_parent_arrays
from keras_treenlp.io.formats.text_rows import (
    as_forms,
    read_label_first,
    read_phrases,
    read_plain,
    read_rows,
    tidy_rows,
    without_labels,
)
from keras_treenlp.io.formats.treebanks import read_treebank
from keras_treenlp.io.formats.unlabelled import read_unlabelled
from keras_treenlp.io.frames import DataFrame, is_frame, is_series, series_texts
from keras_treenlp.io.line_advice import refuse_plain_lines
from keras_treenlp.io.lines import File, Lines, name_of, read_lines
from keras_treenlp.io.options import DEFAULTS, Columns, ReadingOptions, column_names
from keras_treenlp.io.splits import find_files
from keras_treenlp.trees.texts import (
    COLUMNS,
    Example,
    IgnoredLabels,
    Labels,
    LocatedTree,
    Text,
    text_of,
    text_or_tree,
)
from keras_treenlp.trees.tree import Brackets, Tree

_OF_TREES = (*get_args(TreeFormat), "unlabelled")
_OF_ROWS = ("table", "label-first")


def read_trees(
    path: PathLike,
    *,
    split: str | None = None,
    format: Format | None = None,
    brackets: Brackets = "label",
    encoding: str = "utf-8",
    ignore_label: IgnoredLabels = (),
    columns: Columns = None,
    no_header: bool = False,
    separator: str | None = None,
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
        columns: For a table, as in `read_texts`, and so are `no_header` and `separator`.

    Raises:
        InputError: If the data is missing, malformed or empty.
    """
    options = ReadingOptions(
        format, brackets, columns, encoding, ignore_label, no_header=no_header, separator=separator
    )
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
    columns: Columns = None,
    encoding: str = "utf-8",
    ignore_label: IgnoredLabels = (),
    sheet: str | None = None,
    no_header: bool = False,
    separator: str | None = None,
) -> list[Text]:
    """Reads texts with their labels, if they have any. A tree gives its words and root label.

    Args:
        path: A DataFrame, or as in `read_trees`, and so are `split`, `encoding` and `ignore_label`.
        format: "table", "phrases", "label-first", "file-per-class", "folder-per-class", or "text"
            for a text on each line.
        columns: Other names for a table's columns, as `{"text": "review"}` or "text=review".
        sheet: The one to read of a workbook. By default the one that has the columns.
        no_header: The first row is data, and `columns` has positions from 1, as in `{"text": 4}`.
        separator: What stands between the cells, if it is no tab, comma, semicolon or bar.
    """
    options = ReadingOptions(
        format,
        columns=columns,
        encoding=encoding,
        ignore_label=ignore_label,
        sheet=sheet,
        no_header=no_header,
        separator=separator,
    )
    return [
        each if isinstance(each, Text) else Text(text_of(each), each.label)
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
        lines: Without a format, plain lines are read as texts. Otherwise they are refused.
    """
    is_empty, has_input, spellings = True, False, set(known)
    ignored = as_forms(options.ignore_label)
    with find_files(path, split, options, of_texts=True) as (whole, found):
        for source, format, examples in _parts(found, whole, options, labels, lines):
            if ignored:
                examples = (without_labels(example, ignored) for example in examples)
            if format in _OF_ROWS and labels != "ignored":
                examples = tidy_rows(list(examples), source, labels, spellings)
            for example in examples:
                is_empty, has_input = False, has_input or _has_input(example)
                yield example
    if is_empty:
        what = "trees" if format in _OF_TREES else "texts"
        what = "trees or texts" if (format, options.format) == ("text", None) else what
        raise InputError(f"{whole} holds no {what}.")
    if not has_input:
        problem = f"In {whole}, no tree has a word. Write a leaf as (LABEL word), or as (_ word)."
        if labels == "required":
            raise InputError(problem)
        warnings.warn(problem, stacklevel=2)


def _parts(
    found: Found, whole: str, options: ReadingOptions, labels: Labels, may_be_text: bool
) -> Iterator[tuple[str, Format, Iterable[Example]]]:
    """For each file, its name, format and examples. The files of a layout count as one table."""
    has_columns = bool(column_names(options.columns, COLUMNS))
    if found.layout:
        _refuse_table_options(whole, options)
        yield whole, "table", read_layout(found, options.encoding)
        return
    for file in found.files:
        source = name_of(file)
        format, lines = detect(file, options)
        if format == "table" or (format == "unlabelled" and has_columns):
            yield source, "table", read_rows(file, lines, options, labels)
            continue
        _refuse_table_options(source, options)
        lines = lines or read_lines(file, options.encoding)
        if format == "text" and not (options.format or may_be_text):
            lines = refuse_plain_lines(lines, source, labels == "required", len(found.files) > 1)
            format = "brackets"
        yield source, format, read_file(file, lines, format, options)


def _refuse_table_options(source: str, options: ReadingOptions) -> None:
    if options.columns:
        raise InputError(
            f"{source} is not read as a table. Leave out --columns, or add --format table."
        )
    if options.keep:
        raise InputError(
            f"{source} is not read as a table, so it has no column "
            f"{shorten(options.keep[0])}. If it is one, add --format table."
        )


def _has_input(example: Example) -> bool:
    if isinstance(example, Text):
        return True
    return any(node.token or node.category for node in example.tree.nodes())


def from_pandas(data: Any, labels: Labels = "ignored", known: Iterable[str] = ()) -> Any:
    """The texts or trees of a DataFrame or a Series, as a list. Other data comes back as it is.

    `labels` and `known` are as in `iter_examples`.
    """
    if is_series(data):
        return series_texts(data)
    if not is_frame(data):
        return data
    examples = iter_examples(data, labels=labels, known=known)
    return [text_or_tree(each) for each in examples]


def read_file(
    file: File, lines: Lines, format: Format, options: ReadingOptions
) -> Iterator[Example]:
    """The examples in the `lines` of `file`, in any format but a table."""
    source = name_of(file)
    if format == "text":
        return read_plain(lines, source)
    if format == "label-first":
        return read_label_first(lines, source)
    if format == "phrases":
        return read_phrases(lines, source)
    if format == "brackets":
        trees = read_treebank(lines, source, options.brackets, extension_of(file.name))
    elif format == "unlabelled":
        trees = read_unlabelled(lines, source, options.no_header)
    elif format == "conllu":
        trees = read_conllu(lines, source)
    else:
        trees = read_parent_arrays(file, format, options.encoding)
    return (LocatedTree(tree, source, line) for line, tree in trees)
