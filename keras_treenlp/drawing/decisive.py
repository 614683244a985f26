"""The short phrase that a text's verdict rests on."""

import re
from collections.abc import Sequence

from keras_treenlp.drawing.phrases import LEVELS, phrase_offsets
from keras_treenlp.trees.statistics import word_counts
from keras_treenlp.trees.texts import LocatedTree, text_of

_MOST_TOKENS = 12
_FEW_TOKENS = 3
_SHARE_TO_KEEP = 0.8
_NEGATOR = r"\b(?:not|no|never|cannot|hardly|barely|scarcely|without|\w* ?n['\u2019]t)"
_ONLY_NEGATOR = re.compile(rf"\W*{_NEGATOR}\W*", re.IGNORECASE)
_ENDS_IN_NEGATION = re.compile(rf"{_NEGATOR}(?: +\w+){{0,2}} +$", re.IGNORECASE)
_NEGATION_CHARACTERS = 60
_TWO_WORDS = re.compile(r"[^\W\d_].*?\s.*?[^\W\d_]", re.DOTALL)


def decisive_phrase(located: LocatedTree, support: Sequence[float]) -> str:
    """Steps down from the root into the part that speaks most for the verdict.

    It stops at a few words, or where no part says nearly as much as the whole. An English negation
    just before the phrase stays with it, so that "not bad" never gives "bad".

    Args:
        support: How strongly each node speaks for the verdict, in pre-order: 1 at most, and 0 or
            less for a node that does not.
    """
    text = text_of(located)
    places, sizes = phrase_offsets(located), word_counts(located.tree)
    children = [list[int]() for _ in support]
    for child, parent in enumerate(located.tree.parents()):
        if parent >= 0 and sizes[child] and support[child] > 0:
            children[parent].append(child)

    def can_stand_alone(node: int) -> bool:
        """Nearly every word leans a little to one side."""
        words = text[slice(*places[node])]
        is_telling = support[node] >= LEVELS[1] or _TWO_WORDS.search(words)
        return bool(is_telling) and not _ONLY_NEGATOR.fullmatch(words)

    node, most = 0, support[0]
    while sizes[node] > _FEW_TOKENS and (parts := list(filter(can_stand_alone, children[node]))):
        best = max(parts, key=support.__getitem__)
        if sizes[node] > _MOST_TOKENS:
            most = support[best]
        elif support[best] < _SHARE_TO_KEEP * most:
            break
        node, most = best, max(most, support[best])
    start, stop = places[node]
    if negation := _ENDS_IN_NEGATION.search(text, max(start - _NEGATION_CHARACTERS, 0), start):
        start = negation.start()
    return text[start:stop].strip(" ,;") or text[start:stop]
