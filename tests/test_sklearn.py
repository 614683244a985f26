"""The estimators in scikit-learn's own tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import keras_treenlp as tn
from tests.tasks.opinions import SMALL, TOPICS, rated, tagged

TEXTS = pd.Series([text.text for text in rated(60)], index=range(100, 160))
STARS = np.array([int(text.label) for text in rated(60)])
QUICK = {"epochs": 1, **SMALL}


def test_a_clone_has_every_option_and_no_model():
    original = tn.sklearn.TextRegressor(**QUICK).set_params(epochs=3, learning_rate=0.1)
    copy = clone(original)
    assert copy.get_params() == original.get_params()
    assert (copy.epochs, copy.get_params()["learning_rate"]) == (3, 0.1)
    assert is_regressor(copy) and is_classifier(tn.sklearn.TextClassifier())
    with pytest.raises(NotFittedError):
        copy.predict(["good"])


def test_classes_keep_their_type_and_order_through_a_pickle():
    labels = np.where(STARS > 30, 10, np.where(STARS < 30, 9, -1))
    fitted = tn.sklearn.TextClassifier(**QUICK).fit(TEXTS, labels)
    restored = pickle.loads(pickle.dumps(fitted))
    new = ["it was superb", "it was fair", "it was awful"]
    assert restored.classes_.tolist() == [-1, 9, 10]
    for texts in (new, np.array(new)[:, None], pd.DataFrame({"review": new})):
        assert restored.predict(texts).tolist() == [10, -1, 9]
    np.testing.assert_allclose(restored.predict_proba(new), fitted.predict_proba(new), atol=1e-6)


def test_a_regressor_is_cross_validated_at_the_end_of_a_pipeline():
    frame = pd.DataFrame({"review": TEXTS, "shop": "north"})
    lower = FunctionTransformer(lambda column: column.map(str.lower))
    steps = make_column_transformer((lower, ["review"])), tn.sklearn.TextRegressor(**QUICK)
    assert cross_val_score(make_pipeline(*steps), frame, STARS, cv=2).min() > 0.8


def test_a_grid_search_varies_any_setting():
    plain = make_pipeline(tn.sklearn.TextClassifier(**QUICK, learning_rate=1e-6))
    search = GridSearchCV(plain, {"textclassifier__head_first": [False, True]}, cv=2)
    search.fit(TEXTS, np.where(STARS > 30, "liked", "Not liked"))
    assert search.best_params_ == {"textclassifier__head_first": True}
    assert search.predict(["superb", "poor"]).tolist() == ["liked", "Not liked"]


def test_a_column_per_label_gives_several_labels():
    texts = tagged(60)
    marks = [[int(label in text.label) for label in (*TOPICS, "never")] for text in texts]
    fitted = tn.sklearn.TextClassifier(**QUICK).fit([text.text for text in texts], marks)
    assert fitted.predict(["costly bulky box", "the box"]).tolist() == [[1, 0, 1, 0], [0] * 4]


@pytest.mark.parametrize(
    ("options", "texts", "scores", "message"),
    [
        ({"lerning_rate": 1}, TEXTS, STARS, "Did you mean 'learning_rate'"),
        ({}, np.zeros((60, 3)), STARS, "no vectorizer"),
        ({}, TEXTS, STARS[1:], "60 texts, but 59 labels"),
        ({}, TEXTS, STARS * np.nan, "NaN"),
    ],
)
def test_fit_refuses_what_is_wrong(options, texts, scores, message):
    with pytest.raises(ValueError, match=message):
        tn.sklearn.TextRegressor(**options).fit(texts, scores)
