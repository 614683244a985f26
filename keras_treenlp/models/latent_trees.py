"""What a model does to learn its own trees, with `parser="latent"`.

Its examples are binary trees with a label on the root alone. Each step builds other trees over the
same words. Those have as many nodes, with the root first, so the targets still fit.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

from keras_treenlp.cells.pooled import unpooled
from keras_treenlp.data.stream import TreeStream
from keras_treenlp.engine.forest import check, count_children, read_forest
from keras_treenlp.errors import InputError
from keras_treenlp.layers import TreeEmbedding, TreeEncoder
from keras_treenlp.text.batches import parse_anew
from keras_treenlp.text.flat_parser import AnyParser
from keras_treenlp.text.latent_parser import LatentParser
from keras_treenlp.text.parser import Words
from keras_treenlp.text.tokenizer import opens_sentence
from keras_treenlp.trees import Tree
from keras_treenlp.trees.examples import require_trees

WORDS_TO_PARSE = "words_to_parse"
"""The key of a batch whose trees the model is to build anew."""


def check_cell_suits(cell: Any, name: str) -> None:
    """For a cell or its class."""
    if cell.arity != 2 or cell.needs_categories:
        raise InputError(
            f"Latent trees need a binary cell that reads no categories, and {name} is not one. "
            "Choose another, such as tree_lstm or rntn."
        )


def own_parser(embedding: TreeEmbedding, encoder: TreeEncoder) -> LatentParser:
    cell = unpooled(encoder.cell)
    check_cell_suits(cell, type(cell).__name__)
    if embedding.num_categories:
        raise InputError("Latent trees have no categories. Start from a model without any.")
    return LatentParser(embedding, cell, reads_escapes=True, name="parser")


def with_trees_of(parser: AnyParser, trees: Iterable[Any]) -> list[Tree]:
    """Of each tree, only the words and the root's label remain."""
    if isinstance(trees, tf.data.Dataset | TreeStream):
        raise InputError("Latent trees need a list of texts or trees, not a dataset or a stream.")
    return list(parse_anew(require_trees(trees), parser))


def words_of_trees(trees: Mapping[str, tf.RaggedTensor], labels: tf.RaggedTensor) -> Words:
    """From binary trees in pre-order to the dict that a parser takes."""
    tokens, parents = trees["tokens"], read_forest(trees, "tokens").parents
    children = count_children(parents)
    fits = tf.equal(children, 0) | (tf.equal(children, 2) & tf.equal(tokens.values, ""))
    if labels.dtype == tf.string:
        fits &= (parents < 0) | tf.equal(labels.values, "")
    message = "Latent trees need a batch of binary trees with labels on their roots alone."
    with tf.control_dependencies([check(tf.reduce_all(fits), message)]):
        words = tf.ragged.boolean_mask(tokens, tokens.with_values(tf.equal(children, 0)))
    return {"tokens": words, "opens_sentence": opens_sentence(words)}
