"""The short phrase that a text's verdict rests on."""

from collections.abc import Sequence

from keras_treenlp.drawing.phrases import phrase_offsets
from keras_treenlp.trees.statistics import word_counts
from keras_treenlp.trees.texts import LocatedTree

_MOST_WORDS = 12
_FEW_WORDS = 3
_SHARE_TO_KEEP = 0.8
_SHARE_IF_NEGATED = 0.5


def decisive_phrase(located: LocatedTree, support: Sequence[float]) -> str:
    """Steps down from the root into the part that speaks most for the verdict.

    It stops at a few words, or where no part says nearly as much as the whole. It also stops where
    a word or two weaken the rest, as in "not very good", so that no negation is cut off.

    Args:
        support: How strongly each node speaks for the verdict, in pre-order. It is 0 or less for
            a node that does not.
    """
    words, children = word_counts(located.tree), [list[int]() for _ in support]
    for child, parent in enumerate(located.tree.parents()):
        if parent >= 0 and words[child]:
            children[parent].append(child)
    node, most = 0, support[0]
    while children[node] and words[node] > _FEW_WORDS:
        best = max(children[node], key=lambda child: support[child])
        if words[node] > _MOST_WORDS:
            most = support[best]
        is_weakened = support[node] < _SHARE_IF_NEGATED * support[best]
        is_negated = is_weakened and words[node] - words[best] < _FEW_WORDS
        if support[best] <= 0 or support[best] < _SHARE_TO_KEEP * most or is_negated:
            break
        node, most = best, max(most, support[best])
    start, stop = phrase_offsets(located)[node]
    return (" ".join(located.tree.tokens()) if located.text is None else located.text)[start:stop]
