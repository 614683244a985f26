"""The spans that tags such as B-PER, I-PER and O mark, by the rules of the conlleval script."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

_SPAN_TAG = re.compile(r"O|[BIES](-.+)?")


class Span(NamedTuple):
    kind: str
    start: int
    stop: int


def are_span_tags(tags: Collection[str]) -> bool:
    """Whether the tags follow BIO, IOB1 or BIOES."""
    return all(map(_SPAN_TAG.fullmatch, tags)) and any(tag != "O" for tag in tags)


def find_spans(tags: Sequence[str | None]) -> set[Span]:
    """The spans of one sentence. An I or E that continues no span of its kind begins one."""
    spans, start, open_kind = set(), 0, None
    for index, tag in enumerate([*tags, "O"]):
        mark, _, kind = (tag or "O").partition("-")
        if open_kind is not None and (mark not in ("I", "E") or kind != open_kind):
            spans.add(Span(open_kind, start, index))
            open_kind = None
        if open_kind is None and mark != "O":
            start, open_kind = index, kind
        if mark in ("E", "S"):
            spans.add(Span(kind, start, index + 1))
            open_kind = None
    return spans


def true_and_predicted_spans(
    true: Sequence[str | None], predicted: Sequence[str]
) -> tuple[set[Span], set[Span]]:
    """A word without a true tag lies outside the spans of both."""
    scored = [guess if tag else None for tag, guess in zip(true, predicted, strict=True)]
    return find_spans(true), find_spans(scored)
