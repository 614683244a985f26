"""What an exported model of pairs answers: on trees and, with a parser, on texts."""

from typing import Any

import tensorflow as tf

from keras_treenlp.models.pair import PairModel
from keras_treenlp.models.phrase_vectors import NodeVectors
from keras_treenlp.serving.replies import best_names, reply, root_rows
from keras_treenlp.serving.rows import Rows, first_error, parse_texts, read_tree_request
from keras_treenlp.serving.samples import Samples
from keras_treenlp.serving.signatures import DEFAULT, Signature, Tensors, traced_once
from keras_treenlp.text.parser import Parser
from keras_treenlp.trees import Tree


def signatures(model: PairModel, parser: Parser | None) -> dict[str, Signature]:
    classes = getattr(model, "classes", None)
    output = "probabilities" if classes else "score"

    def compare(first: Rows, second: Rows, noun: str) -> Tensors:
        count = tf.size(first.errors)
        in_turn = tf.reshape(tf.transpose(tf.reshape(tf.range(2 * count), [2, count])), [-1])
        trees = {
            key: tf.gather(tf.concat([column, second.columns[key]], axis=0), in_turn)
            for key, column in first.columns.items()
        }
        outputs = {output: model.predict_step((trees,))}
        if classes:
            outputs["label"] = best_names(outputs[output], classes)
        errors = _about(f"First {noun}", first.errors), _about(f"Second {noun}", second.errors)
        return reply(first_error(*errors), outputs)

    def vectors(rows: Rows) -> Tensors:
        trees, errors = rows
        return reply(errors, {"vector": root_rows(trees, NodeVectors(model)(trees))})

    def compare_trees(**request: tf.Tensor) -> Tensors:
        first, second = read_tree_request(request, "first_"), read_tree_request(request, "second_")
        return compare(first, second, "tree")

    def tree_vectors(**request: tf.Tensor) -> Tensors:
        return vectors(read_tree_request(request))

    def expected(trees: list[Tree]) -> tf.Tensor:
        return model.predict(list(zip(trees, _rotated(trees), strict=True)), verbose=0)

    samples = Samples(model.embedding)
    trees = samples.tree_request("first_") | samples.tree_request(
        "second_", _rotated(samples.trees)
    )
    compared = Signature(compare_trees, trees, output, expected(samples.trees))
    on_trees = {
        DEFAULT: compared,
        "trees": compared,
        "tree_vectors": Signature(tree_vectors, samples.tree_request()),
    }
    if parser is None:
        return on_trees
    parse = traced_once(lambda text: parse_texts(text, parser))

    def read(text: tf.Tensor) -> Rows:
        trees, _, errors = parse(text)
        return Rows(trees, errors)

    def compare_texts(first_text: tf.Tensor, second_text: tf.Tensor) -> Tensors:
        return compare(read(first_text), read(second_text), "text")

    def text_vectors(text: tf.Tensor) -> Tensors:
        return vectors(read(text))

    texts = {
        "first_text": tf.constant(samples.texts),
        "second_text": tf.constant(_rotated(samples.texts)),
    }
    return on_trees | {
        DEFAULT: Signature(compare_texts, texts, output, expected(samples.parsed(parser))),
        "vectors": Signature(text_vectors, samples.text_request()),
    }


def _rotated(items: list[Any]) -> list[Any]:
    return items[1:] + items[:1]


def _about(side: str, errors: tf.Tensor) -> tf.Tensor:
    return tf.where(tf.equal(errors, ""), "", f"{side}: " + errors)
