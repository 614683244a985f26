"""Brackets without tags, as in ListOps and SNLI: `( ( not bad ) . )`, and maybe a label."""

import re
from collections.abc import Iterator
from sys import intern

from keras_treenlp.errors import error_at
from keras_treenlp.io.formats.brackets import decode_word
from keras_treenlp.io.formats.delimited import unquoted
from keras_treenlp.io.limits import MAX_NODES, TOO_MANY_NODES
from keras_treenlp.io.lines import Lines, look_ahead
from keras_treenlp.trees.transforms import with_root_label
from keras_treenlp.trees.tree import Tree

_PIECE = re.compile(r"[()]|[^\s()]+", re.ASCII)
_LABEL_AND_COMMA = re.compile(r"([^(),;]*)[,;](.*)")
_TREE_HEADING = re.compile("(tree|parse|source|text|sentence|expression)s?", re.IGNORECASE)
_LABEL_HEADING = re.compile("(label|target|class|gold)(e?s)?", re.IGNORECASE)
_ADVICE = "Write a tree on each line, such as ( not bad ), maybe after its label and a tab."


def read_unlabelled(lines: Lines, source: str, no_header: bool) -> Iterator[tuple[int, Tree]]:
    """A label stands before a tab, comma or semicolon, or after a tab. It goes on the root."""
    # A tree of one word has no brackets, so it takes another line to show how it is laid out.
    _, model, lines = look_ahead(lines, lambda line: "(" in line)
    has_commas = "\t" not in model and bool(_LABEL_AND_COMMA.fullmatch(model))
    tree_column, is_first = int(not model.lstrip(' "').startswith("(")), not no_header
    for number, line in lines:
        fields = _fields(line, at_comma=has_commas or "(" in line)
        if not any(fields) or line.startswith("```"):
            continue
        if line.count("\t") and len(fields) == 1 and not fields[0].startswith("("):
            raise error_at(source, number, f"one of the two columns is empty. {_ADVICE}")
        if len(fields) > 2:
            raise error_at(source, number, f"the line has {len(fields)} columns. {_ADVICE}")
        may_be_heading, is_first = is_first and "(" not in line, False
        if may_be_heading and (column := _column_of_trees(fields)) is not None:
            tree_column = column
            continue
        opening = [field.startswith("(") for field in fields]
        if opening == [True, True]:
            raise error_at(source, number, f"the line has two trees. {_ADVICE}")
        if len(fields) == 2 and any(opening):
            tree_column = opening.index(True)
        text = fields.pop(tree_column if len(fields) == 2 else 0)
        label = fields[0] if fields and fields[0] not in ("", "_") else None
        try:
            tree = parse_unlabelled(text)
        except ValueError as error:
            raise error_at(source, number, f"{error}. {_ADVICE}") from None
        yield number, with_root_label(tree, label)


def _fields(line: str, at_comma: bool) -> list[str]:
    match = at_comma and "\t" not in line and _LABEL_AND_COMMA.fullmatch(line)
    cells = match.groups() if match else line.strip().split("\t")
    return [unquoted(cell.strip()).strip() for cell in cells]


def _column_of_trees(fields: list[str]) -> int | None:
    """If `fields` are headings, such as `gold_label` and `sentence1`. A number is a label."""
    names = [re.findall(r"[A-Z]?[a-z]+|[^\W\d_]+", field) for field in fields]
    if not all(names):
        return None
    for column, words in enumerate(names):
        if any(map(_LABEL_HEADING.fullmatch, words)) and len(fields) == 2:
            return 1 - column
    return next(
        (at for at, words in enumerate(names) if any(map(_TREE_HEADING.fullmatch, words))), None
    )


def parse_unlabelled(text: str) -> Tree:
    """Raises `ValueError`, with the fault, unless `text` is one tree."""
    stack: list[list[Tree]] = [[]]
    nodes = 0
    for piece in (match[0] for match in _PIECE.finditer(text)):
        if (nodes := nodes + (piece != ")")) > MAX_NODES:
            raise ValueError(TOO_MANY_NODES.removesuffix("."))
        if piece == "(":
            stack.append([])
        elif piece != ")":
            stack[-1].append(Tree(token=intern(decode_word(piece))))
        elif len(stack) == 1 or not stack[-1]:
            raise ValueError('a ")" closes nothing. Inside a word, write it as -RRB-')
        else:
            children = stack.pop()
            stack[-1].append(Tree(children=children))
    if len(stack) > 1:
        raise ValueError('a "(" is never closed')
    if len(stack[0]) != 1:
        raise ValueError("something stands outside the tree's brackets")
    return stack[0][0]


def is_binary(tree: Tree) -> bool:
    return all(len(node.children) in (0, 2) for node in tree.nodes())


def seems_unlabelled(text: str) -> bool:
    """Whether this is written as SNLI's trees are: spaces around each bracket, two parts within."""
    if "(" not in text or re.search(r"\(\S|\S\)", text):
        return False
    try:
        return is_binary(parse_unlabelled(text))
    except ValueError:
        return False
