"""The usual classifier of texts, to measure a model against: TF-IDF and a linear SVM."""

from collections.abc import Sequence

import numpy as np

from keras_treenlp.tasks.phrases.linear_ngrams import Tfidf, Words, fit_svm


class LinearNgrams:
    """Learns from words, pairs of words, and runs of 2 to 5 letters within a word.

    Attributes:
        examples: How many of the texts it learnt from: all, or a sample of a large corpus.
    """

    def __init__(self, texts: Sequence[Words], classes: Sequence[int]) -> None:
        self._tfidf = Tfidf(texts, len(set(classes)))
        targets = [classes[at] for at in self._tfidf.chosen]
        self.examples, self._first_class = len(targets), targets[0]
        self._svm = fit_svm(self._tfidf.features, targets)

    def predict(self, texts: Sequence[Words]) -> np.ndarray:
        """The class of each text."""
        if self._svm is None:
            return np.full(len(texts), self._first_class)
        return np.concatenate([*map(self._svm.predict, self._tfidf.batches(texts))])
