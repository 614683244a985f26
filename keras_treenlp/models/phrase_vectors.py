"""The vectors that a model gives to sentences and phrases."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.data.census import require_trees
from keras_treenlp.data.dataset import TreeArrays
from keras_treenlp.errors import InputError
from keras_treenlp.models.text_input import holds_texts, listed, parsed
from keras_treenlp.training.batch_functions import for_any_batch


def embed(model: Any, examples: Iterable[Any], phrases: bool, batch_size: int) -> Any:
    if holds_texts(examples := listed(examples)):
        examples = parsed(examples, None, model.text_parser())
    if not (trees := require_trees(examples)):
        raise InputError("The list of examples is empty.")
    if "_embed_step" not in vars(model):
        vectors = NodeVectors(model)
        vars(model)["_embed_step"] = for_any_batch(
            lambda inputs: inputs["parents"].with_values(vectors(inputs))
        )
    found = (
        model._embed_step(x) for x, _ in TreeArrays(trees).capped_batches(batch_size, None, None)
    )
    if phrases:
        return tf.concat(list(found), axis=0)
    return tf.concat([tf.gather(each.values, each.row_starts()) for each in found], 0).numpy()


class NodeVectors(keras.layers.Layer):
    """Gives a model's (nodes, units). Keras casts mixed-precision weights only within a layer."""

    def __init__(self, model: Any) -> None:
        super().__init__(dtype=model.dtype_policy, name="vectors")
        self._vectors = partial(model.backbone.node_vectors, training=False)
        self.built = True

    def call(self, trees: Mapping[str, tf.RaggedTensor]) -> tf.Tensor:
        return tf.cast(self._vectors(trees), self.variable_dtype)
