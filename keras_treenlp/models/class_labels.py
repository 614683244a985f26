"""The classes of a model, and how labels in data map to them."""

import numbers
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.engine.forest import indices_of
from keras_treenlp.errors import InputError, shorten
from keras_treenlp.layers.lookup import make_table
from keras_treenlp.trees.labels import class_sides, sort_classes, unseen_label

NO_LABEL, MIDDLE, _UNKNOWN = -1, -2, -3
ClassWeight = Mapping[Any, float] | str | None
"""A weight by label or column, or "balanced"."""


class ClassLabels:
    """The labels seen in training.

    Args:
        counts: How often each was seen.
        binary: The classes are the two sides of numeric labels, whose middle is `MIDDLE`.

    Attributes:
        classes: The name of each column of predictions.
        names: What drawings call them.
        ids: Each label's column.
        class_counts: How often each class was seen.
    """

    def __init__(self, counts: Mapping[str, int], binary: bool = False) -> None:
        labels = sort_classes(counts)
        if len(labels) < 2:
            found = f"only the label {shorten(labels[0])}" if labels else "no labels"
            raise InputError(f"The training data has {found}, and a classifier needs two or more.")
        self.counts = {label: counts[label] for label in labels}
        self.classes = ["negative", "positive"] if binary else labels
        columns = class_sides(labels) if binary else range(len(labels))
        self.names = tuple(self.classes)
        self.ids = {
            label: MIDDLE if column is None else column
            for label, column in zip(labels, columns, strict=True)
        }
        totals: Counter[int] = Counter()
        for label, column in self.ids.items():
            totals[column] += counts[label]
        self.class_counts = np.array([totals[column] for column in range(len(self.classes))])
        self._table = make_table(["", *labels], [NO_LABEL, *self.ids.values()], _UNKNOWN)

    def display_names(self, names: Sequence[str] | Mapping[Any, str] | None) -> tuple[str, ...]:
        """A name per class, from a list in their order or a dict by class."""
        if names is None or isinstance(names, Mapping):
            by_class = {str(label): name for label, name in (names or {}).items()}
            if by_class.keys() <= set(self.classes):
                names = [by_class.get(label, label) for label in self.classes]
        fits = isinstance(names, list | tuple) and len(names) == len(self.classes)
        if not (names and fits and all(isinstance(name, str) and name for name in names)):
            raise InputError(
                f"Give a name to each of the classes {shorten(', '.join(self.classes))}, in that "
                f"order or by class. Received: {shorten(str(names))}"
            )
        return tuple(names)

    def check_known(self, labels: Iterable[str | None]) -> None:
        if unknown := {label for label in labels if label} - self.ids.keys():
            raise InputError(f"The {unseen_label(min(unknown), self.ids)}")

    def look_up(self, labels: tf.Tensor) -> tf.Tensor:
        """`encode`, for strings that have passed `check_known`."""
        return self._table.lookup(labels)

    def encode(self, labels: tf.Tensor) -> tf.Tensor:
        """Columns for a vector of labels. Integers are taken to be columns already."""
        if labels.dtype.is_integer:
            return tf.cast(labels, tf.int32)
        ids = self.look_up(labels)
        message = f"A label did not occur in training, which had {shorten(', '.join(self.ids))}."
        unknown = tf.gather(labels, indices_of(ids <= _UNKNOWN)[:1])
        known = tf.raw_ops.Assert(condition=tf.size(unknown) < 1, data=[message, unknown])
        with tf.control_dependencies([known]):
            return tf.identity(ids)

    def weights(self, class_weight: ClassWeight) -> np.ndarray:
        """A weight per class, from "balanced" or a dict by label or column.

        Numbers are labels if each of them spells one, and else columns.
        """
        if class_weight == "balanced":
            return self.class_counts.sum() / (len(self.classes) * self.class_counts)
        given = class_weight if isinstance(class_weight, Mapping) else {None: 1.0}
        keys = list(given)
        as_labels = [self._column_of(key, numbers_are_labels=True) for key in keys]
        as_columns = [self._column_of(key, numbers_are_labels=False) for key in keys]
        if None in as_labels and None in as_columns:
            raise InputError(
                f'`class_weight` must be "balanced", or a dict whose keys are among {self.classes} '
                f"or their indices. Received: class_weight={class_weight!r}"
            )
        if None not in as_labels + as_columns and as_labels != as_columns:
            warnings.warn(
                f"The keys {keys} of `class_weight` are taken as labels, though they could be "
                f"columns of {self.classes}. Write the labels as strings to be sure.",
                stacklevel=2,
            )
        weights = np.ones(len(self.classes))
        for column, key in zip(as_columns if None in as_labels else as_labels, keys, strict=True):
            weights[column] = given[key]
        return weights

    def _column_of(self, key: Any, numbers_are_labels: bool) -> int | None:
        if isinstance(key, numbers.Real) and not numbers_are_labels:
            return int(float(key)) if key in range(len(self.classes)) else None
        spellings = [str(key), f"{key:g}"] if isinstance(key, float) else [str(key)]
        return next((self.classes.index(each) for each in spellings if each in self.classes), None)

    def output_layer(self, from_frequencies: bool, dtype: str) -> keras.layers.Dense:
        """A layer that gives logits, with a bias that can start at the label frequencies."""
        bias = np.log(self.class_counts / self.class_counts.sum()) * from_frequencies
        start = keras.initializers.Constant((bias - bias.mean()).tolist())
        return keras.layers.Dense(
            len(self.classes), bias_initializer=start, dtype=dtype, name="output"
        )
