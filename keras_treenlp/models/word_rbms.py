"""Stacks of RBMs on word vectors, whose weights start a tagger or the feed-forward baseline."""

import warnings
from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.data.dataset import as_batch, words_in
from keras_treenlp.engine.forest import rows_of_values
from keras_treenlp.layers import TreeEmbedding
from keras_treenlp.layers.windows import window_rows, window_vectors
from keras_treenlp.models.base import Inputs
from keras_treenlp.models.rbm import RBM
from keras_treenlp.models.unsupervised import WordModel
from keras_treenlp.settings import Value
from keras_treenlp.training.recipe import Recipe, RecipeLike
from keras_treenlp.trees import Tree

_TREES_FOR_SCALE = 500


class Stack(keras.layers.Layer):
    """A Gaussian RBM on standardized rows, and binary ones above it."""

    def __init__(self, width: int, units: int, depth: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mean = self.add_weight((width,), "zeros", trainable=False, name="mean")
        self.scale = self.add_weight((), "ones", trainable=False, name="scale")
        kinds: list[Any] = ["gaussian"] + ["binary"] * (depth - 1)
        self.rbms = [RBM(units, kind, dtype=self.variable_dtype) for kind in kinds]
        for level, rbm in enumerate(self.rbms):
            rbm.build((None, units if level else width))
        self.built = True

    def adapt(self, rows: np.ndarray) -> None:
        """One scale for all features, so that those which hardly vary are not blown up."""
        self.mean.assign(rows.mean(axis=0))
        self.scale.assign(np.sqrt(rows.var(axis=0).mean()) or 1.0)

    def loss_at(self, level: int, rows: tf.Tensor) -> tf.Tensor:
        rows = (rows - self.mean) / self.scale
        for below in self.rbms[:level]:
            rows = below(rows)
        return self.rbms[level].compute_loss(tf.stop_gradient(rows))

    def dense_weights(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The kernel and bias of each layer. The first takes rows that are not standardized."""
        (kernel, bias), *upper = [(r.kernel.numpy(), r.hidden_bias.numpy()) for r in self.rbms]
        kernel = kernel / self.scale.numpy()
        return [(kernel, bias - self.mean.numpy() @ kernel), *upper]


@keras.saving.register_keras_serializable("keras_treenlp")
class WordRBMs(WordModel):
    """Fixed word vectors under two stacks: one on windows of them, and one on their means.

    Those are what a tagger and the feed-forward baseline read. `fit` trains the stacks greedily:
    each level gets an equal share of the epochs, from the bottom up.
    """

    own_layers = ("on_windows", "on_means")

    def __init__(self, embedding: TreeEmbedding, recipe: RecipeLike, **kwargs: Any) -> None:
        super().__init__(embedding, recipe, **kwargs)
        embedding.trainable = False
        width, units, depth = embedding.embedding_dim, self.recipe.units, self.recipe.depth
        self.on_windows = Stack(self.recipe.window * width, units, depth, dtype=self.dtype_policy)
        self.on_means = Stack(width, units, depth, dtype=self.dtype_policy)
        self.level = self.add_weight((), "zeros", "int64", trainable=False, name="level")
        self.finish()

    def adapt(self, trees: Iterable[Tree]) -> None:
        """Standardizes by the first trees."""
        inputs = as_batch(islice(trees, _TREES_FOR_SCALE))
        windows, means = self.rows(inputs)
        self.on_windows.adapt(windows.numpy())
        self.on_means.adapt(means.numpy())

    def rows(self, inputs: Inputs) -> tuple[tf.Tensor, tf.Tensor]:
        """For each word, its window, and the mean of its text up to it: phrases of all lengths."""
        words = words_in(inputs)
        vectors, rows = self.embedding.distinct_words(words.values, False)
        vectors = tf.cast(vectors, self.variable_dtype)
        windows = window_vectors(vectors, window_rows(words.with_values(rows), self.recipe.window))
        sums = tf.pad(tf.cumsum(tf.gather(vectors, rows)), [[1, 0], [0, 0]])
        starts = tf.cast(tf.gather(words.row_splits, rows_of_values(words.row_splits)), tf.int32)
        lengths = tf.cast(tf.range(tf.size(rows)) + 1 - starts, sums.dtype)
        return windows, (sums[1:] - tf.gather(sums, starts)) / lengths[:, None]

    def call(self, inputs: Inputs, training: bool = False) -> tf.Tensor:
        windows, means = self.rows(inputs)

        def loss_at(level: int) -> tf.Tensor:
            return self.on_windows.loss_at(level, windows) + self.on_means.loss_at(level, means)

        losses = [partial(loss_at, level) for level in range(self.recipe.depth)]
        loss = tf.switch_case(tf.cast(self.level, tf.int32), losses)
        return loss * tf.cast(inputs["tokens"].nrows(), loss.dtype)

    def own_callbacks(self, dev: Any) -> list[keras.callbacks.Callback]:
        return [_MoveUp()]

    def settings_for(self, recipe: Recipe) -> dict[str, Value]:
        """The sizes with which a new model takes a stack. If it cannot, a warning and none."""
        sizes: dict[str, Value] = {"units": self.recipe.units, "hidden_layers": self.recipe.depth}
        if recipe.model == "window":
            sizes["window"] = self.recipe.window
        elif recipe.model != "feedforward":
            self.warn_of_words_only()
            return {}
        for name, value in sizes.items():
            if recipe.given().get(name) not in (None, value):
                self.warn_of_words_only(f"has {name} = {value}")
                return {}
        return sizes

    def warn_of_words_only(self, why: str = "has RBMs for a tagger or `feedforward`") -> None:
        warnings.warn(
            f"The model to start from {why}, so only its word vectors are taken.", stacklevel=3
        )

    def hand_over(self, model: Any) -> None:
        """Gives a stack's weights to a model that has `settings_for` it."""
        is_tagger = model.recipe.model == "window"
        layers = (model if is_tagger else model.baseline).dense_layers
        (kernel, bias), *upper = (self.on_windows if is_tagger else self.on_means).dense_weights()
        # A tagger joins each word's spelling to its vector. Those rows stay as they are.
        width, units = self.embedding.embedding_dim, self.recipe.units
        by_word = kernel.reshape(-1, width, units)
        whole = layers[0].kernel.numpy().reshape(len(by_word), -1, units)
        whole[:, :width] = by_word
        for layer, weights in zip(layers, [(whole.reshape(-1, units), bias), *upper], strict=True):
            layer.set_weights(weights)


class _MoveUp(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.model.level.assign(epoch * self.model.recipe.depth // self.params["epochs"])
