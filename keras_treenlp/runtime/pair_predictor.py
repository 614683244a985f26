"""The predictor for two sentences together."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from keras_treenlp.data.pairs import iter_unlabelled_pairs
from keras_treenlp.errors import InputError, shorten
from keras_treenlp.io.frames import is_frame
from keras_treenlp.runtime.backend import Backend
from keras_treenlp.runtime.predictor import Predictor, in_batches, listed
from keras_treenlp.stored.record import Record
from keras_treenlp.trees import Text, Tree
from keras_treenlp.trees.texts import text_or_tree


class PairPredictor(Predictor):
    """A class or a score for each pair.

    Attributes:
        inner_words: Whether the training trees had words on inner nodes, as dependency trees do.
    """

    def __init__(self, facts: Record, backend: Backend) -> None:
        super().__init__(facts, backend)
        self.inner_words = facts.flag("inner_words")

    def predict(self, examples: Iterable[Any]) -> np.ndarray:
        """Gives `[pair, class]` or the scores `[pair]`, for pairs of trees or of texts."""
        if is_frame(examples):
            examples = ([*map(text_or_tree, row[:2])] for row in iter_unlabelled_pairs(examples))
        sides: list[Any] = []
        for index, pair in enumerate(listed(examples)):
            pair = pair.tolist() if isinstance(pair, np.ndarray) else pair
            if not isinstance(pair, tuple | list) or len(pair) not in (2, 3):
                raise InputError(f"Item {index} is not a pair of two trees or two texts.")
            for side in pair[:2]:
                if not isinstance(side, str | bytes | Text | Tree):
                    raise InputError(
                        f"Item {index} has a side that is neither a text nor a tree. "
                        f"Received: {shorten(repr(side))}"
                    )
                sides.append(side)
        return in_batches(self._backend.outputs, self._trees(sides), roots_only=True)
