"""Predictors for one text or tree at a time."""

from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np

from keras_treenlp.drawing.explanation import Explanation
from keras_treenlp.drawing.phrases import Scale
from keras_treenlp.drawing.scales import LabelSetScale, ScoreScale
from keras_treenlp.runtime.backend import Backend
from keras_treenlp.runtime.predictor import Examples, Predictor, by_tree, in_batches, listed
from keras_treenlp.stored.record import BadRecord, Record
from keras_treenlp.text.batches import example_batches
from keras_treenlp.text.tokens import checked_texts
from keras_treenlp.trees import Tree
from keras_treenlp.trees.texts import LocatedTree, Text


class RootPredictor(Predictor):
    """One answer for each text or tree."""

    def predict(self, examples: Examples) -> np.ndarray:
        """Gives `[example, class]`, or `[example]` from a model of scores. Labels are not read."""
        items = listed(examples)
        if any(isinstance(item, Tree) for item in items):
            return in_batches(self._backend.outputs, self._trees(items), roots_only=True)
        texts = checked_texts(items)
        batches = enumerate(cast(Iterable[list[Text]], example_batches(texts, "refuse")))
        parser, compute = self.text_parser(), self._backend.outputs_of_texts
        return np.concatenate([compute(batch, parser, warn=not at) for at, batch in batches])


class PhrasePredictor(RootPredictor):
    """An answer for every phrase.

    Attributes:
        scale: What its answers mean, and how they are drawn.
    """

    scale: Scale

    def predict_nodes(self, examples: Examples) -> list[np.ndarray]:
        """Gives `[node, class]`, or the scores `[node]`, for each text or tree, in pre-order."""
        trees = self._trees(listed(examples))
        return by_tree(in_batches(self._backend.outputs, trees, roots_only=False), trees)

    def explain(self, examples: Examples) -> list[Explanation]:
        """Gives each text's tree, or each tree, with the predicted label on every node.

        Each result also lists its `phrases`, and draws itself in a notebook.
        """
        return self.explain_located(self.parse(examples))

    def explain_located(self, located: Sequence[LocatedTree]) -> list[Explanation]:
        """As `explain`, for texts that are parsed already."""
        if not (trees := [each.tree for each in located]):
            return []
        unknown = self._backend.unknown({word for tree in trees for word in tree.tokens()})
        answers = zip(located, self.predict_nodes(trees), strict=True)
        return [Explanation(each, rows, self.scale, unknown) for each, rows in answers]


class NodePredictor(PhrasePredictor):
    """A classifier of every phrase."""

    def __init__(self, facts: Record, backend: Backend) -> None:
        super().__init__(facts, backend)
        shares = None
        if len(set(self.classes)) < max(len(self.classes), 2):
            raise BadRecord("it lacks two classes that differ")
        if facts.has("class_counts"):
            counts = np.array(facts.integers("class_counts", len(self.classes), 0, 2**53))
            shares = counts / max(counts.sum(), 1)
        self.scale = Scale(self.classes, self.class_names, shares)


class ScorePredictor(PhrasePredictor):
    """A score for every phrase.

    Attributes:
        mean: That of the training scores.
    """

    def __init__(self, facts: Record, backend: Backend) -> None:
        super().__init__(facts, backend)
        low, high, self.mean, deviation = facts.reals("scale", 4)
        if self.classes or not (low < self.mean < high and deviation > 0):
            raise BadRecord("its scores have no scale")
        self.scale = ScoreScale(low, high, self.mean, deviation)

    @property
    def shape(self) -> tuple[int, ...]:
        return ()


class LabelSetPredictor(PhrasePredictor):
    """Any number of labels for every phrase.

    Attributes:
        thresholds: The probability from which each of `classes` applies.
    """

    scale: LabelSetScale

    def __init__(self, facts: Record, backend: Backend) -> None:
        super().__init__(facts, backend)
        if not (count := len(self.classes)) or len(set(self.classes)) < count:
            raise BadRecord("it lacks labels that differ")
        self.thresholds = np.array(facts.reals("thresholds", count), np.float32)
        shares = np.array(facts.reals("shares", count))
        self.scale = LabelSetScale(self.classes, shares, self.thresholds)

    def predict_labels(self, examples: Examples) -> list[list[str]]:
        """For each text or tree, the labels that reach their thresholds, the likeliest first."""
        return self.scale.labels_of(self.predict(examples))
