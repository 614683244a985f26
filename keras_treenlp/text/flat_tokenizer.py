"""Splits text into tokens and sentences as `text.tokenizer` does, but without TensorFlow.

No token holds a space, so each piece between two spaces is split alone, and the result is kept for
the next time that the piece comes.
"""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import re2

from keras_treenlp.text import token_patterns as patterns
from keras_treenlp.text.token_patterns import MARK, PLAIN_AMPERSAND
from keras_treenlp.word_forms import LONGEST_KEPT, MOST_KEPT, is_plain, replaced, well_formed

_KINDS = (
    *(patterns.STOP, patterns.CLOSER, patterns.CLOSING_MARK, patterns.LOWER_CASE, patterns.PAUSE),
    *(patterns.OPENER, patterns.DOUBLE_QUOTE),
)
_STOP, _CLOSER, _CLOSING_MARK, _LOWER_CASE, _PAUSE, _OPENER, _DOUBLE_QUOTE = (
    1 << place for place in range(len(_KINDS))
)


class Words(NamedTuple):
    """One text. The docstring of `text.tokenizer.tokenize` explains the fields."""

    tokens: list[str]
    starts: list[int]
    stops: list[int]
    opens_sentence: list[bool]


_Token = tuple[str, int, int, int, int]
"""Its spelling, its start and stop in the piece, the line breaks just before it, and its kinds."""
_Piece = tuple[tuple[_Token, ...], int]
"""Its tokens, and the line breaks after the last."""


def split_texts(texts: Iterable[str], reads_escapes: bool = False) -> list[Words]:
    return [_split_text(text, reads_escapes) for text in texts]


def _split_text(text: str, reads_escapes: bool) -> Words:
    words = tokens, starts, stops, opens = Words([], [], [], [])
    offset = breaks = kinds_before = 0
    after_stop = False
    for piece in text.split(" "):
        end = offset + len(piece)
        split = _kept_piece if len(piece) <= LONGEST_KEPT else _split_piece
        found, last_breaks = split(piece, end == len(text), reads_escapes)
        for token, start, stop, own_breaks, kinds in found:
            tokens.append(token)
            starts.append(offset + start)
            stops.append(offset + stop)
            opens.append(
                breaks + own_breaks > 1 or (after_stop and not _joins(kinds_before, kinds))
            )
            if not kinds & _CLOSER:
                after_stop = bool(kinds & _STOP)
            breaks, kinds_before = 0, kinds
        offset, breaks = end + 1, breaks + last_breaks
    if not tokens:
        return Words([""], [0], [0], [True])
    opens[0] = True
    return words


def opens_sentence(tokens: Sequence[str]) -> list[bool]:
    """For a text that is split already, and so has no empty lines."""
    opens: list[bool] = []
    after_stop, kinds_before = False, 0
    for token in tokens:
        kinds = _kinds_of(well_formed(token))
        opens.append(not opens or (after_stop and not _joins(kinds_before, kinds)))
        if not kinds & _CLOSER:
            after_stop = bool(kinds & _STOP)
        kinds_before = kinds
    return opens


def _joins(kinds_before: int, kinds: int) -> bool:
    """Whether a token after a full stop still belongs to its sentence, as in: "Why?" he asked."""
    runs_on = kinds_before & _CLOSING_MARK and kinds & _LOWER_CASE
    return bool(runs_on or kinds & (_STOP | _CLOSER | _PAUSE))


def _split_piece(piece: str, ends_text: bool, reads_escapes: bool) -> _Piece:
    # A gap, then for each token the token and another gap.
    parts = _marked(piece, reads_escapes).split(MARK)
    tokens: list[_Token] = []
    stop, after_opener = 0, True
    for at in range(1, len(parts), 2):
        gap, raw, next_gap = parts[at - 1 : at + 2]
        start, stop = stop + len(gap), stop + len(gap) + len(raw)
        token, kinds = raw, (raw_kinds := _kinds_of(raw))
        touches_next = not next_gap and (ends_text or stop < len(piece))
        opens = touches_next and (after_opener or bool(gap))
        if kinds & _DOUBLE_QUOTE:
            token = "``" if opens else "''"
        elif raw == "'" and opens:
            token = "`"
        if (token := _respelled(token)) != raw:
            kinds = _kinds_of(token)
        token = token.replace(PLAIN_AMPERSAND, "&")
        tokens.append((token, start, stop, gap.count("\n"), kinds))
        after_opener = bool(raw_kinds & _OPENER)
    return tuple(tokens), parts[-1].count("\n")


_kept_piece = lru_cache(MOST_KEPT)(_split_piece)


def _marked(piece: str, reads_escapes: bool) -> str:
    if not (piece.isascii() and piece.isprintable()):
        piece = replaced(well_formed(piece), patterns.BLANK, " ")
    if not reads_escapes:
        piece = piece.replace("&", PLAIN_AMPERSAND)
    if is_plain(piece):
        marked = f"{MARK}{piece}{MARK}"
    else:
        marked = replaced(piece, patterns.TOKEN, rf"{MARK}\0{MARK}")
    found = _split_finder().Match(marked) or ()
    for place, pattern in enumerate(patterns.SPLITS):
        if place in found:
            marked = replaced(marked, pattern, rf"\1{MARK}{MARK}\2")
            found = _split_finder().Match(marked) or ()
    return marked


def _respelled(token: str) -> str:
    # Of the tokens in ASCII, only escapes and runs of dots and of hyphens have another spelling.
    if token.isascii() and "&" not in token and not token.startswith(("..", "--")):
        return token
    return _kept_spelling(token) if len(token) <= LONGEST_KEPT else _spelling(token)


def _spelling(token: str) -> str:
    for pattern, spelling in patterns.RESPELLINGS:
        token = replaced(token, pattern, spelling)
    return token


_kept_spelling = lru_cache(MOST_KEPT)(_spelling)


def _kinds_of(token: str) -> int:
    return sum([1 << place for place in _kind_finder().Match(token) or ()])


@cache
def _kind_finder() -> re2.Set:
    return _compiled(re2.Set.FullMatchSet(), _KINDS)


@cache
def _split_finder() -> re2.Set:
    return _compiled(re2.Set.SearchSet(), patterns.SPLITS)


def _compiled(finder: re2.Set, wanted: Sequence[str]) -> re2.Set:
    for pattern in wanted:
        finder.Add(pattern)
    finder.Compile()
    return finder
