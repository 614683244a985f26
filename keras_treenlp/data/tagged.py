"""Sentences with a tag per word: from trees, or from columns as in CoNLL-2000 and CoNLL-2003."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from sys import intern
from typing import NamedTuple

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.trees import Tree
from keras_treenlp.trees.brackets import decode_word, read_brackets
from keras_treenlp.trees.conllu import read_conllu
from keras_treenlp.trees.formats import Format, choose_format, extension_of, format_named_by
from keras_treenlp.trees.parent_arrays import read_parent_arrays
from keras_treenlp.trees.splits import files_of_split, opened
from keras_treenlp.trees.text import File, Lines, error_at, name_of, read_lines, shorten

_TRACE = "-NONE-"  # The Penn Treebank's tag for what is not a word.
_EITHER_KIND = (".txt", ".conll", ".tsv", ".csv")
_OPENS_TREE = re.compile(r"[\s(]*\(([^\s()]|\s*$)")
_CONLLU_WORD = re.compile(r"\s*1(-\d+)?(\t[^\t]*){9}\s*$")
# A word can be "#" too, so only "# key = value" is a comment.
_COMMENT = re.compile(r"#\s*\w[\w .-]*=")


class TaggedSentence(NamedTuple):
    """Words, and a tag for each. A word whose tag is None is left out of loss and metrics."""

    words: Sequence[str]
    tags: Sequence[str | None]

    @classmethod
    def from_tree(cls, tree: Tree) -> "TaggedSentence":
        """The words in their order, each with the label of its node."""
        nodes = tree.nodes()
        words = [nodes[index] for index in tree.token_nodes() if nodes[index].label != _TRACE]
        return cls([word.token or "" for word in words], [word.label for word in words])


def read_tagged(
    path: PathLike,
    *,
    split: str | None = None,
    format: Format | None = None,
    columns: Sequence[int] | None = None,
    encoding: str = "utf-8",
) -> list[TaggedSentence]:
    """Reads the sentences of a file, or of one split of a folder or zip.

    Args:
        path: CoNLL-U, whose UPOS is the tag; trees, whose words' labels are; or a column file.
        split: "train" (the default), "dev" or "test".
        format: The format of trees. By default the extension decides, else the first line.
        columns: In a column file, those of the word and the tag, counted from 1. By default
            the first and the last.
        encoding: The encoding of the text.
    """
    return list(iter_tagged(path, split=split, format=format, columns=columns, encoding=encoding))


def iter_tagged(
    path: PathLike,
    *,
    split: str | None = None,
    format: Format | None = None,
    columns: Sequence[int] | None = None,
    encoding: str = "utf-8",
) -> Iterator[TaggedSentence]:
    """Like `read_tagged`, but holds one sentence in memory at a time."""
    if columns is not None and (len(columns) != 2 or min(columns) < 1):
        raise InputError(
            "Number the columns of the word and the tag from 1, as in --columns 1,3. "
            f"Received: {','.join(map(str, columns))}"
        )
    empty = True
    with opened(path) as root:
        files = files_of_split(root, split, format)
        for file in files:
            for sentence in _read_file(file, format, columns, encoding):
                if sentence.words:
                    empty = False
                    yield sentence
        if empty:
            raise InputError(f"{name_of(files[0] if len(files) == 1 else root)} holds no words.")


def _read_file(
    file: File, format: Format | None, columns: Sequence[int] | None, encoding: str
) -> Iterator[TaggedSentence]:
    source, lines = name_of(file), read_lines(file, encoding)
    if format or (format_named_by(file.name) and extension_of(file.name) not in _EITHER_KIND):
        format = choose_format(file.name, format)
    else:
        format, lines = _format_of_first_line(lines)
    if format is None:
        return _read_columns(lines, source, columns)
    if format in ("table", "phrases", "text"):
        raise InputError(
            f"A tagger reads a word on each line, or trees, but not the format {format}."
        )
    if columns is not None:
        raise InputError(f"{source} holds trees, whose words have one tag. Leave out --columns.")
    if format == "brackets":
        trees = read_brackets(lines, source, "label")
    elif format == "conllu":
        trees = read_conllu(lines, source)
    else:
        trees = read_parent_arrays(file, format, encoding)
    return (TaggedSentence.from_tree(tree) for _, tree in trees)


def _format_of_first_line(lines: Lines) -> tuple[Format | None, Lines]:
    """None stands for a column file. Also gives all the lines back."""
    seen = []
    for number, line in lines:
        seen.append((number, line))
        if line.strip() and not line.lstrip().startswith(("#", "*x*")):
            if _OPENS_TREE.match(line):
                return "brackets", chain(seen, lines)
            if _CONLLU_WORD.match(line):
                return "conllu", chain(seen, lines)
            break
    return None, chain(seen, lines)


def _read_columns(
    lines: Lines, source: str, columns: Sequence[int] | None
) -> Iterator[TaggedSentence]:
    width = 0
    for is_break, group in groupby(lines, key=lambda line: _ends_sentence(line[1])):
        if is_break:
            continue
        rows: list[list[str]] = []
        for number, line in group:
            if not rows and _COMMENT.match(line):
                continue
            cells = _split(line)
            width = width or len(cells)
            if len(cells) != width or (columns and max(columns) > width):
                expected = width if len(cells) != width else max(columns or ())
                raise error_at(
                    source,
                    number,
                    f"expected {expected} columns, but {shorten(line)} has {len(cells)}. Write a "
                    "word and its tags on each line, and an empty line after each sentence.",
                )
            if width == 1 and re.search(r"\w[,;][A-Z]", line):
                raise error_at(source, number, "put a space or a tab between a word and its tag.")
            rows.append(cells)
        if not columns and width > 2 and _are_numbered(rows):
            problem = f"the first column numbers the words. Pass --columns 2,{width} or the like."
            raise error_at(source, number, problem)
        word, tag = columns or (1, width)
        tags = [row[tag - 1] if width > 1 else "_" for row in rows]
        yield TaggedSentence(
            [intern(decode_word(row[word - 1])) for row in rows],
            [None if tag in ("", "_") else intern(tag) for tag in tags],
        )


def _ends_sentence(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("-DOCSTART-")


def _split(line: str) -> list[str]:
    """Between tabs, a word may hold spaces."""
    line = line.strip(" \t")
    return re.split(r" *\t[ \t]*" if "\t" in line else " +", line)


def _are_numbered(rows: list[list[str]]) -> bool:
    firsts = [row[0] for row in rows]
    counts = ([str(start + index) for index in range(len(rows))] for start in (0, 1))
    return len(rows) > 3 and firsts in counts
