"""What all predictors share: the classes, the parser and the vectors."""

import copy
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.io.reading import from_pandas
from keras_treenlp.presets import ENGLISH
from keras_treenlp.runtime.backend import Backend
from keras_treenlp.stored.record import BadRecord, Record
from keras_treenlp.text.batches import parse_examples
from keras_treenlp.text.flat_parser import FlatParser
from keras_treenlp.text.stored_parsers import find_parser
from keras_treenlp.text.tokens import checked_texts
from keras_treenlp.trees import Text, Tree
from keras_treenlp.trees.texts import LocatedTree

Examples = Iterable[str | Text | Tree]
_BATCH = 512  # An even number, so that no pair is parted.


class Predictor:
    """A saved model that only answers. Make one with `tn.load_predictor`. Threads may share it.

    Attributes:
        task: That of the model's recipe, such as "classify", "pair" or "tag".
        classes: The label of each column of the predictions. A model of scores has none.
        class_names: What drawings call them.
        columns: The column of each label that training saw. It is negative if there is none.
        has_categories: Whether the model reads the categories of a tree.
        engine: "native" or "tensorflow".
    """

    def __init__(self, facts: Record, backend: Backend) -> None:
        self.task, self.has_categories = facts.text("task"), facts.flag("has_categories")
        self.classes = list(facts.strings("classes"))
        self.class_names = list(facts.strings("class_names"))
        if len(self.class_names) != len(self.classes):
            raise BadRecord("its classes and their names differ in number")
        labels = facts.strings("labels")
        columns = facts.integers("columns", len(labels), -2, len(self.classes) - 1)
        self.columns = dict(zip(labels, columns, strict=True))
        self.engine, self._backend = backend.engine, backend

    @property
    def shape(self) -> tuple[int, ...] | None:
        """That of one prediction, if the model's facts tell it."""
        return (len(self.classes),) if self.classes else None

    @functools.cached_property
    def parser(self) -> FlatParser | None:
        """The one that the model carries."""
        return self._backend.parser

    def predict(self, examples: Iterable[Any]) -> np.ndarray:
        raise InputError(
            f"A predictor for a {self.task} model can only `embed`. Open it with `tn.load_model`."
        )

    def explain(self, examples: Examples) -> list[Any]:
        raise InputError(f"`explain` needs a classifier, and this is a {self.task} model.")

    def embed(self, examples: Examples, phrases: bool = False) -> Any:
        """Gives an array `[example, unit]` of the vectors of texts or trees.

        With `phrases`, it gives a list with an array `[node, unit]` for each, in pre-order.
        """
        trees = self._trees(listed(examples))
        rows = in_batches(self._backend.vectors, trees, roots_only=not phrases)
        return by_tree(rows, trees) if phrases else rows

    def parse(self, examples: Examples) -> list[LocatedTree]:
        """The tree of each text, with the place of each node in it. A tree stays as it is."""
        items = listed(examples, may_be_empty=True)
        if all(isinstance(item, Tree) for item in items):
            return [LocatedTree(tree, "", 0) for tree in items]
        # An empty text stands in for each tree, so that messages count as the caller does.
        texts = checked_texts(["" if isinstance(item, Tree) else item for item in items])
        mixed = [
            LocatedTree(item, "", 0) if isinstance(item, Tree) else text
            for item, text in zip(items, texts, strict=True)
        ]
        return list(parse_examples(mixed, self.text_parser()))

    def text_parser(self) -> FlatParser:
        """The parser for texts: the model's own, or else the English one."""
        return self.parser or find_parser(ENGLISH)

    def with_parser(self, parser: PathLike) -> Self:
        """The same predictor with another parser, which is named as in `tn.parse`."""
        other = copy.copy(self)
        other.parser = find_parser(parser)
        return other

    def __deepcopy__(self, memo: object) -> Self:
        """The weights never change, and machine code has one owner, so a copy shares both."""
        return copy.copy(self)

    def _trees(self, items: list[Any]) -> list[Tree]:
        if all(isinstance(item, Tree) for item in items):
            return items
        return [each.tree for each in self.parse(items)]


def listed(examples: Any, may_be_empty: bool = False) -> list[Any]:
    """From a list, an iterator, an array, a DataFrame or a column of one."""
    if isinstance(examples, str | bytes | Mapping) or not isinstance(examples, Iterable):
        raise InputError(f"Pass a list, even of one example. Received: {type(examples).__name__}")
    if not (items := list(from_pandas(examples))) and not may_be_empty:
        raise InputError("The list of examples is empty.")
    return items


def in_batches(
    compute: Callable[[Sequence[Any], bool], np.ndarray], items: Sequence[Any], roots_only: bool
) -> np.ndarray:
    starts = range(0, len(items), _BATCH)
    return np.concatenate([compute(items[start : start + _BATCH], roots_only) for start in starts])


def by_tree(rows: np.ndarray, trees: Sequence[Tree]) -> list[np.ndarray]:
    bounds = [*accumulate((len(tree.nodes()) for tree in trees[:-1]), initial=0), len(rows)]
    return [rows[start:stop] for start, stop in pairwise(bounds)]
