"""The forms of a word that are looked up, without TensorFlow. `layers` uses the same patterns."""

from functools import cache
from string import ascii_lowercase
from typing import Any

import re2

UNESCAPING = r"\\([/*])", r"\1"
r"""Treebanks write `1/2` as `1\/2`."""
# RE2 cannot refer back to a letter, so each run is marked first, and then cut.
_RUN = "|".join(f"{letter}{{3,}}" for letter in ascii_lowercase)
MARKING_RUNS = _RUN, "\x01\\0\x02"
CUTTING_RUNS = [("\x01([a-z])[a-z]+\x02", rewrite) for rewrite in (r"\1\1", r"\1")]
"""An unknown "goooood" is looked up as "good", and "loooove" as "loove" and then as "love"."""
SHAPES = ((r"[\p{Ll}\p{Lo}\p{M}]+", "x"), (r"\p{Lu}{2,}", "XX"), (r"\p{Lu}", "X"), (r"\pN+", "9"))
MOST_KEPT, LONGEST_KEPT = 2**15, 40
"""Bound each cache of what was found out about words: its entries, and the length of a key."""


def is_plain(word: str) -> bool:
    """Most words are only letters of ASCII, and need few of the patterns."""
    return word.isascii() and word.isalpha()


def well_formed(text: str) -> str:
    """Half of an emoji, as in JSON that was cut short, becomes "?"."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def replaced(text: str, pattern: str, rewrite: str) -> str:
    r"""As `tf.strings.regex_replace`: in `rewrite`, `\0` is the match and `\1` its first group."""
    regex, parts = _compiled(pattern, rewrite)

    def rewritten(match: Any) -> bytes:
        return b"".join([match[part] if isinstance(part, int) else part for part in parts])

    # On bytes, RE2's wrapper need not translate each offset.
    return regex.sub(rewritten, text.encode()).decode()


@cache
def _compiled(pattern: str, rewrite: str) -> tuple[Any, list[bytes | int]]:
    first, *others = rewrite.encode().split(b"\\")
    parts: list[bytes | int] = [first]
    for other in others:
        parts += [int(other[:1]), other[1:]]
    return re2.compile(pattern.encode()), parts


def lower_case(word: str) -> str:
    """As `tf.strings.lower`, which stops at a NUL."""
    return word.partition("\0")[0].lower()


def normal_form(word: str, lowercase: bool) -> str:
    """As `layers.lookup.normalize_words`."""
    word = well_formed(word)
    if "\\" in word:
        word = replaced(word, *UNESCAPING)
    return lower_case(word) if lowercase else word


def shorter_forms(word: str) -> list[str]:
    """As `layers.lookup.shorten_words`, but there are none unless the word is drawn out."""
    marked = replaced(word, *MARKING_RUNS)
    return [replaced(marked, *cutting) for cutting in CUTTING_RUNS] if marked != word else []


def spelling_of(word: str, suffix_length: int, capitals: bool) -> list[str]:
    """As `layers.spelling.spelling_features`, for one word."""
    word = well_formed(word)
    lower = lower_case(word)
    features = [f"{size} {lower[-size:]}" for size in range(1, suffix_length + 1)]
    if capitals:
        # The length of a run of small letters leaves no trace in the shape.
        ends_small = is_plain(word) and word[1:].islower()
        features.append(_shape_of_pair(word[:2]) if ends_small else _shape(word))
    return features


def _shape(word: str) -> str:
    for pattern, mark in SHAPES:
        word = replaced(word, pattern, mark)
    return f"shape {word}"


_shape_of_pair = cache(_shape)
