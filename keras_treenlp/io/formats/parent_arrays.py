"""Parent arrays, as in SICK: files side by side, with one line per tree in each.

`a.parents` (dependency) or `a.cparents` (constituency) numbers each node's parent from 1, with 0
for a root. `a.toks` has the words, which belong to the first nodes. Categories and labels are
optional. The scripts of Tai et al. (2015) call the files `parents.txt`, `sents.txt` and so on.
"""

import re
from collections.abc import Iterator
from itertools import zip_longest
from sys import intern
from typing import cast

from keras_treenlp.errors import InputError, error_at, shorten
from keras_treenlp.io.format_names import Format, extension_of
from keras_treenlp.io.formats.brackets import decode_word, encode_word
from keras_treenlp.io.limits import MAX_NODES, TOO_MANY_NODES
from keras_treenlp.io.lines import STANDARD_INPUT, File, read_lines
from keras_treenlp.trees.building import from_heads, to_heads
from keras_treenlp.trees.tree import Tree

_ABSENT = "_"
_FIELD = re.compile(r"\S+", re.ASCII)
# Of tokens, labels and categories. Both kinds of parse of a sentence share its words only.
_COMPANIONS = {
    "parents": (".toks", ".labels", ".rels"),
    "cparents": (".toks", ".clabels", ".crels"),
}
_TREE_LSTM_WORDS = ("sents.txt", "sents.toks")
_TREE_LSTM_TAGS = {
    "parents.txt": ("labels.txt", "crels.txt"),
    "dparents.txt": ("dlabels.txt", "rels.txt"),
}


def tree_lstm_companions(file: File) -> list[str] | None:
    """As `companion_names`, if `file` is a `parents.txt` or `dparents.txt` beside its words."""
    if file.name not in _TREE_LSTM_TAGS:
        return None
    words = (name for name in _TREE_LSTM_WORDS if (cast(File, file.parent) / name).exists())
    return next(([name, *_TREE_LSTM_TAGS[file.name]] for name in words), None)


def companion_names(name: str, format: Format) -> list[str]:
    """The names of the files of tokens, labels and categories that go with the file `name`."""
    packed = name[-3:] if name.lower().endswith(".gz") else ""
    stem = name[: len(name) - len(packed) - len(extension_of(name))]
    return [stem + extension + packed for extension in _COMPANIONS[format]]


def read_parent_arrays(file: File, format: Format, encoding: str) -> Iterator[tuple[int, Tree]]:
    """Yields each tree with the number of its line."""
    if file is STANDARD_INPUT:
        raise InputError(f"Parent arrays take several files. Name the .{format} file, not -.")
    folder = cast(File, file.parent)
    of_tree_lstm = tree_lstm_companions(file)
    absent = (_ABSENT, "#") if of_tree_lstm else (_ABSENT,)
    names = of_tree_lstm or companion_names(file.name, format)
    tokens, *optional = (folder / name for name in names)
    if not tokens.exists():
        raise InputError(f"{file} holds no words, and {tokens.name} is not beside it. Add it.")
    files = [file, tokens, *optional]
    streams = [read_lines(each, encoding) if each.exists() else () for each in files]
    present = [each.exists() for each in files]
    for number, lines in enumerate(zip_longest(*streams, fillvalue=(0, "")), 1):
        parents, words, labels, categories = rows = [_FIELD.findall(text) for _, text in lines]
        if not any(rows):
            continue
        try:
            heads = _read_heads(parents)
            if of_tree_lstm:  # There, parents.txt may hold either kind of tree.
                format = "parents" if len(words) == len(heads) else "cparents"
            _check_words(heads, words, format, tokens.name)
            for each, row, exists in zip(optional, rows[2:], present[2:], strict=True):
                if exists and len(row) != len(heads):
                    raise InputError(_mismatch(len(heads), "nodes", len(row), each.name))
            tree = from_heads(
                heads,
                first=1,
                tokens=[intern(decode_word(word)) for word in words]
                + [None] * (len(heads) - len(words)),
                labels=_read_tags(labels, absent),
                categories=_read_tags(categories, absent),
            )
        except InputError as error:
            raise error_at(str(file), number, error) from None
        yield number, tree


def _read_heads(fields: list[str]) -> list[int]:
    if len(fields) > MAX_NODES:
        raise InputError(TOO_MANY_NODES)
    for field in fields:
        if not re.fullmatch(r"-?[0-9]{1,9}", field):
            raise InputError(f"a parent must be a whole number. Received: {shorten(field)}")
    return [int(field) for field in fields]


def _read_tags(fields: list[str], absent: tuple[str, ...]) -> list[str | None] | None:
    return [None if field in absent else intern(field) for field in fields] or None


def _check_words(heads: list[int], words: list[str], format: Format, name: str) -> None:
    if format == "parents":
        if len(words) != len(heads):
            raise InputError(_mismatch(len(heads), "nodes", len(words), name))
        return
    leaves = sorted(set(range(1, len(heads) + 1)) - set(heads))
    if len(words) != len(leaves):
        raise InputError(_mismatch(len(leaves), "leaves", len(words), name))
    if leaves and leaves[-1] != len(leaves):
        raise InputError("in a .cparents file the leaves come first, in the order of the words.")


def _mismatch(expected: int, kind: str, found: int, name: str) -> str:
    return (
        f"the tree has {expected} {kind}, but this line of {name} has {found} entries. "
        "The files must match line by line."
    )


def format_parent_arrays(tree: Tree, format: Format) -> list[str]:
    """The tree's lines of parents, tokens, labels and categories, or a refusal."""
    nodes, heads = to_heads(tree)
    if format == "parents" and not all(node.token for node in nodes):
        raise InputError(".parents needs a word on every node. Write .cparents or brackets.")
    if format == "cparents" and any(bool(node.token) == bool(node.children) for node in nodes):
        raise InputError(
            ".cparents needs a word on every leaf and on no other node. "
            "Write .parents, CoNLL-U or brackets."
        )
    words = tree.tokens()
    for word in words:
        if not _is_field(word) or decode_word(encode_word(word)) != word:
            raise InputError(f"parent arrays cannot hold the word {shorten(word)}. Respell it.")
    labels, categories = [node.label for node in nodes], [node.category for node in nodes]
    for tag in filter(None, labels + categories):
        if tag == _ABSENT or not _is_field(tag):
            raise InputError(f"parent arrays cannot hold the tag {shorten(tag)}. Rename it.")
    return [
        " ".join(map(str, heads)),
        " ".join(map(encode_word, words)),
        *(" ".join(tag or _ABSENT for tag in tags) for tags in (labels, categories)),
    ]


def _is_field(text: str) -> bool:
    return bool(_FIELD.fullmatch(text)) and not text.startswith("\ufeff")
