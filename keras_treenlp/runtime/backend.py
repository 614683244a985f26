"""What computes a predictor's numbers: native code, or else the Keras model."""

import abc
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from keras_treenlp.text.batches import parse_examples
from keras_treenlp.text.flat_parser import FlatParser
from keras_treenlp.trees import Text, Tree


class Backend(abc.ABC):
    """Takes one batch at a time, and gives its rows end to end.

    Attributes:
        engine: "native" or "tensorflow".
    """

    engine: str

    @property
    @abc.abstractmethod
    def parser(self) -> FlatParser | None:
        """The one that the model carries, if any."""

    @abc.abstractmethod
    def outputs(self, batch: Sequence[Any], roots_only: bool) -> np.ndarray:
        """The head's predictions for trees, for the trees of pairs in turn, or for sentences."""

    @abc.abstractmethod
    def vectors(self, trees: Sequence[Tree], roots_only: bool) -> np.ndarray:
        """Gives `[node, unit]` or `[tree, unit]`."""

    @abc.abstractmethod
    def unknown(self, words: Iterable[str]) -> set[str]:
        """Those that have no vector of their own."""

    def outputs_of_texts(self, texts: Sequence[Text], parser: FlatParser, warn: bool) -> np.ndarray:
        """A row per text. `warn` is as in `parse_flat`."""
        return self.outputs([each.tree for each in parse_examples(texts, parser)], roots_only=True)
