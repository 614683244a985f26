"""A `TreeModel`'s `predict` in native code."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from keras_treenlp.errors import InputError
from keras_treenlp.models.native_backbone import as_ragged
from keras_treenlp.models.native_classifier import program_weights
from keras_treenlp.models.native_texts import HeldTexts
from keras_treenlp.models.node_model import NodeModel
from keras_treenlp.native import heads
from keras_treenlp.native.building import Unsupported
from keras_treenlp.training.native_loop import (
    Batch,
    NativeData,
    predict_natively,
)
from keras_treenlp.trees import Text


def predict_nodes(
    model: NodeModel, x: Any, batch_size: int, verbose: Any, **options: Any
) -> tf.RaggedTensor | np.ndarray:
    """As `model.predict` on trees, or on a list of `Text`s."""
    if isinstance(x, tf.data.Dataset):
        inputs = x.element_spec[0] if isinstance(x.element_spec, tuple) else x.element_spec
        if not isinstance(inputs, Mapping):
            raise Unsupported("a dataset of texts is parsed inside the graph")
    backbone, head = model.native_backbone(), model.head
    program = heads.with_predictions(
        backbone.program(training=False), head.width, head.activate_natively, bool(model.ngrams)
    )
    are_texts = isinstance(x, list) and bool(x) and isinstance(x[0], Text)
    if are_texts:
        data: NativeData = HeldTexts(x, batch_size, model.text_parser(), backbone)
    else:
        data = backbone.unlabelled(x, batch_size)
    with backbone.predicting(program, program_weights(model)) as step:

        def outputs(batch: Batch) -> tf.RaggedTensor | np.ndarray:
            rows, splits = step(batch)
            rows = rows.reshape(-1, *head.shape)
            return rows[splits[:-1]] if are_texts else as_ragged(rows, splits)

        batches = predict_natively(model, outputs, data, verbose, **options)
    if not batches:
        raise InputError("The dataset is empty.")
    if are_texts:
        return np.concatenate(batches)
    return batches[0] if len(batches) == 1 else tf.concat(batches, axis=0)
