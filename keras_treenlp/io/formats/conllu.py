"""Dependency trees in CoNLL-U: UPOS is a word's label, and its relation is its category."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from sys import intern

from conllu import Token, TokenList
from conllu.exceptions import ParseException
from conllu.parser import DEFAULT_FIELDS, parse_id_value, parse_int_value

from keras_treenlp.errors import InputError, error_at, shorten
from keras_treenlp.io.limits import MAX_NODES, TOO_MANY_NODES
from keras_treenlp.trees.building import from_heads, to_heads
from keras_treenlp.trees.tree import Tree

_ABSENT = "_"


def read_conllu(lines: Iterable[tuple[int, str]], source: str) -> Iterator[tuple[int, Tree]]:
    """Yields each sentence's tree with the number of its first line."""
    for filled, group in groupby(lines, key=lambda line: bool(line[1].strip())):
        if not filled:
            continue
        start = 0
        words: list[tuple[str, str | None, int, str | None]] = []
        for number, line in group:
            start = start or number
            try:
                if not line.lstrip().startswith("#") and (word := _read_word(line, len(words) + 1)):
                    words.append(word)
                if len(words) > MAX_NODES:
                    raise InputError(TOO_MANY_NODES)
            except InputError as error:
                raise error_at(source, number, error) from None
        if words:
            forms, tags, heads, relations = zip(*words, strict=True)
            try:
                tree = from_heads(heads, first=1, tokens=forms, labels=tags, categories=relations)
            except InputError as error:
                raise error_at(
                    source, start, f"in the sentence that starts here, {error}"
                ) from None
            yield start, tree


def _read_word(line: str, expected_id: int) -> tuple[str, str | None, int, str | None] | None:
    """Form, UPOS, head and relation; or None for a range or an empty node."""
    # The library's own splitting would also cut a word at two spaces, and accept short lines.
    columns = [column.strip(" ") for column in line.strip(" \t").split("\t")]
    if len(columns) != len(DEFAULT_FIELDS):
        raise InputError(
            f"CoNLL-U has {len(DEFAULT_FIELDS)} columns with tabs between them, and this line has "
            f"{len(columns)}. Write _ in a column that has no value."
        )
    row = dict(zip(DEFAULT_FIELDS, columns, strict=True))
    try:
        word_id, head = parse_id_value(row["id"]), parse_int_value(row["head"])
    except (ParseException, ValueError):
        raise InputError(
            f"ID and HEAD must be numbers. Received: {shorten(row['id'])}, {shorten(row['head'])}"
        ) from None
    if isinstance(word_id, tuple):
        return None
    if word_id != expected_id:
        raise InputError(
            f"expected word {expected_id}, not {shorten(row['id'])}. "
            "Number the words from 1, and end each sentence with an empty line."
        )
    if head is None or not row["form"]:
        raise InputError("the word lacks its FORM or its HEAD. A tree needs both.")
    tag, relation = (
        None if row[key] == _ABSENT else intern(row[key]) for key in ("upos", "deprel")
    )
    return intern(row["form"]), tag, head, relation


def format_conllu(tree: Tree) -> str:
    """A sentence that `read_conllu` reads as `tree`. Refuses a tree that has no such sentence."""
    sentence = TokenList()
    nodes, heads = to_heads(tree)
    for word_id, (node, head) in enumerate(zip(nodes, heads, strict=True), 1):
        if node.token is None:
            raise InputError(
                "CoNLL-U has a line per word, and the tree has nodes without one. "
                "Write it as brackets or as .cparents."
            )
        for text in filter(None, (node.token, node.label, node.category)):
            if text != text.strip(" ") or any(character in text for character in "\t\n\r"):
                raise InputError(f"CoNLL-U cannot hold the white space in {shorten(text)}.")
        if _ABSENT in (node.label, node.category):
            raise InputError("CoNLL-U would read the label or category _ as none. Rename it.")
        row = Token(dict.fromkeys(DEFAULT_FIELDS))
        row.update(id=word_id, form=node.token, upos=node.label, head=head, deprel=node.category)
        sentence.append(row)
    return sentence.serialize()
