"""The words of a text that tell phrases apart, so that near-duplicates get the same key.

"Rude staff" and "the staff were very rude" both have the terms "rude" and "staff". The lists here
are English. In another language, only case, punctuation and word order are ignored.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence, Set
from functools import lru_cache

Key = tuple[str, ...]
"""The terms of a phrase, sorted."""
NOT, BREAK, FILLER = "not", ".", ""
_MOST_TERMS, _LONGEST_CLAUSE = 6, 200
_NEGATION_REACH = 3  # in terms: "not think the food was bad" still holds "bad"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NEGATORS = _words(
    "not n't no never neither nor without hardly barely scarcely nothing none nobody dont doesnt "
    "didnt isnt wasnt arent werent cant wont wouldnt couldnt shouldnt hasnt havent aint"
)
_BREAKS = _words(
    "and but although though however yet while whereas because except -lrb- -rrb- & + ="
)
_FILLERS = _words(
    "a an the this that these those some any all each every such "
    "i me my we us our you your he him his she her it its they them their there here u im ive "
    "am is are was were be been being 's 'm 're 've 'd 'll do does did has have had having "
    "will would shall can may might must ca wo ai get gets got "
    "of to in on at for with from by as about into than then or if when what which who how "
    "very really so extremely quite pretty absolutely totally completely incredibly truly super "
    "highly rather somewhat bit just also even ever simply actually honestly definitely overall "
    "today yesterday now oh ' '' ` `` \" * % # @ $ € £ /"
)

_TURNING = _words(f"{NOT} could should wish")  # "Could be better" is not "better" either.
_NEVER_ALONE = _words(
    "up down out off over back away too well least most more less much again like "
    "one ## 0 1 2 3 4 5 6 7 8 9"
)


@lru_cache(2**15)
def term_of(token: str) -> str:
    """Its stem, or `NOT`, `BREAK` or `FILLER`."""
    word = unicodedata.normalize("NFC", token.casefold())
    if word in _NEGATORS:
        return NOT
    if word in _FILLERS:
        return FILLER
    if word in _BREAKS or all(unicodedata.category(sign)[0] == "P" for sign in word):
        return BREAK
    # A wait of 40 minutes is like one of 50, but 1 star is not like 5.
    return "##" if word.isdigit() and len(word) > 1 else _stem(word)


def _stem(word: str) -> str:
    """Alike for "crash", "crashes" and "crashed". Short words keep their e: "hate" is no "hat"."""
    stem = re.sub(r"(?<=..[^su])s$", "", word)
    if (bare := re.sub(r"(?<=..)(?<!e)ed$|(?<=...)ing$", "", stem)) != stem:
        lost_its_e = re.fullmatch(r"..|[^aeiou]{1,2}[aeiou][^aeiouwxy]", bare)
        stem = bare + "e" if lost_its_e else re.sub(r"([^aeiouls])\1$", r"\1", bare)
    return re.sub(r"(?<=....)e$", "", re.sub(r"(?<=..)(y|ie)$", "i", stem))


def clause_spans(terms: Sequence[str], line_starts: Set[int]) -> Iterator[tuple[int, int]]:
    """The stretches between breaks, such as a comma, "but" or a new line, as `(start, stop)`."""
    start = 0
    for at, term in enumerate([*terms, BREAK]):
        # The work on a clause grows with its square. A cut must not part a word from its "not".
        is_full = at - start >= _LONGEST_CLAUSE and NOT not in terms[at - _MOST_TERMS : at]
        if term == BREAK or at in line_starts or is_full:
            if at > start:
                yield start, at
            start = at + (term == BREAK)


def keyed_spans(terms: Sequence[str]) -> Iterator[tuple[Key, int, int]]:
    """Each run of a clause's terms that may be a phrase. None is cut off from its negation."""
    negated_until = -1
    for start, first in enumerate(terms):
        if first in _TURNING:
            negated_until = start + _NEGATION_REACH
        elif start <= negated_until:
            continue
        for stop in range(start + 1, min(start + _MOST_TERMS, len(terms)) + 1):
            if terms[stop - 1] not in _TURNING and not _NEVER_ALONE.issuperset(terms[start:stop]):
                yield tuple(sorted(terms[start:stop])), start, stop


def is_within(key: Key, other: Key) -> bool:
    """The key of "rude" is within that of "rude staff". That of "bad" is not in "not bad"."""
    return set(key) <= set(other) and _TURNING.intersection(other) <= set(key)
