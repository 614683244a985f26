"""Trees in brackets, as in the Penn and Stanford treebanks: `(3 (2 not) (1 bad))`."""

import re
from collections.abc import Iterable, Iterator
from sys import intern

from keras_treenlp.errors import InputError, error_at, shorten
from keras_treenlp.io.limits import MAX_NODES, TOO_MANY_NODES
from keras_treenlp.trees.tree import (
    Brackets,
    Tree,
    children_before_word,
    from_rows,
    to_rows,
    unchecked_tree,
)

_NO_TAG = "_"
# Neither ";) nice" nor "<3 you" is one, nor a line of markup around a tree.
COMMENT = re.compile(r"#|\*x\*|%%|;(;|\s|$)|<[A-Za-z/!?][^(]*>\s*$")
# Only ASCII white space separates: treebanks have words that hold a no-break space.
_SPACE = re.compile(r"\s", re.ASCII)
_PIECE = re.compile(
    r"""
      (\() \s*+ ([^\s()]*+) (?: \s++ ([^\s()]++) \s*+ \) )?  # an opening, or a whole leaf
    | (\))
    | ( (?<!\)) [^\s()]++ (?!\() )                           # a word that stands free
    | ( [^\s()]++ )                                          # a word that touches a bracket
    """,
    re.ASCII | re.VERBOSE,
)
_ESCAPE_ADVICE = 'Inside a word, write "(" as -LRB- and ")" as -RRB-.'
_NEVER_CLOSED = f'the tree that opens here is never closed. Add the missing ")". {_ESCAPE_ADVICE}'


def decode_word(word: str) -> str:
    """Restores the round brackets in a word."""
    return word.replace("-LRB-", "(").replace("-RRB-", ")")


def encode_word(word: str) -> str:
    """Undoes `decode_word`."""
    return word.replace("(", "-LRB-").replace(")", "-RRB-")


def read_brackets(
    lines: Iterable[tuple[int, str]], source: str, brackets: Brackets
) -> Iterator[tuple[int, Tree]]:
    """Yields each tree with the number of the line where it opens."""
    if brackets not in ("label", "category"):
        raise InputError(f'`brackets` must be "label" or "category". Received: {brackets!r}')
    as_category = brackets == "category"

    def node(tag: str, word: str | None, children: Iterable[Tree] = ()) -> Tree:
        name = None if tag in (_NO_TAG, "") else intern(tag)
        token = word and intern(decode_word(word))
        if as_category:
            return unchecked_tree(None, children, token, name)
        return unchecked_tree(name, children, token, None)

    # Per open bracket: its tag, its children, and its words with the children before each.
    stack: list[tuple[str, list[Tree], list[tuple[int, str]]]] = []
    word_places: dict[int, int] = {}  # By id of node, where its word follows some children.
    start, nodes, one_per_line = 0, 0, False
    previous, has_run_on = "", False

    def fault(number: int, problem: str) -> InputError:
        """A tree that has run on into the next is the cause of whatever goes wrong there."""
        if stack and has_run_on:
            number, problem = start, _NEVER_CLOSED
        return error_at(source, number, problem)

    for number, line in lines:
        looks_new = bool(COMMENT.match(line)) or (line.startswith("(") and not previous.strip())
        previous, has_run_on = line, bool(stack) and (has_run_on or looks_new)
        if not stack and COMMENT.match(line.lstrip()):
            continue
        if stack and one_per_line and line.startswith("("):
            break  # The next tree begins, so the open one lacks a bracket.
        finished = []  # Held back until the whole line has proved sound.
        for piece in _PIECE.finditer(line):
            opening, tag, leaf_word, closing, word, touching = piece.groups("")
            if not stack:
                start, nodes = number, 0
            if not closing and (nodes := nodes + 1) > MAX_NODES:
                raise fault(start, TOO_MANY_NODES)
            if opening:
                if not leaf_word:
                    stack.append((tag, [], []))
                    continue
                tree = node(tag, leaf_word)
            elif not stack:
                raise error_at(source, number, _outside_problem(word or touching))
            elif closing:
                tag, children, words = stack.pop()
                if not (tag or children or words):
                    raise fault(number, f'"()" holds nothing. {_ESCAPE_ADVICE}')
                if len(words) == 1:
                    tree = node(tag, words[0][1], children)
                    if words[0][0]:
                        word_places[id(tree)] = words[0][0]
                elif words:
                    leaves = [(at, node(_NO_TAG, word)) for at, word in words]
                    tree = node(tag, None, _interleave(children, leaves))
                elif not tag and not stack and len(children) == 1:
                    tree = children[0]  # The Penn Treebank wraps each tree in a bare bracket.
                else:
                    tree = node(tag, None, children)
            elif touching:
                problem = f"the word {shorten(touching)} touches a bracket. {_ESCAPE_ADVICE}"
                raise fault(number, problem)
            else:
                tag, children, words = stack[-1]
                if tag or children or words:
                    words.append((len(children), word))
                else:
                    stack[-1] = (word, children, words)  # A line break came before the tag.
                continue
            if stack:
                stack[-1][1].append(tree)
            else:
                finished.append((start, _with_positions(tree, word_places)))
                word_places, one_per_line = {}, start == number
        yield from finished
    if stack:
        raise error_at(source, start, _NEVER_CLOSED)


def _outside_problem(word: str) -> str:
    if word:
        return (
            f"{shorten(word)} stands outside any tree. A tree looks like (3 (2 not) (1 bad)). "
            f"{_ESCAPE_ADVICE} If the file has a text on each line, pass --format text."
        )
    return 'a ")" has no "(" to close. Remove it or, if it belongs to a word, write it as -RRB-.'


def _interleave(children: list[Tree], leaves: list[tuple[int, Tree]]) -> list[Tree]:
    """Puts each leaf before the child whose index it comes with."""
    return [tree for _, tree in sorted([*leaves, *enumerate(children)], key=lambda pair: pair[0])]


def _with_positions(tree: Tree, word_places: dict[int, int]) -> Tree:
    """Numbers the words as they were written, if that is not pre-order."""
    if not word_places:
        return tree
    rows = to_rows(tree)
    places = [word_places.get(id(node), 0) for node in tree.nodes()]
    word_nodes = (index for kind, index in _layout(tree, places) if kind == "word")
    for position, index in enumerate(word_nodes):
        label, token, category, _, arity = rows[index]
        rows[index] = (label, token, category, position, arity)
    return from_rows(rows)


def _layout(tree: Tree, word_places: list[int]) -> Iterator[tuple[str, int]]:
    """Yields "open", "word" and "close" as they are written, each with the index of its node."""
    path: list[list[int]] = []  # Per open node: its index, and how many children are written.
    nodes = tree.nodes()
    for index in range(len(nodes)):
        yield "open", index
        path.append([index, 0])
        while path:
            current, written = path[-1]
            if written == word_places[current] and nodes[current].token is not None:
                yield "word", current
            if written < len(nodes[current].children):
                path[-1][1] += 1
                break
            yield "close", current
            path.pop()


def parse_tree(text: str, brackets: Brackets) -> Tree:
    """Reads the one tree in `text`."""
    found = list(read_brackets(enumerate(text.split("\n"), 1), "The string", brackets))
    if len(found) != 1:
        raise InputError(f"The string must hold one tree, not {len(found)}: {shorten(text)}")
    return found[0][1]


def show_tree(tree: Tree) -> str:
    """Brackets for any tree, even one that they cannot hold in full."""
    nodes = tree.nodes()
    labelled = any(node.label for node in nodes)
    return _render(tree, [node.label if labelled else node.category for node in nodes])[0]


def format_brackets(tree: Tree, brackets: Brackets) -> str:
    """One line that `read_brackets` reads as `tree`. Refuses a tree that has no such line."""
    nodes = tree.nodes()
    tags, others = [node.label for node in nodes], [node.category for node in nodes]
    other_kind, other_plural = "category", "categories"
    if brackets == "category":
        tags, others, other_kind, other_plural = others, tags, "label", "labels"
    if any(others):
        raise InputError(
            f"a bracket has one tag, here the {brackets}, and the tree has {other_plural}. "
            + (f"Pass --drop {other_plural}." if any(tags) else f"Pass --brackets {other_kind}.")
        )
    for tag in tags:
        if tag and (tag == _NO_TAG or _SPACE.search(tag) or encode_word(tag) != tag):
            raise InputError(f"brackets cannot hold the {brackets} {shorten(tag)}. Rename it.")
    for word in tree.tokens():
        if _SPACE.search(word) or decode_word(encode_word(word)) != word:
            raise InputError(f"brackets cannot hold the word {shorten(word)}. Respell it.")
    text, word_order = _render(tree, tags)
    if word_order != tree.token_nodes():
        raise InputError(
            "its branches cross, so brackets would change the order of its words. "
            "Write it as CoNLL-U or as parent arrays."
        )
    return text


def _render(tree: Tree, tags: list[str | None]) -> tuple[str, list[int]]:
    """Returns the text, and the nodes of its words from left to right."""
    nodes = tree.nodes()
    pieces, word_order = [], []
    for kind, index in _layout(tree, children_before_word(tree)):
        if kind == "open":
            pieces.append(f" ({tags[index] or _NO_TAG}")
        elif kind == "word":
            pieces.append(f" {encode_word(nodes[index].token or '')}")
            word_order.append(index)
        else:
            pieces.append(")")
    return "".join(pieces)[1:], word_order
