"""Shares out a language model's probability of "some unknown word" among all spellings."""

from collections.abc import Iterable, Sequence

import numpy as np

from keras_treenlp.word_forms import normal_form

_EDGE = 256  # It stands before and after the bytes of a word.
_SMOOTHING = 0.1


class UnknownWords:
    """A chain of bytes, each given the one before, as counted in the known words."""

    def __init__(self, vocabulary: Sequence[str], lowercase: bool) -> None:
        self._known, self._lowercase = set(vocabulary), lowercase
        before, after = _pairs(vocabulary)
        counts = np.full((_EDGE + 1, _EDGE + 1), _SMOOTHING)
        np.add.at(counts, (before, after), 1)
        self._steps = np.log(counts / counts.sum(axis=1, keepdims=True))
        known = np.add.reduceat(self._steps[before, after], np.flatnonzero(before == _EDGE))
        # Neither a known word nor the empty one can be meant, so the others get their share.
        self._log_rest = np.log1p(-np.exp([*known, self._steps[_EDGE, _EDGE]]).sum())

    def among(self, words: Iterable[str]) -> list[str]:
        """Those that the vocabulary lacks, in the form in which they were looked up."""
        forms = (normal_form(word, self._lowercase) for word in words)
        return [form for form in forms if form not in self._known]

    def score(self, words: Iterable[str]) -> float:
        """The log-probability that the unknown ones of `words` are spelt as they are."""
        unknown = self.among(words)
        return float(self._steps[_pairs(unknown)].sum() - len(unknown) * self._log_rest)


def _pairs(words: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    symbols = np.array([_EDGE, *(each for word in words for each in (*word.encode(), _EDGE))])
    return symbols[:-1], symbols[1:]
