"""Lets a predictor call a Keras model: one that has no programs, or one that is still training."""

import functools
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import tensorflow as tf

from keras_treenlp.data.dataset import as_batch, roots_in
from keras_treenlp.engine_names import TENSORFLOW
from keras_treenlp.layers.lookup import as_tensor
from keras_treenlp.models.description import describe_facts
from keras_treenlp.native.building import Unsupported
from keras_treenlp.runtime.backend import Backend
from keras_treenlp.stored.record import Description
from keras_treenlp.text.flat_parser import FlatParser
from keras_treenlp.training.loop import PREDICTION_BATCH
from keras_treenlp.trees import Tree
from keras_treenlp.trees.examples import TaggedSentence
from keras_treenlp.trees.grouping import node_batches


class KerasBackend(Backend):
    engine = TENSORFLOW

    def __init__(self, model: Any) -> None:
        self._model, self._in_use = model, threading.Lock()

    def facts(self) -> Description:
        return describe_facts(self._model)

    @functools.cached_property
    def parser(self) -> FlatParser | None:
        carried = getattr(self._model, "parser", None)
        return None if carried is None else carried.flat()

    def outputs(self, batch: Sequence[Any], roots_only: bool) -> np.ndarray:
        with self._in_use:
            if isinstance(batch[0], TaggedSentence):
                words = as_tensor(word for sentence in batch for word in sentence.words)
                sizes = [len(sentence.words) for sentence in batch]
                rows = tf.RaggedTensor.from_row_lengths(words, sizes)
                return _flat(self._model.predict_on_batch(rows), roots_only)
            with suppress(Unsupported):
                nodes = self._model.predict_in_native_code(list(batch), PREDICTION_BATCH, 0)
                return _flat(nodes, roots_only)
            # The trees of a pair must stay together.
            parts = [batch] if self._model.predictor_kind == "pairs" else node_batches(batch)
            return np.concatenate([_flat(self._on_trees(part), roots_only) for part in parts])

    def _on_trees(self, trees: Sequence[Tree]) -> Any:
        # `predict` would build a tf.data pipeline for every batch.
        return self._model.predict_on_batch(as_batch(trees))

    def vectors(self, trees: Sequence[Tree], roots_only: bool) -> np.ndarray:
        with self._in_use:
            return _flat(self._model.embed(trees, phrases=not roots_only), roots_only=False)

    def unknown(self, words: Iterable[str]) -> set[str]:
        words = list(words)
        ids = self._model.backbone.embedding.look_up_words(as_tensor(words)).numpy()
        found = {word for word, id in zip(words, ids, strict=True) if not id}
        ngrams = self._model.ngrams
        return {word for word in found if not (ngrams and ngrams.knows(word))}


def _flat(rows: Any, roots_only: bool) -> np.ndarray:
    if not hasattr(rows, "row_splits"):
        return np.asarray(rows)
    return roots_in(rows) if roots_only else np.asarray(rows.values)
