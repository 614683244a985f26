"""Texts as a sparse matrix of their n-grams, for a linear model."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from keras_treenlp.ngram_forms import DAMPING, letter_runs, word_name

_SHARES = (0.25, 0.25, 0.5)  # of words, pairs and runs of letters in a row's squared length


class NgramFeatures(NamedTuple):
    """A linear model on `matrix` is one on the n-grams, with its weights times `scales`.

    Attributes:
        names: The n-gram of each column.
        matrix: (texts, n-grams): counts, times `scales`, divided as `NgramScores` divides.
    """

    names: list[str]
    matrix: sparse.csr_array
    scales: np.ndarray


def ngram_features(texts: Sequence[Sequence[str]], most: int) -> NgramFeatures:
    """For words in their normal form. Rare n-grams weigh more, and the `most` commonest stay."""
    words, uses = count_matrix(texts)
    runs, spellings = count_matrix(map(letter_runs, words))
    pairs, pair_uses = count_matrix(
        [word_name(left) + word_name(right) for left, right in pairwise(text)] for text in texts
    )
    names = [*map(word_name, words), *pairs, *runs]
    kinds = np.repeat(range(len(_SHARES)), [len(words), len(pairs), len(runs)])
    counts = sparse.hstack([uses, pair_uses, uses @ spellings], "csr")
    holders = np.bincount(counts.indices, minlength=len(names))
    kept = np.sort(np.argsort(-holders, kind="stable")[:most])
    counts, kinds, holders = counts[:, kept], kinds[kept], holders[kept]
    matrix = damped(counts, texts)
    rarity = np.log((1 + len(texts)) / (1 + holders)) + 1
    # A phrase's score must be a sum, so the log of each count is stood in for by one factor.
    usual_counts = counts.sum(axis=0) / holders
    rarity *= (1 + np.log(usual_counts)) / usual_counts
    squares = np.bincount(kinds, rarity**2 * matrix.power(2).mean(axis=0))
    scales = (rarity * np.sqrt(np.take(_SHARES, kinds) / squares[kinds])).astype(np.float32)
    matrix.data *= scales[matrix.indices]
    return NgramFeatures([names[column] for column in kept], matrix, scales)


def count_matrix(rows: Iterable[Iterable[str]]) -> tuple[list[str], sparse.csr_array]:
    """The distinct names, and how often each row holds each."""
    columns: defaultdict[str, int] = defaultdict(count().__next__)
    indices, splits = [], [0]
    for names in rows:
        indices += [columns[name] for name in names]
        splits.append(len(indices))
    ones = np.ones(len(indices), np.float32)
    entries = ones, np.array(indices, np.int32), np.array(splits, np.int32)
    matrix = sparse.csr_array(entries, (len(splits) - 1, len(columns)))
    matrix.sum_duplicates()
    return list(columns), matrix


def damped(counts: sparse.csr_array, texts: Sequence[Sequence[str]]) -> sparse.csr_array:
    factors = (np.array([*map(len, texts)], np.float32) + DAMPING) ** -0.5
    return sparse.diags_array(factors, format="csr") @ counts
