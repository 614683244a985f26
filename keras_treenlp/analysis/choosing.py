"""Chooses the phrases to list for one class, from a sample of the clauses that speak for it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from keras_treenlp.analysis.terms import Key, is_within
from keras_treenlp.analysis.verdicts import Clause
from keras_treenlp.drawing.aspects import Span

_LEAST_STRENGTH = 0.3
# A phrase of two terms takes the place of one word if it has a quarter of that word's rows, since
# "rude staff" tells more than "rude". A further term must come with most of the rows.
_WORTH_OF_WORD, _WORTH_OF_FURTHER_TERM = 0.25, 0.25


class Driver(NamedTuple):
    """A phrase to count.

    Attributes:
        phrase, strength: Its commonest wording, and how strongly that alone speaks for the class.
        key: Its terms.
        longer: The keys of longer phrases that hold it, and are counted as it.
    """

    phrase: str
    strength: float
    key: Key
    longer: list[Key]


class _Use(NamedTuple):
    clause: int
    span: Span


def wording(text: str, span: Span) -> str:
    return " ".join(text[span[0] : span[1]].lower().split())


def choose_drivers(
    sample: Sequence[tuple[str, Clause]], predictor: Any, most: int, tries: int, least_count: int
) -> list[Driver]:
    """The `most` weightiest, in that order. None lies within another, or mostly overlaps one.

    Args:
        sample: Clauses of one class, each with its text.
        tries: So many of the commonest phrases are put to the model.
    """
    uses = _commonest_uses(sample, tries, least_count)
    candidates = sorted(
        _judged(sample, uses, predictor), key=lambda each: -_weight(each, len(uses[each.key]))
    )
    chosen: list[Driver] = []
    taken: defaultdict[int, list[Span]] = defaultdict(list)
    for candidate in candidates:
        if len(chosen) == most:
            break
        key = candidate.key
        if any(is_within(key, each.key) or is_within(each.key, key) for each in chosen):
            continue
        free = [use for use in uses[key] if not overlaps(use.span, taken[use.clause])]
        if 2 * len(free) > len(uses[key]):
            chosen.append(candidate)
            for use in free:
                taken[use.clause].append(use.span)
    for candidate in candidates:
        held = [each for each in chosen if is_within(each.key, candidate.key)]
        if len(held) == 1 and held[0] is not candidate:
            held[0].longer.append(candidate.key)
    return chosen


def overlaps(span: Span, others: Sequence[Span]) -> bool:
    return any(start < span[1] and span[0] < stop for start, stop in others)


def _commonest_uses(
    sample: Sequence[tuple[str, Clause]], tries: int, least_count: int
) -> dict[Key, list[_Use]]:
    counts = Counter(key for _, clause in sample for key, _ in clause.phrases())
    uses: dict[Key, list[_Use]] = {
        key: [] for key, count in counts.most_common(tries) if count >= least_count
    }
    for at, (_, clause) in enumerate(sample):
        for key, span in clause.phrases():
            if key in uses:
                uses[key].append(_Use(at, span))
    return uses


def _judged(
    sample: Sequence[tuple[str, Clause]], uses: dict[Key, list[_Use]], predictor: Any
) -> list[Driver]:
    """Those that speak for the class when they stand alone."""
    phrases = [
        Counter(wording(sample[at][0], span) for at, span in own).most_common(1)[0][0]
        for own in uses.values()
    ]
    roots = (explanation.phrases[0] for explanation in predictor.explain(phrases))
    return [
        Driver(phrase, root.strength, key, [])
        for key, phrase, root in zip(uses, phrases, roots, strict=True)
        if root.side == sample[0][1].side and root.strength >= _LEAST_STRENGTH
    ]


def _weight(driver: Driver, count: int) -> float:
    further = len(driver.key) - 2
    worth = _WORTH_OF_WORD if further < 0 else 1 + _WORTH_OF_FURTHER_TERM * further
    return count * driver.strength * worth
