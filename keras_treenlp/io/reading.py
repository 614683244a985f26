"""Reads trees or texts from a file, folder or zip, in any format."""

from collections.abc import Iterable, Iterator, Mapping
from typing import get_args

from keras_treenlp.collector import collector_paused
from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.io.detect import sniff
from keras_treenlp.io.format_names import Format, TreeFormat, choose_format, extension_of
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
from keras_treenlp.io.lines import File, Lines, name_of, read_lines
from keras_treenlp.io.options import DEFAULTS, ReadingOptions, column_names
from keras_treenlp.io.splits import files_of_split, opened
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
    path: PathLike,
    *,
    split: str | None = None,
    format: Format | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    ignore_label: IgnoredLabels = (),
) -> list[Text]:
    """Reads texts with their labels, if they have any. A tree gives its words and root label.

    Args:
        path: As in `read_trees`, and so are `split`, `encoding` and `ignore_label`.
        format: "table" for CSV, TSV or JSON Lines, "phrases", or "text" for a text on each line.
        columns: Other names for a table's columns, such as `{"text": "review"}`.
    """
    options = ReadingOptions(format, columns=columns, encoding=encoding, ignore_label=ignore_label)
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
    path: PathLike,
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
    format, encoding = options.format, options.encoding
    columns, ignored = column_names(options.columns, COLUMNS), as_forms(options.ignore_label)
    with opened(path) as root:
        files = files_of_split(root, split, format)
        for file in files:
            chosen, source = choose_format(file.name, format), name_of(file)
            if format is None and extension_of(file.name) in (".xlsx", ".xls", ".ods"):
                raise InputError(f"{source} is a workbook. Save its sheet as CSV, and name that.")
            numbered = read_lines(file, encoding)
            if chosen == "brackets" and format is None:
                chosen, numbered = sniff(numbered, source, lines, bool(columns))
            examples: Iterable[Example]
            is_table = chosen == "table" or (chosen == "unlabelled" and bool(columns))
            if is_table:
                examples = read_rows(file, numbered, columns, labels, chosen == "unlabelled")
            elif columns:
                raise InputError(
                    f"{source} is not read as a table. Leave out --columns, or add --format table."
                )
            else:
                examples = read_file(file, numbered, chosen, options.brackets, encoding)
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
            raise InputError(f"{name_of(files[0] if len(files) == 1 else root)} holds no {what}.")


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
