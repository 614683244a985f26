"""The vectors that a model gives to sentences and phrases."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.data.batch_order import check_batch_size
from keras_treenlp.data.dataset import TreeArrays, roots_in
from keras_treenlp.errors import InputError
from keras_treenlp.models.native_backbone import NativeBackbone, as_ragged
from keras_treenlp.models.text_input import holds_texts, listed, parsed
from keras_treenlp.native import heads
from keras_treenlp.native.building import Unsupported
from keras_treenlp.training.batch_functions import for_any_batch
from keras_treenlp.trees import Tree
from keras_treenlp.trees.examples import require_trees
from keras_treenlp.trees.grouping import node_batches

_NODES_PER_FOREST = 16_384


def embed(model: Any, examples: Iterable[Any], phrases: bool, batch_size: int) -> Any:
    if holds_texts(examples := listed(examples)):
        examples = parsed(examples, None, model.text_parser())
    if not (trees := require_trees(examples)):
        raise InputError("The list of examples is empty.")
    check_batch_size(batch_size)
    width = model.backbone.phrase_width
    if phrases:
        found = _node_features(model, trees, batch_size)
        return tf.concat([each.with_values(each.values[:, :width]) for each in found], axis=0)
    return root_features(model, trees, batch_size)[:, :width]


def root_features(model: Any, trees: list[Tree], batch_size: int = 256) -> np.ndarray:
    """Gives `[tree, feature]`: all that the model's head would see of each root."""
    found = _node_features(model, trees, batch_size)
    return np.concatenate([roots_in(each) for each in found])


def _node_features(model: Any, trees: list[Tree], batch_size: int) -> Iterator[Any]:
    try:
        return _in_native_code(model.native_backbone(), trees, batch_size)
    except Unsupported:
        return _on_stock_ops(model, trees, batch_size)


def _in_native_code(backbone: NativeBackbone, trees: list[Tree], batch_size: int) -> Iterator[Any]:
    program = heads.with_vectors(backbone.program(training=False))
    with backbone.predicting(program, backbone.encoder.program_weights()) as step:
        # A forest per batch, or the vectors of all nodes would be held at once.
        for part in node_batches(trees, _NODES_PER_FOREST):
            for batch in backbone.unlabelled(part, batch_size, has_head=False).one_pass():
                yield as_ragged(*step(batch))


def _on_stock_ops(model: Any, trees: list[Tree], batch_size: int) -> Iterator[Any]:
    if "_embed_step" not in vars(model):
        vectors = NodeVectors(model, all_features=True)
        vars(model)["_embed_step"] = for_any_batch(
            lambda inputs: inputs["parents"].with_values(vectors(inputs))
        )
    for inputs, _ in TreeArrays(trees).capped_batches(batch_size, None, None):
        yield model._embed_step(inputs)


class NodeVectors(keras.layers.Layer):
    """Gives a model's (nodes, units). Keras casts mixed-precision weights only within a layer."""

    def __init__(self, model: Any, all_features: bool = False) -> None:
        super().__init__(dtype=model.dtype_policy, name="vectors")
        self._width = None if all_features else model.backbone.phrase_width
        self._vectors = partial(model.backbone.node_vectors, training=False)
        self.built = True

    def call(self, trees: Mapping[str, tf.RaggedTensor]) -> tf.Tensor:
        return tf.cast(self._vectors(trees)[:, : self._width], self.variable_dtype)
