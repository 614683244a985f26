"""Runs an embedding and an encoder together on a batch of trees."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import tensorflow as tf

from keras_treenlp.engine.forest import read_forest
from keras_treenlp.layers.embedding import TreeEmbedding
from keras_treenlp.layers.encoder import Offsets, TreeEncoder

OWN_WORDS = "own_words"


class OwnWords(NamedTuple):
    """Under the key `OWN_WORDS`, a batch of binary trees brings vectors in place of its tokens."""

    vectors: tf.Tensor
    rows: tf.Tensor
    """Each leaf's row of `vectors`."""
    offsets: Offsets


def plan_batch(
    embedding: TreeEmbedding, encoder: TreeEncoder, inputs: Mapping[str, Any], compiled: bool
) -> dict[str, Any]:
    """All that `encode_nodes` can know of a batch without the weights, as keys to add to it."""
    forest = read_forest(inputs, "tokens")
    ids, rows = embedding.distinct_ids(inputs["tokens"].flat_values)
    plan = encoder.plan(forest, rows, tf.size(ids), embedding.look_up_categories(inputs), compiled)
    return {"word_ids": ids, "plan": plan}


def encode_nodes(
    embedding: TreeEmbedding, encoder: TreeEncoder, inputs: Mapping[str, Any], training: bool
) -> tf.Tensor:
    """The flat values of `encoder(embedding(inputs))`, with each distinct leaf computed once."""
    outputs, rows = encode_distinct(embedding, encoder, inputs, training)
    return outputs if rows is None else tf.gather(outputs, rows)


def encode_distinct(
    embedding: TreeEmbedding, encoder: TreeEncoder, inputs: Mapping[str, Any], training: bool
) -> tuple[tf.Tensor, tf.Tensor | None]:
    """Gives a table of outputs, and each node's row in it, or None if it has a row per node."""
    if OWN_WORDS in inputs:
        words, rows, offsets = inputs[OWN_WORDS]
        plan = encoder.plan(read_forest(inputs, "tokens"), rows, tf.shape(words)[0], None, False)
        return encoder.follow(plan, words, training, offsets), plan.schedule.rows
    if "plan" not in inputs:
        if program := encoder.program_for_trace(bool(embedding.num_categories), training):
            forest, categories = read_forest(inputs, "tokens"), embedding.look_up_categories(inputs)
            words, rows = embedding.distinct_words(inputs["tokens"].flat_values, training)
            return encoder.walk_natively(program, forest, words, rows, categories), None
        inputs = plan_batch(embedding, encoder, inputs, compiled=False)
    words = embedding.vectors_of(inputs["word_ids"], training)
    return encoder.follow(inputs["plan"], words, training), inputs["plan"].schedule.rows
