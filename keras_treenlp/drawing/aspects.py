"""Which phrase of a text holds the opinion toward one aspect, such as "battery"."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from unicodedata import normalize

from keras_treenlp.drawing.phrases import LEVELS
from keras_treenlp.errors import InputError

Span = tuple[int, int]
# Chinese and Japanese put no space between words, so their letters never continue one.
_LETTER = r"[^\W_\u3040-\u30ff\u3400-\u9fff]"
_JOINT = r"[\s_-]*"
_APOSTROPHES = "'\u2019"
_SHORTEST_STEM = 3
_MOST_MENTIONS = 100  # Each costs a pass over the phrases.
_CONTRAST = re.compile(r";|\b(?:but|although|though|however|yet|while|whereas|except)\b", re.I)
# English endings, as (singular, plural).
_ENDINGS = [("", "s"), ("y", "ies"), *((end, f"{end}es") for end in ("s", "x", "o", "ch", "sh"))]


def checked_aspects(aspects: str | Sequence[str]) -> list[str]:
    """Each once. A string may name several, with commas between them."""
    given = [aspects] if isinstance(aspects, str) else aspects
    names = [name.strip() for each in given for name in each.split(",")]
    if not all(names):
        raise InputError("An aspect is empty. Name a thing, as in --aspect battery.")
    return list({name.casefold(): name for name in names}.values())


def _mentions(text: str, aspect: str) -> list[Span]:
    """Where the aspect stands as whole words: in any letter case, as a singular or a plural."""
    pattern = _pattern(aspect)
    return [match.span() for match in pattern.finditer(text)] if pattern else []


@lru_cache(1024)
def _pattern(aspect: str) -> re.Pattern[str] | None:
    pieces = re.findall(r"(?:[^\W_]|[\u0300-\u036f])+|[^\s_-]", aspect)
    if not pieces:
        return None
    spellings = [*([piece] for piece in pieces[:-1]), _singular_and_plural(pieces[-1])]
    words = _JOINT.join(map(_any_of, spellings))
    return re.compile(rf"(?<!{_LETTER}){words}(?!{_LETTER})", re.IGNORECASE)


def _singular_and_plural(word: str) -> list[str]:
    forms = [word]
    for ending, other in [*_ENDINGS, *(pair[::-1] for pair in _ENDINGS)]:
        form = word.lower().removesuffix(ending) + other
        if word.lower().endswith(ending) and min(len(form), len(word)) >= _SHORTEST_STEM:
            forms.append(form)
    return forms


def _any_of(words: Sequence[str]) -> str:
    if words[0] in _APOSTROPHES:
        return f"[{_APOSTROPHES}]"
    forms = {normalize(form, word) for word in words for form in ("NFC", "NFD")}
    return f"(?:{'|'.join(map(re.escape, sorted(forms)))})"


def phrase_about(
    aspect: str,
    text: str,
    spans: Sequence[Span],
    strengths: Sequence[float],
    sentence_starts: Sequence[int] = (),
) -> int | None:
    """Of the phrases around the aspect, the one with the strongest opinion; in a tie, the smaller.

    A phrase counts only within one sentence. The aspect alone counts only if it is a whole
    sentence, since a word such as "dessert" or "delay" has a leaning of its own.

    Args:
        spans, strengths: Those of each phrase of the text, in pre-order.

    Returns:
        The index of the phrase, or None if the text does not name the aspect.
    """
    around: list[int] = []
    for start, stop in _mentions(text, aspect)[:_MOST_MENTIONS]:
        holders = [at for at, span in enumerate(spans) if span[0] <= start and stop <= span[1]]
        within = [at for at in holders if is_in_one_sentence(spans[at], sentence_starts)]
        wider = [at for at in within if spans[at] != (start, stop)]
        around += _up_to_contrast(wider[::-1], text, spans, strengths) or within or holders[-1:]

    def rank(node: int) -> tuple[float, int]:
        return strengths[node], spans[node][0] - spans[node][1]

    return max(around, key=rank, default=None)


def _up_to_contrast(
    growing: list[int], text: str, spans: Sequence[Span], strengths: Sequence[float]
) -> list[int]:
    """Once the aspect has an opinion, what lies beyond a "but" is about something else."""
    first = next((at for at, node in enumerate(growing) if strengths[node] >= LEVELS[0]), None)
    if first is None:
        return growing
    start, stop = spans[growing[first]]
    for at, node in enumerate(growing[first:], first):
        if _CONTRAST.search(f"{text[spans[node][0] : start]} {text[stop : spans[node][1]]}"):
            return growing[:at]
        start, stop = spans[node]
    return growing


def is_in_one_sentence(span: Span, starts: Sequence[int]) -> bool:
    return bisect_right(starts, span[0]) >= bisect_right(starts, span[1] - 1)
