"""Reads trees from a file, folder or zip, in any format."""

from collections.abc import Iterator
from typing import NamedTuple

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.trees.brackets import read_brackets
from keras_treenlp.trees.conllu import read_conllu
from keras_treenlp.trees.formats import Format, choose_format
from keras_treenlp.trees.parent_arrays import read_parent_arrays
from keras_treenlp.trees.splits import files_of_split, opened
from keras_treenlp.trees.text import File, name_of, read_lines
from keras_treenlp.trees.tree import Brackets, Tree


class LocatedTree(NamedTuple):
    """A tree, with the file and the line where it starts."""

    tree: Tree
    source: str
    line: int


def read_trees(
    path: PathLike,
    *,
    split: str | None = None,
    format: Format | None = None,
    brackets: Brackets = "label",
    encoding: str = "utf-8",
) -> list[Tree]:
    """Reads all trees of a file, or of one split of a folder or zip.

    Args:
        path: A file, gzipped or not; a folder or zip; or "-" for standard input.
        split: "train" (the default), "dev" or "test", for a folder or zip that is so divided.
        format: "brackets", "conllu", "parents" or "cparents". By default the extension decides.
        brackets: Whether the tag of a bracket is its node's "label" or its "category".
        encoding: The encoding of the text.

    Raises:
        InputError: If the data is missing, malformed or empty.
    """
    return list(iter_trees(path, split=split, format=format, brackets=brackets, encoding=encoding))


def iter_trees(
    path: PathLike,
    *,
    split: str | None = None,
    format: Format | None = None,
    brackets: Brackets = "label",
    encoding: str = "utf-8",
) -> Iterator[Tree]:
    """Like `read_trees`, but holds one tree in memory at a time."""
    found = iter_located(path, split=split, format=format, brackets=brackets, encoding=encoding)
    return (located.tree for located in found)


def iter_located(
    path: PathLike,
    *,
    split: str | None = None,
    format: Format | None = None,
    brackets: Brackets = "label",
    encoding: str = "utf-8",
) -> Iterator[LocatedTree]:
    """Like `iter_trees`, with the place of each tree for use in messages."""
    empty = True
    with opened(path) as root:
        files = files_of_split(root, split, format)
        for file in files:
            source = name_of(file)
            for line, tree in _read_file(
                file, choose_format(file.name, format), brackets, encoding
            ):
                empty = False
                yield LocatedTree(tree, source, line)
        if empty:
            raise InputError(f"{name_of(files[0] if len(files) == 1 else root)} holds no trees.")


def _read_file(
    file: File, format: Format, brackets: Brackets, encoding: str
) -> Iterator[tuple[int, Tree]]:
    if format == "brackets":
        return read_brackets(read_lines(file, encoding), name_of(file), brackets)
    if format == "conllu":
        return read_conllu(read_lines(file, encoding), name_of(file))
    return read_parent_arrays(file, format, encoding)
