"""Scores a ridge regression on the scores of whole texts."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.linear_model import Ridge

from keras_treenlp.reports.correlation import pearson
from keras_treenlp.tasks.baselines import Baselines
from keras_treenlp.tasks.phrases.linear_ngrams import Tfidf
from keras_treenlp.trees import Tree


class ScoreBaselines(Baselines):
    """The metric is Pearson's r, which is 0 for any one answer to all texts."""

    constant = "always answering the mean"
    style = ".3f"

    def standard_error(self, score: float) -> float:
        return (1 - score**2) / self.dev_examples**0.5


def score_baselines(
    train: Sequence[Tree], dev: Sequence[Tree], dev_scores: Mapping[str, float]
) -> Baselines | None:
    """None if no root has a score to learn or to compare with."""
    train, dev = ([tree for tree in trees if tree.label] for trees in (train, dev))
    if not train or not dev:
        return None
    scores, true = (np.array([tree.label for tree in trees], float) for trees in (train, dev))
    tfidf = Tfidf([tree.tokens() for tree in train])
    ridge = Ridge().fit(tfidf.features, scores[tfidf.chosen])
    batches = tfidf.batches([tree.tokens() for tree in dev])
    return ScoreBaselines(
        "pearson",
        model=dev_scores["pearson"],
        commonest_class=0.0,
        linear_ngrams=pearson(true, np.concatenate([*map(ridge.predict, batches)])) or 0.0,
        linear_examples=len(tfidf.chosen),
        train_examples=len(train),
        dev_examples=len(dev),
    )
