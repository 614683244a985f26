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
_FORM, _UPOS, _HEAD, _DEPREL = map(DEFAULT_FIELDS.index, ("form", "upos", "head", "deprel"))
Word = tuple[int, list[str]]
"""The number of a word's line, and its ten columns."""


def read_conllu(lines: Iterable[tuple[int, str]], source: str) -> Iterator[tuple[int, Tree]]:
    """Yields each sentence's tree with the number of its first line."""
    for start, words in read_conllu_words(lines, source):
        heads = []
        for number, columns in words:
            if (head := parse_int_value(columns[_HEAD])) is None:
                problem = "the word lacks its HEAD, which a tree needs. --task tag needs none."
                raise error_at(source, number, problem)
            heads.append(head)
        forms = [intern(columns[_FORM]) for _, columns in words]
        tags, relations = (
            [None if columns[at] == _ABSENT else intern(columns[at]) for _, columns in words]
            for at in (_UPOS, _DEPREL)
        )
        try:
            tree = from_heads(heads, first=1, tokens=forms, labels=tags, categories=relations)
        except InputError as error:
            raise error_at(source, start, f"in the sentence that starts here, {error}") from None
        yield start, tree


def read_conllu_words(
    lines: Iterable[tuple[int, str]], source: str
) -> Iterator[tuple[int, list[Word]]]:
    """Yields each sentence's words with the number of its first line."""
    for filled, group in groupby(lines, key=lambda line: bool(line[1].strip())):
        if not filled:
            continue
        start = 0
        words: list[Word] = []
        for number, line in group:
            start = start or number
            try:
                if not line.lstrip().startswith("#") and (word := _read_word(line, len(words) + 1)):
                    words.append((number, word))
                if len(words) > MAX_NODES:
                    raise InputError(TOO_MANY_NODES)
            except InputError as error:
                raise error_at(source, number, error) from None
        if words:
            yield start, words


def _read_word(line: str, expected_id: int) -> list[str] | None:
    """Its columns, or None for a range or an empty node."""
    # The library's own splitting would also cut a word at two spaces, and accept short lines.
    columns = [column.strip(" ") for column in line.strip(" \t").split("\t")]
    if len(columns) != len(DEFAULT_FIELDS):
        raise InputError(
            f"CoNLL-U has {len(DEFAULT_FIELDS)} columns with tabs between them, and this line has "
            f"{len(columns)}. Write _ in a column that has no value. For a word and its tag on "
            "each line, train with --task tag."
        )
    try:
        word_id, _ = parse_id_value(columns[0]), parse_int_value(columns[_HEAD])
    except (ParseException, ValueError):
        received = f"{shorten(columns[0])}, {shorten(columns[_HEAD])}"
        raise InputError(f"ID and HEAD must be numbers. Received: {received}") from None
    if isinstance(word_id, tuple):
        return None
    if word_id != expected_id:
        raise InputError(
            f"expected word {expected_id}, not {shorten(columns[0])}. "
            "Number the words from 1, and end each sentence with an empty line."
        )
    if not columns[_FORM]:
        raise InputError("the word lacks its FORM. Write it in the second column.")
    return columns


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
