"""`tn.train` behind scikit-learn's `fit` and `predict`."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d

from keras_treenlp.errors import InputError
from keras_treenlp.experiments.train import train
from keras_treenlp.io.frames import is_frame
from keras_treenlp.io.reading import from_pandas
from keras_treenlp.text.tokens import as_texts
from keras_treenlp.trees.label_sets import as_cells


class TextEstimator(BaseEstimator):
    """`X` is a list, an array or a Series of texts, or a table with one column or one called text.

    `fit` holds a tenth of the texts out, to choose the best epoch.

    Args:
        model: The name of a cell or baseline. By default it starts from the preset.
        epochs: By default it trains for as long as the held-out texts improve.
        random_state: The seed, or a `RandomState` to draw it from. None is the seed 0.
        verbose: Whether to print a line for each epoch.
        **options: Any other argument of `tn.train`, such as `parser`, or any setting, such as
            `learning_rate`. `set_params`, and so a search, takes them all.

    Attributes:
        model_: The trained Keras model, to `explain`, `save` or `export`.
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        epochs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
        **options: Any,
    ) -> None:
        self.model, self.epochs = model, epochs
        self.random_state, self.verbose = random_state, verbose
        self._options = options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep=False) | self._options

    def set_params(self, **params: Any) -> Self:
        named = {
            name: params.pop(name) for name in super().get_params(deep=False) if name in params
        }
        self._options = self._options | params
        return super().set_params(**named)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags

    def _train(self, X: Any, labels: Sequence[str | None], task: str) -> None:
        seed = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31 - 1)
        options = {"model": self.model, "epochs": self.epochs, "seed": seed} | self._options
        examples = as_texts(_texts(X), labels)
        self.model_ = train(examples, task=task, verbose=self.verbose, baselines=False, **options)

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict(_texts(X), verbose=0).astype(float)


class TextClassifier(ClassifierMixin, TextEstimator):
    """Classifies texts. With a `y` that has a column of 0 and 1 per label, it gives several.

    The arguments are those of `TextEstimator`: `model`, `epochs`, `random_state`, `verbose`, and
    any option or setting of `tn.train`.

    Example:
        >>> from sklearn.model_selection import cross_val_score
        >>> cross_val_score(tn.sklearn.TextClassifier(epochs=2), texts, labels, cv=3)
    """

    def fit(self, X: Any, y: Any) -> Self:
        check_classification_targets(y)
        if type_of_target(y) == "multilabel-indicator":
            marks = y.toarray() if hasattr(y, "toarray") else np.asarray(y)
            self.classes_ = np.arange(marks.shape[1])
            self._names = [*map(str, getattr(y, "columns", self.classes_))]
            self._train(X, as_cells(y if is_frame(y) else marks), "multilabel")
        else:
            self.classes_, places = np.unique(column_or_1d(y, warn=True), return_inverse=True)
            self._names = [str(label).removesuffix(".0") or "(empty)" for label in self.classes_]
            self._train(X, [self._names[place] for place in places], "classify")
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Gives `[text, class]`, in the order of `classes_`."""
        return self._in_order(self._outputs(X))

    def predict(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X)
        if self.model_.recipe.task == "multilabel":
            return self._in_order(outputs >= self.model_.thresholds.numpy()).astype(int)
        return self.classes_[self._in_order(outputs).argmax(axis=1)]

    def _in_order(self, outputs: np.ndarray) -> np.ndarray:
        """A class that training never saw, as in a fold that lacks it, gets zeros."""
        ordered = np.zeros((len(outputs), len(self._names)))
        ordered[:, [self._names.index(name) for name in self.model_.classes]] = outputs
        return ordered

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class TextRegressor(RegressorMixin, TextEstimator):
    """Gives each text a number. The arguments are those of `TextClassifier`."""

    def fit(self, X: Any, y: Any) -> Self:
        scores = check_array(
            column_or_1d(y, warn=True), ensure_2d=False, dtype=float, input_name="y"
        )
        self._train(X, [*map(str, scores)], "score")
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(X)


def _texts(X: Any) -> list[str]:
    if is_frame(X) and X.shape[1] == 1:
        X = X.iloc[:, 0]
    elif not is_frame(X) and len(shape := getattr(X, "shape", ())) > 1:
        if shape[1:] != (1,) or hasattr(X, "toarray"):
            raise InputError(
                f"`X` must be texts, with no vectorizer before. Received: shape {shape}"
            )
        X = X[:, 0]
    return [text.text for text in as_texts(from_pandas(X))]
