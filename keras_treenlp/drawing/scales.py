"""How scores and sets of labels are drawn."""

import math
from collections.abc import Sequence

import numpy as np

from keras_treenlp.drawing.phrases import DECIMALS, LEVELS, NEUTRAL, NodeAnswer, Scale
from keras_treenlp.trees.label_sets import join_labels

_SIDES = ("low", "high")
_FULL_DEVIATIONS = 1.5
_NO_LABEL = "no label"


class ScoreScale(Scale):
    """Two sides, which meet at the mean of the training scores."""

    def __init__(self, low: float, high: float, mean: float, deviation: float) -> None:
        super().__init__(_SIDES, _SIDES)
        self._mean = mean
        self._reaches = np.minimum([mean - low, high - mean], _FULL_DEVIATIONS * deviation)
        self._decimals = max(1 - math.floor(math.log10(deviation)), 0)

    def weigh(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The strength is full at an end of the range, or `_FULL_DEVIATIONS` from the mean."""
        leads = probabilities.astype(float) - self._mean
        sides = (leads > 0).astype(int)
        return sides, (np.abs(leads) / self._reaches[sides]).clip(0, 1)

    def sides_of(self, probabilities: np.ndarray) -> list[int]:
        sides, strengths = self.weigh(probabilities[None])
        return sides[strengths >= LEVELS[0]].tolist()

    def support(self, probabilities: np.ndarray) -> np.ndarray | None:
        if not (sides := self.sides_of(probabilities[0])):
            return None
        reach = self._reaches[sides[0]] * (1 if sides[0] else -1)
        return np.minimum((probabilities - self._mean) / reach, 1)

    def answers(self, rows: np.ndarray) -> list[NodeAnswer]:
        shown = (f"{score:z.{self._decimals}f}" for score in rows.tolist())
        # Through `str`, a float32 keeps only the digits that it has.
        return [
            NodeAnswer(name, name, {}, score=float(str(score)))
            for name, score in zip(shown, rows, strict=True)
        ]


class LabelSetScale(Scale):
    """A side for each label but "neutral". No label speaks against another.

    Args:
        shares: Of the training texts that have each label.
        thresholds: The probability from which each applies.
    """

    has_rivals = False

    def __init__(self, classes: Sequence[str], shares: np.ndarray, thresholds: np.ndarray) -> None:
        self.classes = self.names = list(classes)
        self.two_sided, self._thresholds = False, thresholds.astype(np.float32)
        self._shares = shares
        opinions = [at for at, label in enumerate(classes) if label.casefold() != NEUTRAL]
        self._columns = np.array(opinions or range(len(classes)))
        self.side_names = [classes[at] for at in self._columns]
        # Any word gets about a label's share, so that much is no opinion yet, even if it applies.
        above_usual = shares + np.minimum(shares, LEVELS[0] * (1 - shares))
        self._starts = np.maximum(self._thresholds, above_usual)[self._columns].clip(1e-6, 1 - 1e-6)

    def weigh(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A label has the strength of an opinion from its threshold on, and 1 when it is sure."""
        own, starts = probabilities[:, self._columns], self._starts
        beyond = LEVELS[0] + (1 - LEVELS[0]) * (own - starts) / (1 - starts)
        strengths = np.where(own >= starts, beyond, 0.0)
        return strengths.argmax(axis=1), strengths.max(axis=1)

    def sides_of(self, probabilities: np.ndarray) -> list[int]:
        return np.flatnonzero((probabilities >= self._thresholds)[self._columns]).tolist()

    def support(self, probabilities: np.ndarray) -> np.ndarray | None:
        """For the likeliest label that the first row has."""
        if not (sides := self.sides_of(probabilities[0])):
            return None
        column = max(self._columns[sides], key=probabilities[0].__getitem__)
        return probabilities[:, column] - min(self._shares[column], probabilities[0, column] / 2)

    def labels_of(self, rows: np.ndarray) -> list[list[str]]:
        """For each row, the labels that reach their thresholds, the likeliest first."""
        orders, applies = np.argsort(-rows, axis=1, kind="stable"), rows >= self._thresholds
        pairs = zip(orders, np.take_along_axis(applies, orders, axis=1), strict=True)
        return [[self.classes[at] for at in order[chosen]] for order, chosen in pairs]

    def answers(self, rows: np.ndarray) -> list[NodeAnswer]:
        rounded, found = rows.astype(float).round(DECIMALS).tolist(), []
        per_row = zip(self.labels_of(rows), rounded, *self.weigh(rows), strict=True)
        for labels, row, side, strength in per_row:
            name = self.side_names[side] if strength else next(iter(labels), _NO_LABEL)
            probabilities = dict(zip(self.classes, row, strict=True))
            found.append(NodeAnswer(join_labels(labels), name, probabilities, labels=tuple(labels)))
        return found
