"""What a model says of each row and of its clauses, kept in a form that needs no tree."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from keras_treenlp.analysis.terms import FILLER, Key, clause_spans, keyed_spans, term_of
from keras_treenlp.drawing.aspects import Span, phrase_about
from keras_treenlp.drawing.phrases import LEVELS, phrase_offsets
from keras_treenlp.reports.predictions import finite
from keras_treenlp.trees.grouping import node_batches
from keras_treenlp.trees.texts import LocatedTree, Place, text_of

_PULL_OF_OUTVOTED = 0.3


class Clause(NamedTuple):
    """The words between two breaks, where they may speak for one class.

    Attributes:
        side: The index of that class.
        pull: 1 if the whole text has that class, and else less.
        terms, spans: Its terms, and the place of each in the text.
        overturned: The places of the phrases in it that speak against the class.
    """

    side: int
    pull: float
    terms: list[str]
    spans: list[Span]
    overturned: list[Span]

    def phrases(self) -> Iterator[tuple[Key, Span]]:
        """Those that no phrase around them overturns."""
        for key, first, after in keyed_spans(self.terms):
            start, stop = self.spans[first][0], self.spans[after - 1][1]
            if not any(low <= start and stop <= high for low, high in self.overturned):
                yield key, (start, stop)


class Verdict(NamedTuple):
    """One row.

    Attributes:
        group: Its cell in the column that is compared, if there is one.
        sides: The classes of the whole text. A neutral one has none.
        spans, node_sides, strengths: For each phrase of its tree, as in an explanation.
    """

    text: str
    place: Place
    group: str | None
    sides: list[int]
    clauses: list[Clause]
    spans: list[Span]
    node_sides: list[int]
    strengths: list[float]
    sentence_starts: tuple[int, ...]

    def toward(self, aspect: str) -> int | None:
        """The index of the phrase that `Explanation.toward` gives."""
        return phrase_about(aspect, self.text, self.spans, self.strengths, self.sentence_starts)


class _Opinion(NamedTuple):
    span: Span
    side: int


def verdicts(predictor: Any, rows: Iterable[LocatedTree]) -> Iterator[Verdict]:
    for batch in node_batches(rows, size_of=lambda row: len(row.spans or row.tree.nodes())):
        answers = predictor.predict_nodes([row.tree for row in batch])
        for row, nodes in zip(batch, answers, strict=True):
            yield _verdict(row, finite(nodes), predictor.scale)


def _verdict(row: LocatedTree, answers: np.ndarray, scale: Any) -> Verdict:
    tokens, spans = row.tree.tokens(), phrase_offsets(row)
    text = text_of(row)
    node_sides, strengths = (column.tolist() for column in scale.weigh(answers))
    sides, places = scale.sides_of(answers[0]), _token_spans(row, tokens)
    opinions = [
        _Opinion(span, side)
        for span, side, strength in zip(spans, node_sides, strengths, strict=True)
        if strength >= LEVELS[0]
    ]
    clauses = []
    for terms, own, within in _clauses(text, tokens, places, opinions):
        # A text may praise one thing and blame another, but a topic is that of the whole text.
        if not scale.two_sided:
            clauses += [Clause(side, 1.0, terms, own, []) for side in sides]
            continue
        for side in sorted({each.side for each in within}):
            against = [each.span for each in within if each.side != side]
            pull = 1.0 if side in sides else _PULL_OF_OUTVOTED
            clauses.append(Clause(side, pull, terms, own, against))
    group = row.kept[0] if row.kept else None
    return Verdict(
        text, row.place, group, sides, clauses, spans, node_sides, strengths, row.sentence_starts
    )


def _token_spans(row: LocatedTree, tokens: Sequence[str]) -> list[Span]:
    if row.spans is not None:
        places = [row.spans[node] for node in row.tree.token_nodes()]
    else:
        starts = accumulate((len(token) + 1 for token in tokens), initial=0)
        places = [(start, after - 1) for start, after in pairwise(starts)]
    for at, token in enumerate(tokens):
        if at and token.lower() == "n't":  # A phrase starts at "doesn't", and not in its middle.
            places[at] = places[at - 1][0], places[at][1]
    return places


def _clauses(
    text: str, tokens: Sequence[str], places: Sequence[Span], opinions: list[_Opinion]
) -> Iterator[tuple[list[str], list[Span], list[_Opinion]]]:
    """For each clause with a term: its terms, their places, and the opinions that lie within it."""
    terms, waiting = [*map(term_of, tokens)], sorted(opinions, reverse=True)
    gaps = enumerate((text[left[1] : right[0]] for left, right in pairwise(places)), 1)
    for first, after in clause_spans(terms, {at for at, gap in gaps if "\n" in gap}):
        start, stop, within = places[first][0], places[after - 1][1], []
        while waiting and waiting[-1].span[0] < stop:
            opinion = waiting.pop()
            if start <= opinion.span[0] and opinion.span[1] <= stop:
                within.append(opinion)
        if kept := [at for at in range(first, after) if terms[at] != FILLER]:
            yield [terms[at] for at in kept], [places[at] for at in kept], within
