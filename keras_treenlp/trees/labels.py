"""What labels say as a set: their order, their sides, and the odd one out."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from keras_treenlp.errors import InputError, place_at, shorten
from keras_treenlp.trees.texts import LocatedTree
from keras_treenlp.trees.tree import Tree

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
# Labels that are not numbers are suspect if they sit on fewer nodes than this share.
_STRAY_SHARE = 0.05
_FEW_CLASSES = 10
_LARGEST_SCORE = 1e15


def are_numbers(labels: Iterable[str]) -> bool:
    """Whether every label is a number."""
    return all(_NUMBER.fullmatch(label) for label in labels)


def check_score(label: str, place: str | None = None) -> None:
    """Raises `InputError` unless it is a number whose square fits a float32."""
    if not _NUMBER.fullmatch(label) or abs(float(label)) > _LARGEST_SCORE:
        problem = "is too large" if _NUMBER.fullmatch(label) else "is not a number"
        raise InputError(
            f"{f'{place}: the' if place else 'The'} score {shorten(label)} {problem}. Correct it, "
            "or pass --ignore-label with it. For classes, leave out --task score."
        )


def sort_classes(labels: Iterable[str | None]) -> list[str]:
    """The distinct labels: in numeric order if all are numbers, else alphabetical."""
    classes = sorted({label for label in labels if label})
    return sorted(classes, key=float if are_numbers(classes) else str.casefold)


def count_labels(trees: Iterable[Tree]) -> Counter[str]:
    """In no set order: going level by level is quicker than `nodes()`."""
    labels = []
    for tree in trees:
        nodes = [tree]
        for node in nodes:
            nodes += node.children
        labels += [node.label for node in nodes if node.label]
    return Counter(labels)


def unseen_label(label: str, known: Iterable[str]) -> str:
    """The message, less its first word."""
    return (
        f"label {shorten(label)} did not occur in training, which had {shorten(', '.join(known))}. "
        "Correct it, write _ for no label, or pass --ignore-label with it."
    )


def check_labels(tree: Tree, known: Collection[str], place: str) -> None:
    """Raises `InputError`, naming `place`, if the tree has a label that is not `known`."""
    for node in tree.nodes():
        if node.label and node.label not in known:
            raise InputError(f"{place}: the {unseen_label(node.label, known)}")


def class_sides(classes: Sequence[str]) -> list[int | None]:
    """For each numeric class, 0 in the lower half, 1 in the upper, and None in the middle."""
    if len(classes) < 2 or not are_numbers(classes):
        raise InputError(
            "The binary task needs at least two classes, all numbers, to tell low from high. "
            f"Received: {shorten(', '.join(classes))}"
        )
    ordered, half = sort_classes(classes), len(classes) // 2
    sides = dict.fromkeys(ordered[:half], 0) | dict.fromkeys(ordered[-half:], 1)
    return [sides.get(name) for name in classes]


def _are_few_and_full(counts: Counter[str], single: int) -> bool:
    """Unlike a set of tags, where some are always rare."""
    others = len(counts) - single
    return 0 < others <= _FEW_CLASSES and single < _STRAY_SHARE * counts.total() / others


def stray_label_warning(located_trees: Iterable[LocatedTree]) -> str | None:
    """A warning if a few labels look like slips, as when `(2 rain)` loses its 2."""
    located_trees = list(located_trees)
    if are_numbers(count_labels(each.tree for each in located_trees)):
        return None
    counts: Counter[str] = Counter()
    first_seen: dict[str, str] = {}
    for tree, source, line, *_ in located_trees:
        labels = [node.label for node in tree.nodes() if node.label]
        counts.update(labels)
        for label in labels:
            if label not in first_seen:
                first_seen[label] = place_at(source, line)
    strays = [label for label in counts if not are_numbers([label])]
    single = [label for label, count in counts.items() if count == 1]
    if len(strays) == len(counts) and single and _are_few_and_full(counts, len(single)):
        return (
            f"{first_seen[single[0]]}: the label {shorten(single[0])} occurs only once, and will "
            "be a class of its own. If it is part of the text, quote that cell or add a label."
        )
    stray_nodes = sum(counts[label] for label in strays)
    lone = stray_nodes == 1 and counts.total() > 2
    if not strays or not (lone or stray_nodes < _STRAY_SHARE * counts.total()):
        return None
    company = "alone" if len(strays) == 1 else f"with {len(strays) - 1} more like it"
    return (
        f"{first_seen[strays[0]]}: the label {shorten(strays[0])} stands {company} among numbers, "
        "and will be a class of its own. If it is a word, put its label, or _, before it; "
        "if it marks a gap, pass --ignore-label with it."
    )
