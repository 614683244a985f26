"""Brackets as treebanks write them, with traces, ids and lemmas, which are no words."""

import re
import warnings
from collections.abc import Callable, Iterator
from itertools import chain, islice

from keras_treenlp.io.formats.brackets import read_brackets
from keras_treenlp.io.lines import Lines
from keras_treenlp.trees.tree import Brackets, Tree, from_rows, to_rows

_BARE_LEAF = re.compile(r"\( +([^\s()]+)\)", re.ASCII)
_ONE_WORD = re.compile(r"\([^\s()]+\s+[^\s()]+\)", re.ASCII)
_WORD_AND_LEMMA = re.compile(r"(\([^\s()]+\s+[^\s()]+)\s+[^\s()]+\s*\)", re.ASCII)
_TRACE = re.compile(r"\*(T|U|ICH|RNR|EXP|PRO|con|exp|arb|pro|0)\*(-\d+)?|\*-\d+")
_HELSINKI_TRACE = re.compile(r"\*([^*]*\*)?(-\d+)?")
_HELSINKI_NOTES = ("ID", "CODE", "METADATA")
_INNER_HYPHEN = re.compile(r"(?<=.)-(?=.)")
_LEAVES_TO_JUDGE = _TREES_TO_JUDGE = 20


def read_treebank(
    lines: Lines, source: str, brackets: Brackets, extension: str
) -> Iterator[tuple[int, Tree]]:
    """As `read_brackets`, less what is no word. A tree that has nothing else is skipped."""
    trees = _without_marks(lines, source, brackets, extension)
    return _without_joined_lemmas(trees) if extension == ".psd" else trees


def _without_marks(
    lines: Lines, source: str, brackets: Brackets, extension: str
) -> Iterator[tuple[int, Tree]]:
    # The Penn Treebank's .prd files have no -NONE-, and write traces as the Helsinki corpora do.
    is_helsinki, last_marked = extension in (".psd", ".prd"), 0

    def tidied(lines: Lines) -> Lines:
        nonlocal last_marked
        for number, line in lines:
            if "*" in line or "-NONE-" in line or "(ID" in line or "(CODE" in line:
                last_marked = number
            if extension == ".tbf":
                line = _WORD_AND_LEMMA.sub(r"\1)", line)
            yield number, _BARE_LEAF.sub(r"(_ \1)", line) if "( " in line else line

    for number, tree in read_brackets(_doubting_lemmas(tidied(lines), source), source, brackets):
        if last_marked < number and not is_helsinki:
            yield number, tree
            continue
        is_helsinki = is_helsinki or _has_id(tree) or _is_page_mark(tree)
        if kept := _without(tree, _is_helsinki_mark if is_helsinki else _is_trace):
            yield number, kept


def _without_joined_lemmas(trees: Iterator[tuple[int, Tree]]) -> Iterator[tuple[int, Tree]]:
    """IcePaHC and its kin write `word-lemma`. Elsewhere, few words have a hyphen."""
    first = list(islice(trees, _TREES_TO_JUDGE))
    joined = [bool(_INNER_HYPHEN.search(word)) for _, tree in first for word in tree.tokens()]
    has_lemmas = sum(joined) > max(3 * joined.count(False), 1)
    for number, tree in chain(first, trees):
        if has_lemmas:
            rows = to_rows(tree)
            tree = from_rows([(row[0], row[1] and _less_lemma(row[1]), *row[2:]) for row in rows])
        yield number, tree


def _less_lemma(word: str) -> str:
    """If the word has hyphens, its lemma has them too."""
    hyphens = [match.start() for match in _INNER_HYPHEN.finditer(word)]
    return word[: hyphens[len(hyphens) // 2]] if hyphens else word


def without_traces(tree: Tree) -> Tree:
    """Drops the traces and the nodes that they leave empty, unless that is all of the tree."""
    return _without(tree, _is_trace) or tree


def _doubting_lemmas(lines: Lines, source: str) -> Lines:
    """`(NP the dog)` and `(N dogs dog)` look alike, but two words in every bracket are suspect."""
    doubles = 0
    for number, line in lines:
        yield number, line
        doubles += len(_WORD_AND_LEMMA.findall(line))
        if doubles >= _LEAVES_TO_JUDGE or any(" *" not in each for each in _ONE_WORD.findall(line)):
            break
    else:
        line = ""
    if doubles > 3 and (doubles >= _LEAVES_TO_JUDGE or not line):
        warnings.warn(
            f"{source}: each leaf has two words, and both are read. If the second is a lemma, end "
            "the file's name in .tbf, so that it is left out.",
            stacklevel=2,
        )
    yield from lines


def _tag(node: Tree) -> str:
    return node.label or node.category or ""


def _has_id(tree: Tree) -> bool:
    """Elsewhere than in the bare outer bracket, ID may be a tag like any other."""
    return not _tag(tree) and any(_tag(child) == "ID" for child in tree.children[1:])


def _is_page_mark(tree: Tree) -> bool:
    return _tag(tree) == "CODE" and (tree.token or "").startswith(("<", "{"))


def _is_trace(node: Tree) -> bool:
    is_phrase = _tag(node)[:1].isalpha()
    return _tag(node) == "-NONE-" or (is_phrase and bool(_TRACE.fullmatch(node.token or "")))


def _is_helsinki_mark(node: Tree) -> bool:
    """The Penn-Helsinki corpora write an omitted word as 0, and a trace with stars."""
    is_omitted = node.token == "0" and not (_tag(node) or "NUM").startswith(("NUM", "CD"))
    is_starred = bool(_HELSINKI_TRACE.fullmatch(node.token or ""))
    return _tag(node) in ("-NONE-", *_HELSINKI_NOTES) or is_omitted or is_starred


def _without(tree: Tree, is_mark: Callable[[Tree], bool]) -> Tree | None:
    if not any(map(is_mark, nodes := tree.nodes())):
        return tree
    built: list[Tree | None] = []
    for node in reversed(nodes):
        children = [child for child in [built.pop() for _ in node.children] if child]
        is_marked = is_mark(node)
        if is_marked and children and _tag(node) not in _HELSINKI_NOTES:
            # In `(SBAR 0 (S it rains))`, only the 0 goes.
            built.append(Tree(node.label, children=children, category=node.category))
        elif is_marked or (node.children and not children and node.token is None):
            built.append(None)
        elif node is tree and not _tag(node) and node.token is None and len(children) == 1:
            built.append(children[0])  # The outer bracket held the tree and its id.
        else:
            own = {"token": node.token, "category": node.category}
            built.append(Tree(node.label, children=children, position=node.position, **own))
    return built[0]
