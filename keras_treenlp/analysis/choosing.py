"""Chooses the phrases to list for one class, from a sample of the clauses that speak for it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from keras_treenlp.analysis.terms import Key, is_within
from keras_treenlp.analysis.verdicts import Clause
from keras_treenlp.drawing.aspects import Span
from keras_treenlp.drawing.phrases import LEVELS

Sample = Sequence[tuple[str, Clause]]
"""Clauses of one class, each with its text."""
_CHANCE_USES = 10  # A phrase with this many uses keeps half its weight, and a rarer one less.
# "Rude staff" tells more than "rude", so a small part of the word's uses wins it the place. A
# further term must come with most uses, or one complaint would be split by what follows it.
_CLAIM_OF_WORD, _CLAIM_OF_FURTHER_TERM = 0.15, 0.25
_RANK_OF_WORD = 0.5


class Driver(NamedTuple):
    """A phrase to count.

    Attributes:
        phrase, strength: A common wording, and how strongly that alone speaks for the class.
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


class _Candidate(NamedTuple):
    driver: Driver
    uses: list[_Use]
    weight: float

    def claim(self) -> float:
        """Of phrases that lie within each other, the one with the highest is listed."""
        further = len(self.driver.key) - 2
        factor = _CLAIM_OF_WORD if further < 0 else 1 + _CLAIM_OF_FURTHER_TERM * further
        return self.weight * factor

    def rank(self) -> float:
        factor = _RANK_OF_WORD if len(self.driver.key) == 1 else 1
        return self.weight * factor * self.driver.strength**0.5


def choose_drivers(
    sample: Sample, predictor: Any, most: int, tries: int, least_uses: int
) -> list[Driver]:
    """The `most` weightiest, in that order. The `tries` commonest are put to the model."""
    candidates = list(_candidates(sample, _commonest_uses(sample, tries, least_uses), predictor))
    ranked = sorted(_distinct(candidates), key=_Candidate.rank, reverse=True)
    chosen = [each.driver for each in ranked[:most]]
    for key in (each.driver.key for each in candidates):
        held = [each for each in chosen if is_within(each.key, key)]
        if len(held) == 1 and held[0].key != key:
            held[0].longer.append(key)
    return chosen


def wording(text: str, span: Span) -> str:
    return " ".join(text[span[0] : span[1]].lower().split())


def overlaps(span: Span, others: Sequence[Span]) -> bool:
    return any(start < span[1] and span[0] < stop for start, stop in others)


def _commonest_uses(sample: Sample, tries: int, least_uses: int) -> dict[Key, list[_Use]]:
    counts = Counter(key for _, clause in sample for key, _ in clause.phrases())
    uses: dict[Key, list[_Use]] = {
        key: [] for key, count in counts.most_common(tries) if count >= least_uses
    }
    for at, (_, clause) in enumerate(sample):
        for key, span in clause.phrases():
            if key in uses:
                uses[key].append(_Use(at, span))
    return uses


def _candidates(
    sample: Sample, uses: dict[Key, list[_Use]], predictor: Any
) -> Iterator[_Candidate]:
    """Those that speak for the class when they stand alone."""
    phrases = [_name(wording(sample[at][0], span) for at, span in own) for own in uses.values()]
    roots = (explanation.phrases[0] for explanation in predictor.explain(phrases))
    for (key, own), phrase, root in zip(uses.items(), phrases, roots, strict=True):
        least = LEVELS[1] if len(key) == 1 else LEVELS[0]
        if root.side == sample[0][1].side and root.strength >= least:
            # A word that sounds strong alone may have no effect on the texts that hold it.
            pull = sum(sample[at][1].pull for at, _ in own)
            weight = pull * len(own) / (len(own) + _CHANCE_USES)
            yield _Candidate(Driver(phrase, root.strength, key, []), own, weight)


def _name(wordings: Iterable[str]) -> str:
    """The one with the fewest words, of those that are at least half as common as any."""
    counts = Counter(wordings).most_common()
    common = (words for words, count in counts if 2 * count >= counts[0][1])
    return min(common, key=lambda words: words.count(" "))


def _distinct(candidates: Sequence[_Candidate]) -> Iterator[_Candidate]:
    """None lies within another, or mostly overlaps one."""
    holding: defaultdict[str, list[Key]] = defaultdict(list)
    taken: defaultdict[int, list[Span]] = defaultdict(list)
    for candidate in sorted(candidates, key=_Candidate.claim, reverse=True):
        key = candidate.driver.key
        related = [other for term in key for other in holding[term]]
        if any(is_within(key, other) for other in related):
            continue
        free = [use for use in candidate.uses if not overlaps(use.span, taken[use.clause])]
        if 2 * len(free) <= len(candidate.uses):
            continue
        # "Activate my new card" will count as "activate my card", and so takes its words too.
        for use in free:
            taken[use.clause].append(use.span)
        if not any(set(other) <= set(key) for other in related):
            yield candidate
            for term in key:
                holding[term].append(key)
