"""The sentences of an explained text, and which of them are decisive."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from keras_treenlp.drawing.aspects import is_in_one_sentence
from keras_treenlp.drawing.phrases import Phrase

_MOST_DECISIVE = 3


class Sentence(NamedTuple):
    """The phrase that is a whole sentence.

    Attributes:
        phrase: Its index among the phrases of the text.
        rank: From 1 for the one that speaks most for the side of the text. Only the first few,
            which are the decisive ones, have a rank.
    """

    phrase: int
    rank: int | None


def find_sentences(phrases: Sequence[Phrase], starts: Sequence[int]) -> tuple[Sentence, ...]:
    """The largest phrases that lie within one sentence, given the offsets where those start."""
    is_within = [is_in_one_sentence((each.start, each.stop), starts) for each in phrases]
    nodes = [
        node
        for node, phrase in enumerate(phrases)
        if is_within[node] and (node == 0 or not is_within[phrase.parent])
    ]
    side = phrases[0].side
    agreeing = [node for node in _opinions(phrases, nodes) if phrases[node].side == side]
    ranks = {node: rank for rank, node in enumerate(agreeing[:_MOST_DECISIVE], 1)}
    return tuple(Sentence(node, ranks.get(node)) for node in nodes)


def strongest_objection(phrases: Sequence[Phrase], sentences: Sequence[Sentence]) -> int | None:
    """The `phrase` of the sentence that speaks most for another side than the text does."""
    nodes = _opinions(phrases, (each.phrase for each in sentences))
    return next((node for node in nodes if phrases[node].side != phrases[0].side), None)


def _opinions(phrases: Sequence[Phrase], nodes: Iterable[int]) -> list[int]:
    """Those that have one, the strongest first."""
    return sorted((at for at in nodes if phrases[at].level), key=lambda at: -phrases[at].strength)


def phrases_alone(phrases: Sequence[Phrase], root: int) -> list[Phrase]:
    """The phrase at `root` and those within it, numbered as if it were the whole text."""
    stop = root + 1
    while stop < len(phrases) and phrases[stop].parent >= root:
        stop += 1
    return [
        each._replace(
            parent=max(each.parent - root, -1),
            overturns=None if each.overturns is None else each.overturns - root,
        )
        for each in phrases[root:stop]
    ]
