"""Finds what English texts talk about, for a user who names no aspects."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from keras_treenlp.analysis.terms import BREAK, FILLER, NOT, Key, is_within, term_of
from keras_treenlp.drawing.phrases import LEVELS

_SUBJECT = re.compile(
    r"\b(?:the|my|our|their|your|its|this) ((?:[^\W\d][\w-]* )?[^\W\d][\w-]*) "
    r"(?:is|was|are|were)(?:n['\u2019]t)?\b"
)
_VAGUE = "thing one problem issue reason rest other only first last time way fact point"
_NO_THINGS = {term_of(word) for word in _VAGUE.split()}
_MOST_ASPECTS, _TRIES, _LEAST_USES = 8, 50, 3


def common_aspects(texts: Iterable[str], predictor: Any) -> list[str]:
    """The commonest X of "the X is", where X alone holds no clear opinion."""
    names = Counter(name for text in texts for name in _SUBJECT.findall(text.lower()))
    common = [name for name, count in names.most_common(_TRIES) if count >= _LEAST_USES]
    found: dict[Key, str] = {}
    for name, explanation in zip(common, predictor.explain(common), strict=True):
        key = tuple(map(term_of, name.split()))
        is_thing = not set(key) & {BREAK, FILLER, NOT, *_NO_THINGS}
        is_new = not any(is_within(key, each) or is_within(each, key) for each in found)
        if is_thing and is_new and explanation.phrases[0].strength < LEVELS[1]:
            found[key] = name
    return list(found.values())[:_MOST_ASPECTS]
