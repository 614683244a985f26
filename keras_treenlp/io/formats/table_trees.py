"""A tree in a cell of a table: brackets whose tags are categories, or brackets without tags."""

import re

from keras_treenlp.errors import InputError, shorten
from keras_treenlp.io.formats.brackets import parse_tree
from keras_treenlp.io.formats.treebanks import without_traces
from keras_treenlp.io.formats.unlabelled import is_binary, parse_unlabelled, seems_unlabelled
from keras_treenlp.trees.tree import Tree


def read_cell(text: str, column: str, unlabelled: bool = False) -> Tree:
    """Brackets alone cannot tell `(the dog)` from `(NN dog)`, so the column's name decides."""
    where = f"the column {shorten(column)}"
    if unlabelled or "binary" in column.casefold():
        try:
            tree = parse_unlabelled(text)
        except ValueError as error:
            raise InputError(f"in {where}: {error}.") from None
        if not (unlabelled or is_binary(tree)):
            raise InputError(
                f"{where} must hold brackets without tags, each around two parts. "
                'If they do have tags, take "binary" out of its name.'
            )
        return tree
    try:
        tree = parse_tree(text, "category")
    except InputError as error:
        problem = re.sub(r"^The string(, line \d+:)?", "", str(error)).strip()
        raise InputError(f"in {where}, the parse is not one whole tree: {problem}") from None
    untagged = any(node.children and not node.category for node in tree.nodes())
    untagged = untagged and not re.match(r"\(\s+\([^\s()]", text)  # the Penn Treebank's wrapper
    if seems_unlabelled(re.sub(r"[()]", r" \g<0> ", text) if untagged else text):
        raise InputError(
            f"the brackets in {where} seem to have no tags, so words would be read as tags. "
            'Pass --format unlabelled, or put "binary" in its name, as in sentence1_binary_parse.'
        )
    return without_traces(tree)
