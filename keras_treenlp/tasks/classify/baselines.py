"""Scores the commonest class and a linear model on the labels of whole texts."""

from collections.abc import Mapping, Sequence

import numpy as np

from keras_treenlp.reports.classification import ClassScores
from keras_treenlp.tasks.baselines import Baselines
from keras_treenlp.tasks.classify.linear_ngrams import LinearNgrams
from keras_treenlp.tasks.phrases.linear_ngrams import Words
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.trees import Tree
from keras_treenlp.trees.labels import class_sides, count_labels, sort_classes


def score_baselines(
    recipe: Recipe, train: Sequence[Tree], dev: Sequence[Tree], dev_scores: Mapping[str, float]
) -> Baselines | None:
    """None if no root has a label to learn or to score."""
    labels = sort_classes(count_labels(train))
    columns = class_sides(labels) if recipe.binary else range(len(labels))
    class_of = dict(zip(labels, columns, strict=True))
    (texts, classes), (dev_texts, targets) = _roots(train, class_of), _roots(dev, class_of)
    if not classes or not targets:
        return None
    is_f1 = recipe.monitor == "root_macro_f1"
    metric = recipe.monitor if is_f1 else "root_accuracy"

    def score(predicted: np.ndarray) -> float:
        scores = ClassScores(labels, targets, predicted)
        return (scores.macro_f1 if is_f1 else scores.accuracy) or 0.0

    linear = LinearNgrams(texts, classes)
    return Baselines(
        metric,
        model=dev_scores[metric],
        commonest_class=score(np.full(len(targets), np.bincount(classes).argmax())),
        linear_ngrams=score(linear.predict(dev_texts)),
        linear_examples=linear.examples,
        train_examples=len(classes),
        dev_examples=len(targets),
    )


def _roots(
    trees: Sequence[Tree], class_of: Mapping[str, int | None]
) -> tuple[list[Words], list[int]]:
    """The words and the class of each tree whose root has one."""
    texts: list[Words] = []
    classes = []
    for tree in trees:
        if (column := class_of.get(tree.label or "")) is not None:
            texts.append(tree.tokens())
            classes.append(column)
    return texts, classes
