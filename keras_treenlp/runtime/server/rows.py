"""Makes examples of the rows of a request, as `serving/rows.py` does inside an exported graph.

A bad row gets its cause, and a harmless stand-in goes through the model.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from keras_treenlp.errors import InputError
from keras_treenlp.runtime.server import limits
from keras_treenlp.runtime.server.protocol import Columns, Tensor
from keras_treenlp.text.flat_tokenizer import split_texts
from keras_treenlp.trees import Tree
from keras_treenlp.trees.building import from_heads
from keras_treenlp.trees.texts import MAX_CHARACTERS, MAX_TOKENS

_STAND_IN = Tree("0", token="a")


class Rows(NamedTuple):
    """For each row, its example and its error or ""."""

    examples: list[Any]
    errors: list[str]


class Reader(NamedTuple):
    """The input tensors of a signature, and what reads them."""

    inputs: Mapping[str, Tensor]
    read: Callable[[Columns], Rows]


def text_reader() -> Reader:
    """Its examples are strings."""
    return Reader({"text": Tensor(str)}, lambda columns: read_texts(columns["text"]))


def word_reader() -> Reader:
    """Its examples are lists of words."""

    def read(columns: Columns) -> Rows:
        rows, errors = _without_padding({"tokens": columns["tokens"]}, columns["length"])
        return Rows([row["tokens"] if row else _STAND_IN.tokens() for row in rows], errors)

    return Reader({"tokens": Tensor(str, is_padded=True), "length": Tensor(int)}, read)


def tree_reader(has_categories: bool, prefix: str = "") -> Reader:
    """Its examples are trees, for `as_requested`. `prefix` comes before each tensor's name."""
    padded = {"parents": Tensor(int, is_padded=True), "tokens": Tensor(str, is_padded=True)}
    if has_categories:
        padded["categories"] = Tensor(str, is_padded=True)

    def read(columns: Columns) -> Rows:
        own = {key: columns[prefix + key] for key in padded}
        rows, errors = _without_padding(own, columns[f"{prefix}length"])
        trees = [_STAND_IN] * len(rows)
        for at, row in enumerate(rows):
            if row:
                trees[at], errors[at] = _tree(**row)
        return Rows(trees, errors)

    inputs = {**padded, "length": Tensor(int)}
    return Reader({prefix + key: tensor for key, tensor in inputs.items()}, read)


def as_requested(tree: Tree) -> list[int]:
    """For each node of a request's row, its place in the pre-order of that row's tree."""
    places = [int(node.label or 0) for node in tree.nodes()]
    return sorted(range(len(places)), key=places.__getitem__)


def read_texts(texts: Sequence[str]) -> Rows:
    errors = [
        limits.LONG_TEXT if len(text) > MAX_CHARACTERS else _encoding_error([text])
        for text in texts
    ]
    texts = ["" if error else text for text, error in zip(texts, errors, strict=True)]
    sizes = [max(len(text), 1) for text in texts]
    _check_total(sizes, MAX_CHARACTERS, "characters")
    # A token has at least one character, so most requests need no count of them.
    if max(sizes) > MAX_TOKENS or sum(sizes) > limits.FULL_ROWS * MAX_TOKENS:
        for at, text in enumerate(texts):
            sizes[at] = len(split_texts([text])[0].tokens)
            if sizes[at] > MAX_TOKENS:
                texts[at], errors[at], sizes[at] = "", limits.LONG_TEXT, 1
        _check_total(sizes, MAX_TOKENS, "tokens")
    return Rows(texts, errors)


def _check_total(sizes: Iterable[int], limit_of_row: int, unit: str) -> None:
    if sum(sizes) > (limit := limits.FULL_ROWS * limit_of_row):
        raise InputError(limits.wrong_size(limit, unit))


def _encoding_error(strings: Iterable[str]) -> str:
    try:
        "".join(strings).encode()
    except UnicodeEncodeError:
        return limits.INVALID_TEXT
    return ""


def _without_padding(columns: Columns, lengths: Sequence[int]) -> tuple[list[Columns], list[str]]:
    """For each row, its entries by tensor, and its error. A bad row has no tensors."""
    width = min(len(rows[0]) for rows in columns.values())
    fitting = (size if 0 < size <= min(width, limits.MAX_NODES) else 1 for size in lengths)
    _check_total(fitting, limits.MAX_NODES, "entries")
    rows, errors = [], []
    for at, length in enumerate(lengths):
        row = {key: column[at][:length] for key, column in columns.items()}
        if length > limits.MAX_NODES:
            error = limits.LONG_ROW
        elif not 0 < length <= width:
            error = limits.WRONG_LENGTH
        else:
            error = _encoding_error([*row["tokens"], *row.get("categories", ())])
        rows.append({} if error else row)
        errors.append(error)
    return rows, errors


def _tree(
    parents: list[int], tokens: list[str], categories: list[str] | None = None
) -> tuple[Tree, str]:
    """Each node's label is its place in the row."""
    if min(parents) < -1 or max(parents) >= len(parents):
        return _STAND_IN, limits.PARENT_OUTSIDE
    places = map(str, range(len(parents)))
    try:
        tree = from_heads(parents, first=0, tokens=tokens, labels=places, categories=categories)
    except InputError:
        return _STAND_IN, limits.CYCLE
    return (_STAND_IN, limits.SEVERAL_ROOTS) if parents.count(-1) > 1 else (tree, "")
