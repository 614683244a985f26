"""The usual classifier of texts, to measure a model against: TF-IDF and a linear SVM."""

import random
import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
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


class LinearNgrams:
    """Learns from words, pairs of words, and runs of 2 to 5 letters within a word.

    Attributes:
        examples: How many of the texts it learnt from: all, or a sample of a large corpus.
    """

    def __init__(self, texts: Sequence[Words], classes: Sequence[int]) -> None:
        budget = min(_MOST_WORDS, _MOST_WORDS_TIMES_CLASSES // len(set(classes)))
        order = random.Random(0).sample(range(len(texts)), len(texts))
        chosen = next(node_batches(order, budget, size_of=lambda at: len(texts[at]) + 1))
        self.examples = len(chosen)
        self._words = CountVectorizer(analyzer=_words_and_pairs)
        self._letters = CountVectorizer(analyzer="char_wb", ngram_range=(2, 5))
        self._weightings = [TfidfTransformer(sublinear_tf=True) for _ in range(2)]
        self._first_class, self._svm = classes[chosen[0]], None
        targets = [classes[at] for at in chosen]
        if len(set(targets)) > 1:
            features = self._features([texts[at] for at in chosen], learns=True)
            svm = LinearSVC(C=0.5, dual=True, tol=0.1, max_iter=_MOST_PASSES, random_state=0)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                warnings.filterwarnings("ignore", "The number of unique classes")
                self._svm = svm.fit(features, targets)

    def predict(self, texts: Sequence[Words]) -> np.ndarray:
        """The class of each text."""
        if self._svm is None:
            return np.full(len(texts), self._first_class)
        batches = node_batches(texts, _WORDS_PER_BATCH, size_of=lambda words: len(words) + 1)
        return np.concatenate([self._svm.predict(self._features(batch)) for batch in batches])

    def _features(self, texts: Sequence[Words], learns: bool = False) -> sparse.csr_matrix:
        def apply(step: CountVectorizer | TfidfTransformer, data: object) -> sparse.csr_matrix:
            return step.fit_transform(data) if learns else step.transform(data)

        # Each distinct word is cut into runs of letters once, which is many times as fast.
        distinct = CountVectorizer(analyzer=_spellings)
        uses = distinct.fit_transform(texts)
        letters = uses @ apply(self._letters, distinct.get_feature_names_out())
        counts = apply(self._words, texts), letters
        return sparse.hstack([*map(apply, self._weightings, counts)], "csr")


def _spellings(words: Words) -> list[str]:
    """A text without words gets a stand-in, since scikit-learn refuses an empty vocabulary."""
    return [word[:_LONGEST_WORD].strip().lower() or "_" for word in words] or ["_"]


def _words_and_pairs(words: Words) -> Iterator[str]:
    yield from (spellings := _spellings(words))
    yield from map(" ".join, pairwise(spellings))
