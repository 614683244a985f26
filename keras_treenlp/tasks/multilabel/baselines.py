"""Scores one answer for all, and a linear model for each label, on the labels of whole texts."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import special

from keras_treenlp.tasks.baselines import Baselines
from keras_treenlp.tasks.multilabel.scoring import SetScores, members
from keras_treenlp.tasks.phrases.linear_ngrams import Tfidf, fit_svm
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.training.thresholds import best_thresholds
from keras_treenlp.trees import Tree
from keras_treenlp.trees.label_sets import split_labels
from keras_treenlp.trees.labels import count_labels

_LOGITS_PER_MARGIN = 3  # about what calibrates an SVM


class LabelSetBaselines(Baselines):
    constant = "giving each text every label"


def score_baselines(
    recipe: Recipe, train: Sequence[Tree], dev: Sequence[Tree], dev_scores: Mapping[str, float]
) -> Baselines | None:
    """The linear model gets its thresholds on dev too. None if no root has labels."""
    classes = sorted({label for cell in count_labels(train) for label in split_labels(cell)})
    train, dev = ([tree for tree in trees if tree.label] for trees in (train, dev))
    if not train or not dev:
        return None
    taught, true = (
        members([tree.label or "" for tree in trees], classes) for trees in (train, dev)
    )
    tfidf = Tfidf([tree.tokens() for tree in train], len(classes))
    svms = [fit_svm(tfidf.features, column) for column in taught[tfidf.chosen].T]
    margins = [
        [svm.decision_function(rows) if svm else np.zeros(rows.shape[0]) for svm in svms]
        for rows in tfidf.batches([tree.tokens() for tree in dev])
    ]
    probabilities = special.expit(_LOGITS_PER_MARGIN * np.hstack(margins).T)
    chosen = probabilities >= best_thresholds(true, probabilities)
    metric = "micro_f1" if recipe.monitor == "micro_f1" else "macro_f1"
    return LabelSetBaselines(
        metric,
        model=dev_scores[metric],
        commonest_class=getattr(SetScores(true, np.ones_like(true)), metric),
        linear_ngrams=getattr(SetScores(true, chosen), metric),
        linear_examples=len(tfidf.chosen),
        train_examples=len(train),
        dev_examples=len(dev),
    )
