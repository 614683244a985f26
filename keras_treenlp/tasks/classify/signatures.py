"""What an exported classifier answers: on trees and, with a parser, on texts."""

import tensorflow as tf

from keras_treenlp.layers.baseline_readers import PhraseReader
from keras_treenlp.models.node_model import NodeModel
from keras_treenlp.models.phrase_vectors import NodeVectors
from keras_treenlp.serving.ordering import Trees, as_requested, preorder, renumbered
from keras_treenlp.serving.replies import best_names, phrase_outputs, reply, root_rows
from keras_treenlp.serving.rows import Rows, parse_texts, read_tree_request
from keras_treenlp.serving.samples import Samples
from keras_treenlp.serving.signatures import DEFAULT, Signature, Tensors, traced_once
from keras_treenlp.text.parser import Parser


def signatures(model: NodeModel, parser: Parser | None) -> dict[str, Signature]:
    probabilities = traced_once(lambda trees: model(trees, training=False).values)
    features = traced_once(NodeVectors(model))

    def read(request: Tensors) -> Rows:
        trees, errors = read_tree_request(request)
        if isinstance(getattr(model, "baseline", None), PhraseReader):
            trees = renumbered(trees, preorder(trees))
        return Rows(trees, errors)

    def of_roots(trees: Trees, nodes: tf.Tensor) -> Tensors:
        roots = root_rows(trees, nodes)
        return {
            "label": best_names(roots, model.classes),
            "name": best_names(roots, model.class_names),
            "probabilities": roots,
        }

    def label_trees(**request: tf.Tensor) -> Tensors:
        trees, errors = read(request)
        nodes = probabilities(trees)
        phrases = phrase_outputs(as_requested(trees, nodes), model.classes)
        return reply(errors, of_roots(trees, nodes) | phrases)

    def tree_vectors(**request: tf.Tensor) -> Tensors:
        trees, errors = read(request)
        return reply(errors, {"vector": root_rows(trees, features(trees))})

    samples = Samples(model.embedding)
    trees, texts = samples.tree_request(), samples.text_request()
    expected = model.predict(samples.trees, verbose=0)
    labelled = Signature(label_trees, trees, "phrase_probabilities", expected)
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
        return reply(errors, of_roots(trees, probabilities(trees)))

    def label_phrases(text: tf.Tensor) -> Tensors:
        trees, structure, errors = parse(text)
        nodes = probabilities(trees)
        phrases = phrase_outputs(trees["parents"].with_values(nodes), model.classes)
        return reply(errors, of_roots(trees, nodes) | phrases | structure)

    def text_vectors(text: tf.Tensor) -> Tensors:
        trees, _, errors = parse(text)
        return reply(errors, {"vector": root_rows(trees, features(trees))})

    expected = model.predict(samples.parsed(parser), verbose=0)
    return on_trees | {
        DEFAULT: Signature(label_texts, texts, "probabilities", [rows[0] for rows in expected]),
        "phrases": Signature(label_phrases, texts, "phrase_probabilities", expected),
        "vectors": Signature(text_vectors, texts),
    }
