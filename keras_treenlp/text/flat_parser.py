"""Parsers over Python's lists and NumPy's arrays. They give the trees of those in `text.parser`."""

import abc
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple, Protocol

import numpy as np

from keras_treenlp.errors import InputError
from keras_treenlp.native.bracketing import bracket
from keras_treenlp.trees.texts import MAX_SENTENCE_TOKENS, MAX_TOKENS


class ParsedTexts(NamedTuple):
    """Binary trees laid end to end, each in pre-order. The last four arrays have an entry per node.

    Attributes:
        tokens: Those of all texts.
        splits: Where each tree begins, and where the last one ends.
        parents: Index within the tree, -1 for the root.
        leaves: A leaf's index in `tokens`, and -1 for an inner node.
        first, last: The index within its text of the node's first and last token.
    """

    tokens: list[str]
    splits: np.ndarray
    parents: np.ndarray
    leaves: np.ndarray
    first: np.ndarray
    last: np.ndarray

    def spans(self) -> list[list[tuple[int, int]]]:
        """For each tree, `first` and `last` of its nodes."""
        spans = list(zip(self.first.tolist(), self.last.tolist(), strict=True))
        return [spans[start:stop] for start, stop in pairwise(self.splits.tolist())]


class AnyParser(Protocol):
    """A `FlatParser`, or a Keras layer that parses."""

    def flat(self) -> "FlatParser": ...


class FlatParser(abc.ABC):
    """Says in which order the gaps between words close. Several threads may use it at once."""

    reads_escapes: bool
    """How its texts are to be split, as in `text.tokenizer.tokenize`."""
    longest_sentence = MAX_SENTENCE_TOKENS
    """A longer one is parsed in parts of this size."""

    @abc.abstractmethod
    def gap_order(self, tokens: list[str], sentence_splits: np.ndarray) -> np.ndarray:
        """For each token, when the gap after it closes: a number up to `MAX_SENTENCE_TOKENS`."""

    def familiarity(self, words: list[str]) -> float:
        """From 0 if the parser knows nothing of these words to 1."""
        return 1.0

    def flat(self) -> "FlatParser":
        return self

    def parse(
        self,
        texts: Sequence[Sequence[str]],
        opens: Sequence[Sequence[bool]],
        bonds: Sequence[Sequence[int]] | None = None,
    ) -> ParsedTexts:
        """Each sentence is parsed alone, and a balanced tree joins those of a text.

        Args:
            texts: The tokens of each text.
            opens: For each token, whether it is the first of a sentence.
            bonds: For each token, how many required phrases hold both it and the next one.
        """
        if not all(0 < len(tokens) <= MAX_TOKENS for tokens in texts):
            raise InputError(f"A text needs 1 to {MAX_TOKENS} tokens.")
        tokens, splits = [*chain(*texts)], np.array([0, *accumulate(map(len, texts))])
        is_bound = np.array([*chain(*opens), True])
        if len(tokens) > self.longest_sentence:
            is_bound[:-1] = _places_in_sentence(is_bound.nonzero()[0]) % self.longest_sentence == 0
        order = self.gap_order(tokens, is_bound.nonzero()[0])
        nodes = bracket(splits, order, is_bound[1:], [*chain(*bonds)] if bonds else 0)
        return ParsedTexts(tokens, 2 * splits - np.arange(len(splits)), *nodes)


class FlatBalancedParser(FlatParser):
    """Pairs neighbours, round after round."""

    def __init__(self, reads_escapes: bool = True) -> None:
        self.reads_escapes = reads_escapes

    def gap_order(self, tokens: list[str], sentence_splits: np.ndarray) -> np.ndarray:
        gaps = _places_in_sentence(sentence_splits) + 1
        return gaps & -gaps


def _places_in_sentence(sentence_splits: np.ndarray) -> np.ndarray:
    """For each token, how many of its sentence come before it."""
    return np.arange(sentence_splits[-1]) - sentence_splits[:-1].repeat(np.diff(sentence_splits))
