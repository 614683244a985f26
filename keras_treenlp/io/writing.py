"""Writes trees to a file, in any format."""

import gzip
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, get_args

from keras_treenlp.errors import InputError, shorten
from keras_treenlp.files import PathLike, replacing
from keras_treenlp.io.format_names import Format, TreeFormat, choose_format
from keras_treenlp.io.formats.brackets import format_brackets
from keras_treenlp.io.formats.conllu import format_conllu
from keras_treenlp.io.formats.parent_arrays import companion_names, format_parent_arrays
from keras_treenlp.io.lines import check_encoding
from keras_treenlp.trees.tree import Brackets, Tree


def write_trees(
    trees: Iterable[Tree],
    path: PathLike,
    *,
    format: TreeFormat | None = None,
    brackets: Brackets = "label",
    encoding: str = "utf-8",
) -> int:
    """Writes a file that `read_trees` reads as `trees`, and returns their number.

    The arguments are those of `read_trees`. A name that ends in `.gz` is compressed.

    Raises:
        InputError: If the format cannot hold one of the trees. Nothing is written then.
    """
    target = Path(path)
    if target.suffix.lower() == ".zip":
        raise InputError(f"Cannot write the zip {target}. For a small file, end its name in .gz.")
    chosen = choose_format(target.name, format)
    if chosen not in get_args(TreeFormat):
        raise InputError(
            f"Cannot write trees to {target} as a {chosen}. End its name in .txt or .conllu."
        )
    check_encoding(encoding)
    paths = [target]
    if chosen in ("parents", "cparents"):
        paths += map(target.with_name, companion_names(target.name, chosen))
    count = 0
    try:
        with ExitStack() as stack:
            # Every file is complete and closed before the first replaces its target.
            scratches = [stack.enter_context(replacing(each)) for each in paths]
            files = [stack.enter_context(_create(scratch, encoding)) for scratch in scratches]
            for count, tree in enumerate(trees, 1):
                try:
                    for file, text in zip(files, _texts(tree, chosen, brackets), strict=True):
                        if "\0" in text:
                            raise InputError("it holds a NUL, which no reader takes. Remove it.")
                        file.write(text)
                except (InputError, UnicodeEncodeError) as error:
                    words = shorten(" ".join(tree.tokens()))
                    raise InputError(
                        f"Cannot write tree {count}, {words}, to {target}: {error}"
                    ) from None
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}.") from error
    return count


def _create(path: Path, encoding: str) -> IO[str]:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "wt", encoding=encoding, newline="\n")
    return path.open("w", encoding=encoding, newline="\n")


def _texts(tree: Tree, format: Format, brackets: Brackets) -> list[str]:
    """What the tree adds to each file of the format."""
    if format == "brackets":
        return [format_brackets(tree, brackets) + "\n"]
    if format == "conllu":
        return [format_conllu(tree)]
    return [line + "\n" for line in format_parent_arrays(tree, format)]
