"""Estimators for scikit-learn, which take texts as `X`."""

from keras_treenlp.sklearn.estimators import TextClassifier, TextRegressor

__all__ = ["TextClassifier", "TextRegressor"]
