"""The usual models of texts, to measure a model against: TF-IDF and a linear model."""

import random
import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.svm import LinearSVC

from keras_treenlp.trees.grouping import node_batches

Words = Sequence[str]
# These keep it to a few seconds. The SVM goes through all the words once for each class.
_MOST_WORDS, _MOST_WORDS_TIMES_CLASSES = 400_000, 5_000_000
_MOST_PASSES = 30
_LONGEST_WORD = 40
_WORDS_PER_BATCH = 100_000


class Tfidf:
    """Weighs words, pairs of words, and runs of 2 to 5 letters within a word.

    Attributes:
        chosen: The indices of the texts to learn from: all, or a sample of a large corpus.
        features: Their rows.
    """

    def __init__(self, texts: Sequence[Words], classes: int = 1) -> None:
        budget = min(_MOST_WORDS, _MOST_WORDS_TIMES_CLASSES // classes)
        order = random.Random(0).sample(range(len(texts)), len(texts))
        self.chosen = next(node_batches(order, budget, size_of=lambda at: len(texts[at]) + 1))
        self._words = CountVectorizer(analyzer=_words_and_pairs)
        self._letters = CountVectorizer(analyzer="char_wb", ngram_range=(2, 5))
        self._weightings = [TfidfTransformer(sublinear_tf=True) for _ in range(2)]
        self.features = self._features([texts[at] for at in self.chosen], learns=True)

    def batches(self, texts: Sequence[Words]) -> Iterator[sparse.csr_matrix]:
        """The rows of other texts."""
        parts = node_batches(texts, _WORDS_PER_BATCH, size_of=lambda words: len(words) + 1)
        return map(self._features, parts)

    def _features(self, texts: Sequence[Words], learns: bool = False) -> sparse.csr_matrix:
        def apply(step: CountVectorizer | TfidfTransformer, data: object) -> sparse.csr_matrix:
            return step.fit_transform(data) if learns else step.transform(data)

        # Each distinct word is cut into runs of letters once, which is many times as fast.
        distinct = CountVectorizer(analyzer=_spellings)
        uses = distinct.fit_transform(texts)
        letters = uses @ apply(self._letters, distinct.get_feature_names_out())
        counts = apply(self._words, texts), letters
        return sparse.hstack([*map(apply, self._weightings, counts)], "csr")


def fit_svm(features: sparse.csr_matrix, targets: Any) -> LinearSVC | None:
    """None if all targets are the same."""
    if len(set(targets)) < 2:
        return None
    svm = LinearSVC(C=0.5, dual=True, tol=0.1, max_iter=_MOST_PASSES, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return svm.fit(features, targets)


def _spellings(words: Words) -> list[str]:
    """A text without words gets a stand-in, since scikit-learn refuses an empty vocabulary."""
    return [word[:_LONGEST_WORD].strip().lower() or "_" for word in words] or ["_"]


def _words_and_pairs(words: Words) -> Iterator[str]:
    yield from (spellings := _spellings(words))
    yield from map(" ".join, pairwise(spellings))
