"""What an exported model of phrases answers: on trees and, with a parser, on texts."""

from collections.abc import Callable, Mapping

import tensorflow as tf

from keras_treenlp.layers.baseline_readers import PhraseReader
from keras_treenlp.models.node_model import NodeModel
from keras_treenlp.models.phrase_vectors import NodeVectors
from keras_treenlp.serving.ordering import Trees, as_requested, preorder, renumbered
from keras_treenlp.serving.replies import reply, root_rows
from keras_treenlp.serving.rows import Rows, parse_texts, read_tree_request
from keras_treenlp.serving.samples import Samples
from keras_treenlp.serving.signatures import DEFAULT, Signature, Tensors, traced_once
from keras_treenlp.text.parser import Parser


def signatures(
    model: NodeModel,
    parser: Parser | None,
    answers: Callable[[tf.Tensor], Tensors],
    of_phrases: Mapping[str, str],
) -> dict[str, Signature]:
    """The signatures of a task.

    Args:
        answers: From the predictions for some nodes to the tensors of a reply.
        of_phrases: What those of them are called that all nodes get. The first is the predictions.
    """
    checked, checked_of_phrases = next(iter(of_phrases.items()))
    predictions = traced_once(lambda trees: model(trees, training=False).values)
    features = traced_once(NodeVectors(model))

    def read(request: Tensors) -> Rows:
        trees, errors = read_tree_request(request)
        if isinstance(getattr(model, "baseline", None), PhraseReader):
            trees = renumbered(trees, preorder(trees))
        return Rows(trees, errors)

    def of_roots(trees: Trees, nodes: tf.Tensor) -> Tensors:
        return answers(root_rows(trees, nodes))

    def phrase_outputs(nodes: tf.RaggedTensor) -> Tensors:
        found = answers(nodes.values)
        outputs = {name: nodes.with_values(found[key]) for key, name in of_phrases.items()}
        return outputs | {"length": tf.cast(nodes.row_lengths(), tf.int32)}

    def label_trees(**request: tf.Tensor) -> Tensors:
        trees, errors = read(request)
        nodes = predictions(trees)
        phrases = phrase_outputs(as_requested(trees, nodes))
        return reply(errors, of_roots(trees, nodes) | phrases)

    def tree_vectors(**request: tf.Tensor) -> Tensors:
        trees, errors = read(request)
        return reply(errors, {"vector": root_rows(trees, features(trees))})

    samples = Samples(model.embedding)
    trees, texts = samples.tree_request(), samples.text_request()
    expected = model.predict(samples.trees, verbose=0)
    labelled = Signature(label_trees, trees, checked_of_phrases, expected)
    on_trees = {
        DEFAULT: labelled,
        "trees": labelled,
        "tree_vectors": Signature(tree_vectors, trees),
    }
    if parser is None:
        return on_trees
    parse = traced_once(lambda text: parse_texts(text, parser))

    def label_texts(text: tf.Tensor) -> Tensors:
        trees, _, errors = parse(text)
        return reply(errors, of_roots(trees, predictions(trees)))

    def label_phrases(text: tf.Tensor) -> Tensors:
        trees, structure, errors = parse(text)
        nodes = predictions(trees)
        phrases = phrase_outputs(trees["parents"].with_values(nodes))
        return reply(errors, of_roots(trees, nodes) | phrases | structure)

    def text_vectors(text: tf.Tensor) -> Tensors:
        trees, _, errors = parse(text)
        return reply(errors, {"vector": root_rows(trees, features(trees))})

    expected = model.predict(samples.parsed(parser), verbose=0)
    return on_trees | {
        DEFAULT: Signature(label_texts, texts, checked, [rows[0] for rows in expected]),
        "phrases": Signature(label_phrases, texts, checked_of_phrases, expected),
        "vectors": Signature(text_vectors, texts),
    }
