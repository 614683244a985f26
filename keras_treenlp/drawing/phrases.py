"""What each node of a labelled tree says, how strongly, and where the meaning flips."""

from collections.abc import Iterator, Sequence, Set
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from keras_treenlp.trees.labels import are_numbers, class_sides
from keras_treenlp.trees.statistics import word_counts
from keras_treenlp.trees.texts import LocatedTree

DECIMALS = 7  # float32 holds no more.
# A phrase's strength must pass the first of these to be drawn as an opinion at all.
LEVELS = (0.15, 0.45, 0.75)
NO_OPINION = "no opinion"
NEUTRAL = "neutral"
_GREY = (238, 238, 238)
# Okabe and Ito's colours, which differ under every common kind of colour blindness, made light
# enough for black text.
_PALETTE = ((240, 150, 30), (86, 170, 233), (40, 190, 145), (215, 140, 180), (240, 228, 66))


class NodeAnswer(NamedTuple):
    """What a model says of one node. The fields are as in `Phrase`."""

    label: str
    name: str
    probabilities: dict[str, float]
    score: float | None = None
    labels: tuple[str, ...] | None = None

    def to_dict(self) -> dict[str, Any]:
        if self.score is not None:
            return {"score": self.score}
        if self.labels is not None:
            return {"labels": list(self.labels), "probabilities": self.probabilities}
        return {"label": self.label, "name": self.name, "probabilities": self.probabilities}


class Phrase(NamedTuple):
    """One node of an explanation.

    Attributes:
        name: The display name of `label`.
        strength: From 0, where the phrase says no more than the class frequencies do, to 1.
        side: What it speaks for: the low (0) or high (1) end of a scale, or else a class's index.
        overturns: The index of the opinion within it that it speaks against, if it does.
        parent: The index of its parent, or -1.
        start, stop: Its place in the text, in code points.
        score: From a model of scores. `label` and `name` then show it rounded.
        labels: From a model of label sets, those that apply. `name` is the strongest of them.
    """

    text: str
    label: str
    name: str
    probabilities: dict[str, float]
    strength: float
    side: int
    overturns: int | None
    parent: int
    start: int
    stop: int
    score: float | None = None
    labels: tuple[str, ...] | None = None

    @property
    def flips(self) -> bool:
        return self.overturns is not None

    @property
    def level(self) -> int:
        """0 for no opinion, up to 3."""
        return sum(self.strength >= level for level in LEVELS)

    @property
    def has_caption(self) -> bool:
        """A class without an opinion would mislead, but any score can be read."""
        return self.level > 0 or self.score is not None

    @property
    def answer(self) -> NodeAnswer:
        return NodeAnswer(self.label, self.name, self.probabilities, self.score, self.labels)

    @property
    def probability(self) -> float | None:
        """That of `name`. A score has none, nor has an empty set of labels."""
        return self.probabilities.get(self.name if self.labels else self.label)

    @property
    def percent(self) -> str:
        return "" if self.probability is None else f"{self.probability:.0%}"

    @property
    def further_labels(self) -> str:
        """Those besides `name`, to follow it in a drawing."""
        others = (label for label in self.labels or () if label != self.name)
        return "".join(f" + {label} {self.probabilities[label]:.0%}" for label in others)

    @property
    def verdict(self) -> str:
        return f"{self.name} {self.percent}".rstrip() + self.further_labels

    def to_dict(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in ("strength", "flips", "parent", "start", "stop")}
        return {"text": self.text, **self.answer.to_dict(), **own}


class Scale:
    """How classes are drawn. Numbers, or two classes and maybe "neutral", have two sides.

    Args:
        shares: How common each class was in training. By default all are equally so.

    Attributes:
        has_rivals: Whether to speak for one side is to speak against the others.
    """

    has_rivals = True

    def __init__(
        self, classes: Sequence[str], names: Sequence[str], shares: np.ndarray | None = None
    ) -> None:
        self.classes, self.names = list(classes), list(names)
        opinions = [label for label in classes if label.casefold() != NEUTRAL]
        opinions = opinions if len(opinions) > 1 else self.classes
        sides = [opinions.index(label) if label in opinions else None for label in classes]
        sides = class_sides(classes) if are_numbers(classes) else sides
        count = len(set(sides) - {None})
        self._members = np.array([[side == at for at in range(count)] for side in sides], float)
        self.two_sided = count == 2
        self.side_names = [names[sides.index(at)] for at in range(count)]
        if self.two_sided:  # The classes nearest to the middle name the sides.
            self.side_names[0] = names[len(sides) - 1 - sides[::-1].index(0)]
        shares = np.full(len(classes), 1 / len(classes)) if shares is None else shares
        self._base = self._leads(shares[None])[0].clip(0, 1 - 1e-6)

    def _leads(self, probabilities: np.ndarray) -> np.ndarray:
        masses = probabilities @ self._members
        return masses - masses[:, ::-1] if self.two_sided else masses

    def weigh(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's side, and how far it goes from that side's usual lead towards certainty."""
        leads = self._leads(probabilities)
        sides = leads.argmax(axis=1)
        base = self._base[sides]
        return sides, ((leads.max(axis=1) - base) / (1 - base)).clip(0, 1)

    def sides_of(self, probabilities: np.ndarray) -> list[int]:
        """The sides of the model's answer for one text. A neutral answer has none."""
        return np.flatnonzero(self._members[probabilities.argmax()]).tolist()

    def support(self, probabilities: np.ndarray) -> np.ndarray | None:
        """Each row's lead for the side of the first row's class, or None if that has no side."""
        members = self._members[probabilities[0].argmax()]
        if not members.any():
            return None
        side = members.argmax()
        leads = self._leads(probabilities)[:, side]
        # A class that is common enough can win with less than its usual lead.
        return leads - min(max(self._base[side], 0), leads[0] / 2)

    def answers(self, rows: np.ndarray) -> list[NodeAnswer]:
        """From the model's predictions for some nodes."""
        rounded = rows.astype(float).round(DECIMALS).tolist()
        return [
            NodeAnswer(
                self.classes[best], self.names[best], dict(zip(self.classes, row, strict=True))
            )
            for best, row in zip(rows.argmax(axis=1).tolist(), rounded, strict=True)
        ]

    def colour(self, side: int, strength: float) -> str:
        share = 0 if strength < LEVELS[0] else min(strength / LEVELS[-1], 1)
        ends = zip(_GREY, _PALETTE[side % len(_PALETTE)], strict=True)
        return "#" + "".join(f"{round(grey + share * (full - grey)):02x}" for grey, full in ends)

    def mark(self, side: int, level: int) -> str:
        """Says without colour what the colour says."""
        return ("▼▲"[side] if self.two_sided else "●") * level


def describe_phrases(
    located: LocatedTree, probabilities: np.ndarray, scale: Scale, unknown: Set[str]
) -> Iterator[Phrase]:
    """From the nodes' predictions, in pre-order. `unknown` words alone hold no opinion."""
    parents = located.tree.parents()
    sides, strengths = (column.tolist() for column in scale.weigh(probabilities))
    words = located.tree.tokens()
    telling = [0, *accumulate(word not in unknown and word not in ".,;:!?" for word in words)]
    strange = [0, *accumulate(word in unknown for word in words)]
    for node, (start, stop) in enumerate(located.tree.spans()):
        if telling[start] == telling[stop] and strange[start] < strange[stop]:
            strengths[node] = 0.0
    overturned = _flips(parents, sides, strengths) if scale.has_rivals else {}
    offsets, answers = phrase_offsets(located), scale.answers(probabilities)
    for node, text in enumerate(phrase_texts(located)):
        label, name, by_class, score, labels = answers[node]
        yield Phrase(
            text,
            label,
            name,
            by_class,
            round(strengths[node], DECIMALS),
            sides[node],
            overturned.get(node),
            parents[node],
            *offsets[node],
            score,
            labels,
        )


def _flips(parents: list[int], sides: list[int], strengths: list[float]) -> dict[int, int]:
    """For each node that flips, the node that it overturns.

    A clear opinion rises through weaker phrases, because meaning often turns over several steps.
    """
    overturned: dict[int, int] = {}
    strongest: dict[int, int] = {}  # of the opinions that have risen to a node
    for node in reversed(range(len(parents))):
        held = strongest.get(node, node)
        is_opposed = sides[held] != sides[node] and strengths[held] >= LEVELS[1]
        if is_opposed and strengths[node] >= LEVELS[0]:
            overturned[node] = held
        if node in overturned or strengths[node] >= LEVELS[1]:
            held = node
        if strengths[held] >= strengths[strongest.get(parents[node], held)]:
            strongest[parents[node]] = held
    return overturned


def phrase_offsets(located: LocatedTree) -> list[tuple[int, int]]:
    """Each node's place in the text that was parsed, or else in the words joined by spaces."""
    if located.spans is not None:
        return located.spans
    starts = [0, *accumulate(len(word) + 1 for word in located.tree.tokens())]
    return [(starts[start], max(starts[stop] - 1, 0)) for start, stop in located.tree.spans()]


def phrase_texts(located: LocatedTree) -> Iterator[str]:
    """Each node's part of the text that was parsed, or else its words."""
    if located.text is not None and located.spans is not None:
        yield from (located.text[start:stop] for start, stop in located.spans)
        return
    tree = located.tree
    words = tree.tokens()
    per_node = zip(tree.nodes(), tree.spans(), word_counts(tree), strict=True)
    for node, (start, stop), count in per_node:
        # Where arcs cross, a span also holds the words of other nodes.
        yield " ".join(words[start:stop] if stop - start == count else node.tokens())
